"""The records of one file, table, script or topic, in the order in which they came."""

import json
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, pairwise, takewhile
from typing import NamedTuple

import numpy as np

from edge_agent.formats.table import MAX_COLUMNS, Batch, Column, Part, Timing, records_at_once
from fedmq_core.database import Database
from fedmq_core.durations import MICROSECONDS
from fedmq_core.records import FLOAT64, Flags, Integers

DAY = 86_400 * MICROSECONDS
ALL = range(-(2**62), 2**62)

_TIMES, _INT64 = "", "<i8"  # the times are stored as a column without a name
RECENT_TIMES = 32  # that decide whether the clock has jumped
RECORDINGS_A_FILE = 2**16  # without dates, each new file's recordings start at a multiple of this
_SMALL_BLOCK = 1024  # records; small blocks are merged up to this size


class Identity(NamedTuple):
    origin: str  # a path, a topic, or a table's or a script's name
    part: Part
    timing: Timing


class Block(NamedTuple):
    id: int
    recording: int
    start: int  # positions, which records keep when older ones are evicted
    stop: int
    earliest: int
    latest: int
    taken: float  # by the store's running time


class Bounds(NamedTuple):
    """Of a stream's times, wherever its clock has jumped."""

    earliest: int
    latest: int
    longest: int  # that a block lasts

    def with_block(self, block: Block) -> "Bounds":
        longest = max(self.longest, block.latest - block.earliest)
        return Bounds(min(self.earliest, block.earliest), max(self.latest, block.latest), longest)


class Records(ABC):
    """What rows are made from. They fall into recordings wherever their clock jumps."""

    id: int
    identity: Identity
    timing: Timing
    names: list[str]
    last: Block | None
    positions: range

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def extents(self) -> list[range]:
        """The times of each recording."""
        recordings = (list(own) for _, own in groupby(self.blocks(), lambda it: it.recording))
        return [
            range(min(it.earliest for it in own), max(it.latest for it in own) + 1)
            for own in recordings
        ]

    @abstractmethod
    def blocks(self, positions: range = ALL) -> list[Block]: ...

    @abstractmethod
    def blocks_during(self, times: range) -> list[Block]: ...

    @abstractmethod
    def times(self, block: Block) -> Integers: ...

    @abstractmethod
    def columns(self, block: Block, names: Sequence[str]) -> list[Column]: ...


class Stream(Records):
    def __init__(self, database: Database, id: int, identity: Identity, names: list[str]) -> None:
        self._database = database
        self.id = id
        self.identity = identity
        self.timing = identity.timing
        self.names = names
        self._recent: Integers | None
        self._bounds: Bounds | None
        self._find_ends()

    @property
    def bounds(self) -> Bounds:
        if self._bounds is None:
            query = """
                SELECT min(earliest), max(latest), max(latest - earliest) FROM blocks
                WHERE stream = ?
            """
            found = self._database.execute(query, (self.id,)).fetchone()
            self._bounds = Bounds(*found) if self.last else Bounds(ALL.stop, ALL.start, 0)
        return self._bounds

    @property
    def recent_times(self) -> Integers:
        if self._recent is None:
            blocks = self.blocks(range(self.positions.stop - RECENT_TIMES, ALL.stop))
            times = [np.zeros(0, np.int64), *map(self.times, blocks)]
            self._recent = np.concatenate(times)[-RECENT_TIMES:].copy()
        return self._recent

    def blocks(self, positions: range = ALL) -> list[Block]:
        later = self._select("stop > ?", positions.start)
        return list(takewhile(lambda block: block.start < positions.stop, later))

    def blocks_during(self, times: range) -> list[Block]:
        earliest, latest, longest = self.bounds
        if times.stop <= earliest or times.start > latest:
            return []
        condition = "latest >= ? AND latest < ? AND earliest < ?"  # the second ends the search
        found = self._select(condition, times.start, times.stop + longest, times.stop, by="latest")
        return sorted(found, key=lambda block: block.start)

    def times(self, block: Block) -> Integers:
        query = "SELECT numbers FROM cells WHERE block = ? AND name = ?"
        return np.frombuffer(self._database.value(query, block.id, _TIMES), _INT64)

    def columns(self, block: Block, names: Sequence[str]) -> list[Column]:
        query = "SELECT name, numbers, words FROM cells WHERE block = ? AND name IN ({})"
        cells = self._database.execute(query.format(",".join("?" * len(names))), (block.id, *names))
        found = {name: _unpacked(numbers, words) for name, numbers, words in cells}
        return [found.get(name) or Column.empty(block.stop - block.start) for name in names]

    def batch(self, block: Block, names: list[str] | None = None) -> Batch:
        if names is not None:
            return Batch(
                self.times(block), dict(zip(names, self.columns(block, names), strict=True))
            )
        query = "SELECT name, numbers, words FROM cells WHERE block = ? ORDER BY rowid"
        cells = self._database.execute(query, (block.id,))
        columns = {name: _unpacked(*cell) for name, *cell in cells if name != _TIMES}
        return Batch(self.times(block), columns)

    def append(self, batch: Batch, taken: float, *, new_recording: bool = False) -> None:
        self._learn_names(batch.columns)
        jumps = clock_jumps(self.recent_times[: 0 if new_recording else None], batch.times)
        self._recent = np.append(self.recent_times, batch.times[-RECENT_TIMES:])[-RECENT_TIMES:]
        starts = {0, *jumps} if new_recording else set(jumps)
        most = records_at_once(len(batch.columns))
        for start, stop in pairwise(sorted({*range(0, len(batch), most), *starts, len(batch)})):
            recording = (self.last.recording if self.last else 0) + (start in starts)
            if new_recording and not start and self.timing != "calendar":
                recording += -recording % RECORDINGS_A_FILE
            self._add(batch[np.arange(start, stop)], recording, taken)

    def forget(self, blocks: Iterable[Block], which: Callable[[Block], Flags | bool]) -> int:
        """Drops records, and says how many. Those that are left get consecutive positions."""
        before = self.positions
        for block in blocks:
            dropped = np.broadcast_to(which(block), block.stop - block.start)
            if dropped.any():
                kept = None if dropped.all() else self.batch(block)[np.flatnonzero(~dropped)]
                self._delete(block)
                if kept:
                    start = block.start + int(dropped.argmin())
                    self._insert(kept, block.recording, start, block.taken)
        self._close_holes()
        self._find_ends()
        return len(before) - len(self)

    def _close_holes(self) -> None:
        hole = 0
        for earlier, block in pairwise(self.blocks()):
            if hole := hole + block.start - earlier.stop:
                statement = "UPDATE blocks SET start = start - ?1, stop = stop - ?1 WHERE id = ?2"
                self._database.execute(statement, (hole, block.id))

    def _add(self, batch: Batch, recording: int, taken: float) -> None:
        """Blocks of like size merge, so a record that came alone is rewritten only a few times."""
        start = self.positions.stop
        largest = min(_SMALL_BLOCK, records_at_once(len(batch.columns)))
        while (
            (last := self.last)
            and last.recording == recording
            and last.stop - last.start <= len(batch) <= largest // 2
            and taken - last.taken < 3600
        ):
            batch, start = Batch.joined([self.batch(last), batch]), last.start
            self._delete(last)
            self.last = self._end("DESC")
        self.last = self._insert(batch, recording, start, taken)
        self.positions = range(self.positions.start, self.last.stop)
        self._bounds = self._bounds and self._bounds.with_block(self.last)

    def _insert(self, batch: Batch, recording: int, start: int, taken: float) -> Block:
        times = batch.times
        facts = (recording, start, start + len(batch), int(times.min()), int(times.max()), taken)
        statement = "INSERT INTO blocks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)"
        block = Block(self._database.insert(statement, self.id, *facts), *facts)
        cells: list[tuple[int, str, bytes, str | None]] = [
            (
                block.id,
                name,
                each.numbers.astype(FLOAT64, copy=False).tobytes(),
                _packed(each.words),
            )
            for name, each in batch.columns.items()
        ]
        cells.append((block.id, _TIMES, times.astype(_INT64).tobytes(), None))
        self._database.executemany("INSERT INTO cells VALUES (?, ?, ?, ?)", cells)
        return block

    def _delete(self, block: Block) -> None:
        self._database.execute("DELETE FROM cells WHERE block = ?", (block.id,))
        self._database.execute("DELETE FROM blocks WHERE id = ?", (block.id,))

    def _learn_names(self, names: Iterable[str]) -> None:
        known = list(dict.fromkeys([*self.names, *map(sys.intern, names)]))[:MAX_COLUMNS]
        if known != self.names:
            self.names = known
            statement = "UPDATE streams SET names = ? WHERE id = ?"
            self._database.execute(statement, (json.dumps(known), self.id))

    def _find_ends(self) -> None:
        self._bounds = self._recent = None
        first, self.last = self._end("ASC"), self._end("DESC")
        self.positions = range(first.start, self.last.stop) if first and self.last else range(0)

    def _end(self, direction: str) -> Block | None:
        return next(self._select("TRUE", by=f"stop {direction} LIMIT 1"), None)

    def _select(self, condition: str, *values: int, by: str = "stop") -> Iterator[Block]:
        query = f"""
            SELECT id, recording, start, stop, earliest, latest, taken FROM blocks
            WHERE stream = ? AND {condition} ORDER BY {by}
        """
        return map(Block._make, self._database.execute(query, (self.id, *values)))


def _packed(words: list[str] | None) -> str | None:
    return json.dumps(words, separators=(",", ":")) if words else None


def _unpacked(numbers: bytes, words: str | None) -> Column:
    return Column(np.frombuffer(numbers, FLOAT64), json.loads(words) if words else None)


def clock_jumps(before: Integers, times: Integers) -> list[int]:
    """Where in `times` the clock goes back, or leaps ahead by days.

    Records that are merely out of order, or newest first, have no jumps back.
    """
    steps = np.diff(np.append(before, times))
    moves = steps[steps != 0]
    if not len(moves):
        return []
    usual = int(np.sort(np.abs(moves))[(len(moves) - 1) // 2])
    jumps = np.abs(steps) > min(max(DAY, 100 * usual), 400 * DAY)
    if (moves < 0).sum() <= max(len(moves) / 5, 1):
        jumps |= 2 * steps < -3 * usual
    return [at for at in (np.flatnonzero(jumps) + 1 - len(before)).tolist() if at >= 0]
