"""A device that restarts in a job takes up the rows that it began with, or adds the costs up."""

import numpy as np
import pytest

from edge_agent.budget.ledger import Overdrawn
from fedmq_core.learning.rows import Rows
from fedmq_core.tasks.task import Task
from tests.support.data import readings, task, write_rows
from tests.support.ledgers import GUARANTEE, Device, job_of
from tests.support.sources import NOON, Following

VALUES = np.random.default_rng(0).normal(size=2000).round(6)  # each names its reading
SPEND = 0.9 * GUARANTEE.budget
RECIPES = {
    "records": {},
    "last values": {"rows": {"every": "1s", "max_age": "30s"}},
    "windows of time": {"rows": {"every": "2s", "window": "4s", "statistics": ["max"]}},
    "windows of records": {"rows": {"every": 2, "window": 4, "statistics": ["max"]}},
}
CAPS = {
    "all": {"max_rows": 9999},
    "the newest": {"max_rows": 200},
    "thinned": {"max_rows": 200, "whole_history": True},
}


class Logger(Device):
    """Each stance is taken as after a restart, from what the store and the ledger hold."""

    def __init__(self, folder, recipe="records", cap="all", dated=True, protect="10s"):
        super().__init__(folder, protect=protect)
        self.dated = dated
        self.following = Following(file=folder / "{room}.csv")
        columns = Task.model_validate(
            {"label": "y", "classes": ["off", "on"], "features": ["a"], **RECIPES[recipe]}
        ).columns
        self.job = job_of(columns=columns, holdout=0.2, protect="reading", **CAPS[cap])

    def log(self, room, numbers, values=VALUES):
        path = self.folder / f"{room}.csv"
        lines = [] if path.exists() else ["time," * self.dated + "a,y\n"]
        lines += [f"{NOON + n}," * self.dated + f"{values[n]},on\n" for n in numbers]
        with path.open("a") as file:
            file.writelines(lines)

    def lose_the_readings(self):
        for path in self.folder.glob("*.csv"):
            path.unlink()
        self.following = Following(file=self.folder / "{room}.csv")

    def answer(self, held_out, spend=SPEND, name="pi"):
        """The training and the held-out rows."""
        ready = self.stance(self.job, self.following.poll(), name)
        if ready == "budget_spent":
            raise Overdrawn
        self.pay(ready, spend, "held_out" if held_out else "training")
        return [
            Rows.joined(list(each.blocks)).features for each in (ready.training, ready.held_out)
        ]


@pytest.mark.parametrize("cap", CAPS)
@pytest.mark.parametrize(
    ("recipe", "dated", "protect"),
    [
        *((each, True, "10s") for each in RECIPES),
        *((each, dated, "reading") for each in RECIPES if "records" in each for dated in (0, 1)),
    ],
)
def test_newer_readings_leave_the_rows_as_they_were(tmp_path, recipe, dated, protect, cap):
    device = Logger(tmp_path, recipe, cap, dated, protect)
    device.log("hall", range(300))
    device.log("lab", range(300), VALUES[::-1])
    before = device.answer(held_out=False, spend=SPEND / 2)
    device.log("hall", range(300, 350))
    device.answer(held_out=False, spend=SPEND / 2)
    device.log("lab", range(400, 450), VALUES[::-1])
    for rows, earlier in zip(device.answer(held_out=True), before, strict=True):
        np.testing.assert_array_equal(rows, earlier)


def test_a_live_sensor_that_is_back_after_a_power_cut_keeps_its_rows(tmp_path):
    device = Logger(tmp_path, "last values")
    device.following = Following(topic="sensor")

    def hear(numbers):
        for n in numbers:
            device.following.hear("sensor", {"a": VALUES[n], "y": "on"}, at=NOON + n)

    hear(range(150))
    before = device.answer(held_out=False)
    hear(range(300, 310))
    np.testing.assert_equal(device.answer(held_out=True), before)


CHANGES = {
    "the oldest are gone": {"hall": (range(20, 300), VALUES)},
    "the newest are gone": {"hall": (range(280), VALUES)},
    "the values have moved": {"hall": (range(300), VALUES[7:])},
    "another room has them": {"lab": (range(300), VALUES)},
}


@pytest.mark.parametrize("change", CHANGES)
def test_whatever_becomes_of_the_readings_a_period_of_time_stays_on_its_side(tmp_path, change):
    device = Logger(tmp_path)
    device.log("hall", range(300), np.arange(300))
    trained, _ = device.answer(held_out=False)
    device.lose_the_readings()
    for room, (numbers, _) in CHANGES[change].items():
        device.log(room, numbers, np.arange(300))
    _, held_out = device.answer(held_out=True)
    assert len(held_out)
    assert not np.isin(held_out // 10, trained // 10).any()


@pytest.mark.parametrize(
    ("change", "dated"),
    [
        *((each, False) for each in CHANGES),
        *((each, True) for each in CHANGES if "values" not in each),
    ],
)
def test_other_records_pay_for_both_training_and_evaluation(tmp_path, change, dated):
    device = Logger(tmp_path, dated=dated, protect="reading")
    device.log("hall", range(300))
    device.answer(held_out=False)
    device.lose_the_readings()
    for room, logged in CHANGES[change].items():
        device.log(room, *logged)
    with pytest.raises(Overdrawn):
        device.answer(held_out=True)


def test_so_do_the_same_rows_under_another_name(tmp_path):
    device = Logger(tmp_path)
    device.log("hall", range(300))
    device.answer(held_out=False)
    with pytest.raises(Overdrawn):
        device.answer(held_out=True, name="another")


def test_after_a_power_cut_in_a_whole_fleet_the_model_still_goes_live(memory):
    def log(rows):
        for seed in range(3):
            features, labels = readings(1100, seed)
            write_rows(memory.folder / f"d{seed}.csv", features[:rows], labels[:rows])

    log(1000)
    for name in ("d0", "d1", "d2"):
        memory.add(name, memory.folder / f"{name}.csv")
    job = memory.jobs.submit(task())
    memory.run_until(lambda: memory.jobs.report(job).round == 3)
    log(1100)
    for name in memory.devices:
        memory.restart(name)
    assert memory.finish(job).promotion.startswith("live")
    assert not memory.sent_of("refusal")
