"""Keeps a loop that turns often from doing a thing more than once in a period."""

import math


class Pace:
    """It is due at first."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._due_at = -math.inf

    def take_turn(self, now: float) -> bool:
        """Whether it is due. If so, the next period starts."""
        if is_due := now >= self._due_at:
            self.restart(now)
        return is_due

    def restart(self, now: float) -> None:
        self._due_at = now + self._seconds

    def hurry(self) -> None:
        self._due_at = -math.inf
