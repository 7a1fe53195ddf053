"""One room's predictions come from one feed at a time."""

import math
from collections import Counter
from collections.abc import Iterator

from edge_agent.predictions.trails import Moment, NewRows, Trail
from edge_agent.readings.stream import Identity


class Room:
    def __init__(self) -> None:
        self.trails: dict[Identity, Trail] = {}  # the oldest first
        self.is_available: bool | None = None  # as it was last said
        self._awake: list[Trail] = []  # at the last `new_rows`
        self._followed: Trail | None = None
        self._turns_ahead: Counter[Trail] = Counter()

    def new_rows(self, now: Moment) -> Iterator[NewRows]:
        """Another takes over once the one that is followed has stopped, as yesterday's file has."""
        self._awake = [it for it in self.trails.values() if it.has_moved or not it.is_silent(now)]
        for trail in self._awake:
            has_moved, rows = trail.has_moved, list(trail.advance(now))
            if has_moved and trail is self._followed:
                self._turns_ahead.clear()
            elif has_moved or (rows and trail is not self._followed):
                self._turns_ahead[trail] += has_moved
                if not self._is_following(now) or self._overtakes(trail):
                    self._followed, self._turns_ahead = trail, Counter()
            if trail is self._followed:
                yield from rows

    @property
    def is_silent(self) -> bool:
        return not self._awake

    def pause(self, now: Moment) -> float:
        return min((trail.pause(now) for trail in self._awake), default=math.inf)

    def _is_following(self, now: Moment) -> bool:
        followed = self._followed
        return bool(followed and followed in self.trails.values() and not followed.is_silent(now))

    def _overtakes(self, trail: Trail) -> bool:
        assert self._followed
        ours, theirs = (each.scene.lead.stream.extents[-1] for each in (self._followed, trail))
        return self._turns_ahead[trail] > 2 or theirs.stop - 1 > theirs.start >= ours.stop
