"""The shape of both ends: packets and the time go in, packets come out."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TypeVar

from fedmq_core.echoes import Echoes, Unfinished
from fedmq_core.errors import Dropped, DropReason
from fedmq_core.protocol.status import Status
from fedmq_core.protocol.topics import Packet

# A backlog forms only while a daemon is behind. No real sender has more than this in one.
MAX_BACKLOG_OF_A_TOPIC = 256

Event = TypeVar("Event")


class Machine(ABC):
    """Knows no socket and no clock, so a daemon and a simulation drive the very same code.

    Whatever a step must remember is committed to its store before the step returns its packets.
    """

    def __init__(self, status_topic: str, subscriptions: list[str]) -> None:
        self.status_topic = status_topic
        self.subscriptions = subscriptions
        self.dropped: Counter[DropReason] = Counter()
        self._echoes = Echoes()

    def thinned(self, backlog: Iterable[Event]) -> Iterator[Event]:
        """So that a flood on one topic costs the others little time."""
        counts: Counter[str] = Counter()
        for event in backlog:
            if isinstance(event, Packet):
                counts[event.topic] += 1
                if counts[event.topic] > MAX_BACKLOG_OF_A_TOPIC:
                    self.dropped["flooded"] += 1
                    continue
            yield event

    def receive(self, packet: Packet, now: float) -> list[Packet]:
        try:
            with self._echoes.rationed(packet, now):
                return self._handle(packet, now)
        except Dropped as drop:
            self.dropped[drop.reason] += 1
        except Unfinished:
            pass
        return []

    @abstractmethod
    def _handle(self, packet: Packet, now: float) -> list[Packet]:
        """Raises Dropped for a packet that must not be acted on."""

    @abstractmethod
    def connected(self, now: float) -> list[Packet]: ...

    @property
    def awaited(self) -> int:
        """How many replies it is waiting for."""
        return 0

    def disconnected(self) -> None:  # noqa: B027 (not every machine cares)
        pass

    def tick(self, now: float) -> list[Packet]:
        """Does whatever has come due."""
        return []

    @abstractmethod
    def status(self) -> Status: ...
