"""The same on many seeds, which take turns among the kinds of job."""

from collections import Counter

import pytest

from tests.faults.fuzzing import TARGETS, fuzz, fuzz_tokens

SEEDS = 60


@pytest.mark.parametrize("target", TARGETS)
def test_mutants_of_each_message_stop_neither_end(tmp_path_factory, target):
    runs = (fuzz(tmp_path_factory.mktemp("fuzz"), target, seed) for seed in range(SEEDS))
    tried = sum(runs, Counter())
    print(target, dict(tried))
    assert tried.keys() == {"dropped", "taken"}


def test_a_mutant_token_is_read_or_refused_with_a_remedy(memory):
    assert fuzz_tokens(memory.invite("pi"), 100_000).keys() == {"read", "refused"}
