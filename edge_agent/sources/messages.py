"""Readings that come one message at a time, from a topic or a script."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from edge_agent.formats.clock import is_clock_name, is_stopwatch_name
from edge_agent.formats.dates import LAST_EPOCH, epoch_unit, read_date, read_instant
from edge_agent.formats.payloads import MAX_WORD_CHARACTERS, Fields, read_payload, sheet_of
from edge_agent.formats.shape import SERIES
from edge_agent.formats.table import BLOCK_CELLS, MAX_COLUMNS, Batch, Part
from edge_agent.readings.repeats import unseen
from edge_agent.readings.store import ReadingStore
from edge_agent.readings.stream import Identity
from edge_agent.sources.intake import Follower
from edge_agent.sources.settings import Source
from fedmq_core.durations import MICROSECONDS, microseconds
from fedmq_core.errors import UserError

CLOCK_JUMP_SECONDS = 2.0
UNSET_BEFORE = 1e9  # 2001: a clock that has not been set starts in 1970 or 2000
_BETWEEN_BOOTS_SECONDS = 3600  # more than the readings that a power cut can lose

Groups = dict[Identity, list[tuple[int, Fields]]]  # records, each with its time


class Message(NamedTuple):
    origin: str
    sensor: str  # the name for a bare value
    text: str
    arrived: float  # by the system's clock


class MessageFollower(Follower):
    def __init__(self, source: Source, store: ReadingStore) -> None:
        super().__init__(source, store)
        self._columns = source.columns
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
        for identity, when, record in self._records(messages):
            groups[identity].append((when, record))
            if (cells := cells + len(record)) >= BLOCK_CELLS:  # as records, they take much memory
                self._store_groups(groups)
                groups, cells = defaultdict(list), 0
        self._store_groups(groups)

    def _records(self, messages: Iterable[Message]) -> Iterator[tuple[Identity, int, Fields]]:
        for message in messages:
            try:
                records = read_payload(message.text, message.sensor, self._columns, message.arrived)
            except ValueError as error:
                why = "it is not JSON" if message.text.lstrip()[0] in "{[" else error
                self.skipped[f"messages that could not be read, as {why}"] += 1
                continue
            for record in records:
                part, stamp = self._part(record), self._time(record)
                if record:
                    arrived = message.arrived + self._lead * (message.arrived < UNSET_BEFORE)
                    when = microseconds(arrived if math.isnan(stamp) else stamp)
                    yield Identity(message.origin, part, "calendar"), when, record

    def _store_groups(self, groups: Groups) -> None:
        for identity, group in groups.items():
            times, fields = zip(*group, strict=True)
            if not (sheet := sheet_of(fields)):
                continue
            try:
                stream = self._store.stream(identity)
            except UserError as error:
                self._report("", error)
                continue
            batch = unseen(stream, Batch(np.array(times, np.int64), sheet))
            self.skipped["readings that came again"] += len(times) - len(batch)
            self._append(stream, batch, new_recording=identity in self._jumped)
            self._jumped.discard(identity)

    def _part(self, record: Fields) -> Part:
        """Also turns a record in the long format into one that names its sensor."""
        source = self.source
        series, room = record.pop(SERIES, ""), record.pop(source.room_column or SERIES, "")
        if source.sensor_column and source.sensor_column in record:
            series = _as_name(record.pop(source.sensor_column))
            value = record.get(source.value_column or "value")
            for name in [name for name in record if not is_clock_name(name)]:
                del record[name]
            record[series or "value"] = value
        return Part(_as_name(series), _as_name(room))

    def _time(self, record: Fields) -> float:
        """Takes the record's own time out of it. Unless named, that must be beyond doubt."""
        stated, seconds = self.source.time_column, math.nan
        clocks = [it for it in record if len(it) <= MAX_WORD_CHARACTERS and _tells_the_date(it)]
        for name in [stated] if stated else clocks:
            value = record.pop(name, None)
            try:
                if isinstance(value, float) or str(value).replace(".", "", 1).isdecimal():
                    found = float(value) * (epoch_unit(float(value)) or math.nan)
                else:
                    day_first = self.source.dates != "month-first"
                    has_zone = read_date(str(value), day_first).tzinfo
                    found = read_instant(value, day_first, self.source.zone)
                    found = found if stated or has_zone else math.nan
            except (ValueError, OverflowError):
                continue
            seconds = (
                found if math.isnan(seconds) and UNSET_BEFORE < found < LAST_EPOCH else seconds
            )
        return seconds


@lru_cache(MAX_COLUMNS)
def _tells_the_date(name: str) -> bool:
    return is_clock_name(name) and not is_stopwatch_name(name)


def _as_name(value: object) -> str:
    text = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
    return "".join(filter(str.isprintable, text[:MAX_WORD_CHARACTERS]))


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
