"""JSON from a sensor, as records of named values; and records as columns."""

import json
import math
import re
from collections.abc import Sequence
from itertools import chain, repeat
from typing import Any, TypeGuard

import numpy as np

from edge_agent.formats.clock import is_clock_name
from edge_agent.formats.names import usual_names
from edge_agent.formats.numbers import NumberStyle
from edge_agent.formats.roles import SENSOR_NAMES, VALUE_NAMES
from edge_agent.formats.table import MAX_COLUMNS, SERIES, Column, Sheet

MAX_DEPTH = 8
MAX_LIST_ITEMS = 16  # a longer list is not a set of sensors
MAX_WORD_CHARACTERS = 200
TIMESTAMP = "timestamp"
_SENML_RELATIVE_BELOW = 2**28  # RFC 8428, section 4.5.3

Fields = dict[str, Any]  # of numbers, text, booleans and None

_IN_JSON = {"'": '"', "True": "true", "False": "false", "None": "null", "nan": "null"}
_PYTHONS_WORDS = re.compile(r"'|(?<=: )(?:True|False|None|nan)")
_JSON = json.JSONDecoder(parse_int=float)
_NUMBERS = frozenset([float, int])
_NESTING = frozenset([dict, list])
_STYLE = NumberStyle(frozenset("."))


def read_json(text: str, now: float = math.nan) -> list[Fields]:
    """`text` has no space around it. Raises ValueError."""
    if text.startswith("{'"):  # as Python prints it
        text = _PYTHONS_WORDS.sub(lambda word: _IN_JSON[word[0]], text)
    records, end = read_json_at(text, 0, now)
    if end < len(text):
        raise ValueError("more follows it")
    return records


def read_json_at(text: str, start: int, now: float) -> tuple[list[Fields], int]:
    """Also says where the document ends."""
    try:
        document, end = _JSON.raw_decode(text, start)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if isinstance(document, dict):
        if _NESTING.isdisjoint(map(type, document.values())) or not (batch := _batch_in(document)):
            return [_record(document)], end
        shared = {key: each for key, each in document.items() if type(each) not in _NESTING}
        return [_record(shared | each) for each in batch], end
    if not _are_objects(document):
        return [_record({"value": document})], end
    return _senml(document, now) if _is_senml(document[0]) else list(map(_record, document)), end


def sheet_of(records: Sequence[Fields]) -> Sheet:
    names = list(filter(_is_storable, dict.fromkeys(chain.from_iterable(records))))[:MAX_COLUMNS]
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


def _as_cell(value: object) -> str:
    if isinstance(value, str):
        return value[: MAX_WORD_CHARACTERS * (50 if value[:1] == "{" else 1)]  # JSON in a cell
    return "null" if value is None else str(value).lower()


def _are_objects(value: object) -> TypeGuard[list[Fields]]:
    return isinstance(value, list) and set(map(type, value)) == {dict}


def _batch_in(document: Fields) -> list[Fields]:
    """Of records with times of their own, as from Telegraf, or in a list for each column."""
    for value in (document, *document.values()):
        if type(value) is dict and list in map(type, value.values()):
            lists = {key: each for key, each in value.items() if type(each) is list}
            if any(map(is_clock_name, lists)) and len(set(map(len, lists.values()))) == 1:
                rows = zip(*lists.values(), strict=True)
                return [dict(zip(lists, row, strict=True)) for row in rows]
        elif _are_objects(value) and any(map(is_clock_name, value[0])):
            return [] if usual_names(value[0], VALUE_NAMES) and _by_name(value) else value
    return []


def _by_name(items: list[Fields]) -> Fields:
    """Of a list in which each item has another sensor's name. Their order may vary."""
    texts = [key for key, value in items[0].items() if type(value) is str]
    values = usual_names(items[0], VALUE_NAMES)
    for key in [*usual_names(texts, SENSOR_NAMES), *texts]:
        names = [str(item.get(key)) for item in items]
        if len(set(names)) == len(items) and not (key in values or is_clock_name(key)):
            cells = (item.get(values[0]) if values else item for item in items)
            return dict(zip(names, cells, strict=True))
    return {}


def _flattened(document: Fields, prefix: str = "", depth: int = 1) -> Fields:
    if _NESTING.isdisjoint(map(type, document.values())):
        return {prefix + key: value for key, value in document.items()} if prefix else document
    flat: Fields = {}
    for key, value in document.items():
        if _are_objects(value) and depth < MAX_DEPTH and (named := _by_name(value)):
            flat |= _flattened(named, prefix, depth + 1)
            continue
        if isinstance(value, list):
            is_short = len(value) <= MAX_LIST_ITEMS and set(map(type, value)) <= {float, dict}
            value = {str(number): each for number, each in enumerate(value, 1) if is_short}
        if not isinstance(value, dict):
            flat[prefix + key] = value
        elif depth < MAX_DEPTH and len(prefix + key) < MAX_WORD_CHARACTERS:
            flat |= _flattened(value, f"{prefix}{key}.", depth + 1)
    return flat


def _is_storable(name: str) -> bool:
    return name == SERIES or (name.isprintable() and 0 < len(name) <= MAX_WORD_CHARACTERS)


def _record(document: Fields) -> Fields:
    record = ("fields" in document and _telegraf(document)) or _flattened(document)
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


def _senml(pack: list[Fields], now: float) -> list[Fields]:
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
                sensor, unit = str(sensor or "value"), entry.get("u", base["bu"])
                if units.setdefault(sensor, unit) != unit:  # one device's several quantities
                    sensor = f"{sensor}.{unit}"
                record.update(_flattened({sensor: value}))
    except (TypeError, AttributeError):
        raise ValueError("it is not valid SenML") from None
    return list(records.values())
