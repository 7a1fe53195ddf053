"""What a table's columns are for: its clock, its rooms, and in the long format its sensors."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from edge_agent.formats.cells import feature_values, stray_words, texts
from edge_agent.formats.clock import find_clock, is_clock_name
from edge_agent.formats.names import find_names
from edge_agent.formats.options import FormatOptions
from edge_agent.formats.table import Batch, Column, Part, Sheet, Timing
from fedmq_core.durations import MICROSECONDS
from fedmq_core.errors import UserError
from fedmq_core.learning.rows import fold
from fedmq_core.records import Integers

SERIES = "\0series"  # a column in which a format says which sensor each record is from

_SENSOR_NAMES = (
    *("_field", "entity_id", "metric", "variable", "parameter", "measurement", "field", "topic"),
    *("sensor_name", "sensor", "sensor_id", "name", "key", "tag", "channel", "type"),
)
_VALUE_NAMES = ("_value", "value", "reading", "val", "payload", "state")
_ROOM_NAMES = ("room", "location")
_BOOKKEEPING = {"#", "id", "index", "table", "result", "unit", "units", "_start", "_stop"}
_MOST_SHEETS_TOGETHER = 4


class Shape:
    """Found from a `sample` of a table's records, and then applied to all of them."""

    def __init__(self, sample: Sheet, options: FormatOptions, source: str) -> None:
        self.clock = find_clock(sample, options, source)
        self.timing: Timing = self.clock.timing if self.clock else "none"
        self.long = _long_format(sample, options, source) if self.clock else None
        if options.sensor_column and not self.clock:
            raise UserError(f"{source} has no times to join its sensors by. Set time_column.")
        self.room = _named(sample, options.room_column, _ROOM_NAMES if self.long else (), source)
        names = list(sample)
        influx = self.long and "_measurement" in names
        self._tags = names[names.index("_measurement") :] if influx else []
        self._last_time = 0

    def __repr__(self) -> str:
        return f"Shape({self.clock}, {self.long}, {self.room})"

    def split(self, sheets: Iterable[Sheet], skipped: Counter[str]) -> Iterator[tuple[Part, Batch]]:
        """Among many parts, each gets few records of a sheet. Then sheets are taken together."""
        batches, together = (self._timed(sheet, skipped) for sheet in sheets), 1
        while group := list(islice(batches, together)):
            parts = list(self._parts(Batch.joined(group)))
            together = min(1 + len(parts) // 4, _MOST_SHEETS_TOGETHER)
            yield from parts

    def _parts(self, batch: Batch) -> Iterator[tuple[Part, Batch]]:
        sheet = batch.columns
        if not (self.long or self.room or SERIES in sheet):
            yield Part(), batch
            return
        sensor, value = self.long or (None, None)
        tags = [name for name in (SERIES, *self._tags) if name in sheet]
        keys = (texts(batch.column(name or "")) for name in (sensor, self.room, *tags))
        groups = defaultdict(list)
        for position, key in enumerate(zip(*keys, strict=True)):
            groups[key].append(position)
        # What stands beside a sensor's name and value, such as a label, is a series of its own.
        used = {sensor, value, self.room, *tags}
        others = {name: column for name, column in batch.columns.items() if name not in used}
        if self.long:
            others = {name: each for name, each in others.items() if fold(name) not in _BOOKKEEPING}
        beside: dict[str, list[int]] = defaultdict(list)
        for (name, room, *series), positions in groups.items():
            if name or not value:
                columns = {name: batch.column(value)} if value else others
                part = Part(" ".join(filter(None, (name, *series))), room)
                yield part, Batch(batch.times, columns)[np.array(positions)]
            beside[room] += positions
        for room, positions in beside.items() if value and others else ():
            yield Part("", room), Batch(batch.times, others)[np.sort(positions)]

    def _timed(self, sheet: Sheet, skipped: Counter[str]) -> Batch:
        """A record whose time cannot be read gets the one before's, or without numbers is none."""
        length = len(next(iter(sheet.values())))
        if not self.clock:
            return Batch(np.zeros(length, np.int64), sheet)
        clocks = {name: sheet.get(name) or Column.empty(length) for name in self.clock.columns}
        seconds = self.clock.seconds(clocks)
        columns = {name: sheet[name] for name in sheet if self.clock.unit or name not in clocks}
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


def _long_format(sample: Sheet, options: FormatOptions, source: str) -> tuple[str, str] | None:
    """The columns of sensors and values, if each record holds one reading of a named sensor."""
    sensor = _named(sample, options.sensor_column, _SENSOR_NAMES, source)
    value = _named(sample, options.value_column, _VALUE_NAMES, source)
    if options.sensor_column:
        return str(sensor), value or find_names(list(sample), ["value"], source)[0]
    if not (sensor and value and stray_words(sample[sensor])) or options.sensor_column == "":
        return None
    measured = [
        name
        for name, column in sample.items()
        if name != value
        and not (fold(name) in _BOOKKEEPING or is_clock_name(name))
        and len(set(column.numbers[~np.isnan(column.numbers)].tolist())) > 2
    ]
    holds_numbers = value != "state" or not np.isnan(sample[value].numbers).all()
    is_long = "_field" in sample or "entity_id" in sample or (holds_numbers and not measured)
    return (sensor, value) if is_long else None


def _named(sample: Sheet, stated: str | None, usual: tuple[str, ...], source: str) -> str | None:
    if stated:
        return find_names(list(sample), [stated], source)[0]
    folded = {fold(name).replace(" ", "_"): name for name in sample}
    return next((folded[name] for name in usual if name in folded), None)
