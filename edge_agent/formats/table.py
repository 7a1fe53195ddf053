"""Columns of cells, and batches of timed records."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from fedmq_core.records import Flags, Floats, Integers

MAX_COLUMNS = 4000
BLOCK_CELLS = 2**15
SERIES = "\0series"  # a column in which a format says which sensor each record is from

# A clock of its "own" times records against each other, but not against the calendar.
Timing = Literal["none", "own", "calendar"]
Number = TypeVar("Number", bound=np.generic)


def distinct(values: NDArray[Number]) -> NDArray[Number]:
    """In rising order. Asked for no counts, NumPy imports masked arrays, which take 1 MiB."""
    return np.unique(values, return_counts=True)[0]


def records_at_once(columns: int) -> int:
    """Each column of a block has a cost of its own, so wide ones get more memory."""
    usual = BLOCK_CELLS // max(columns, 1)
    return max(usual, min(4 * usual, 1024), 256)


@dataclass(frozen=True)
class Column:
    numbers: Floats  # NaN where the cell is not a finite number
    words: list[str] | None = None  # the text of those cells, and "" for the others

    @classmethod
    def empty(cls, cells: int) -> "Column":
        return cls(np.full(cells, np.nan))

    @classmethod
    def of_numbers(cls, numbers: Floats, read: Callable[[list[int]], "Column"]) -> "Column":
        """`read` gives the cells at the places where they are not finite."""
        if not len(places := np.flatnonzero(~np.isfinite(numbers))):
            return cls(numbers)
        rest = read(places.tolist())
        numbers[places] = rest.numbers
        if not rest.words:
            return cls(numbers)
        words = np.full(len(numbers), "", object)
        words[places] = rest.words
        return cls(numbers, words.tolist())

    @classmethod
    def joined(cls, parts: Sequence["Column"]) -> "Column":
        numbers = np.concatenate([np.empty(0), *(part.numbers for part in parts)])
        if not any(part.words for part in parts):
            return cls(numbers)
        return cls(numbers, list(chain(*(part.words or [""] * len(part) for part in parts))))

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, positions: Integers) -> "Column":
        words = [self.words[at] for at in positions.tolist()] if self.words else []
        return Column(self.numbers[positions], words if any(words) else None)

    @property
    def filled(self) -> Flags:
        has_word = np.fromiter(map(bool, self.words), bool) if self.words else False
        return ~np.isnan(self.numbers) | has_word


Sheet = dict[str, Column]


class Part(NamedTuple):
    """Tells apart the sensors and rooms that share one file or topic."""

    series: str = ""
    room: str = ""


@dataclass(frozen=True)
class Batch:
    times: Integers  # in microseconds; zeros where there is no clock
    columns: Sheet

    @classmethod
    def joined(cls, parts: Sequence["Batch"]) -> "Batch":
        if len(parts) == 1:
            return parts[0]
        names = dict.fromkeys(name for part in parts for name in part.columns)
        columns = {name: Column.joined([part.column(name) for part in parts]) for name in names}
        return cls(np.concatenate([part.times for part in parts]), columns)

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, positions: Integers) -> "Batch":
        if len(positions) == len(self):
            return self
        columns = {name: column[positions] for name, column in self.columns.items()}
        return Batch(self.times[positions], columns)

    def column(self, name: str) -> Column:
        return self.columns[name] if name in self.columns else Column.empty(len(self))
