"""The device's own zone in any year. On a 32-bit system, the C library knows only 1902 to 2037."""

from calendar import monthrange
from datetime import datetime
from functools import lru_cache

_KNOWN_YEARS = range(1902, 2038)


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


@lru_cache(64)
def _twin_year(year: int) -> int:
    """The nearest known year with the same calendar, and so the same days of summer time."""
    twins = (each for each in _KNOWN_YEARS if monthrange(each, 2) == monthrange(year, 2))
    return min(twins, key=lambda each: abs(each - year))
