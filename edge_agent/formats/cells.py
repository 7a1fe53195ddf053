"""What a cell stands for: a number, a switch, a class or a gap."""

import math
import re
from collections.abc import Callable, Sequence

import numpy as np

from edge_agent.formats.numbers import is_number
from edge_agent.formats.table import Column
from edge_agent.formats.units import measure_in
from fedmq_core.learning.rows import NO_CLASS, class_key, fold
from fedmq_core.records import Floats, Integers

SWITCH_WORDS = {"true": 1.0, "on": 1.0, "yes": 1.0, "false": 0.0, "off": 0.0, "no": 0.0}
# Not among those, as a contact that reads true is closed.
_DOOR_WORDS = {"open": 1.0, "opened": 1.0, "closed": 0.0, "close": 0.0}
_ONE_CLASS: dict[str, str | float] = {**SWITCH_WORDS, "opened": "open", "close": "closed"}
_MISSING_WORDS = {"", "-", "--", "?", "na", "n/a", "#n/a", "nan", "null", "unavailable", "unknown"}
_NUMBER_WORDS = SWITCH_WORDS | _DOOR_WORDS
_TIME_OR_DATE = re.compile(r"(?:\w{3},? ){0,2}\d[-\d/. T]*:\d|\d+[-/.]\w+[-/.]\d")


def means_missing(word: str) -> bool:
    return word.lower() in _MISSING_WORDS


def is_reading(cell: str) -> bool:
    """Whether a sensor could have written this, as opposed to a name, a unit or a note."""
    return (
        is_number(cell)
        or not math.isnan(_number_in(cell))
        or (cell.isalpha() and means_missing(cell))
    )


def is_a_name(cell: str) -> bool:
    """A column may be named "open" or "2nd floor", but not by a number, a measure or a time."""
    return not (is_number(cell) or measure_in(cell) or _TIME_OR_DATE.match(cell))


def without_sentinels(column: Column, sentinels: Sequence[float]) -> Column:
    if not (sentinels and (found := np.isin(column.numbers, sentinels)).any()):
        return column
    words = np.where(found, "nan", np.array(column.words or "", object))
    return Column(np.where(found, np.nan, column.numbers), words.tolist())


def feature_values(column: Column) -> Floats:
    return _read(column, column.numbers, _number_in)


def texts(column: Column) -> list[str]:
    """Each cell as text, with a number in its shortest form."""
    values, positions = np.unique(column.numbers, return_inverse=True)
    shown = ["" if math.isnan(each) else str(each).removesuffix(".0") for each in values.tolist()]
    words = column.words or [""] * len(positions)
    return [word or shown[at] for word, at in zip(words, positions.tolist(), strict=True)]


def stray_words(column: Column) -> list[str]:
    """The text in a column that stands for neither a number nor a gap."""
    stray = {word for word in set(column.words or ()) if not _is_known(word)}
    return [word for word in column.words or () if word in stray] if stray else []


def gaps(column: Column) -> int:
    """How many cells say that the reading is missing."""
    if not (words := column.words):
        return 0
    return sum(words.count(word) for word in set(words) if word and means_missing(word))


def class_positions(column: Column, classes: Sequence[str]) -> Integers:
    """Devices spell a switch as they like, so ON, true and 1 all find a class "yes"."""
    positions = {class_key(name): position for position, name in enumerate(classes)}
    switches = {as_switch(key): position for key, position in positions.items()}

    def position(cell: str) -> int:
        return positions.get(key := class_key(cell), switches.get(as_switch(key), NO_CLASS))

    by_number = np.full(len(column), float(NO_CLASS))
    for key, at in (switches | positions).items():
        if isinstance(key, float):
            by_number[column.numbers == key] = at
    return _read(column, by_number, position).astype(np.int64)


def as_switch(key: str | float) -> str | float:
    return _ONE_CLASS.get(key, key) if isinstance(key, str) else key


def _number_in(word: str) -> float:
    measure = measure_in(word)
    return measure.number if measure else _NUMBER_WORDS.get(fold(word).rstrip("."), math.nan)


def _is_known(word: str) -> bool:
    return means_missing(word) or not math.isnan(_number_in(word))


def _read(column: Column, of_numbers: Floats, of_word: Callable[[str], float]) -> Floats:
    if column.words is None:
        return of_numbers
    meanings = {word: of_word(word) for word in set(column.words)}
    of_words = np.fromiter(map(meanings.__getitem__, column.words), np.float64, len(column))
    return np.where(np.isnan(column.numbers), of_words, of_numbers)
