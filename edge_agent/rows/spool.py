"""A job's rows: in memory if they are few, and otherwise in a file without a name."""

import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Self

import numpy as np

from fedmq_core.learning.rows import Rows
from fedmq_core.systemd.notify import systemd

BLOCK_BYTES = 2**20
MEMORY_BYTES = 6 * 2**20


class Spool:
    def __init__(self, folder: Path | None) -> None:
        self.copies = 1
        self._labelled = self.places = 0
        self._folder = folder
        self._file: IO[bytes] | None = None
        self._blocks: list[Rows | int] = []  # or where in the file the block starts
        self._pending: list[Rows] = []
        self._pending_bytes = self._bytes = 0

    @property
    def blocks(self) -> Self:
        self._close_block()
        return self

    @property
    def labelled(self) -> int:
        self._close_block()
        return self._labelled

    def __len__(self) -> int:
        return len(self._blocks)

    def __getitem__(self, number: int) -> Rows:
        systemd.alive()
        block = self._blocks[number]
        if isinstance(block, Rows):
            return block
        assert self._file
        self._file.seek(block)
        features, labels, periods = (np.load(self._file) for _ in range(3))
        return Rows(features, labels, periods if len(periods) else None)

    def __iter__(self) -> Iterator[Rows]:
        return map(self.__getitem__, range(len(self)))

    def add(self, rows: Rows) -> None:
        """A block ends with the period that fills it, in whatever portions the rows come."""
        systemd.alive()
        while rows:
            row_bytes = rows.features[0].nbytes + rows.labels.itemsize
            goes_on = self._pending and _share_a_period(self._pending[-1], rows)
            ends = np.append(rows.starts[1 if goes_on else 0 :], len(rows))
            full = ends[self._pending_bytes + ends * row_bytes >= BLOCK_BYTES]
            end = int(full[0]) if len(full) else len(rows)
            if end:
                self._pending.append(rows[:end])
                self._pending_bytes += end * row_bytes
                self.places += end
            if rows := rows[end:]:
                self._close_block()

    def _close_block(self) -> None:
        if not self._pending:
            return
        self._blocks.append(block := Rows.joined(self._pending))
        self._labelled += block.labelled
        self._bytes += self._pending_bytes
        self._pending, self._pending_bytes = [], 0
        if self._bytes > MEMORY_BYTES:
            first = len(self._blocks) - 1 if self._file else 0
            self._blocks[first:] = [self._written(self[at]) for at in range(first, len(self))]

    def _written(self, block: Rows) -> int:
        if not self._file:
            self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115 (closed with us)
            weakref.finalize(self, self._file.close)
        start = self._file.seek(0, 2)
        np.save(self._file, block.features)
        np.save(self._file, block.labels)
        np.save(self._file, np.zeros(0) if block.periods is None else block.periods)
        return start


def _share_a_period(before: Rows, after: Rows) -> bool:
    if before.periods is None or after.periods is None:
        return False
    return bool(before.periods[-1] == after.periods[0])
