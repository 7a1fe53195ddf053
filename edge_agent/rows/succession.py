"""Of several feeds that give one sensor, those that took turns: daily files, or a replacement."""

from bisect import bisect
from collections.abc import Sequence

from edge_agent.rows.feeds import Feed
from edge_agent.rows.permit import overlap


def in_succession(feeds: Sequence[Feed]) -> list[Feed]:
    """Of two that ran side by side, the earlier source's counts, or else the fuller."""
    sources = list(dict.fromkeys(feed.source.name for feed in feeds))
    extents: list[range] = []
    chosen = []
    for feed in sorted(feeds, key=lambda it: (sources.index(it.source.name), -len(it.stream))):
        extent = feed.stream.extent
        place = bisect(extents, extent.start, key=lambda each: each.start)
        near = extents[max(place - 1, 0) : place + 1]
        if not any(_side_by_side(extent, other) for other in near):
            extents.insert(place, extent)
            chosen.append(feed)
    return chosen


def _side_by_side(one: range, other: range) -> bool:
    shared, *lengths = (it.stop - it.start for it in (overlap(one, other), one, other))
    return 2 * shared > min(lengths)
