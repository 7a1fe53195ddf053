"""The unit of privacy: a stretch of time, a run of records, or all that a device has read."""

import re
from enum import IntEnum
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator

from fedmq_core.durations import MICROSECONDS, microseconds, seconds, spelled
from fedmq_core.records import Integers

# Periods of time are counted from Monday 5 January 1970, in UTC, so that weeks start on Mondays.
ORIGIN = microseconds(4 * 86_400)

_RECORDS = re.compile(r"([1-9]\d{0,9}) ?(?:record|reading)s?")
_TIME_WORDS = {"ms": "millisecond", "s": "second", "m": "minute", "h": "hour", "d": "day"}
_TIME_WORDS |= {"w": "week"}
# Each divides a day, and those up to an hour divide that.
_ROUND_TIMES = "10ms 100ms 1s 2s 5s 10s 30s 1m 2m 5m 10m 30m 1h 2h 3h 4h 6h 8h 12h 1d"


class Kind(IntEnum):
    RECORDS = 1
    TIME = 2
    DEVICE = 3


class Period(NamedTuple):
    """The greater of two protects more."""

    kind: Kind
    length: int  # in records, or in microseconds

    @classmethod
    def of(cls, text: str) -> "Period":
        """Raises ValueError."""
        word = text.strip().lower()
        if named := {"reading": READING, "device": DEVICE}.get(word):
            return named
        if records := _RECORDS.fullmatch(word):
            return cls(Kind.RECORDS, int(records[1]))
        try:
            return cls(Kind.TIME, microseconds(seconds(word if word[:1].isdigit() else f"1{word}")))
        except ValueError:
            raise ValueError(
                f'should be a time such as "1h", "1d" or "1w", or "reading" or "device", '
                f"not {text!r:.40}"
            ) from None

    def __str__(self) -> str:
        if self.kind is Kind.TIME:
            return spelled(self.length / MICROSECONDS)
        return {READING: "reading", DEVICE: "device"}.get(self, f"{self.length} records")

    @property
    def is_time(self) -> bool:
        return self.kind is Kind.TIME

    @property
    def hides_numbers(self) -> bool:
        """Whether it hides how many readings there are, and when."""
        return self.kind is not Kind.RECORDS

    @property
    def noun(self) -> str:
        """As it goes after "any one" or "each"."""
        if not self.is_time:
            return str(self) if self in (READING, DEVICE) else f"run of {self}"
        count = str(self).rstrip("smhdw")
        unit = _TIME_WORDS[str(self).removeprefix(count)]
        return unit if count == "1" else f"{count}-{unit} period"

    def counted(self, count: float) -> str:
        head, of, tail = self.noun.partition(" of ")
        return f"{count:,.0f} {head}{'s' * (round(count) != 1)}{of}{tail}"

    def numbers(self, times: Integers) -> Integers:
        """Of the periods that these microseconds since 1970 fall in."""
        return (times - ORIGIN) // self.length

    def times(self, numbers: range) -> range:
        return range(ORIGIN + numbers.start * self.length, ORIGIN + numbers.stop * self.length)

    def covering(self, other: "Period") -> "Period":
        """The shortest that is no shorter than `other`, and cuts none of these in two."""
        if self.kind is not other.kind:
            return max(self, other)
        return Period(self.kind, -(-other.length // self.length) * self.length)

    def lies_within(self, other: "Period") -> bool:
        """Whether each of these falls wholly inside one of the `other`."""
        is_cut_alike = self.kind is other.kind or self == READING
        return is_cut_alike and self.covering(other) == other


READING, DEVICE = Period(Kind.RECORDS, 1), Period(Kind.DEVICE, 1)
MINUTE, HOUR, DAY, WEEK = map(Period.of, ("1m", "1h", "1d", "1w"))
ROUND_PERIODS = list(map(Period.of, _ROUND_TIMES.split()))
# What a job tries in turn, unless its task names a period. A device lengthens each as it must.
CANDIDATES = (WEEK, DAY, HOUR, Period.of("10m"), MINUTE, READING)

Protect = Annotated[str, BeforeValidator(lambda text: str(Period.of(str(text))))]


def round_period(least: int) -> Period:
    """Of at least so many microseconds."""
    wanted = Period(Kind.TIME, least)
    return next((each for each in ROUND_PERIODS if each >= wanted), DAY.covering(wanted))


def protect_for_unit(values: Any) -> Any:
    """Reads the `unit` of stored settings and tasks. A "row" was only ever the default."""
    if not (isinstance(values, dict) and str(values.get("unit")).lower() in ("row", "device")):
        return values
    rest = {key: value for key, value in values.items() if key != "unit"}
    return rest if values["unit"].lower() == "row" else rest | {"protect": "device"}
