"""A few stuck or wild sensors do not ruin the model, and odd but healthy ones are not left out."""

import numpy as np
import pytest

from tests.faults.sensors import (
    ALL_SENSORS,
    LABEL,
    ONE_SENSOR,
    fleet,
    points_lost,
    score,
    spoil,
    task_for,
    train,
)

privacy = pytest.mark.parametrize("private", [True, False])


@pytest.mark.parametrize(
    ("fault", "columns", "measured", "private", "strategy"),
    [
        ("stuck at 65535", ALL_SENSORS, False, True, "auto"),
        ("nan", ALL_SENSORS, False, True, "auto"),
        ("spikes", ONE_SENSOR, True, True, "auto"),
        ("frozen high", LABEL, True, False, "auto"),
        ("stuck at 85", ONE_SENSOR, False, False, "auto"),
        ("by 1000", LABEL, True, False, "auto"),
        ("times 1000", ALL_SENSORS, False, False, "fedavg"),
    ],
)
def test_one_bad_device_of_five_costs_under_two_points(fault, columns, measured, private, strategy):
    assert points_lost(fault, columns, 1, 5, measured, private, strategy) < 2


def test_a_sensor_that_fails_after_the_first_model_is_left_out_and_named():
    (devices, test), task = fleet(5, measured=True), task_for(measured=True, private=False)
    first, note = train(devices, task)
    assert not note
    spoil(devices[:1], "times 1000", ONE_SENSOR)
    second, note = train(devices, task, start=first)
    assert "'f2' is stuck or wild" in note
    assert score(second, test) > score(first, test) - 0.5


@pytest.mark.parametrize(("highest", "is_wild"), [(125, True), (100_000, False)])
def test_a_declared_range_says_what_is_wild(highest, is_wild):
    devices, _ = fleet(5, measured=False)
    spoil(devices[:1], "times 1000", ONE_SENSOR)
    _, note = train(devices, task_for(False, private=False, ranges={"f2": [-40, highest]}))
    assert ("stuck or wild" in note) == is_wild


@privacy
def test_a_class_that_one_device_shows_by_huge_readings_is_learned(private):
    devices, _ = fleet(5, measured=False)
    for rows in devices:
        rows[:, -1] = np.maximum(rows[:, -1], 1)
    devices[0][:, -1] = 0
    spoil(devices[:1], "times 1000", ONE_SENSOR)
    model, note = train(devices, task_for(False, private))
    assert "stuck or wild" not in note
    assert score(model, devices[0]) > 95


@pytest.mark.parametrize("shape", ["heavy tail", "second mode", "on a hill", "one has a heater"])
def test_a_healthy_column_counts_in_full(shape):
    (devices, _), dice = fleet(5, measured=True), np.random.default_rng(0)
    for number, rows in enumerate(devices):
        usual = dice.normal(size=len(rows))
        rows[:, 0] = {
            "heavy tail": np.exp(2 * usual),
            "second mode": usual + 2000 * (dice.random(len(rows)) < 0.15),
            "on a hill": 1013 + 4 * usual - 160 * (number == 0),
            "one has a heater": float(number == 0),
        }[shape]
    model, note = train(devices, task_for(measured=True, private=False))
    assert "stuck or wild" not in note
    assert model.spread[0] > np.vstack(devices)[:, 0].std() / 8
