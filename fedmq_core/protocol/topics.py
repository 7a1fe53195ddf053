"""The topic tree under fedmq/FLEET/."""

import re
from dataclasses import dataclass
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
