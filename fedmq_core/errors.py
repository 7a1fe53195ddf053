"""The two faults that are not ours: the user's and a peer's."""

from typing import Literal

DropReason = Literal["flooded", "forged", "late", "misshapen", "oversized", "replayed", "unsafe"]


class UserError(Exception):
    """A mistake that the user can mend. Its text names the cause and the remedy."""


class Dropped(Exception):
    """A message that must not be acted on. It is counted, and the daemon goes on."""

    def __init__(self, reason: DropReason) -> None:
        super().__init__(reason)
        self.reason = reason
