"""Units that stand in a cell beside its number, as in 21.5 °C."""

import math
import re
from typing import NamedTuple

from edge_agent.formats.table import Column
from fedmq_core.learning.rows import fold

_PREFIXES = {"": 1, "m": 1e-3, "k": 1e3, "M": 1e6, "G": 1e9, "u": 1e-6}
_PREFIXED = ("W", "Wh", "V", "A", "VA", "Hz", "Ω", "B")
_SIZES: dict[str, dict[str, float]] = {  # of each quantity's units, in the one that it is named by
    **{unit: {prefix + unit: size for prefix, size in _PREFIXES.items()} for unit in _PREFIXED},
    "B": {"B": 1, "kB": 1e3, "MB": 1e6, "GB": 1e9, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30},
    "mm/h": {"mm/h": 1, "in/h": 25.4},
    "°C": {"°C": 1, "°F": 5 / 9, "K": 1},
    "Pa": {"Pa": 1, "hPa": 100, "kPa": 1e3, "mbar": 100, "bar": 1e5, "psi": 6894.757}
    | {"inHg": 3386.389, "mmHg": 133.3224},
    "m": {"m": 1, "mm": 1e-3, "cm": 0.01, "km": 1e3, "in": 0.0254, "ft": 0.3048, "mi": 1609.344},
    "m/s": {"m/s": 1, "km/h": 1 / 3.6, "mph": 0.44704, "kn": 1852 / 3600},
    "g": {"g": 1, "mg": 1e-3, "kg": 1e3, "lb": 453.59237},
    "s": {"s": 1, "ms": 1e-3, "us": 1e-6, "min": 60, "h": 3600},
    "L": {"L": 1, "mL": 1e-3, "m3": 1e3},
    "ppm": {"ppm": 1, "ppb": 1e-3},
    "ug/m3": {"ug/m3": 1, "mg/m3": 1e3},
    **{unit: {unit: 1} for unit in ("%", "°", "lx", "dB", "dBA", "dBm", "rpm", "m/s2")},
}
_ZEROS = {"°F": 32, "K": 273.15}  # that stand for 0 °C
_QUANTITIES = {unit: quantity for quantity, sizes in _SIZES.items() for unit in sizes}
_SPELLINGS = {unit.lower(): unit for unit in reversed(_QUANTITIES)} | {
    "c": "°C",
    "f": "°F",
    "%rh": "%",
    "lux": "lx",
    "kph": "km/h",
    "kmh": "km/h",
}
_DEGREES = re.compile(r"^(?:[°o'*]|deg) ?(?=[cf]$)|^[o'*]$")
_MEASURE = re.compile(
    r"([+-]?(?:\d{1,3}(?:,\d{3})+\.\d+|\d{1,15}(?:\.\d+(?:e[+-]\d\d)?|,\d\d?)?))"
    r"(\s?)((?:deg )?[^\s\d.,:;=+(\"-][^\s,:;=]{0,9})"
)
_NO_UNITS = re.compile("[ap]m|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec")


class Measure(NamedTuple):
    number: float
    unit: str

    def converted(self, unit: str) -> "Measure":
        """NaN if that is a unit of another quantity."""
        if unit == self.unit:
            return self
        if not are_convertible(self.unit, unit):
            return Measure(math.nan, unit)
        sizes = _SIZES[_QUANTITIES[unit]]
        size = (self.number - _ZEROS.get(self.unit, 0)) * sizes[self.unit]
        return Measure(size / sizes[unit] + _ZEROS.get(unit, 0), unit)


def known_unit(text: str) -> str | None:
    if text in _QUANTITIES:
        return text
    return _SPELLINGS.get(_DEGREES.sub("°", fold(text).replace("μ", "u")))


def are_convertible(one: str, other: str) -> bool:
    return _QUANTITIES.get(one, one) == _QUANTITIES.get(other, other)


def measure_in(word: str) -> Measure | None:
    """A unit that is not known must stand apart from its number."""
    if not (found := _MEASURE.fullmatch(word)):
        return None
    number, space, text = found.groups()
    if not ((unit := known_unit(text)) or (space and not _NO_UNITS.match(text.lower()))):
        return None
    return Measure(float(number.replace(",", "" if "." in number else ".")), unit or text)


def usual_unit(unit: str, name: str) -> str:
    """For a column whose task names none. Meters change their prefix from reading to reading."""
    last_word = re.search(r"[ _(\[]([^ _()\[\]]+)[)\]]?$", name)
    if (named := last_word and known_unit(last_word[1])) and are_convertible(unit, named):
        return named
    return _QUANTITIES[unit] if unit == "°F" or _QUANTITIES.get(unit) in _PREFIXED else unit


def in_unit(column: Column, name: str, stated: str | None) -> Column:
    unit, changes = stated and (known_unit(stated) or stated), {}
    for word in set(column.words or ()):
        if found := measure_in(word):
            number, target = found.converted(unit or usual_unit(found.unit, name))
            if target != found.unit:
                changes[word] = "nan" if math.isnan(number) else f"{number:.9e} {target}"
    words = [changes.get(word, word) for word in column.words or ()] if changes else column.words
    return Column(column.numbers, words)
