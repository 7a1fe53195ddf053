"""A task that repeats keeps its pace, whatever the coordinator's calendar said for a while."""

import pytest

from tests.support.data import task
from tests.support.sources import NOON

HOUR, YEAR = 3600, 365 * 86_400


@pytest.mark.parametrize("wrong_time", [0, NOON + HOUR / 2, NOON + 10 * YEAR])
def test_a_run_that_a_wrong_clock_scheduled_comes_within_its_period(memory, wrong_time):
    jobs, upcoming = scheduled_at(memory, wrong_time)
    for now in (NOON, NOON + HOUR):
        jobs.queue_those_due(now)
    assert jobs.state(upcoming) == "queued"


def test_a_boot_in_1970_brings_no_run_forward(memory):
    jobs, upcoming = scheduled_at(memory, NOON)
    for now in (0, 2 * HOUR, NOON + HOUR - 1):
        jobs.queue_those_due(now)
    assert jobs.state(upcoming) == "scheduled"


def scheduled_at(memory, now):
    hourly = task(schedule={"every": "1h"})
    first = memory.jobs.submit(hourly)
    memory.jobs.repeat(first, hourly.schedule, now)
    return memory.jobs, first + 1
