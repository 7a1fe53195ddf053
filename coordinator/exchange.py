"""One request to each of several devices, sent again until it is answered."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from fedmq_core.protocol.messages import Request

FIRST_RESEND_SECONDS = 2.0
LULL_SECONDS = 0.5  # while replies pour in, the others may only be queued behind them
MAX_REMINDERS = 3


@dataclass(frozen=True)
class Patience:
    """Until what part of the timeout an exchange waits."""

    for_stragglers: float  # once there are enough replies
    for_enough: float


class Exchange:
    def __init__(
        self,
        requests: Mapping[str, Request],
        fewest: int,
        suffices: Callable[[set[str]], bool],
        patience: Patience,
        short_forms: Mapping[str, Request] | None = None,
    ) -> None:
        """A device gets its request's short form until it needs a reminder."""
        self._short_forms = dict(short_forms or {})
        self.requests = requests
        self.silent = set(requests)
        self.replied: set[str] = set()
        self._fewest = fewest
        self._suffices = suffices
        self._patience = patience
        self._pause = FIRST_RESEND_SECONDS
        self._send_at = -math.inf
        self._reminders: Counter[str] = Counter()

    def heard_from(self, device: str, now: float) -> None:
        self.silent.remove(device)
        if self._send_at > -math.inf:
            self._send_at = max(self._send_at, now + LULL_SECONDS)

    def has_enough(self) -> bool:
        return len(self.replied) >= self._fewest and self._suffices(self.replied)

    def is_over(self, part_gone: float) -> bool:
        return (
            not self.silent
            or len(self.replied) + len(self.silent) < self._fewest
            or part_gone >= self._patience.for_enough
            or (part_gone >= self._patience.for_stragglers and self.has_enough())
        )

    def is_waiting(self, now: float, part_gone: float) -> bool:
        return now < self._send_at and not self.is_over(part_gone)

    def due(self, now: float, longest_pause: float) -> dict[str, Request]:
        """What to send, first or again. Asking again costs no privacy."""
        if now < self._send_at:
            return {}
        pause = min(self._pause, longest_pause)
        self._send_at, self._pause = now + pause, 2 * pause
        return {it: self._short_forms.get(it, self.requests[it]) for it in sorted(self.silent)}

    def reminder(self, device: str) -> dict[str, Request]:
        """What to send at once to a device that is back from a restart or a lost link."""
        self._short_forms.pop(device, None)
        self._reminders[device] += 1
        is_due = device in self.silent and self._reminders[device] <= MAX_REMINDERS
        return {device: self.requests[device]} if is_due else {}
