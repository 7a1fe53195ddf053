"""What the coordinator has to say at the end of its current step."""

import logging
from collections.abc import Callable, Mapping
from datetime import UTC, datetime

from fedmq_core.protocol.events import Event
from fedmq_core.protocol.frames import frame
from fedmq_core.protocol.keys import PrivateKeys, PublicKeys, fleet_identity
from fedmq_core.protocol.messages import Down, Handover
from fedmq_core.protocol.topics import Packet, Topics

log = logging.getLogger(__name__)


class Outbox:
    def __init__(self, topics: Topics, keys: PrivateKeys, calendar: Callable[[], float]) -> None:
        self._topics = topics
        self._keys = keys
        self._calendar = calendar
        self._packets: list[Packet] = []
        self.fleet = fleet_identity(topics.fleet, keys.public)

    def send(self, message: Down, devices: Mapping[str, PublicKeys]) -> None:
        body = message.pack()
        for name, keys in devices.items():
            self._packets += frame(self._topics.device(name, "down"), body, self._keys, keys)

    def hand_over(self, devices: Mapping[str, PublicKeys]) -> None:
        if self._keys.lineage:
            self.send(Handover(lineage=self._keys.lineage), devices)

    def speak_for(self, device: str, status: bytes) -> None:
        self._packets.append(Packet(self._topics.device(device, "status"), status, retain=True))

    def announce(self, event: Event) -> None:
        """Tells the log and whoever watches the events topic."""
        level = logging.WARNING if event.event in ("cloned", "benched") else logging.INFO
        log.getChild(event.event).log(level, "%s", event.text)
        time = datetime.fromtimestamp(self._calendar(), UTC).isoformat(timespec="seconds")
        payload = event.model_copy(update={"time": time}).model_dump_json().encode()
        self._packets.append(Packet(self._topics.events, payload))

    def drain(self) -> list[Packet]:
        packets, self._packets = self._packets, []
        return packets
