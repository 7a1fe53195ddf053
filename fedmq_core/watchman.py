"""Finds damage under a running daemon, which would otherwise go on from its cache."""

import os
import time
from collections.abc import Iterable
from pathlib import Path

from fedmq_core.damage import Damaged
from fedmq_core.database import verify
from fedmq_core.errors import UserError

BYTES_A_SECOND = 5000  # on average, so that even a Pi Zero hardly feels it
OPENING_BYTES = 150_000  # what it costs to open a database, as so much more reading


class Watchman:
    def __init__(self, paths: Iterable[Path]) -> None:
        """The databases must be open."""
        self._verified_at = dict.fromkeys(paths, time.monotonic())
        files = (file for path in self._verified_at for file in (path, _wal_of(path)))
        self._opened = {file: file.stat() for file in files}

    def tick(self) -> None:
        """Raises UserError."""
        for path, verified_at in self._verified_at.items():
            if self._is_gone(path):
                raise Damaged(path, "it was removed or replaced while in use")
            if self._is_gone(wal := _wal_of(path)):  # a command would make another, and corrupt it
                raise UserError(f"{wal} was removed while in use. Start this daemon again.")
            pause = (OPENING_BYTES + path.stat().st_size) / BYTES_A_SECOND
            if time.monotonic() - verified_at >= pause:
                verify(path)
                self._verified_at[path] = time.monotonic()

    def _is_gone(self, file: Path) -> bool:
        return not (file.exists() and os.path.samestat(self._opened[file], file.stat()))


def _wal_of(path: Path) -> Path:
    return Path(f"{path}-wal")
