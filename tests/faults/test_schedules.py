"""Seeded schedules of faults. `python -m tests.faults.schedules` plays many more."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.faults.schedules.__main__ import COMMAND, replay
from tests.faults.schedules.observer import Violation
from tests.faults.schedules.planted import BUGS
from tests.faults.schedules.schedule import Schedule

SCHEDULES, IN_A_BATCH = 200, 20
SEEDS_TO_CATCH_A_BUG = 60


@pytest.mark.parametrize("first", range(0, SCHEDULES, IN_A_BATCH))
def test_every_invariant_holds(first):
    for seed in range(first, first + IN_A_BATCH):
        try:
            Schedule(seed).play()
        except Exception as error:
            error.add_note(f"Replay it: {COMMAND} --replay {seed}")
            raise


@pytest.mark.parametrize("name", BUGS)
def test_a_planted_bug_is_caught(name):
    bug = BUGS[name]
    with bug.planted:
        assert bug.invariant in map(invariant_broken_by, range(SEEDS_TO_CATCH_A_BUG))


def test_a_seed_replays_the_same_in_another_process(capsys):
    Schedule(1).play()  # what came before must not matter
    replay(3)
    again = subprocess.run(
        [sys.executable, *COMMAND.split()[1:], "--replay", "3"],
        env={**os.environ, "PYTHONHASHSEED": "1"},
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "update from" in again.stdout
    assert again.stdout == capsys.readouterr().out


def invariant_broken_by(seed):
    try:
        Schedule(seed).play()
    except Violation as violation:
        return violation.invariant
    return None
