"""Nothing but a dropped message or a user's error comes of any mutant."""

import pytest

from tests.faults.fuzzing import TARGETS, fuzz, fuzz_tokens


@pytest.mark.parametrize("target", TARGETS)
def test_mutants_of_each_message_stop_neither_end(tmp_path, target):
    assert fuzz(tmp_path, target, seed=0)["dropped"] > 0


def test_a_mutant_token_is_read_or_refused_with_a_remedy(memory):
    assert fuzz_tokens(memory.invite("pi"), 1000).keys() == {"read", "refused"}
