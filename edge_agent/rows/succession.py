"""Of several feeds that give one sensor, those that took turns: daily files, or a replacement."""

from bisect import bisect, insort
from collections import Counter
from collections.abc import Sequence

from edge_agent.rows.feeds import Feed
from edge_agent.rows.permit import merged, overlap


def in_succession(feeds: Sequence[Feed]) -> list[Feed]:
    """Of two that ran side by side, the earlier source's counts, or else the fuller.

    It goes by their recordings, so that one wrong date does not stretch a feed over all others.
    """
    sources = list(dict.fromkeys(feed.source.name for feed in feeds))
    covered: list[tuple[range, Feed]] = []
    chosen: dict[Feed, int] = {}  # and for how long each ran
    for feed in sorted(feeds, key=lambda it: (sources.index(it.source.name), -len(it.stream))):
        extents, shared = merged(feed.stream.extents), Counter[Feed]()
        for extent in extents:
            first, stop = (bisect(covered, it, key=_start) for it in (extent.start, extent.stop))
            for theirs, other in covered[max(first - 1, 0) : stop]:
                shared[other] += _length(overlap(extent, theirs))
        length = sum(map(_length, extents))
        if not any(2 * time > min(length, chosen[other]) for other, time in shared.items()):
            chosen[feed] = length
            for extent in extents:
                insort(covered, (extent, feed), key=_start)
    return list(chosen)


def _start(covered: tuple[range, Feed]) -> int:
    return covered[0].start


def _length(times: range) -> int:
    return max(times.stop - times.start, 0)  # `len` overflows on a 32-bit system
