"""What an owner can say about a source that its text does not show."""

import codecs
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field

from edge_agent.formats.dates import Order
from fedmq_core.records import Text
from fedmq_core.settings import AnyCase, Settings


def _check_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f'should be a zone such as "Europe/Paris", not {name!r:.40}') from None
    return name


def _check_encoding(name: str) -> str:
    try:
        "\n".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f'should be an encoding such as "cp1252", not {name!r:.40}') from None
    return codecs.lookup(name).name.removesuffix("-sig")


class FormatOptions(Settings):
    encoding: Annotated[str, AfterValidator(_check_encoding)] = "utf-8"
    columns: list[Text] = Field(default_factory=list)  # for lines that come without a header
    time_column: Text | None = None
    dates: Annotated[Order, AnyCase] | None = None
    timezone: Annotated[str, AfterValidator(_check_zone)] | None = None
    room_column: str | None = None  # "" keeps a column of devices from being taken for rooms
    sensor_column: str | None = None  # "" keeps a table from being taken for the long format
    value_column: Text | None = None

    @property
    def codec(self) -> str:
        return "utf-8-sig" if self.encoding == "utf-8" else self.encoding

    @property
    def zone(self) -> ZoneInfo | None:
        return ZoneInfo(self.timezone) if self.timezone else None
