"""Times on the wall: in any year, and in the hour that comes twice when summer time ends."""

from calendar import monthrange
from datetime import datetime, tzinfo
from functools import lru_cache

import numpy as np

from edge_agent.formats.table import distinct
from fedmq_core.durations import MICROSECONDS
from fedmq_core.records import Integers

_KNOWN_YEARS = range(1902, 2038)  # to the C library of a 32-bit system
_QUARTER = 900 * MICROSECONDS  # of an hour; clocks change at the start of one
_JITTER = 60 * MICROSECONDS


def local_seconds(moment: datetime) -> float:
    """Since 1970, of a `moment` without a zone."""
    try:
        return moment.timestamp()
    except OverflowError:
        twin = moment.replace(year=_twin_year(moment.year))
        return twin.timestamp() + (moment - twin).total_seconds()


def on_local_clock(moment: datetime) -> datetime:
    """Of a `moment` with a zone."""
    try:
        return moment.astimezone()
    except OverflowError:
        twin = moment.replace(year=_twin_year(moment.year))
        return moment.astimezone(twin.astimezone().tzinfo)


def unfolded(times: Integers, before: Integers, zone: tzinfo | None) -> Integers:
    """`times` were all read as in the first of two such hours. Their order tells the second."""
    quarters = times // _QUARTER
    shifts = {it: shift for it in distinct(quarters).tolist() if (shift := _shift(it, zone))}
    if not shifts:
        return times
    known = len(before := before[-2:])
    times = np.append(before, times)
    for at in (np.flatnonzero(np.isin(quarters, [*shifts])) + known).tolist():
        shift, last = shifts[quarters[at - known]], times[max(at - 1, 0)]
        back, step = last - times[at], last - times[max(at - 2, 0)]
        is_hourly, is_newest_first = not back and step == shift, step < -_JITTER
        if is_hourly or (shift if is_newest_first else _JITTER) < back <= 2 * shift:
            times[at] += shift
    return times[known:]


def _shift(quarter: int, zone: tzinfo | None) -> int:
    """Until the wall shows its time again, or 0."""
    start = quarter * _QUARTER // MICROSECONDS
    try:
        again = datetime.fromtimestamp(start, zone).replace(fold=1).timestamp()
    except (OverflowError, OSError, ValueError):
        return 0
    return round(again - start) * MICROSECONDS


@lru_cache(64)
def _twin_year(year: int) -> int:
    """The nearest known year with the same calendar, and so the same days of summer time."""
    twins = (each for each in _KNOWN_YEARS if monthrange(each, 2) == monthrange(year, 2))
    return min(twins, key=lambda each: abs(each - year))
