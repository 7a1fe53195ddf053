"""Dates and times as loggers spell them."""

import math
import re
import unicodedata
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import Literal
from zoneinfo import ZoneInfo, available_timezones

from edge_agent.formats.local_time import local_seconds, on_local_clock
from fedmq_core.durations import MICROSECONDS

FIRST_EPOCH, LAST_EPOCH = 3e8, 1e10  # in seconds: 1979 to 2286
# Up to 2070. A clock that was never set tells 1970, and a broken one 2080, 2099, 2106 or 2165.
PLAUSIBLE = range(int(FIRST_EPOCH) * MICROSECONDS, 3_155_760_000 * MICROSECONDS)

Order = Literal["day-first", "month-first", "year-first"]

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_FILLERS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun", "st", "nd", "rd", "th", "at", "t")
_HOURS_AHEAD = {  # CST and IST each stand for several zones
    "wet": 0,
    "west": 1,
    "bst": 1,
    "cet": 1,
    "cest": 2,
    "eet": 2,
    "eest": 3,
    "sast": 2,
    "msk": 3,
    "hkt": 8,
    "sgt": 8,
    "awst": 8,
    "jst": 9,
    "kst": 9,
    "acst": 9.5,
    "acdt": 10.5,
    "aest": 10,
    "aedt": 11,
    "nzst": 12,
    "nzdt": 13,
    "hst": -10,
    "akst": -9,
    "akdt": -8,
    "pst": -8,
    "pdt": -7,
    "mst": -7,
    "mdt": -6,
    "cdt": -5,
    "est": -5,
    "edt": -4,
}
_TIME_OF_DAY = re.compile(
    r"(?<!\d)(\d\d?):(\d\d?)(?::(\d\d?)(?:[.,:](\d+))?)? ?(?:([ap])\.? ?m\b\.?)?"
    r" ?(z\b|(?:utc|gmt)? ?[+-]\d\d?(?::?\d\d)?\b|utc|gmt)?"
    r"(?: ?\(?(?!oct|sept|sat|at)([a-z]{1,3}t|msk|[a-z]+/[a-z_/-]+)\b)?"
)
_WITHOUT_COLONS = re.compile(r"(?<=\d)[ _t](\d\d?)[-._]?(\d\d)[-._]?(\d\d)$")
_ALL_DIGITS = re.compile(r"^(20\d{6})(\d\d)(?:(\d\d)(\d\d)?)?$")
_FOR_COLONS = re.compile(r"(?<=\d)[h時时分](?=\d\d)")
_ASIDES = re.compile(r"[年月日分秒]|\([a-z]+ .*")  # the latter spells a zone out
_OFFSET = re.compile(r"([+-])(\d\d?):?(\d\d)?")
_TOKENS = re.compile(r"\d+|[^\W\d_]+")


def read_instant(text: str, order: Order, zone: tzinfo | None) -> float:
    """Seconds since 1970, or NaN. Without a zone in `text` or given, it is the device's own."""
    try:
        return _instant(read_date(text, order), zone)
    except (ValueError, OverflowError):
        return math.nan


def read_instant_in(day: str, seconds: float, order: Order, zone: tzinfo | None) -> float:
    """Likewise, for a time of day that was given apart."""
    try:
        return _instant(_day(_plain(day), order) + timedelta(0, seconds), zone)
    except (ValueError, OverflowError):
        return math.nan


def read_date(text: str, order: Order) -> datetime:
    """Raises ValueError."""
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return _spelled_out(_plain(text), order)


def read_time_of_day(text: str) -> float:
    """Seconds since midnight, or NaN."""
    time = _TIME_OF_DAY.fullmatch(_plain(text).replace(".", ":", 2 * (":" not in text)))
    try:
        return _seconds_into_day(time) if time else math.nan
    except ValueError:
        return math.nan


def zone_after_the_time(text: str) -> str:
    time = _TIME_OF_DAY.search(_plain(text))
    return (time and (time[6] or time[7])) or ""


@lru_cache(64)
def zone_named(text: str) -> tzinfo | None:
    """Such as utc, -04:00, cest or europe/paris."""
    if "/" in text:
        return next((ZoneInfo(it) for it in available_timezones() if it.lower() == text), None)
    if offset := _OFFSET.search(text):
        ahead = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-ahead if offset[1] == "-" else ahead)
    if text in _HOURS_AHEAD:
        return timezone(timedelta(hours=_HOURS_AHEAD[text]))
    return UTC if text in ("z", "utc", "gmt") else None


def epoch_unit(number: float) -> float | None:
    """In seconds, if `number` can count from 1970 in seconds or a thousandth, and so on, of one."""
    units = (1, 1e-3, 1e-6, 1e-9)
    return next((unit for unit in units if FIRST_EPOCH <= number * unit < LAST_EPOCH), None)


def shown(time: int) -> str:
    """A time in microseconds since 1970, on this device's clock."""
    return on_local_clock(datetime.fromtimestamp(0, UTC) + timedelta(microseconds=time)).isoformat()


def shown_as_seconds(time: int) -> str:
    return f"{time / MICROSECONDS:.6f}".rstrip("0").removesuffix(".")


def _instant(moment: datetime, zone: tzinfo | None) -> float:
    if moment.tzinfo:
        return moment.timestamp()
    return moment.replace(tzinfo=zone).timestamp() if zone else local_seconds(moment)


def _plain(text: str) -> str:
    text = text[:60].lower()
    if text.isdecimal():
        return _ALL_DIGITS.sub(r"\1 \2:\3:\4", text).replace("::", ":00").rstrip(":")
    if text.isascii() and "h" not in text and "(" not in text:  # as most are, and far quicker
        return text
    return _ASIDES.sub(" ", _FOR_COLONS.sub(":", unicodedata.normalize("NFKC", text)))


def _spelled_out(text: str, order: Order) -> datetime:
    time = _TIME_OF_DAY.search(text) or _TIME_OF_DAY.search(
        text := _WITHOUT_COLONS.sub(r" \1:\2:\3", text)
    )
    if not time:
        return _day(text, order)
    day = _day(f"{text[: time.start()]} {text[time.end() :]}", order)
    moment = day + timedelta(0, _seconds_into_day(time))
    zone = time[6] or time[7]
    return moment.replace(tzinfo=zone_named(zone)) if zone else moment


def _seconds_into_day(time: re.Match[str]) -> float:
    hour, minute, second = int(time[1]), int(time[2]), float(f"{time[3] or 0}.{time[4] or 0}")
    if hour > (12 if time[5] else 24) or minute > 59 or second >= 61:
        raise ValueError("no such time")
    if time[5]:
        hour = hour % 12 + 12 * (time[5] == "p")
    return 3600 * hour + 60 * minute + second


@lru_cache(256)
def _day(text: str, order: Order) -> datetime:
    numbers, months = [], []
    for token in _TOKENS.findall(text):
        if token.isdecimal():
            numbers += [token[:4], token[4:6], token[6:]] if len(token) == 8 else [token]
        elif token[:3] in _MONTHS:
            months.append(str(_MONTHS.index(token[:3]) + 1))
        elif token[:3] not in _FILLERS:
            raise ValueError("not a date")
    first, second, third = numbers[:1] + months + numbers[1:]
    if len(first) == 4 or order == "year-first":
        year, month, day = first, second, third
    elif months or order == "day-first":
        day, month, year = first, second, third
    else:
        month, day, year = first, second, third
    if len(year) not in (2, 4):
        raise ValueError("not a year")
    return datetime(int(year) + 2000 * (len(year) == 2), int(month), int(day))
