"""How many neighbours each device needs, and how many of them can rebuild its secrets.

Devices stand in a circle in random order, each linked to its nearest on both sides (a Harary
graph). The sizes follow the analysis of Bell et al. 2020, with the chances worked out exactly.
"""

from bisect import bisect_left
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from itertools import accumulate
from math import comb
from typing import NamedTuple

MIN_COHORT, MAX_COHORT = 3, 10**6
MIN_QUORUM_SHARE = 1 / 3  # any lower, and a large cohort would need thousands of neighbours
MIN_REACH, MAX_REACH = 16, 512
# In one round, with the most colluders and dropouts: the chance that any device is exposed, and
# the chance that the sum cannot be unmasked.
EXPOSURE_RISK = Fraction(1, 2**40)
FAILURE_RISK = Fraction(1, 2**20)


class Graph(NamedTuple):
    reach: int  # neighbours on each side; half of the cohort means everyone
    threshold: int  # among the neighbours and the device itself


GraphRule = Callable[[int, int], Graph]  # from the cohort and the quorum


def colluders(cohort: int) -> int:
    """How many devices may tell the coordinator all that they know."""
    return max(cohort // 10, 1)


def sharers(cohort: int, quorum: int) -> int:
    """The fewest honest devices in any sum that gets unmasked. Below one, masks are of no use."""
    return quorum - colluders(cohort) if cohort >= MIN_COHORT else 0


@lru_cache(maxsize=64)
def choose_graph(cohort: int, quorum: int) -> Graph:
    sparse = range(MIN_REACH, min(cohort // 2, MAX_REACH))
    found = bisect_left(sparse, True, key=lambda reach: bool(_threshold(cohort, quorum, reach)))
    if found < len(sparse):
        return Graph(sparse[found], _threshold(cohort, quorum, sparse[found]))
    return Graph(cohort // 2, threshold=min(cohort // 2 + 1, quorum))


def _threshold(cohort: int, quorum: int, reach: int) -> int:
    """The highest that is within the risk of failure, or 0 if that one risks exposure."""
    corrupt = colluders(cohort)
    too_few_survive = _at_most(cohort - 1, quorum - 1, 2 * reach)
    threshold = min(sum(cohort * chance <= FAILURE_RISK for chance in too_few_survive), reach + 1)
    enough_collude = 1 - _at_most(cohort - 1, corrupt, 2 * reach)[threshold - 1]
    # The honest survivors fall apart only where a whole side of someone's neighbours is missing.
    side_is_missing = Fraction(comb(corrupt + cohort - quorum, reach), comb(cohort, reach))
    return threshold if cohort * (enough_collude + side_is_missing) <= EXPOSURE_RISK else 0


def _at_most(population: int, marked: int, drawn: int) -> list[Fraction]:
    """The hypergeometric distribution: the chance of drawing at most 0, 1, ... marked ones."""
    ways = (comb(marked, hit) * comb(population - marked, drawn - hit) for hit in range(drawn + 1))
    all_ways = comb(population, drawn)
    return [Fraction(some, all_ways) for some in accumulate(ways)]
