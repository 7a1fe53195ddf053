"""The same on many seeds, which take turns among the kinds of job."""

from collections import Counter

import pytest

from tests.faults.fuzzing import TARGETS, fuzz

SEEDS = 60


@pytest.mark.parametrize("target", TARGETS)
def test_mutants_of_each_message_stop_neither_end(tmp_path_factory, target):
    runs = (fuzz(tmp_path_factory.mktemp("fuzz"), target, seed) for seed in range(SEEDS))
    tried = sum(runs, Counter())
    print(target, dict(tried))
    assert tried.keys() == {"dropped", "taken"}
