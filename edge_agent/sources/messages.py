"""Readings that come one message at a time, from a topic or a script."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from json import JSONDecodeError
from typing import NamedTuple

import numpy as np

from edge_agent.formats.clock import (
    is_clock_name,
    is_nested_clock_name,
    is_stopwatch_name,
    stated_by,
)
from edge_agent.formats.dates import PLAUSIBLE, epoch_unit, read_date, read_instant
from edge_agent.formats.local_time import unfolded
from edge_agent.formats.payloads import MAX_WORD_CHARACTERS, Fields, sheet_of
from edge_agent.formats.printed_lines import Printout
from edge_agent.formats.roles import Roles
from edge_agent.formats.table import BLOCK_CELLS, MAX_COLUMNS, Batch, Part
from edge_agent.readings.repeats import unseen
from edge_agent.readings.store import MAX_STREAMS, ReadingStore
from edge_agent.readings.stream import Identity
from edge_agent.sources.intake import Follower
from edge_agent.sources.settings import Source
from fedmq_core.durations import MICROSECONDS, microseconds
from fedmq_core.errors import UserError

CLOCK_JUMP_SECONDS = 2.0
UNSET_BEFORE = 1e9  # 2001: a clock that has not been set starts in 1970 or 2000
_BETWEEN_BOOTS_SECONDS = 3600  # more than the readings that a power cut can lose

Groups = dict[tuple[str, str], list[tuple[int, Fields]]]  # timed records, by origin and sensor


class Message(NamedTuple):
    origin: str
    sensor: str  # the name for a bare value
    text: str
    arrived: float  # by the system's clock


class MessageFollower(Follower):
    def __init__(self, source: Source, store: ReadingStore) -> None:
        super().__init__(source, store)
        self._printouts = lru_cache(MAX_STREAMS)(lambda origin: Printout(source.columns))
        self._are_on_the_wall = False  # its messages' times name no zone
        self._clock_offset = _clock_offset()
        self._jumped: set[Identity] = set()  # streams whose next record starts a recording
        self._lead = _lead_over_an_unset_clock(store)
        if self._lead:
            self._jumped = set(store.streams)

    def _take_messages(self, messages: Iterable[Message]) -> None:
        """Call it while the store is changing."""
        if abs((offset := _clock_offset()) - self._clock_offset) > CLOCK_JUMP_SECONDS:
            self._jumped = set(self._store.streams)
        self._clock_offset = offset
        groups: Groups = defaultdict(list)
        cells = 0
        for message, when, record in self._records(messages):
            groups[message.origin, message.sensor].append((when, record))
            if (cells := cells + len(record)) >= BLOCK_CELLS:  # as records, they take much memory
                self._store_groups(groups)
                groups, cells = defaultdict(list), 0
        self._store_groups(groups)

    def _records(self, messages: Iterable[Message]) -> Iterator[tuple[Message, int, Fields]]:
        for message in messages:
            try:
                records = self._printouts(message.origin).read(message.text, message.arrived)
            except ValueError as error:
                why = "it is not JSON" if isinstance(error, JSONDecodeError) else error
                self.skipped[f"messages that could not be read, as {why}"] += 1
                continue
            for record in records:
                stamp = self._time(record)
                arrived = message.arrived + self._lead * (message.arrived < UNSET_BEFORE)
                yield message, microseconds(arrived if math.isnan(stamp) else stamp), record

    def _store_groups(self, groups: Groups) -> None:
        for (origin, sensor), group in groups.items():
            times, records = zip(*group, strict=True)
            roles = Roles.of(sheet_of(records[-1:]), self.source, None)
            for record in records:
                if "value" in record and not (roles.sensor in record or sensor in record):
                    record[sensor] = record.pop("value")
            batch = Batch(np.array(times, np.int64), sheet_of(records))
            batch = batch[np.flatnonzero(list(map(bool, records)))]
            for part, own in roles.parts(batch) if batch.columns else ():
                try:
                    self._store_batch(Identity(origin, _printable(part), "calendar"), own)
                except UserError as error:
                    self._report("", error)

    def _store_batch(self, identity: Identity, batch: Batch) -> None:
        stream = self._store.stream(identity)
        if self._are_on_the_wall:
            times = unfolded(batch.times, stream.recent_times, self.source.zone)
            batch = Batch(times, batch.columns)
        new = unseen(stream, batch)
        self.skipped["readings that came again"] += len(batch) - len(new)
        self._append(stream, new, new_recording=identity in self._jumped)
        self._jumped.discard(identity)

    def _time(self, record: Fields) -> float:
        """Takes the record's own time out of it. Unless named, that must be beyond doubt."""
        stated, seconds = self.source.time_column, math.nan
        clocks = [it for it in record if len(it) <= MAX_WORD_CHARACTERS and _tells_the_date(it)]
        for name in [stated] if stated else clocks:
            found = self._instant(name, record.get(name))
            if found > UNSET_BEFORE or not is_nested_clock_name(name):
                record.pop(name, None)
            if found * MICROSECONDS >= PLAUSIBLE.stop:
                self.skipped["times after 2069, in place of which the arrival was taken"] += 1
            elif found > UNSET_BEFORE and math.isnan(seconds):
                seconds = found
        return seconds

    def _instant(self, name: str, value: object) -> float:
        source, text = self.source, str(value)
        with suppress(ValueError, OverflowError):
            if isinstance(value, float) or text.replace(".", "", 1).isdecimal():
                return float(text) * (epoch_unit(float(text)) or math.nan)
            order, zone = stated_by(name)
            order = source.dates or order or "day-first"
            has_zone = zone or read_date(text, order).tzinfo
            if has_zone or source.time_column:
                self._are_on_the_wall = not has_zone
                return read_instant(text, order, zone or source.zone)
        return math.nan


@lru_cache(MAX_COLUMNS)
def _tells_the_date(name: str) -> bool:
    return is_nested_clock_name(name) or (is_clock_name(name) and not is_stopwatch_name(name))


def _printable(part: Part) -> Part:
    return Part._make("".join(filter(str.isprintable, each)) for each in part)


def _lead_over_an_unset_clock(store: ReadingStore) -> float:
    """It tells the same times after each boot, and earlier readings may have spent their budget."""
    if (now := time.time()) >= UNSET_BEFORE:
        return 0
    to_come = range(microseconds(now), microseconds(UNSET_BEFORE))
    dated = (stream for stream in store.streams.values() if stream.timing == "calendar")
    ends = (block.latest for stream in dated for block in stream.blocks_during(to_come))
    used = [end / MICROSECONDS for end in ends if end in to_come]
    return max(used) + _BETWEEN_BOOTS_SECONDS - now if used else 0


def _clock_offset() -> float:
    return time.time() - time.monotonic()
