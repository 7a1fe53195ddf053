"""What every question promises."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from fedmq_core.learning.bands import MAX_BANDS, Band
from fedmq_core.learning.rows import RowBlocks, Rows, Schema
from fedmq_core.records import Flags, Floats, Record

MAX_VALUES = 300_000  # in an answer that is not of the weights' size, to keep it to one message

Side = Literal["training", "held_out", "both"]


class BaseQuestion(Record):
    """Computes one vector from the rows. With only blank rows the vector is zero."""

    # A row in any of these bands counts as blank.
    screen: Annotated[list[Band], Field(max_length=MAX_BANDS)] | None = None

    @property
    def side(self) -> Side:
        """Which periods pay for it."""
        return "training"

    @property
    @abstractmethod
    def bound(self) -> float:
        """The most, in L2 distance, that leaving out any one period can move the vector."""

    @property
    def bound_l1(self) -> float:
        return math.sqrt(self.size) * self.bound

    def longest(self, rows: int) -> float:
        """The L2 length that no answer from so many periods exceeds."""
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
        """How many periods the answer stands for."""
        if self.screen:
            return sum(chunk.periods_with(self.usable(chunk)) for chunk in chunks(rows))
        return rows.labelled

    def usable(self, rows: Rows) -> Flags:
        usable = rows.usable
        for band in self.screen or ():
            usable &= ~band.holds(rows)
        return usable

    def _weighed(self, rows: Rows) -> tuple[Floats, Rows]:
        """Each row's share of its period; and the rows, with a stand-in label in the blank ones."""
        usable = self.usable(rows)
        labels = np.where(usable, rows.labels, 0)
        return rows.shares(usable), Rows(rows.features, labels, rows.periods, rows.memo)


class RowSum(BaseQuestion):
    """A sum over the periods, each the mean of its rows' terms. So the longest is the bound."""

    def compute(self, rows: RowBlocks) -> Floats:
        total = np.zeros(self.size)
        for chunk in chunks(rows):
            counts, filled = self._weighed(chunk)
            total += self._sum(filled, counts)
        return total

    @abstractmethod
    def _sum(self, rows: Rows, counts: Floats) -> Floats:
        """`counts` is each row's share of its period, and 0 for a blank one."""


def chunks(rows: RowBlocks) -> Iterator[Rows]:
    return (chunk for block in rows.blocks for chunk in block.chunks)


def tally(cells: NDArray[Any], counts: Floats, size: int) -> Floats:
    return np.bincount(cells.astype(np.intp), counts, size).astype(np.float64, copy=False)
