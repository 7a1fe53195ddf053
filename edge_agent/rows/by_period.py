"""A job's rows where it protects periods of time. Each period's come from its readings alone."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from edge_agent.formats.names import Unfit
from edge_agent.readings.labels import Mark
from edge_agent.readings.stream import ALL
from edge_agent.rows.excerpts import Cache, Excerpt, Excerpts, Piece
from edge_agent.rows.feeds import Feed
from edge_agent.rows.labelling import as_labels
from edge_agent.rows.maker import RowMaker
from edge_agent.rows.making import makers_of
from edge_agent.rows.permit import EVERYTHING, Permit
from edge_agent.rows.scenes import Casting
from edge_agent.rows.selection import every_so_many
from edge_agent.rows.switches import switches_in
from fedmq_core.learning.rows import Rows, Schema, run_starts
from fedmq_core.privacy.periods import DAY, Period
from fedmq_core.records import Integers
from fedmq_core.systemd.notify import systemd

# A period is the mean of its rows, so a few from all over it do as well as many.
FEWEST_KEPT, MOST_KEPT = 16, 1024
MOST_TRIED = 2**14  # of a period's rows, among which to find those that have labels
_CELLS_TRIED = 2**19
_USUAL_HISTORY = 730 * DAY.length  # that a device's limit on rows is spread over

Pieces = dict[Feed, list[Piece]]
Make = Callable[[RowMaker, Integers], Rows]


class PeriodRows:
    def __init__(
        self, feeds: Sequence[Feed], marks: list[Mark], schema: Schema, period: Period
    ) -> None:
        """`feeds` have one kind of clock, and only the columns of the task."""
        sources = list(dict.fromkeys(feed.source.name for feed in feeds))
        # Not in the order in which they first reported, which one period could change.
        feeds = sorted(feeds, key=lambda it: (sources.index(it.source.name), it.stream.identity))
        self._feeds, self._marks, self._schema, self._period = feeds, marks, schema, period
        self._places = {feed.stream.id: place for place, feed in enumerate(feeds)}
        self._cache = Cache()
        self._switches = list(switches_in(feeds, schema.recipe))
        self._most_tried = min(max(_CELLS_TRIED // len(schema.features), MOST_KEPT), MOST_TRIED)

    def rows(self, permit: Permit, most_rows: int) -> Iterator[Rows]:
        share = most_rows * self._period.length // _USUAL_HISTORY
        kept = min(max(share, FEWEST_KEPT), MOST_KEPT, most_rows)
        return self._each(permit, kept, lambda maker, numbers: maker.rows(numbers, EVERYTHING))

    def labels(self, permit: Permit) -> Iterator[Rows]:
        """A row without features for each period, which is far quicker and enough to count by."""

        def bare(maker: RowMaker, numbers: Integers) -> Rows:
            labels = as_labels(maker.labels(numbers, EVERYTHING), self._schema)
            return Rows(np.empty((len(labels), 0)), labels)

        for rows in self._each(permit, 1, bare):
            features = np.full((len(rows), len(self._schema.features)), np.nan)
            yield Rows(features, rows.labels, rows.periods)

    def _each(self, permit: Permit, kept: int, make: Make) -> Iterator[Rows]:
        periods, firsts = self._pieces(permit)
        for numbers, pieces in self._in_batches(periods):
            systemd.alive()
            feeds = self._excerpts(firsts[numbers.start], pieces)
            if rows := self._made(numbers, feeds, make):
                yield thinned(rows, kept)
        self._cache.clear()

    def _pieces(self, permit: Permit) -> tuple[dict[int, Pieces], dict[int, int]]:
        """By the period's number; and the time of each one's first reading."""
        found: dict[int, Pieces] = defaultdict(lambda: defaultdict(list))
        read, firsts = self._cache.of_feed, defaultdict[int, int](lambda: ALL.stop)
        for feed in self._feeds:
            for block in (stream := feed.stream).blocks():
                numbers = self._period.numbers(times := stream.times(block))
                places = np.flatnonzero(permit.allows(stream, block))
                places = places[np.argsort(numbers[places], kind="stable")]
                for own in np.split(places, run_starts(numbers[places]))[1:]:
                    number = int(numbers[own[0]])
                    found[number][feed].append(Piece.at(partial(read, feed, block), own))
                    firsts[number] = min(firsts[number], int(times[own].min()))
        return dict(sorted(found.items())), firsts

    def _in_batches(self, periods: dict[int, Pieces]) -> Iterator[tuple[range, Pieces]]:
        """Without a recipe a row is one record, so small periods can safely be made together."""
        room = 0 if self._schema.recipe else self._most_tried
        batch: Pieces = defaultdict(list)
        numbers, records = range(0), 0
        for number, pieces in periods.items():
            size = sum(len(piece.places) for own in pieces.values() for piece in own)
            if batch and records + size > room:
                yield numbers, batch
                batch, records = defaultdict(list), 0
            numbers, records = range(numbers.start if batch else number, number + 1), records + size
            for feed, own in pieces.items():
                batch[feed] += own
        if batch:
            yield numbers, batch

    def _excerpts(self, first: int, pieces: Pieces) -> list[Feed]:
        held = [switch.at(first, pieces) for switch in self._switches]
        for feed, reading in filter(None, held):
            pieces[feed].insert(0, Piece.of(reading))
        in_order = sorted(pieces, key=lambda feed: self._places[feed.stream.id])
        return [
            replace(feed, stream=Excerpt(feed.stream, pieces[feed], self._cache))
            for feed in in_order
        ]

    def _made(self, periods: range, feeds: list[Feed], make: Make) -> Rows | None:
        excerpts = Excerpts(feeds, self._period.times(periods), self._marks)
        scenes = Casting(excerpts, self._schema, labelled=True).scenes
        scenes.sort(key=lambda scene: self._places[scene.lead.stream.id])
        makers = makers_of(scenes, self._schema)
        available = sum(slot.rows for maker in makers for slot in maker.slots(EVERYTHING))
        chosen = every_so_many(makers, EVERYTHING, max(math.ceil(available / self._most_tried), 1))
        try:
            parts = [make(*each).in_periods(self._numbers(*each, periods)) for each in chosen]
        except Unfit:  # to sit out would show how many readings this period has
            return None
        return Rows.joined(parts) if parts else None

    def _numbers(self, maker: RowMaker, rows: Integers, periods: range) -> Integers:
        """Of the rows' periods. With a recipe, the last may stand just after its period's end."""
        if len(periods) == 1:
            return np.full(len(rows), periods.start, np.int64)
        return self._period.numbers(maker.times(rows))


def thinned(rows: Rows, most: int) -> Rows:
    """Evenly, to so many in each period. Blank ones fill it up, so that labels decide no size."""
    assert rows.periods is not None
    rows = rows[np.lexsort((~rows.usable, rows.periods))]
    usable = rows.usable
    sizes = rows.by_row(np.maximum(rows.by_period(usable.astype(np.float64)), most))
    ranks = np.arange(len(rows)) - rows.by_row(rows.starts.astype(np.float64))
    is_due = ranks * most // sizes > (ranks - 1) * most // sizes
    return rows[is_due & (ranks < sizes)]
