"""Finds an earlier file's readings in one that has taken its place, where no dates can tell them.

It goes by runs of changes in each column. Only irregular runs count, since constants, counters and
schedules recur in unrelated files.
"""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from edge_agent.formats.cells import feature_values
from edge_agent.formats.table import Column
from edge_agent.readings.stream import Stream
from fedmq_core.records import Floats, Integers

RUN_CHANGES = 24
MIN_KINDS_OF_STEP = 8  # in an irregular run
_MARKS = 24  # runs that are looked for in each stretch of a column: from its first to its last
_STRETCH_ROWS = 2**15
_ODD = np.uint64(0x9E3779B97F4A7C15)

Hashes = NDArray[np.uint64]


def repeated_rows(old: Stream, new: Stream) -> range:
    """Of `old`, from its first: those that most of its irregular columns show to be in `new`."""
    marks = [own for name in old.names if (own := _marks(old, name))]
    shifts: Counter[int] = Counter()
    wanted = np.array([run for own in marks for run in own], np.uint64)
    found: dict[int, int] = {}
    for name in new.names if marks else ():
        for runs, starts, _ in _runs(new, name):
            places = np.flatnonzero(np.isin(runs, wanted))[::-1]
            found = dict(zip(runs[places].tolist(), starts[places].tolist(), strict=True)) | found
    for own in marks:
        shifts.update({found[run] - start for run, start in own.items() if run in found})
    if agreed := [shift for shift, columns in shifts.items() if 2 * columns > len(marks)]:
        return range(max(-max(agreed), 0), min(len(new) - min(agreed), len(old)))
    return range(len(old) if not marks and _starts_with(new, old) else 0)


def cell_hashes(column: Column) -> Hashes:
    """In single precision, as spreadsheets drop the last digits of all but timestamps."""
    values = np.clip(np.nan_to_num(feature_values(column), nan=1e38), -1e38, 1e38)
    rounded = np.where(values < 1e9, values.astype(np.float32), values) + 0.0  # which ends -0
    hashes = mixed(rounded.view(np.uint64))
    if column.words:
        words = np.fromiter(map(hash, column.words), np.int64).view(np.uint64)  # of "", 0
        hashes += np.where(values == 1e38, words, np.uint64(0))
    return hashes


def mixed(numbers: Hashes) -> Hashes:
    hashes: Hashes = (numbers ^ (numbers >> np.uint64(32))) * _ODD
    hashes ^= hashes >> np.uint64(29)
    return hashes


def _marks(stream: Stream, name: str) -> dict[int, int]:
    """Where some irregular runs start, by their hashes."""
    marks = {}
    for runs, starts, steps in _runs(stream, name):
        for at in np.linspace(0, len(runs) - 1, _MARKS).astype(int).tolist():
            own = steps[at : at + RUN_CHANGES]
            usual = np.sort(np.abs(own))[RUN_CHANGES // 2] or 1
            if len(set(np.rint(8 * own / usual).tolist())) >= MIN_KINDS_OF_STEP:
                marks[int(runs[at])] = int(starts[at])
    return marks


def _runs(stream: Stream, name: str) -> Iterator[tuple[Hashes, Integers, Floats]]:
    """Their hashes, the rows at which they start, and the steps from each change to the next."""
    rows, cells, values = np.zeros(0, np.int64), np.zeros(0, np.uint64), np.zeros(0)
    for first, column in _stretches(stream, name):
        hashes = cell_hashes(column)
        changed = np.diff(hashes, prepend=cells[-1:] if len(cells) else hashes[:1]) != 0
        rows = np.append(rows[-RUN_CHANGES:], first + np.flatnonzero(changed))
        cells = np.append(cells[-RUN_CHANGES:], hashes[changed])
        values = np.append(values[-RUN_CHANGES:], feature_values(column)[changed])
        if (count := len(rows) - RUN_CHANGES) > 0:
            items = mixed(cells[:-1] + np.diff(rows).astype(np.uint64))
            runs = np.zeros(count, np.uint64)
            for offset in range(RUN_CHANGES):  # a polynomial, modulo 2^64
                runs = runs * _ODD + items[offset : offset + count]
            steps = np.diff(np.clip(np.nan_to_num(values), -1e38, 1e38)) * np.diff(rows)
            yield runs, rows[:count], steps


def _stretches(stream: Stream, name: str) -> Iterator[tuple[int, Column]]:
    first, parts = 0, []
    for block in stream.blocks():
        parts += stream.columns(block, [name])
        if block == stream.last or block.stop - stream.positions.start - first >= _STRETCH_ROWS:
            yield first, Column.joined(parts)
            first, parts = block.stop - stream.positions.start, []


def _starts_with(new: Stream, old: Stream) -> bool:
    """In every cell."""

    def sums(stream: Stream) -> Iterator[int]:
        for name in stream.names:
            total = 0
            for first, column in _stretches(stream, name):
                hashes = cell_hashes(column)[: max(len(old) - first, 0)]
                places = np.arange(first, first + len(hashes), dtype=np.uint64)
                total += int(mixed(hashes + places).sum())
            yield total % 2**64

    return 2 < len(old) <= len(new) and set(sums(old)) <= set(sums(new))
