"""Finds the column that says when each record was taken."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, tzinfo
from itertools import repeat

import numpy as np

from edge_agent.formats.dates import (
    LAST_EPOCH,
    epoch_unit,
    read_instant,
    read_instant_in,
    read_time_of_day,
    zone_in,
)
from edge_agent.formats.names import find_names
from edge_agent.formats.options import FormatOptions
from edge_agent.formats.table import Column, Sheet, Timing
from fedmq_core.learning.rows import fold
from fedmq_core.records import Floats

_CLOCK_NAME = re.compile(
    r"[_@]?(?:(?:unix|epoch|elapsed|log|utc).?)?"
    r"(?:(?:date.?)?time(?:.?stamp)?|date|ts|epoch|elapsed|uptime|last.(?:changed|updated|seen)"
    r"|(?:created|recorded|measured).at|(?P<plural>(?:milli|micro)s|(?:milli|micro)?seconds))"
    r"(?:[ _(\[]+(?P<unit>utc|[mun]?s|μs|sec|seconds|min|h)[)\]]?)?"
)
_UNITS = {"ms": 1e-3, "mi": 1e-3, "us": 1e-6, "μs": 1e-6, "ns": 1e-9, "min": 60, "h": 3600}
_ZONE_IN_NAME = re.compile(r"(?:gmt|utc)(?:[+-][01]?\d(?::?[0-5]\d)?)?\b")
_DOTTED_DATE = re.compile(r"\d\d?\.\d\d?\.")
_SPREADSHEET_DAYS = range(30_000, 60_000)  # since 1899: 1982 to 2064
_DAY = 86_400


@dataclass(frozen=True)
class Clock:
    columns: tuple[str, ...]  # one, or a date and a time of day
    timing: Timing
    unit: float | None = None  # in seconds, of a column of numbers
    day_first: bool = True
    zone: tzinfo | None = None
    is_ambiguous: bool = False  # its dates read both day first and month first

    def seconds(self, sheet: Sheet) -> Floats:
        """NaN where a record has no time that can be read."""
        column, *time_of_day = (sheet[name] for name in self.columns)
        if self.unit:
            with np.errstate(over="ignore"):
                seconds = column.numbers * self.unit
        elif time_of_day:
            times = _each(time_of_day[0], read_time_of_day).tolist()
            cells = zip(column.words or [""] * len(column), times, strict=True)
            seconds = np.array([read_instant_in(*it, self.day_first, self.zone) for it in cells])
        else:
            seconds = _each(column, read_instant, self.day_first, self.zone)
            if self.timing == "own" and np.isnan(seconds).any():
                seconds = np.where(np.isnan(seconds), _each(column, read_time_of_day), seconds)
        return np.where(np.abs(seconds) < LAST_EPOCH, seconds, np.nan)


def is_clock_name(name: str) -> bool:
    return bool(_CLOCK_NAME.fullmatch(fold(name)))


def is_stopwatch_name(name: str) -> bool:
    """Of a count since a start, which after some weeks is as large as one since 1970."""
    return bool(re.search("uptime|elapsed|millis$|micros$", fold(name)))


def find_clock(sample: Sheet, options: FormatOptions, source: str) -> Clock | None:
    names = sorted(sample, key=lambda name: not is_clock_name(name))
    times_of_day = [name for name in names if _reads(sample[name], read_time_of_day)]
    if options.time_column:
        names = find_names(list(sample), [options.time_column], source)
    clocks = (_of_dates(sample, name, times_of_day, options) for name in names)
    dated = next(filter(None, clocks), None)
    clocks = (_of_numbers(sample[name], name, bool(options.time_column)) for name in names)
    numbered = next(filter(None, clocks), None)
    if dated and (not numbered or 2 * _moments(dated, sample) > _moments(numbered, sample)):
        return dated
    return numbered or next((Clock((each,), "own") for each in times_of_day if each in names), None)


def _of_dates(
    sample: Sheet, name: str, times_of_day: list[str], options: FormatOptions
) -> Clock | None:
    if not any(_reads(sample[name], read_instant, day_first, UTC) for day_first in (True, False)):
        return None
    words = list(filter(None, sample[name].words or ()))
    columns = (name,) if any(":" in word for word in words) else (name, *times_of_day[:1])
    named_zone = _ZONE_IN_NAME.search(fold(name))
    zone = options.zone or (zone_in(named_zone[0]) if named_zone else None)
    if options.dates or all(map(_DOTTED_DATE.match, words)):
        return Clock(columns, "calendar", None, options.dates != "month-first", zone)
    readings = {first: _each(sample[name], read_instant, first, UTC) for first in (True, False)}
    unread = {first: np.isnan(seconds).sum() for first, seconds in readings.items()}
    day_first = min(readings, key=lambda first: (unread[first], _spread(readings[first])))
    ambiguous = unread[True] == unread[False] and any(map(_could_be_either, words))
    timing: Timing = "own" if ambiguous else "calendar"
    return Clock(columns, timing, None, day_first, zone, is_ambiguous=bool(ambiguous))


def _of_numbers(column: Column, name: str, is_named: bool) -> Clock | None:
    numbers = column.numbers[~np.isnan(column.numbers)]
    named = _CLOCK_NAME.fullmatch(fold(name))
    rises = name == "t" and len(numbers) > 50 and bool((np.diff(numbers) > 0).all())
    if not (len(numbers) and (is_named or named or rises)):
        return None
    usual = float(np.sort(numbers)[len(numbers) // 2])
    stated = named and (named["unit"] or named["plural"] or "")
    if unit := None if is_stopwatch_name(name) else epoch_unit(usual):
        return Clock((name,), "calendar", unit)
    if "date" in fold(name):
        return Clock((name,), "own", _DAY) if int(usual) in _SPREADSHEET_DAYS else None
    stated = "us" if str(stated).startswith("micro") else str(stated)
    return Clock((name,), "own", _UNITS.get(stated) or _UNITS.get(stated[:2], 1.0))


def _could_be_either(text: str) -> bool:
    return bool(re.match(r"\D*\d\d?[-/ ]\d\d?[-/ ]", text))


def _each(column: Column, read: Callable[..., float], *options: object) -> Floats:
    if column.words is None:
        return np.full(len(column), np.nan)
    return np.fromiter(map(read, column.words, *map(repeat, options)), np.float64, len(column))


def _reads(column: Column, read: Callable[..., float], *options: object) -> bool:
    if not column.words:
        return False
    return bool(2 * (~np.isnan(_each(column, read, *options))).sum() > column.filled.sum())


def _moments(clock: Clock, sample: Sheet) -> int:
    return len(set(clock.seconds(sample).tolist()))


def _spread(seconds: Floats) -> float:
    known = seconds[~np.isnan(seconds)]
    return float(np.ptp(known)) if len(known) else math.inf
