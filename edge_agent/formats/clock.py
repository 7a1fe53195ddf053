"""Finds the columns that say when each record was taken."""

import math
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, timezone, tzinfo
from functools import lru_cache
from itertools import repeat
from typing import get_args
from zoneinfo import ZoneInfo

import numpy as np

from edge_agent.formats.cells import texts
from edge_agent.formats.dates import (
    LAST_EPOCH,
    Order,
    epoch_unit,
    read_instant,
    read_instant_in,
    read_time_of_day,
    zone_after_the_time,
    zone_named,
)
from edge_agent.formats.names import find_names, usual_names
from edge_agent.formats.options import FormatOptions
from edge_agent.formats.table import MAX_COLUMNS, Column, Sheet, Timing
from fedmq_core.learning.rows import fold
from fedmq_core.records import Floats

_CLOCK_NAME = re.compile(
    r"[_@]?(?:(?:unix|epoch|elapsed|log|utc|gmt|local).?)?"
    r"(?:(?:date.?)?time(?:.?stamp)?|date|datum|ts|epoch|elapsed|uptime|last.(?:changed|updated|seen)"
    r"|(?:created|recorded|measured).at|(?P<plural>(?:milli|micro)s|(?:milli|micro)?seconds))"
    r"(?:[ _(\[]+(?P<unit>utc|gmt|[mun]?s|μs|sec|seconds|min|h)[)\]]?)?"
)
_NESTED_NAME = re.compile(r"dt|.+\.(?:ts|time|timestamp|datetime|unixtime|epoch)")
_UNITS = {"ms": 1e-3, "mi": 1e-3, "us": 1e-6, "μs": 1e-6, "ns": 1e-9, "min": 60, "h": 3600}
_ZONE_IN_NAME = re.compile(
    r"(?:gmt|utc)(?:[+-][01]?\d(?::?[0-5]\d)?)?|(?<=\()[a-z]+(?:/[a-z_]+)?(?=\))"
)
_ORDERS: dict[str, Order] = {"y": "year-first", "d": "day-first", "m": "month-first"}
_ORDER_IN_NAME = re.compile(r"\b(?:y+|d+)[-/.]m+\b|\bm+[-/.]d+\b|yymm|ddmm|mmdd")
_PARTS_OF_A_DAY = {
    ("hour", "hr", "hh", "stunde", "heure", "hora"): 3600,
    ("minute", "mm"): 60,
    ("second", "ss"): 1,
}
_SPREADSHEET_DAYS, _SPREADSHEET_START = range(30_000, 60_000), "1899-12-30"  # 1982 to 2064
_DAY, _HHMM = 86_400, -1  # the latter for a time such as 930


@dataclass(frozen=True)
class Clock:
    columns: tuple[str, ...]  # one; or a year, a month and a day
    timing: Timing
    unit: float | None = None  # in seconds, of a column of numbers
    within_the_day: tuple[tuple[str, int], ...] = ()  # columns, with their units; 0 for text
    order: Order = "day-first"
    zone: tzinfo | None = None
    is_on_the_wall: bool = False  # its times name no zone, so an hour comes twice each autumn
    endings: tuple[str, ...] = ()  # columns that hold the AM or PM of its times, or their zone
    doubt: str = ""  # that keeps its dates off the calendar

    @property
    def names(self) -> list[str]:
        return [*self.columns, *(name for name, _ in self.within_the_day), *self.endings]

    @property
    def texts(self) -> list[str]:
        """Its columns that are of no other use. An hour of the day may be a feature too."""
        dates = () if (self.unit and not self.is_on_the_wall) or self.columns[1:] else self.columns
        return [*dates, *(name for name, unit in self.within_the_day if not unit)]

    def seconds(self, sheet: Sheet) -> Floats:
        """NaN where a record has no time that can be read."""
        if self.endings:
            sheet = _with_endings(sheet, self.texts[-1], self.endings)
        column = sheet[self.columns[0]]
        if self.unit:
            with np.errstate(over="ignore"):
                seconds = column.numbers * self.unit
            if self.is_on_the_wall:
                seconds = self._in_days([_SPREADSHEET_START] * len(column), np.rint(seconds))
        elif self.within_the_day or self.columns[1:]:
            seconds = np.zeros(len(column))
            for name, unit in self.within_the_day:
                part = sheet[name]
                if unit == _HHMM:
                    seconds += part.numbers // 100 * 3600 + part.numbers % 100 * 60
                else:
                    seconds += part.numbers * unit if unit else _each(part, read_time_of_day)
            days = zip(*(texts(sheet[name]) for name in self.columns), strict=True)
            seconds = self._in_days(list(map("-".join, days)), seconds)
        else:
            seconds = _each(column, read_instant, self.order, self.zone)
            if self.timing == "own" and np.isnan(seconds).any():
                seconds = np.where(np.isnan(seconds), _each(column, read_time_of_day), seconds)
        return np.where(np.abs(seconds) < LAST_EPOCH, seconds, np.nan)

    def _in_days(self, days: list[str], seconds: Floats) -> Floats:
        cells = zip(days, seconds.tolist(), strict=True)
        return np.array([read_instant_in(*each, self.order, self.zone) for each in cells])


@lru_cache(MAX_COLUMNS)
def is_clock_name(name: str) -> bool:
    return bool(_CLOCK_NAME.fullmatch(fold(name)))


@lru_cache(MAX_COLUMNS)
def is_nested_clock_name(name: str) -> bool:
    """It may as well be of a duration, so only a date in it counts."""
    return bool(_NESTED_NAME.fullmatch(fold(name)))


def is_stopwatch_name(name: str) -> bool:
    """Of a count since a start, which after some weeks is as large as one since 1970."""
    return bool(re.search("uptime|elapsed|millis$|micros$", fold(name)))


@lru_cache(MAX_COLUMNS)
def stated_by(name: str) -> tuple[Order | None, tzinfo | None]:
    """By a column's name, such as "Time (DD/MM/YYYY, UTC)"."""
    order, zone = _ORDER_IN_NAME.search(name := fold(name)), _ZONE_IN_NAME.search(name)
    return _ORDERS[order[0][0]] if order else None, zone_named(zone[0]) if zone else None


def find_clock(sample: Sheet, options: FormatOptions, source: str) -> Clock | None:
    names = sorted(sample, key=lambda name: not is_clock_name(name))
    times_of_day = [name for name in names if _reads(sample[name], read_time_of_day)]
    apart = tuple((name, 0) for name in times_of_day[:1]) or _parts_of_a_day(sample)
    if options.time_column:
        names = find_names(list(sample), [options.time_column], source)
    clocks = (_of_dates(sample, name, apart, options) for name in names)
    dated = next(filter(None, clocks), None)
    if not (dated or options.time_column):
        dated = _of_parts(sample, apart, options.zone)
    clocks = (_of_numbers(sample[name], name, options) for name in names)
    numbered = min(filter(None, clocks), key=lambda it: it.timing != "calendar", default=None)
    if dated and (not numbered or 2 * _moments(dated, sample) > _moments(numbered, sample)):
        return dated
    return numbered or next((Clock((each,), "own") for each in times_of_day if each in names), None)


def _with_endings(sheet: Sheet, name: str, endings: tuple[str, ...]) -> Sheet:
    cells = zip(*(texts(sheet[each]) for each in (name, *endings)), strict=True)
    return sheet | {name: Column(sheet[name].numbers, list(map(" ".join, cells)))}


def _is_an_ending(column: Column) -> bool:
    words = {word.lower() for word in (column.words or [])[:10]}
    zones = {it for it in words if zone_after_the_time(f"1:00 {it}") == it and zone_named(it)}
    return bool(words) and words <= {"am", "pm", *zones} - {"z", "wet", "west"}


def _parts_of_a_day(sample: Sheet) -> tuple[tuple[str, int], ...]:
    for name in usual_names(sample, ["time", "hhmm"]):
        numbers = sample[name].numbers
        if ((numbers % 100 < 60) & (numbers <= 2400) & (numbers % 1 == 0)).all():
            return ((name, _HHMM),)
    parts = []
    for usual, unit in _PARTS_OF_A_DAY.items():
        names = usual_names(sample, usual)
        if not (names and np.nanmax(sample[names[0]].numbers, initial=-1) in range(61)):
            break
        parts.append((names[0], unit))
    return tuple(parts)


def _of_parts(
    sample: Sheet, apart: tuple[tuple[str, int], ...], zone: tzinfo | None
) -> Clock | None:
    names = tuple(usual_names(sample, ("year", "month", "day")))
    clock = Clock(names, "calendar", None, apart, "year-first", zone, is_on_the_wall=True)
    return clock if len(names) == 3 and _are_most(clock.seconds(sample), sample[names[0]]) else None


def _of_dates(
    sample: Sheet, name: str, apart: tuple[tuple[str, int], ...], options: FormatOptions
) -> Clock | None:
    column = sample[name]
    if not (
        column.words
        or (("dat" in fold(name) or is_clock_name(name)) and texts(column)[0].startswith("20"))
    ):
        return None
    words = list(filter(None, cells := column.words or texts(column)))
    days = _read_in_each_order(cells)
    if not any(_are_most(each, column) for each in days.values()):
        return None
    apart = () if any(":" in word for word in words) else apart
    order, zone = stated_by(" ".join([name, *(each for each, _ in apart)]))
    order, doubt = (stated, "") if (stated := options.dates or order) else _order(days, words)
    timed = next((each for each, unit in apart if not unit), name)
    endings = tuple(
        each for each in sample if _is_an_ending(sample[each]) and ":" in texts(sample[timed])[0]
    )
    named = zone_after_the_time(texts(_with_endings(sample, timed, endings)[timed])[0])
    stated_zone = zone_named(named) if named else zone
    if named and not (stated_zone or options.zone or named.upper() in time.tzname):
        doubt = f"{named.upper()} could be one of several zones, so its times only order its "
        doubt += 'readings. Set timezone (--timezone), as in "America/Chicago".'
    zone = (stated_zone if apart or isinstance(stated_zone, ZoneInfo) else zone) or options.zone
    is_fixed = isinstance(stated_zone, timezone)
    timing: Timing = "own" if doubt else "calendar"
    return Clock((name,), timing, None, apart, order, zone, not is_fixed, endings, doubt)


def _read_in_each_order(cells: list[str]) -> dict[Order, Floats]:
    def read(order: Order) -> Floats:
        known = {cell: read_instant(cell, order, UTC) for cell in set(cells)}
        return np.array([known[cell] for cell in cells])

    is_settled = all(cell[:4].isdecimal() for cell in cells)  # by a year in full
    orders: tuple[Order, ...] = get_args(Order)
    return {order: read(order) for order in orders[: 1 if is_settled else None]}


def _order(days: dict[Order, Floats], words: list[str]) -> tuple[Order, str]:
    """Of those that read the most dates, the one by which they lie closest; and any doubt."""
    unread = {order: np.isnan(seconds).sum() for order, seconds in days.items()}
    spreads = {it: _spread(days[it]) for it in days if unread[it] == min(unread.values())}
    by_year = spreads.pop("year-first", math.inf)
    if all(re.match(r"\d\d?\.\d\d?\.", word) for word in words) and "day-first" in spreads:
        spreads.pop("month-first", None)
    if 20 * by_year < min(spreads.values(), default=math.inf):
        return "year-first", ""
    order = min(spreads, key=spreads.__getitem__)
    if not any(re.match(r"\D*\d\d?[-/. ]\d\d?[-/. ]", word) for word in words):
        return order, ""
    rivals = [*spreads]
    if by_year == spreads[order]:  # as they are all of one day
        ours, theirs = (np.nanmax(days[each]) - time.time() for each in (order, "year-first"))
        rivals += ["year-first"] * bool("-" in words[0][:3] or abs(theirs) < abs(ours))
    doubt = (
        f"dates such as {words[0]!r:.40} could be read in several ways, so they only order its "
        f"readings. Set dates (--dates) to {' or '.join(rivals)}."
    )
    return order, doubt if rivals[1:] else ""


def _of_numbers(column: Column, name: str, options: FormatOptions) -> Clock | None:
    numbers = column.numbers[~np.isnan(column.numbers)]
    named = _CLOCK_NAME.fullmatch(fold(name))
    rises = name == "t" and len(numbers) > 50 and bool((np.diff(numbers) > 0).all())
    is_named = options.time_column or named or rises
    if not (len(numbers) and (is_named or is_nested_clock_name(name))):
        return None
    # Not the largest, which may be corrupt; nor the median, as the clock may have been set late.
    in_order = np.sort(numbers).tolist()
    usual, late = in_order[len(numbers) // 2], in_order[-min(3, (len(numbers) + 1) // 2)]
    stated = (named and (named["unit"] or named["plural"])) or ""
    if not is_stopwatch_name(name):
        if unit := epoch_unit(usual) or epoch_unit(late):
            return Clock((name,), "calendar", unit)
        steps = np.abs(np.diff(numbers))
        are_days = "date" in fold(name) or (not stated and steps.any() and np.median(steps) < 1)
        if is_named and are_days and int(usual) in _SPREADSHEET_DAYS:
            zone = stated_by(name)[1] or options.zone
            return Clock((name,), "calendar", _DAY, zone=zone, is_on_the_wall=True)
    if "date" in fold(name) or not is_named:
        return None
    stated = "us" if stated.startswith("micro") else stated
    return Clock((name,), "own", _UNITS.get(stated) or _UNITS.get(stated[:2], 1.0))


def _each(column: Column, read: Callable[..., float], *options: object) -> Floats:
    return np.fromiter(
        map(read, column.words or texts(column), *map(repeat, options)), np.float64, len(column)
    )


def _reads(column: Column, read: Callable[[str], float]) -> bool:
    return bool(column.words) and _are_most(_each(column, read), column)


def _are_most(seconds: Floats, column: Column) -> bool:
    return bool(2 * (~np.isnan(seconds)).sum() > column.filled.sum())


def _moments(clock: Clock, sample: Sheet) -> int:
    return len(set(clock.seconds(sample).tolist()))


def _spread(seconds: Floats) -> float:
    known = seconds[~np.isnan(seconds)]
    return float(np.ptp(known)) if len(known) else math.inf
