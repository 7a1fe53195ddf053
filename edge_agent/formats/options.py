"""What an owner can say about a source that its text does not show."""

from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field

from fedmq_core.records import Text
from fedmq_core.settings import AnyCase, Settings


def _check_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f'should be a zone such as "Europe/Paris", not {name!r:.40}') from None
    return name


class FormatOptions(Settings):
    columns: list[Text] = Field(default_factory=list)  # for lines that come without a header
    time_column: Text | None = None
    dates: Annotated[Literal["day-first", "month-first"], AnyCase] | None = None
    timezone: Annotated[str, AfterValidator(_check_zone)] | None = None
    room_column: Text | None = None
    sensor_column: str | None = None  # "" keeps a table from being taken for the long format
    value_column: Text | None = None

    @property
    def zone(self) -> ZoneInfo | None:
        return ZoneInfo(self.timezone) if self.timezone else None
