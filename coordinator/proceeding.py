"""What a job has under way with its devices: a round, or a drill."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from coordinator.strategies.plan import Step
from fedmq_core.privacy.door import Door
from fedmq_core.privacy.secure_sum.circle import Circle
from fedmq_core.protocol.messages import Again, Reply, Request, Reveal, Update

Unseal = Callable[[Update | Reveal], bytes]


@dataclass(frozen=True)
class Agenda:
    job: int
    number: int
    step: Step
    door: Door
    cohort: list[str]
    quorum: int
    timeout: float
    circle: Circle | None = None  # None: no masks
    again: Again | None = None  # the question in short
    briefed: set[str] = field(default_factory=set)  # the devices that should understand that
    likely_to_recur: bool = False  # the next round should have the same cohort


class Proceeding(ABC):
    def __init__(self, agenda: Agenda, now: float) -> None:
        self.agenda = agenda
        self.opened_at = now
        self.missing: set[str] = set()  # silent when an exchange ended, or of no use in it

    @abstractmethod
    def tick(self, now: float) -> Mapping[str, Request]:
        """Moves on to the next exchange, or to the result. Returns what is due to be sent."""

    @abstractmethod
    def hear(self, device: str, reply: Reply, now: float, unseal: Unseal) -> None:
        """Raises Dropped unless this is the first good reply to the request that is open."""

    @property
    @abstractmethod
    def awaited(self) -> int: ...

    @abstractmethod
    def is_waiting(self, now: float) -> bool:
        """Whether a tick would do nothing."""

    @abstractmethod
    def involves(self, device: str) -> bool: ...

    @abstractmethod
    def hold(self, now: float) -> None:
        """Restarts the clock, unless there are enough replies: waiting is free, a retry is not."""

    @abstractmethod
    def go_on_without(self, device: str) -> None: ...

    @abstractmethod
    def reminder(self, device: str) -> Mapping[str, Request]: ...
