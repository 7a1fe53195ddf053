"""Recognises an earlier file's readings in a new one, where no dates can tell them.

A mark is the hash of a run of changes in one column. Only irregular runs make marks, since
constants, counters and schedules recur in unrelated files. Finding any one mark again shows where
the earlier file's rows now are.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np

from edge_agent.formats.cells import feature_values
from edge_agent.readings.runs import ColumnScan, Hashes
from edge_agent.readings.stream import Block, Stream
from fedmq_core.durations import MICROSECONDS
from fedmq_core.records import Flags, Floats, Integers, Record

MAX_COPIES = 16  # of one run in one file
MAX_SEAMS = 2000
_CHUNK_ROWS = 2**15


class Marks(Record):
    """Of one column."""

    starts: list[int]
    hashes: list[int]
    unordered: int | None = None  # a hash of all the values, in whatever order


class Fingerprint(Record):
    rows: int
    columns: list[Marks]
    opening: list[int]  # for a file without marks: each column's hash, less the last row

    @cached_property
    def hashes(self) -> bytes:
        """Of the runs, and of the columns in whatever order."""
        hashes = (it for each in self.columns for it in (*each.hashes, each.unordered or 0))
        return np.fromiter(hashes, np.uint64).tobytes()


class Catalogue:
    """Fingerprints by their hashes, so that a stream need not be held against each in turn."""

    def __init__(self, fingerprints: Iterable[Fingerprint]) -> None:
        self.fingerprints = list(fingerprints)
        packed = [each.hashes for each in self.fingerprints]
        self._hashes = np.frombuffer(b"".join(packed), np.uint64)
        self._ends = np.cumsum([len(each) // self._hashes.itemsize for each in packed])
        self._sorted = np.append(np.sort(self._hashes), np.uint64(2**64 - 1))

    def has(self, hashes: Hashes) -> Flags:
        found: Flags = self._sorted[np.searchsorted(self._sorted, hashes)] == hashes
        return found

    def with_any_of(self, hashes: Hashes) -> Iterator[Fingerprint]:
        hashes = hashes[self.has(hashes)]
        starts = np.searchsorted(self._sorted, hashes)
        stops = np.searchsorted(self._sorted, hashes, "right")
        for start, stop in zip(starts.tolist(), stops.tolist(), strict=True):
            yield from (self.fingerprints[at] for at in self._owners[start:stop].tolist())

    @cached_property
    def _owners(self) -> Integers:
        return np.searchsorted(self._ends, np.argsort(self._hashes), side="right")


class Recogniser:
    """Reads `stream` once, to take its fingerprint and to look for the `earlier` ones."""

    def __init__(self, stream: Stream, earlier: Catalogue) -> None:
        self._earlier = earlier
        self._found: dict[int, list[int]] = defaultdict(list)  # hash -> where such runs start
        self._unordered: set[int] = set()
        self._rows = len(stream)
        lengths = [self._rows, *(old.rows for old in earlier.fingerprints if old.opening)]
        self._openings: dict[int, set[int]] = {n: set() for n in lengths if n <= self._rows}
        self._sensors: list[Marks] = []
        self._clocks: list[Marks] = []
        blocks = stream.blocks()
        seams = [b.start for a, b in pairwise(blocks) if a.recording != b.recording][-MAX_SEAMS:]
        self._seams = [seam + 1 - stream.positions.start for seam in seams]  # row 0 is no change
        for name in [*stream.names, *[None] * (stream.timing != "none")]:
            self._read(_chunks(stream, blocks, name))
        columns = self._sensors or self._clocks  # two logs may share a clock, so it comes last
        opening = [] if columns else sorted(self._openings[self._rows])
        self.fingerprint = Fingerprint(rows=self._rows, columns=columns, opening=opening)
        seen = np.array([*self._found, *self._unordered], np.uint64)
        self._traced = set(map(id, earlier.with_any_of(seen)))

    def repeated(self, old: Fingerprint) -> range:
        """The rows of one of the `earlier` that most of its columns show to be here again."""
        if not old.columns:
            same_start = self._openings.get(old.rows, set()).issuperset(old.opening)
            return range(old.rows if same_start and old.rows > 2 else 0)
        if id(old) not in self._traced:
            return range(0)
        shifts: Counter[int] = Counter()
        reordered = 0
        for column in old.columns:
            moves = [
                {now - start for now in self._found.get(run, ())}
                for start, run in zip(column.starts, column.hashes, strict=True)
            ]
            in_place = all(0 in each for each in moves)
            shifts.update(set().union(*moves))
            reordered += column.unordered in self._unordered and not in_place
        agreed = [by for by, columns in shifts.items() if 2 * columns > len(old.columns)]
        if 2 * reordered > len(old.columns):
            return range(old.rows)
        if not agreed:
            return range(0)
        return range(max(-max(agreed), 0), min(self._rows - min(agreed), old.rows))

    def _read(self, chunks: Iterable[Floats]) -> None:
        column = ColumnScan(self._rows, self._openings, self._seams)
        for values in chunks:
            runs, starts = column.add(values)
            found = self._earlier.has(runs)
            for run, start in zip(runs[found].tolist(), starts[found].tolist(), strict=True):
                if len(self._found[run]) < MAX_COPIES:
                    self._found[run].append(start)
        self._unordered.add(column.unordered)
        for rows, opening in column.openings.items():
            self._openings[rows].add(opening)
        runs_chosen = sorted(set(column.chosen.values()))
        irregular = [run for run in runs_chosen if run.is_irregular]
        timed = [run for run in runs_chosen if run.is_timed]
        for marks, chosen in [(self._clocks, timed), (self._sensors, irregular)]:
            if chosen:
                marks.append(
                    Marks(
                        starts=[run.start for run in chosen],
                        hashes=[run.hash for run in chosen],
                        unordered=column.unordered if column.is_varied else None,
                    )
                )


def _chunks(stream: Stream, blocks: list[Block], name: str | None) -> Iterator[Floats]:
    """Of a column, or of the times."""
    parts: list[Floats] = []
    for block in blocks:
        if name is None:
            parts.append(stream.times(block) / MICROSECONDS)
        else:
            parts.append(feature_values(*stream.columns(block, [name])))
        if block is blocks[-1] or block.stop // _CHUNK_ROWS > block.start // _CHUNK_ROWS:
            yield np.clip(np.nan_to_num(np.concatenate(parts)), -1e38, 1e38)
            parts = []
