"""The columns that say whose each record is: its room, and in the long format its sensor."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from edge_agent.formats.cells import stray_words, texts
from edge_agent.formats.clock import is_clock_name
from edge_agent.formats.names import match_names, usual_names
from edge_agent.formats.options import FormatOptions
from edge_agent.formats.table import SERIES, Batch, Column, Part, Sheet
from fedmq_core.learning.rows import fold
from fedmq_core.records import Floats

_QUANTITY_NAMES = (
    *("_field", "entity_id", "metric", "variable", "parameter", "measurement", "field", "topic"),
    *("quantity", "value_type", "sensor_type", "type", "property"),
)
SENSOR_NAMES = (
    *_QUANTITY_NAMES,
    *("sensor_name", "sensor", "sensor_id", "name", "series", "item", "key", "channel"),
    *("tag", "tag_name", "tagname", "point"),
)
VALUE_NAMES = ("_value", "value", "reading", "val", "payload", "state", "result", "wert")
_ROOM_NAMES = ("room", "location")
_DEVICE_NAMES = tuple(
    device + end
    for device in ("device", "sensor", "node", "station", "machine", "asset", "mac", "host")
    for end in ("_id", "id", "_name", "")
)
_BOOKKEEPING = {"#", "id", "index", "table", "result", "unit", "units", "_start", "_stop"}


class Roles(NamedTuple):
    sensor: str | None = None
    value: str | None = None
    room: str | None = None
    tags: tuple[str, ...] = ()  # that tell apart the series of one name
    is_room_found: bool = False  # and not stated, so its column stays

    @classmethod
    def of(cls, sample: Sheet, options: FormatOptions, times: Floats | None) -> "Roles":
        """Without `times`, the sample is one message, which cannot show if devices take turns."""
        stated = match_names(sample, filter(None, [options.room_column]))
        room = next(iter(stated.values()), None)
        finds_rooms, names = options.room_column is None, list(sample)
        nested = {name.rpartition(".")[2]: name for name in reversed(names)}
        devices = [nested[name] for name in usual_names(nested, _DEVICE_NAMES) if finds_rooms]
        rooms = usual_names(sample, _ROOM_NAMES) if finds_rooms else []
        if not (long := _long_format(sample, options)):
            if times is None or not finds_rooms:
                return cls(room=room, tags=tuple(devices[:1]))
            turns = (it for it in [*devices, *rooms] if _take_turns(texts(sample[it]), times))
            return cls(room=next(turns, None) or _key_of(sample, times, SERIES), is_room_found=True)
        sensor, value, *tags = long
        room = room or next(iter(rooms), None)
        if "_measurement" in names:
            return cls(sensor, value, room, tuple(names[names.index("_measurement") :]))
        if finds_rooms and not room and times is not None:
            room = _key_of({it: sample[it] for it in names if it != value}, times, sensor)
        tags = [it for it in dict.fromkeys(tags + devices) if it not in (sensor, value, room)]
        return cls(sensor, value, room, tuple(tags))

    def parts(self, batch: Batch) -> Iterator[tuple[Part, Batch]]:
        sensor, value, sheet = self.sensor, self.value, batch.columns
        tags = [name for name in (SERIES, *self.tags) if name in sheet]
        if not (value or self.room or tags):
            yield Part(), batch
            return
        keys = (texts(batch.column(name or "")) for name in (sensor, self.room, *tags))
        groups = defaultdict(list)
        for position, key in enumerate(zip(*keys, strict=True)):
            groups[key].append(position)
        # What stands beside a sensor's name and value, such as a label, is a series of its own.
        used = {sensor, value, *tags} if value else {SERIES}
        used |= set() if self.is_room_found else {self.room}
        others = {name: column for name, column in sheet.items() if name not in used}
        if value:
            others = {name: each for name, each in others.items() if fold(name) not in _BOOKKEEPING}
        beside: dict[str, list[int]] = defaultdict(list)
        for (name, room, *series), positions in groups.items():
            if name or not value:
                own = Batch(batch.times, {name: batch.column(value)} if value else others)
                own = own[np.array(positions)]
                if tags and not value:  # each series has only its own columns
                    own = Batch(own.times, {n: c for n, c in own.columns.items() if c.filled.any()})
                yield Part(" ".join(filter(None, (name, *series))), room), own
            beside[room] += positions
        for room, positions in beside.items() if value and others else ():
            yield Part("", room), Batch(batch.times, others)[np.sort(positions)]


def _long_format(sample: Sheet, options: FormatOptions) -> list[str]:
    """If each record holds one reading: the columns of its name, its value and further keys."""
    values = _named(sample, options.value_column, VALUE_NAMES)
    sensors = _named(sample, options.sensor_column, SENSOR_NAMES)
    if not (values and sensors) or options.sensor_column == "":
        return []
    if options.sensor_column:
        return [sensors[0], values[0]]
    value, sensors = values[0], [name for name in sensors if stray_words(sample[name])]
    measured = [
        name
        for name, column in sample.items()
        if name != value
        and not (fold(name) in _BOOKKEEPING or is_clock_name(name))
        and len(set(column.numbers[~np.isnan(column.numbers)].tolist())) > 2
    ]
    holds_numbers = value != "state" or not np.isnan(sample[value].numbers).all()
    is_long = "_field" in sample or "entity_id" in sample or (holds_numbers and not measured)
    if not (sensors and is_long):
        return []
    cells = {name: texts(sample[name]) for name in sensors}
    kinds = len(set(zip(*cells.values(), strict=True)))
    sensor = next((name for name in sensors if len(set(cells[name])) == kinds), sensors[0])
    return [sensor, value, *sensors]


def _named(sample: Sheet, stated: str | None, usual: tuple[str, ...]) -> list[str]:
    return list(match_names(sample, [stated]).values()) if stated else usual_names(sample, usual)


def _key_of(sample: Sheet, times: Floats, sensor: str) -> str | None:
    """If most times come again for one sensor: a column that tells those records apart."""
    keys = list(zip(times, texts(sample.get(sensor) or Column.empty(len(times))), strict=True))
    for name, column in sample.items() if 3 * len(set(keys)) <= 2 * len(keys) else ():
        cells = texts(column)
        is_key = stray_words(column) or fold(name).endswith(("id", "number", "channel"))
        if is_key and len(set(zip(keys, cells, strict=True))) == len(keys) >= 2 * len(set(cells)):
            return name
    return None


def _take_turns(devices: list[str], times: Floats) -> bool:
    """Or tell of the same time, as opposed to a column that says where one device was."""
    changes = [at for at in range(1, len(devices)) if devices[at] != devices[at - 1]]
    with_time = np.sign(np.diff(times)) == (np.sign(times[-1] - times[0]) or 1)
    overlap = not all(with_time[at - 1] for at in changes)
    return 2 * len(set(devices)) <= len(devices) and (overlap or 3 * len(changes) > len(devices))
