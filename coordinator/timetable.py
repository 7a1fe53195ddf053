"""When each device is due, at a cost that does not grow with the fleet."""

import math
from collections import defaultdict
from itertools import islice

SLOT_SECONDS = 0.25


class Timetable:
    """A name comes due at the start of the slot in which its time falls."""

    def __init__(self) -> None:
        self._slot_of: dict[str, float] = {}
        self._slots: defaultdict[float, dict[str, None]] = defaultdict(dict)  # ordered sets
        self._first = math.inf

    def when(self, name: str) -> float:
        return self._slot_of.get(name, math.inf)

    def put(self, name: str, when: float) -> None:
        self.discard(name)
        slot = self._slot_of[name] = when - when % SLOT_SECONDS if when > -math.inf else when
        self._slots[slot][name] = None
        self._first = min(self._first, slot)

    def discard(self, name: str) -> None:
        if (slot := self._slot_of.pop(name, None)) is not None:
            del self._slots[slot][name]
            if not self._slots[slot]:
                del self._slots[slot]

    def due(self, now: float, most: int) -> list[str]:
        """The longest overdue first. They stay due until they are put or discarded."""
        if now < self._first:
            return []
        self._first = min(self._slots, default=math.inf)
        slots = sorted(slot for slot in self._slots if slot <= now)
        return list(islice((name for slot in slots for name in self._slots[slot]), most))
