"""Whether the coordinator is doing its work."""

import sqlite3
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Self


class Pulse:
    """The main loop beats it, and other threads feel it."""

    def __init__(self, stall_seconds: float) -> None:
        self._stall_seconds = stall_seconds
        self._beaten_at: float | None = None

    def beat(self) -> None:
        self._beaten_at = time.monotonic()

    @property
    def is_alive(self) -> bool:
        beaten_at = self._beaten_at
        return beaten_at is not None and time.monotonic() - beaten_at < self._stall_seconds


@dataclass(frozen=True)
class Health:
    loop_alive: bool
    broker_connected: bool

    @classmethod
    def check(cls, pulse: Pulse, database_file: Path) -> Self:
        """On a connection of its own, so that a probe never queues behind the dashboard."""
        read_only = f"{database_file.absolute().as_uri()}?mode=ro"
        with closing(sqlite3.connect(read_only, uri=True, timeout=2)) as database:
            (connected,) = database.execute("SELECT connected FROM daemon").fetchone()
        # What a stalled loop last wrote about the broker may no longer hold.
        alive = pulse.is_alive
        return cls(loop_alive=alive, broker_connected=alive and bool(connected))

    @property
    def ok(self) -> bool:
        return self.loop_alive and self.broker_connected
