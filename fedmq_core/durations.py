"""Lengths of time as people write them."""

import re
from typing import Annotated

from pydantic import BeforeValidator

MICROSECONDS = 10**6  # in a second; readings are timed in whole ones
EARLIEST_TIME = 1_735_689_600  # 2025: a clock before that has not been set

_UNITS = {"w": 7 * 86_400, "d": 86_400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_DURATION = re.compile(
    r"(\d{1,6}(?:\.\d+)?) ?(?:(ms)|([smhdw]|(?:sec|second|min|minute|hour|day|week)s?))"
)


def seconds(duration: str) -> float:
    parts = _DURATION.fullmatch(duration.strip().lower())
    length = round(float(parts[1]) * _UNITS[parts[2] or parts[3][0]], 6) if parts else 0
    if not 0 < length < 1e10:
        raise ValueError(
            f'should be a time such as "500ms", "10s", "30m", "12h" or "7d", not {duration!r:.40}'
        )
    return length


def spelled(length: float) -> str:
    """In the largest unit that keeps it whole."""
    whole = (unit for unit in "wdhm" if length >= _UNITS[unit] and not length % _UNITS[unit])
    unit = next(whole, "s" if length >= 1 else "ms")
    return f"{length / _UNITS[unit]:.12g}{unit}"


def microseconds(length: float) -> int:
    return round(length * MICROSECONDS)


def _checked(duration: object) -> object:
    seconds(str(duration))
    return duration


Duration = Annotated[str, BeforeValidator(_checked)]
