"""Notices when two running agents hold one device's keys, as after a card was cloned."""

from dataclasses import dataclass

from fedmq_core.protocol.messages import Presence

_CALLS_UNTIL_GONE = 2


@dataclass
class Twins:
    """Two answers to one call raise the suspicion. Calls then name the one agent that counts."""

    chosen: bytes | None = None
    are_certain: bool = False
    _instance: bytes = b""
    _call: int = 0  # the last that the one that counts has answered
    _twins_call: int = 0
    _calls_without_twin: int = 0

    def is_from_twin(self, presence: Presence) -> bool:
        """Give it only presences that answer a call that has been made."""
        is_other = presence.instance != self._instance
        if self.chosen is None and is_other and presence.call == self._call:
            self.chosen, self._twins_call, self._calls_without_twin = self._instance, 0, 0
        elif self.chosen is not None and is_other:
            if presence.stands_by and presence.call > self._twins_call:
                self._twins_call, self._calls_without_twin = presence.call, 0
        elif presence.stands_by:
            return True
        elif presence.call > self._call:
            self._instance, self._call = presence.instance, presence.call
        self.are_certain |= self.chosen is not None and self._call == self._twins_call
        return self.chosen is not None and is_other

    def before_a_call(self, misses: int) -> None:
        """Lets go of the choice once either of the two has gone."""
        self._calls_without_twin += 1
        if max(misses, self._calls_without_twin - 1) >= _CALLS_UNTIL_GONE:
            self.chosen, self.are_certain = None, False
