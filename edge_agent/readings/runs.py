"""Hashes a column's runs of changes: each new value, and for how many rows it held."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_agent.formats.table import distinct
from fedmq_core.records import Floats, Integers

RUN_CHANGES = 24
MARKS = 24  # in each column: its first run, its last, and others evenly between
MIN_KINDS_OF_STEP = 8  # in an irregular run
MIN_VALUES_UNORDERED = 32  # with fewer, unrelated columns often hold the same values
FIRST_TIMESTAMP = 1e9
_ODD = np.uint64(0x9E3779B97F4A7C15)

Hashes = NDArray[np.uint64]


class Run(NamedTuple):
    start: int
    hash: int
    is_irregular: bool
    is_timed: bool


class ColumnScan:
    """Hashes one column a chunk at a time, and chooses runs from all along it."""

    def __init__(self, rows: int, opening_lengths: Iterable[int], seams: list[int]) -> None:
        """Each of the `seams`, where one file followed another, gets a run too."""
        self._rows, self._seen = rows, 0
        self._changes, self._values = np.arange(0), np.empty(0)  # the last few, and the new values
        self._last_cell = np.empty(0, np.uint64)
        self._targets = np.append(np.linspace(0, rows, MARKS), seams).astype(np.int64)
        self.unordered = 0
        self.openings = dict.fromkeys(opening_lengths, 0)
        self.is_varied = False
        self.chosen: dict[int, Run] = {}  # the first from each target on, or else the last of all

    def add(self, values: Floats) -> tuple[Hashes, Integers]:
        """The runs that end in this chunk, and where they start."""
        cells, start = _cell_hashes(values), self._seen
        self._seen += len(values)
        self.is_varied |= len(distinct(values[:4096])) >= MIN_VALUES_UNORDERED
        self.unordered = (self.unordered + int(cells.sum())) % 2**64
        placed = np.cumsum(cells * mixed(np.arange(start + 1, self._seen + 1, dtype=np.uint64)))
        for rows, opening in self.openings.items():
            if (count := min(rows - 1 - start, len(values))) > 0:
                self.openings[rows] = (opening + int(placed[count - 1])) % 2**64

        changed = np.diff(cells, prepend=self._last_cell if start else cells[:1]) != 0
        changed[-1] &= self._seen < self._rows  # the last row may be half written
        changes = np.append(self._changes, start + np.flatnonzero(changed))
        values = np.append(self._values, values[changed])
        self._last_cell = cells[-1:]
        self._changes, self._values = changes[-RUN_CHANGES:], values[-RUN_CHANGES:]
        if len(changes) <= RUN_CHANGES:
            return np.empty(0, np.uint64), np.arange(0)
        held = np.diff(changes)
        runs = _run_hashes(mixed(_cell_hashes(values[:-1]) + held.astype(np.uint64)))
        starts = changes[: len(runs)]
        self._choose(runs, starts, held, values)
        return runs, starts

    def _choose(self, runs: Hashes, starts: Integers, held: Integers, values: Floats) -> None:
        picks = np.minimum(np.searchsorted(starts, self._targets), len(runs) - 1)
        windows = picks[:, None] + np.arange(RUN_CHANGES)
        kinds = _kinds_of_step(np.diff(values)[windows], held[windows])
        for target, at, kind in zip(self._targets.tolist(), picks, kinds, strict=True):
            if target not in self.chosen or self.chosen[target].start < target:
                is_irregular, is_timed = kind >= MIN_KINDS_OF_STEP, values[at] >= FIRST_TIMESTAMP
                self.chosen[target] = Run(int(starts[at]), int(runs[at]), is_irregular, is_timed)


def _kinds_of_step(steps: Floats, held: Integers) -> Integers:
    """For each run. Steps count as alike within an eighth of the usual one."""
    usual = np.sort(np.abs(steps))[:, [RUN_CHANGES // 2]]
    kinds = np.sort(np.rint(8 * steps / usual) + 1j * held)
    counts: Integers = 1 + np.count_nonzero(np.diff(kinds), axis=1)
    return counts


def _cell_hashes(values: Floats) -> Hashes:
    """In single precision, as spreadsheets drop the last digits of all but timestamps."""
    rounded = np.where(values < FIRST_TIMESTAMP, values.astype(np.float32), values)
    return mixed((rounded + 0.0).view(np.uint64))  # adding 0 turns -0 into 0


def mixed(numbers: Hashes) -> Hashes:
    hashes: Hashes = (numbers ^ (numbers >> np.uint64(32))) * _ODD
    hashes ^= hashes >> np.uint64(29)
    return hashes


def _run_hashes(items: Hashes) -> Hashes:
    """A polynomial hash, modulo 2^64, of the run that starts at each item."""
    runs = len(items) - RUN_CHANGES + 1
    hashes = np.zeros(runs, np.uint64)
    for offset in range(RUN_CHANGES):
        hashes *= _ODD
        hashes += items[offset : offset + runs]
    return hashes
