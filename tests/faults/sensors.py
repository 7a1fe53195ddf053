"""Simulated fleets in which some devices have faulty sensors."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tests.support.data import readings, table_task
from tests.support.memory import MemoryFleet

ROWS, TEST_ROWS = 600, 4000
ONE_SENSOR, ALL_SENSORS, LABEL = (2,), (0, 1, 2), (3,)


def stuck_at(value):
    return lambda values, _: np.full_like(values, value)


def now_and_then(fault, share):
    return lambda values, dice: np.where(
        dice.random(values.shape) < share, fault(values, dice), values
    )


def _spikes(values, dice):
    return 1e9 * dice.normal(size=values.shape)


FAULTS = {
    "frozen": lambda values, _: np.zeros_like(values) + values[0],
    "frozen high": lambda values, _: np.zeros_like(values) + np.quantile(values, 0.98, axis=0),
    **{f"stuck at {value}": stuck_at(value) for value in (0, 85, -127, 65535, 1e30)},
    "inf": stuck_at(np.inf),
    "nan": stuck_at(np.nan),
    "spikes": now_and_then(_spikes, 0.5),
    "rare spikes": now_and_then(_spikes, 0.03),
    "sentinels": now_and_then(stuck_at(65535), 0.5),
    "times 1000": lambda values, _: values * 1000,
    "by 1000": lambda values, _: values / 1000,
}


def table(rows, measured):
    """Three features and the label."""
    features, labels = readings(rows, seed=1)
    if measured:
        standard = (features - features.mean(axis=0)) / features.std(axis=0)
        labels = 400 + 30 * standard @ [1, 0.5, -1] + np.random.default_rng(2).normal(0, 10, rows)
    return np.column_stack([features, labels])


def score(model, rows):
    """In points: of accuracy, or of a measured label's variance that is explained."""
    predicted, labels = model.predict(rows[:, :-1]), rows[:, -1]
    if model.classes:
        return 100 * np.mean(predicted == labels)
    return 100 * (1 - np.mean((predicted - labels) ** 2) / labels.var())


def task_for(measured, private, strategy="auto", **sections):
    if private and strategy != "auto":  # these need little noise, or hundreds of devices
        sections["privacy"] = {"epsilon": 500}
    training = {"strategy": strategy}
    return table_task(3, None if measured else 3, private, training=training, **sections)


def train(devices, task, start=None):
    """The model and the job's note."""
    with TemporaryDirectory() as folder:
        memory, rows = MemoryFleet(Path(folder)), np.vstack(devices)
        memory.add_table(rows[:, :-1], rows[:, -1], len(devices), lifetime_epsilon=1000)
        return memory.model_of(task, start), memory.jobs.report(1).note or ""


def fleet(size, measured):
    """Each device's rows, and healthy ones to test on."""
    rows = table(size * ROWS + TEST_ROWS, measured)
    return np.split(rows[TEST_ROWS:], size), rows[:TEST_ROWS]


def spoil(devices, fault, columns):
    dice = np.random.default_rng(0)
    for rows in devices:
        rows[:, columns] = FAULTS[fault](rows[:, columns], dice)


@cache
def _score_without(bad, size, measured, private, strategy, runs):
    devices, test = fleet(size, measured)
    return _mean_score(devices[bad:], task_for(measured, private, strategy), test, runs)


def _mean_score(devices, task, test, runs):
    return np.mean([score(train(devices, task)[0], test) for _ in range(runs)])


def points_lost(fault, columns, bad, size, measured, private, strategy, runs=1):
    """Against the same fleet without its `bad` devices."""
    devices, test = fleet(size, measured)
    spoil(devices[:bad], fault, columns)
    with_them = _mean_score(devices, task_for(measured, private, strategy), test, runs)
    return _score_without(bad, size, measured, private, strategy, runs) - with_them
