"""Finds damage under a running daemon, which would otherwise go on from its cache."""

import os
import time
from collections.abc import Iterable
from pathlib import Path

from fedmq_core.damage import Damaged
from fedmq_core.database import Verifier
from fedmq_core.errors import UserError

BYTES_A_SECOND = 5000  # on average, so that even a Pi Zero hardly feels it
OVERHEAD_BYTES = 150_000  # what even an empty database costs, as so much more reading


class Watchman:
    def __init__(self, paths: Iterable[Path]) -> None:
        """The databases must be open."""
        self._posts = [_Post(path) for path in paths]

    def tick(self) -> None:
        """Raises UserError."""
        for post in self._posts:
            post.look()


class _Post:
    def __init__(self, path: Path) -> None:
        self._path, self._wal = path, Path(f"{path}-wal")
        self._opened = {file: file.stat() for file in (path, self._wal)}
        self._verifier, self._verified_at = Verifier(path), time.monotonic()

    def look(self) -> None:
        if not (found := self._find(self._path)):
            raise Damaged(self._path, "it was removed or replaced while in use")
        if not self._find(self._wal):  # a command would make another, and corrupt it
            raise UserError(f"{self._wal} was removed while in use. Start this daemon again.")
        pause = (OVERHEAD_BYTES + found.st_size) / BYTES_A_SECOND
        if time.monotonic() - self._verified_at >= pause:
            self._verifier.verify()
            self._verified_at = time.monotonic()

    def _find(self, file: Path) -> os.stat_result | None:
        """Only if it is still the one that was opened."""
        try:
            found = file.stat()
        except FileNotFoundError:
            return None
        return found if os.path.samestat(found, self._opened[file]) else None
