"""Finds columns by the names that people give them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from fedmq_core.errors import UserError
from fedmq_core.learning.rows import fold
from fedmq_core.settings import suggest

if TYPE_CHECKING:  # commands that read files start sooner without the protocol
    from fedmq_core.protocol.status import Reason


class Unfit(UserError):
    """The readings cannot make a task's rows. Their layout alone decides that."""

    def __init__(self, reason: "Reason", message: str) -> None:
        super().__init__(message)
        self.reason = reason


def match_names(names: Iterable[str], wanted: Iterable[str]) -> dict[str, str]:
    """Letter case and spacing matter only between names that differ in nothing else."""
    alike = defaultdict(list)
    for name in names:
        alike[fold(name)].append(name)
    found = ((name, alike.get(fold(name), [])) for name in wanted)
    return {
        name: name if name in like else like[0]
        for name, like in found
        if name in like or len(like) == 1
    }


def usual_names(names: Iterable[str], usual: Iterable[str]) -> list[str]:
    """Those that are among the `usual`, in that order."""
    folded = {_folded(name): name for name in names}
    return [folded[name] for name in usual if name in folded]


@lru_cache(4096)
def _folded(name: str) -> str:
    return fold(name).replace(" ", "_")


def find_names(names: Sequence[str], wanted: Sequence[str], source: str) -> list[str]:
    found = match_names(names, wanted)
    if missing := [name for name in wanted if name not in found]:
        raise lacking(missing, [name for name in names if name not in wanted] or names, source)
    return [found[name] for name in wanted]


def lacking(missing: Sequence[str], others: Sequence[str], source: str) -> Unfit:
    more = f" (nor {len(missing) - 1} more that are needed)" if missing[1:] else ""
    remedy = suggest(missing[0], list(others))
    return Unfit("missing_columns", f"{source} has no column {missing[0]!r}{more}. {remedy}")
