"""Takes readings from topics on the local broker."""

import zlib
from collections.abc import Sequence

from edge_agent.readings.store import ReadingStore
from edge_agent.sources.messages import Message, MessageFollower
from edge_agent.sources.patterns import TopicPattern
from edge_agent.sources.settings import Source
from fedmq_core.protocol.frames import MAX_PACKET_BYTES
from fedmq_core.protocol.topics import Packet

# Commands and housekeeping, which a wildcard often takes in with the sensors.
_NOT_READINGS = {"set", "get", "config", "availability", "LWT", "cmnd", "command", "debug"}
_NOT_SENSORS = ("fedmq/", "zigbee2mqtt/bridge/", "$")


class Topics(MessageFollower):
    def __init__(self, source: Source, store: ReadingStore) -> None:
        super().__init__(source, store)
        self.pattern = TopicPattern(source.name)
        self._ignored = _NOT_READINGS - set(source.name.split("/"))
        self._key = source.key
        self._last_payloads = store.bookmarks(self._key)

    def poll(self) -> None:
        """Messages come through `hear`."""

    def claims(self, topic: str) -> bool:
        is_named = self.source.name.startswith(_NOT_SENSORS)
        is_from_a_sensor = is_named or not topic.startswith(_NOT_SENSORS)
        is_a_reading = self._ignored.isdisjoint(topic.split("/"))
        return is_from_a_sensor and is_a_reading and self.pattern.match(topic) is not None

    def hear(self, arrivals: Sequence[tuple[Packet, float]]) -> None:
        """A broker sends its retained message at each new connection. It counts if it is news."""
        messages = []
        latest: dict[str, bytes] = {}
        for (topic, payload, retained), arrived in arrivals:
            found, mark = self.pattern.match(topic), zlib.crc32(payload).to_bytes(4)
            if retained and mark == (latest.get(topic) or self._last_payloads.get(topic)):
                continue
            latest[topic] = mark
            if len(payload) > MAX_PACKET_BYTES:
                self.skipped[f"messages of over {MAX_PACKET_BYTES:,} bytes"] += 1
            elif found:
                text = payload.decode(self.source.codec, errors="surrogateescape")
                messages.append(Message(topic, found.sensor, text, arrived))
        if latest:
            with self._store.changing():
                self._take_messages(messages)
                for topic, mark in latest.items():
                    self._store.set_bookmark(self._key, topic, mark)
            self._last_payloads |= latest
