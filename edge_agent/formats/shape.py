"""What a table's columns are for. It is found from a sample, and then applied to all records."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np

from edge_agent.formats.cells import feature_values, stray_words, texts
from edge_agent.formats.clock import Clock, find_clock, is_clock_name
from edge_agent.formats.names import find_names, usual_names
from edge_agent.formats.options import FormatOptions
from edge_agent.formats.payloads import Fields, read_json, sheet_of
from edge_agent.formats.roles import SENSOR_NAMES, VALUE_NAMES, Roles
from edge_agent.formats.table import SERIES, Batch, Column, Part, Sheet
from fedmq_core.durations import MICROSECONDS
from fedmq_core.errors import UserError
from fedmq_core.records import Integers

_MOST_SHEETS_TOGETHER = 4


class Chunk(NamedTuple):
    part: Part
    batch: Batch
    clock: Clock | None


class Shape:
    def __init__(self, sample: Sheet, options: FormatOptions, source: str) -> None:
        self._payloads = next((name for name in sample if _holds_json(sample[name])), None)
        sample = self._unpacked(sample)
        self.clock, self.roles, self.doubt, self._last_time = None, Roles(), "", 0
        if not sample:
            return
        value = options.value_column or [*usual_names(sample, VALUE_NAMES), "value"][0]
        stated = [options.room_column, options.sensor_column, options.sensor_column and value]
        find_names(list(sample), list(filter(None, stated)), source)
        if clock := find_clock(sample, options, source):
            self.clock, self.doubt = clock, clock.doubt
            self.roles = Roles.of(sample, options, clock.seconds(sample))
        elif options.sensor_column:
            raise UserError(f"{source} has no times to join its sensors by. Set time_column.")
        else:
            self.doubt = _why_no_clock(sample)
            if options.room_column:
                self.roles = Roles(room=find_names(list(sample), [options.room_column], source)[0])

    @property
    def facts(self) -> list[object]:
        """All that decides what a record means, beyond its columns' names and the options."""
        clock = self.clock and (self.clock.names, self.clock.timing, self.clock.unit)
        return [clock, self.clock and self.clock.order, self.roles, self._payloads]

    def split(self, sheets: Iterable[Sheet], skipped: Counter[str]) -> Iterator[Chunk]:
        """Among many parts, each gets few records of a sheet. Then sheets are taken together."""
        batches, together = (self._timed(self._unpacked(it), skipped) for it in sheets), 1
        while group := list(islice(batches, together)):
            parts = list(self.roles.parts(Batch.joined(group)))
            together = min(1 + len(parts) // 4, _MOST_SHEETS_TOGETHER)
            yield from (Chunk(part, batch, self.clock) for part, batch in parts)

    def _unpacked(self, sheet: Sheet) -> Sheet:
        """With a column for each field of the messages that a column holds."""
        if not (self._payloads and self._payloads in sheet):
            return sheet
        sheet = dict(sheet)
        payloads = texts(sheet.pop(self._payloads))
        topics = [texts(sheet.pop(name)) for name in usual_names(sheet, SENSOR_NAMES)[:1]]
        records = map(_fields, payloads, topics[0] if topics else [""] * len(payloads))
        fields = sheet_of(list(records))
        return sheet | {f"{self._payloads}." * (it in sheet) + it: fields[it] for it in fields}

    def _timed(self, sheet: Sheet, skipped: Counter[str]) -> Batch:
        """A record whose time cannot be read gets the one before's, or without numbers is none."""
        length = len(next(iter(sheet.values()), ()))
        if not (self.clock and length):
            return Batch(np.zeros(length, np.int64), sheet)
        clocks = {name: sheet.get(name) or Column.empty(length) for name in self.clock.names}
        seconds = self.clock.seconds(clocks)
        used_up = self.clock.texts
        columns = {name: sheet[name] for name in sheet if name not in used_up}
        is_timed = ~np.isnan(seconds)
        known: Integers = np.rint(seconds[is_timed] * MICROSECONDS).astype(np.int64)
        before = self._last_time or next(iter(known), 0)
        batch = Batch(np.append(before, known)[np.cumsum(is_timed)], columns)
        self._last_time = int(batch.times[-1])
        if is_timed.all():
            return batch
        has_numbers = (~np.isnan(feature_values(column)) for column in columns.values())
        kept = np.any([is_timed, *has_numbers], axis=0)
        skipped["times that could not be read"] += int(kept.sum()) - len(known)
        return batch[np.flatnonzero(kept)]


def _holds_json(column: Column) -> bool:
    return any(word.startswith(('{"', '{ "', '[{"')) for word in column.words or ())


def _fields(payload: str, topic: str) -> Fields:
    fields: Fields = {SERIES: topic} if topic else {}
    with suppress(ValueError):
        if payload.startswith(("{", "[")):
            return fields | {k: v for record in read_json(payload) for k, v in record.items()}
    return fields | {topic or "value": payload}


def _why_no_clock(sample: Sheet) -> str:
    for name in filter(is_clock_name, sample):
        if words := stray_words(sample[name]):
            return (
                f"its {name!r} holds {words[0]!r:.40}, which is no time that can be read. "
                "To use its times, write them as in 2027-01-31 14:05:00."
            )
    return ""
