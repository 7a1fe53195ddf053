"""The topic tree under fedmq/FLEET/, and the filters that subscribe to topics."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import zip_longest
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator

from fedmq_core.errors import UserError

Channel = Literal["join", "up", "down", "status"]

DOCTOR = "_doctor"  # no device's name; `fedmq doctor` tries the topics under it


class Packet(NamedTuple):
    topic: str
    payload: bytes
    retain: bool = False


def check_name(name: str) -> str:
    """Names become topic levels, so they hold only what every broker leaves alone."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise ValueError(
            f"{name!r:.80} cannot be a name. Use up to 64 of A-Z, a-z, 0-9, - and _, "
            "and start with a letter or a digit"
        )
    return name


def checked_name(name: str) -> str:
    """Of one that a user typed."""
    try:
        return check_name(name)
    except ValueError as error:
        raise UserError(f"{error}.") from None


Name = Annotated[str, AfterValidator(check_name)]


@dataclass(frozen=True)
class Topics:
    fleet: str

    @property
    def status(self) -> str:
        return f"fedmq/{self.fleet}/status"

    @property
    def events(self) -> str:
        return f"fedmq/{self.fleet}/events"

    @property
    def for_people(self) -> list[str]:
        return [self.status, self.events, self.device("+", "status")]

    def device(self, name: str, channel: Channel) -> str:
        return f"fedmq/{self.fleet}/devices/{name}/{channel}"

    def parse_device(self, topic: str) -> tuple[str, str] | None:
        """The device's name and the channel, if `topic` is a device's in this fleet."""
        match topic.split("/"):
            case ["fedmq", self.fleet, "devices", name, channel]:
                return name, channel
        return None


def disjoint_filters(filters: Iterable[str]) -> list[str]:
    """They match every topic that `filters` do, and perhaps more, but no two match the same."""
    kept: list[str] = []
    for new in filters:
        merged = new
        while other := next((each for each in kept if _overlap(each, merged)), None):
            kept.remove(other)
            merged = _narrowest_cover(other, merged)  # which may reach others in its turn
        kept.append(merged)
    return kept


def _overlap(one: str, other: str) -> bool:
    if one.startswith("$") != other.startswith("$"):  # no wildcard matches a leading $
        return False
    for levels in zip_longest(one.split("/"), other.split("/")):
        if "#" in levels:  # even where the other has ended, as a/# matches a
            return True
        if None in levels or ("+" not in levels and levels[0] != levels[1]):
            return False
    return True


def _narrowest_cover(one: str, other: str) -> str:
    """Of two filters that overlap."""
    cover: list[str] = []
    for levels in zip_longest(one.split("/"), other.split("/")):
        if "#" in levels:
            return "/".join([*cover, "#"])
        cover.append(levels[0] if levels[0] == levels[1] else "+")
    return "/".join(cover)
