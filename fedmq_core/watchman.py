"""Finds damage under a running daemon, which would otherwise go on from its cache."""

import os
import time
from collections.abc import Iterable
from pathlib import Path

from fedmq_core.damage import Damaged
from fedmq_core.database import verify

BYTES_A_SECOND = 5000  # on average, so that even a Pi Zero hardly feels it
OPENING_BYTES = 150_000  # what it costs to open a database, as so much more reading


class Watchman:
    def __init__(self, paths: Iterable[Path]) -> None:
        self._opened = {path: path.stat() for path in paths}
        self._verified_at = dict.fromkeys(self._opened, time.monotonic())

    def tick(self) -> None:
        """Raises Damaged."""
        for path, opened in self._opened.items():
            if not (path.exists() and os.path.samestat(opened, found := path.stat())):
                raise Damaged(path, "it was removed or replaced while in use")
            pause = (OPENING_BYTES + found.st_size) / BYTES_A_SECOND
            if time.monotonic() - self._verified_at[path] >= pause:
                verify(path)
                self._verified_at[path] = time.monotonic()
