"""One message or line from a sensor, as records of named values."""

import json
import math
import re
from collections.abc import Sequence
from itertools import chain, repeat
from typing import Any

import numpy as np

from edge_agent.formats.cells import is_reading
from edge_agent.formats.layout import DELIMITERS, split_line
from edge_agent.formats.numbers import NumberStyle
from edge_agent.formats.shape import SERIES
from edge_agent.formats.table import MAX_COLUMNS, Column, Sheet

MAX_DEPTH = 8
MAX_LIST_ITEMS = 16  # a longer list is not a set of sensors
MAX_WORD_CHARACTERS = 200
TIMESTAMP = "timestamp"
_SENML_RELATIVE_BELOW = 2**28  # RFC 8428, section 4.5.3

Fields = dict[str, Any]  # of numbers, text, booleans and None

_ESCAPED = r"(?:\\.|[^\\ ,=])+"
_LINE_PROTOCOL = re.compile(rf"({_ESCAPED}(?:,{_ESCAPED}={_ESCAPED})*) (\S+=.+?)(?: (\d+))?")
_PAIR = re.compile(
    r"(?<![\w./%-])([^\W\d](?:\\.|[\w./%-]){0,99}) ?[=:] ?"
    r'("[^"]*"|-?\d+,\d+(?![\w=,])|(?:\\.|[^\s,;"])+)'
)
_TYPED_NUMBER = re.compile(r"(-?\d+)[iu]")
_JSON = json.JSONDecoder(parse_int=float)
_NUMBERS = frozenset([float, int])
_NESTING = frozenset([dict, list])
_STYLE = NumberStyle(frozenset("."))


def read_payload(text: str, name: str, columns: Sequence[str], now: float) -> list[Fields]:
    """`name` is for a bare value, and `columns` for several. Raises ValueError."""
    text = text.strip()
    if text.startswith(("{", "[")):
        return read_json(text, name, now)
    return [_read_line(line.strip(), name, columns) for line in text.splitlines() if line.strip()]


def read_json(text: str, name: str = "value", now: float = math.nan) -> list[Fields]:
    """`text` has no space around it. Raises ValueError."""
    try:
        document, end = _JSON.raw_decode(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if end < len(text):
        raise ValueError("more follows it")
    if isinstance(document, dict):
        if not isinstance(document.get("metrics"), list):
            return [_record(document, name)]
        document = document["metrics"]  # a batch from Telegraf
    if not (isinstance(document, list) and all(isinstance(each, dict) for each in document)):
        return [_record({name: document}, name)]
    if document and _is_senml(document[0]):
        return _senml(document, name, now)
    return [_record(each, name) for each in document]


def sheet_of(records: Sequence[Fields]) -> Sheet:
    names = list(filter(_is_a_name, dict.fromkeys(chain.from_iterable(records))))[:MAX_COLUMNS]
    return {
        name: column_of(list(map(dict.get, records, repeat(name), repeat("")))) for name in names
    }


def column_of(values: Sequence[Any]) -> Column:
    """A number is taken as it is, and anything else is read as its text."""
    kinds = set(map(type, values))
    if _NUMBERS.isdisjoint(kinds):
        return _STYLE.column(list(map(_as_cell, values)))
    numbers = (
        values if kinds <= _NUMBERS else [it if type(it) in _NUMBERS else math.nan for it in values]
    )
    return Column.of_numbers(
        np.fromiter(numbers, np.float64, len(values)),
        lambda places: _STYLE.column([_as_cell(values[at]) for at in places]),
    )


def cells_of(line: str) -> list[str]:
    delimiter = next((each for each in DELIMITERS if each in line), " ")
    return [cell.strip() for cell in split_line(line, delimiter)]


def _as_cell(value: object) -> str:
    if isinstance(value, str):
        return value[:MAX_WORD_CHARACTERS]
    return "null" if value is None else str(value).lower()


def _read_line(line: str, name: str, columns: Sequence[str]) -> Fields:
    if columns and "=" not in line:
        if len(cells := cells_of(line)) != len(columns):
            raise ValueError(f"it has {len(cells)} values for {len(columns)} columns")
        return dict(zip(columns, cells, strict=True))
    if len(line) > 10_000:
        raise ValueError("it is over 10,000 characters long")
    if point := _LINE_PROTOCOL.fullmatch(line):
        stamp = {TIMESTAMP: float(point[3])} if point[3] else {}
        return {SERIES: point[1], **_pairs(point[1]), **_pairs(point[2]), **stamp}
    if pairs := _pairs(line):
        return pairs
    if not is_reading(line) and sum(map(is_reading, cells_of(line))) > 1:
        raise ValueError("it has several values and no names. List them in `columns`")
    return {name: _unwrapped(line)}


def _pairs(text: str) -> Fields:
    found = _PAIR.findall(text)
    return {key.replace("\\", ""): _unwrapped(value.replace("\\", "")) for key, value in found}


def _unwrapped(value: str) -> str:
    """Without its quotes, or the i that marks an integer in InfluxDB's line protocol."""
    number = _TYPED_NUMBER.fullmatch(value)
    return number[1] if number else value.strip('"')


def _flattened(document: Fields, prefix: str = "", depth: int = 1) -> Fields:
    if _NESTING.isdisjoint(map(type, document.values())):
        return {prefix + key: value for key, value in document.items()} if prefix else document
    flat = {}
    for key, value in document.items():
        if isinstance(value, list):
            is_vector = len(value) <= MAX_LIST_ITEMS and all(type(each) is float for each in value)
            value = {str(number): each for number, each in enumerate(value, 1) if is_vector}
        if not isinstance(value, dict):
            flat[prefix + key] = value
        elif depth < MAX_DEPTH and len(prefix + key) < MAX_WORD_CHARACTERS:
            flat |= _flattened(value, f"{prefix}{key}.", depth + 1)
    return flat


def _is_a_name(name: str) -> bool:
    return name == SERIES or (name.isprintable() and 0 < len(name) <= MAX_WORD_CHARACTERS)


def _record(document: Fields, name: str) -> Fields:
    record = ("fields" in document and _telegraf(document)) or _flattened(document)
    if "value" in record and name not in record:  # which says no more than a bare value does
        record[name] = record.pop("value")
    return _radio(record) | record if "model" in record else record


def _radio(message: Fields) -> Fields:
    """rtl_433 logs every sensor in range, the neighbours' too."""
    if not (isinstance(message.get("model"), str) and "id" in message and "time" in message):
        return {}
    keys = (message[key] for key in ("model", "channel", "id") if key in message)
    return {SERIES: " ".join(str(key).removesuffix(".0") for key in keys)}


def _telegraf(metric: Fields) -> Fields | None:
    fields, tags = metric.get("fields"), metric.get("tags")
    if not (isinstance(fields, dict) and isinstance(tags, dict) and "name" in metric):
        return None
    series = ",".join([str(metric["name"]), *(f"{key}={tags[key]}" for key in sorted(tags))])
    return {SERIES: series, **_flattened(tags | fields | {TIMESTAMP: metric.get(TIMESTAMP)})}


def _is_senml(first: Fields) -> bool:
    return isinstance(first.get("bn", first.get("n")), str) or "bt" in first


def _senml(pack: list[Fields], name: str, now: float) -> list[Fields]:
    """A base field holds for the records after it too. Those of one time make one record."""
    base: Fields = {"bn": "", "bt": 0, "bv": 0, "bu": None}
    units: Fields = {}
    records: dict[tuple[str, float], Fields] = {}
    try:
        for entry in pack:
            base |= {key: entry[key] for key in base if key in entry}
            time = float(base["bt"] + entry.get("t", 0))
            time += now if time < _SENML_RELATIVE_BELOW else 0
            value = base["bv"] + entry["v"] if "v" in entry else entry.get("vb", entry.get("vs"))
            if (value := entry.get("s") if value is None else value) is not None:
                device, sensor = (base["bn"], entry["n"]) if entry.get("n") else ("", base["bn"])
                record = records.setdefault((device, time), {SERIES: device, TIMESTAMP: time})
                sensor, unit = str(sensor or name), entry.get("u", base["bu"])
                if units.setdefault(sensor, unit) != unit:  # one device's several quantities
                    sensor = f"{sensor}.{unit}"
                record.update(_flattened({sensor: value}))
    except (TypeError, AttributeError):
        raise ValueError("it is not valid SenML") from None
    return list(records.values())
