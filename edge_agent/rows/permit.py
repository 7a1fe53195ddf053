"""The readings that a job may use. To the job, all others are blank."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from edge_agent.readings.stream import Block, Records
from fedmq_core.records import Flags, Integers

CALENDAR, POSITIONS = 0, 1
POSITION_BITS = 32

Spans = Mapping[int, Sequence[range]]  # of keys, by account


def account_of(stream: Records) -> int:
    """Dated readings are known by their time alone, and others by their place in their stream."""
    return CALENDAR if stream.timing == "calendar" else POSITIONS


def positions_of(stream: int, records: int) -> range:
    """The keys of so many records of a stream without dates."""
    return range(stream << POSITION_BITS, (stream << POSITION_BITS) + records)


def keys_of(stream: Records, block: Block) -> Integers:
    if stream.timing == "calendar":
        return stream.times(block)
    first = positions_of(stream.id, 0).start - stream.positions.start
    return np.arange(block.start, block.stop, dtype=np.int64) + first


def overlap(one: range, other: range) -> range:
    return range(max(one.start, other.start), min(one.stop, other.stop))


def merged(ranges: Iterable[range], across: int = 0) -> list[range]:
    joined: list[range] = []
    for each in sorted(ranges, key=lambda each: each.start):
        if joined and each.start <= joined[-1].stop + across:
            joined[-1] = range(joined[-1].start, max(joined[-1].stop, each.stop))
        else:
            joined.append(each)
    return joined


def without(ranges: Sequence[range], barred: Sequence[range]) -> list[range]:
    """Both are in order and apart."""
    left = []
    for each in ranges:
        start, at = each.start, bisect_right(barred, each.start, key=lambda it: it.stop)
        while at < len(barred) and barred[at].start < each.stop:
            left.append(range(start, barred[at].start))
            start, at = barred[at].stop, at + 1
        left.append(range(start, each.stop))
    return list(filter(None, left))


class Permit:
    """Holds the keys that are allowed in each account. Without any, it allows everything."""

    def __init__(self, spans: Spans | None = None) -> None:
        self._allows_all = spans is None
        self._edges = {
            account: np.array([edge for span in held for edge in (span.start, span.stop)], np.int64)
            for account, held in (spans or {}).items()
        }

    def allows(self, stream: Records, block: Block) -> Flags:
        if self._allows_all:
            return np.ones(block.stop - block.start, bool)
        edges = self._edges.get(account_of(stream), ())
        allowed: Flags = np.searchsorted(edges, keys_of(stream, block), side="right") % 2 == 1
        return allowed


EVERYTHING = Permit()
