"""Which rows are new, as one sensor's or file's readings come in."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from edge_agent.formats.names import Unfit
from edge_agent.readings.stream import Block
from edge_agent.rows.making import maker_of
from edge_agent.rows.permit import EVERYTHING
from edge_agent.rows.records import RecordRows
from edge_agent.rows.scenes import Scene
from fedmq_core.durations import MICROSECONDS, microseconds
from fedmq_core.learning.rows import Schema
from fedmq_core.records import Flags, Floats, Integers

MAX_BACKLOG = 10_000  # rows; of more that come at once, the older are passed over
GRACE_SECONDS = 0.5  # for the other sensors' readings of the same moment
FLUSH_SECONDS = 60  # for which a logger may hold back its lines
SILENCE_SECONDS = 600  # where the task gives readings no maximum age


class Moment(NamedTuple):
    steady: float  # seconds on a clock that never jumps
    calendar: float  # seconds since 1970


class NewRows(NamedTuple):
    times: Integers  # since 1970, in microseconds
    features: Floats
    complete: Flags


class Trail(ABC):
    """What was stored before it began is history: only the newest row of that counts, if fresh."""

    def __init__(self, scene: Scene, schema: Schema, stale_after: float | None) -> None:
        self.scene = scene
        self.schema = schema
        self._patience = stale_after or self._usual_patience()
        self._last: Block | None = None
        self._heard_at = self._completed_at = -math.inf
        self._done = 0  # the number of the last row that has been dealt with

    def begin(self, now: Moment, *, is_newcomer: bool) -> None:
        """A newcomer, such as today's log file, has come while the agent was watching."""
        stream = self.scene.lead.stream
        assert stream.last
        self._last = stream.last
        if stream.timing == "calendar":
            self._heard_at = now.steady - max(now.calendar - stream.last.latest / MICROSECONDS, 0)
        elif is_newcomer:
            self._heard_at = now.steady
        self._done = self._settled(stream.last).stop - 1
        if not self.is_silent(now):
            first = self._settled(stream.blocks()[0]).start
            self._done = (first if is_newcomer else max(self._due(stream.last, now), first)) - 1

    @property
    def has_moved(self) -> bool:
        now, before = self.scene.lead.stream.last, self._last
        return not (now and before) or (now.stop, now.latest) != (before.stop, before.latest)

    def is_silent(self, now: Moment) -> bool:
        return now.steady - self._heard_at > self._patience

    def pause(self, now: Moment) -> float:
        """Until there may be something to say without a new reading. It must not be silent."""
        return self._heard_at + self._patience - now.steady

    def advance(self, now: Moment) -> Iterator[NewRows]:
        last = self.scene.lead.stream.last
        assert last
        assert self._last
        settled = self._settled(last)
        if self.has_moved:
            self._heard_at = now.steady
            if settled.stop < self._settled(self._last).stop:  # a clock went back, or a file shrank
                self._done = settled.start - 1
        self._last = last
        due = self._due(last, now)
        if due <= self._done or self.is_silent(now):
            return
        maker = maker_of(self.scene, self.schema, [last])
        for start in range(max(self._oldest(), due + 1 - MAX_BACKLOG), due + 1, maker.at_once):
            numbers = np.arange(start, min(start + maker.at_once, due + 1), dtype=np.int64)
            try:
                features = maker.features(numbers, EVERYTHING)
            except Unfit:  # a window holds more readings than fit in memory
                features = np.full((len(numbers), len(self.schema.features)), np.nan)
            complete = np.logical_not(np.isnan(features).any(axis=1))
            # A row that is ahead of the readings may yet be completed by late ones.
            is_final = complete | (numbers < settled.stop)
            self._done = int(numbers[is_final].max(initial=self._done))
            times = maker.times(numbers)
            if self.scene.lead.stream.timing != "calendar":
                times = np.full(len(numbers), microseconds(now.calendar))
            told = is_final | self.scene.lead.source.is_live  # a logger may just be late
            if complete.any():
                self._completed_at = now.steady
            if isinstance(maker, RecordRows) and now.steady - self._completed_at <= self._patience:
                told &= maker.are_reported(numbers)  # a message may be about something else
            yield NewRows(times[told], features[told], complete[told])

    def _oldest(self) -> int:
        return self._done + 1

    @abstractmethod
    def _usual_patience(self) -> float: ...

    @abstractmethod
    def _settled(self, block: Block) -> range:
        """The rows that a block's readings have gone past."""

    @abstractmethod
    def _due(self, last: Block, now: Moment) -> int:
        """The newest row whose time has come."""


class RecordTrail(Trail):
    """A row comes with each record, or with every so many."""

    def _usual_patience(self) -> float:
        return SILENCE_SECONDS

    def _settled(self, block: Block) -> range:
        if not (recipe := self.schema.recipe):
            return range(block.start, block.stop)
        return range(block.start // int(recipe.every) + 1, block.stop // int(recipe.every) + 1)

    def _due(self, last: Block, now: Moment) -> int:
        return self._settled(last).stop - 1

    def _oldest(self) -> int:
        stream = self.scene.lead.stream
        assert stream.last
        held = stream.last._replace(start=stream.positions.start)
        return max(self._done + 1, self._settled(held).start)


class TimeTrail(Trail):
    """Rows follow the readings' own clock, which runs on from the last of them."""

    def __init__(self, scene: Scene, schema: Schema, stale_after: float | None) -> None:
        assert schema.recipe
        self._every = microseconds(schema.recipe.every)
        led = (it for it in schema.recipe.inputs if scene.supplies[it.name][0].feed is scene.lead)
        self._hold = min(each.max_age for each in led)
        super().__init__(scene, schema, stale_after)

    def _usual_patience(self) -> float:
        return self._hold + self._every / MICROSECONDS + FLUSH_SECONDS

    def _settled(self, block: Block) -> range:
        return range(block.earliest // self._every, (block.latest - 1) // self._every + 1)

    def _due(self, last: Block, now: Moment) -> int:
        ahead = min(now.steady - self._heard_at - GRACE_SECONDS, self._most_ahead)
        return (last.latest + max(microseconds(ahead), -1)) // self._every

    def pause(self, now: Moment) -> float:
        assert self._last
        ahead = ((self._due(self._last, now) + 1) * self._every - self._last.latest) / MICROSECONDS
        due_at = self._heard_at + GRACE_SECONDS + ahead if ahead <= self._most_ahead else math.inf
        return min(due_at - now.steady, super().pause(now))

    @property
    def _most_ahead(self) -> float:
        """Of the last reading."""
        return self._hold * self.scene.lead.source.is_live + self._every / MICROSECONDS


def trail_of(scene: Scene, schema: Schema, stale_after: float | None) -> Trail:
    is_by_time = schema.recipe and schema.recipe.unit == "seconds"
    return (TimeTrail if is_by_time else RecordTrail)(scene, schema, stale_after)
