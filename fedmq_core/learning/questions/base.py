"""What every question promises."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from fedmq_core.learning.bands import MAX_BANDS, Band
from fedmq_core.learning.rows import RowBlocks, Rows, Schema
from fedmq_core.records import Flags, Floats, Record

MAX_VALUES = 300_000  # in an answer that is not of the weights' size, to keep it to one message


class BaseQuestion(Record):
    """Computes one vector from the rows. With only blank rows the vector is zero."""

    held_out: ClassVar[bool] = False  # asks about the rows that training never sees
    # A row in any of these bands counts as blank.
    screen: Annotated[list[Band], Field(max_length=MAX_BANDS)] | None = None

    @property
    @abstractmethod
    def bound(self) -> float:
        """Blanking any one row, whatever it holds, moves the vector by at most this L2 distance."""

    @property
    def bound_l1(self) -> float:
        return math.sqrt(self.size) * self.bound

    def longest(self, rows: int) -> float:
        """The L2 length that no answer from so many rows exceeds."""
        return rows * self.bound

    @property
    @abstractmethod
    def size(self) -> int: ...

    def fits(self, schema: Schema) -> bool:
        return self._suits(schema) and all(band.fits(schema) for band in self.screen or ())

    @abstractmethod
    def _suits(self, schema: Schema) -> bool: ...

    @abstractmethod
    def compute(self, rows: RowBlocks) -> Floats: ...

    def count(self, rows: RowBlocks) -> int:
        """How many rows the answer stands for. Blanking a row moves it by at most one."""
        if self.screen:
            return sum(int(self.usable(chunk).sum()) for chunk in chunks(rows))
        return rows.labelled

    def usable(self, rows: Rows) -> Flags:
        usable = rows.usable
        for band in self.screen or ():
            usable &= ~band.holds(rows)
        return usable


class RowSum(BaseQuestion):
    """A sum of one term for each row, so the longest term is the bound."""

    def compute(self, rows: RowBlocks) -> Floats:
        total = np.zeros(self.size)
        for chunk in chunks(rows):
            usable = self.usable(chunk)
            labels = np.where(usable, chunk.labels, 0)
            total += self._sum(Rows(chunk.features, labels, chunk.memo), usable.astype(np.float64))
        return total

    @abstractmethod
    def _sum(self, rows: Rows, counts: Floats) -> Floats:
        """`counts` is 1 for each row that is in the sum, and 0 for each blank one."""


def chunks(rows: RowBlocks) -> Iterator[Rows]:
    return (chunk for block in rows.blocks for chunk in block.chunks)


def tally(cells: NDArray[Any], counts: Floats, size: int) -> Floats:
    return np.bincount(cells.astype(np.intp), counts, size).astype(np.float64, copy=False)
