"""A period's readings, as if the device had read nothing else.

Rows made from an excerpt cannot depend on another period, not even on where the store has cut its
blocks or found its clock to jump. That is what bounds a period's part in every answer.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from edge_agent.formats.table import Batch, Column
from edge_agent.readings.labels import Mark
from edge_agent.readings.stream import ALL, RECENT_TIMES, Block, Records, clock_jumps
from edge_agent.rows.feeds import Feed
from edge_agent.rows.permit import Permit, overlap
from fedmq_core.records import Integers

_BLOCK_RECORDS = 4096
_CACHED_BLOCKS = 16


class Piece(NamedTuple):
    """Some records of a stored block, which are read only when they are needed."""

    read: Callable[[], Batch]
    places: range | Integers

    @classmethod
    def of(cls, batch: Batch) -> "Piece":
        return cls(lambda: batch, range(len(batch)))

    @classmethod
    def at(cls, read: Callable[[], Batch], places: Integers) -> "Piece":
        run = range(places[0], places[-1] + 1)  # which takes no memory
        return cls(read, run if len(run) == len(places) else places)


class Excerpt(Records):
    def __init__(self, stream: Records, pieces: Sequence[Piece], cache: "Cache") -> None:
        self.id, self.identity, self.timing = stream.id, stream.identity, stream.timing
        self.names = stream.names
        self._pieces = pieces
        self._edges = [0, *accumulate(len(piece.places) for piece in pieces)]
        self.positions = range(self._edges[-1])
        self._cache = cache
        self._blocks = list(self._cut())
        self.last = self._blocks[-1]

    def blocks(self, positions: range = ALL) -> list[Block]:
        return [it for it in self._blocks if overlap(range(it.start, it.stop), positions)]

    def blocks_during(self, times: range) -> list[Block]:
        return [it for it in self._blocks if it.latest >= times.start and it.earliest < times.stop]

    def times(self, block: Block) -> Integers:
        return self._read(block.start, block.stop).times

    def columns(self, block: Block, names: Sequence[str]) -> list[Column]:
        return list(map(self._read(block.start, block.stop).column, names))

    def _read(self, start: int, stop: int) -> Batch:
        return self._cache.of_excerpt(self, start, stop)

    def _cut(self) -> Iterator[Block]:
        recording, recent = 0, np.zeros(0, np.int64)
        for first in range(0, len(self), _BLOCK_RECORDS):
            times = self._read(first, min(first + _BLOCK_RECORDS, len(self))).times
            jumps = set(clock_jumps(recent, times))
            recent = times[-RECENT_TIMES:]
            for start, stop in pairwise(sorted({0, *jumps, len(times)})):
                recording += start in jumps
                earliest, latest = int(times[start:stop].min()), int(times[start:stop].max())
                yield Block(0, recording, first + start, first + stop, earliest, latest, 0.0)

    def gather(self, start: int, stop: int) -> Batch:
        parts = []
        for at in range(bisect_right(self._edges, start) - 1, bisect_left(self._edges, stop)):
            (read, places), edge = self._pieces[at], self._edges[at]
            wanted = places[max(start - edge, 0) : stop - edge]
            if isinstance(wanted, range):
                wanted = np.arange(wanted.start, wanted.stop)
            parts.append(read()[wanted])
        return Batch.joined(parts)


class Cache:
    """Of the last few blocks that were read, however many feeds there are."""

    def __init__(self) -> None:
        self.of_excerpt = lru_cache(_CACHED_BLOCKS)(Excerpt.gather)
        self.of_feed = lru_cache(_CACHED_BLOCKS)(_named_columns)  # one may hold many periods

    def clear(self) -> None:
        """Its excerpts refer back to it, so they would otherwise wait for a collection."""
        self.of_excerpt.cache_clear()
        self.of_feed.cache_clear()


def _named_columns(feed: Feed, block: Block) -> Batch:
    names = list(feed.names.values())
    columns = dict(zip(names, feed.stream.columns(block, names), strict=True))
    return Batch(feed.stream.times(block), columns)


@dataclass(frozen=True)
class Excerpts:
    feeds: list[Feed]
    times: range
    all_marks: list[Mark]
    name: str = "a period"

    def marks(self, label: str) -> list[Mark]:
        return marks_within(self.all_marks, [self.times])


def marks_within(marks: Sequence[Mark], spans: Sequence[range]) -> list[Mark]:
    """An empty one for each room keeps its other rows, blank, in place."""
    cut = [mark._replace(stop=mark.start) for mark in {it.room: it for it in marks}.values()]
    for mark in marks:
        first = bisect_right(spans, mark.start, key=lambda span: span.stop)
        for span in spans[first : bisect_left(spans, mark.stop, key=lambda span: span.start)]:
            if part := overlap(range(mark.start, mark.stop), span):
                cut.append(mark._replace(start=part.start, stop=part.stop))
    return cut


def permitted(feeds: Iterable[Feed], permit: Permit) -> Iterator[Feed]:
    """As if they had no other records."""
    cache = Cache()
    for feed in feeds:
        pieces = []
        for block in feed.stream.blocks():
            places = np.flatnonzero(permit.allows(feed.stream, block))
            if len(places):
                pieces.append(Piece.at(partial(cache.of_feed, feed, block), places))
        if pieces:
            yield replace(feed, stream=Excerpt(feed.stream, pieces, cache))
