"""Questions about how many rows there are, and where their values lie."""

import math
from abc import abstractmethod
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from fedmq_core.learning.predictor import Scaling
from fedmq_core.learning.questions.base import MAX_VALUES, BaseQuestion, RowSum, Side, tally
from fedmq_core.learning.rows import MAX_FEATURES, RowBlocks, Rows, Schema
from fedmq_core.records import Floats

MAX_BINS = 4096
FEW_COLUMNS = 24  # so many may always be asked about, as one may stand more than once


class PeriodCount(BaseQuestion):
    """The periods that have a row to train on.

    No part of a period moves it further than the whole does. So a job may ask it of weeks, and go
    on to protect days.
    """

    kind: Literal["period_count"] = "period_count"

    @property
    def side(self) -> Side:
        """It is asked before the job has settled which periods it holds out."""
        return "both"

    @property
    def bound(self) -> float:
        return 1.0

    @property
    def size(self) -> int:
        return 1

    def _suits(self, schema: Schema) -> bool:
        return True

    def compute(self, rows: RowBlocks) -> Floats:
        return np.array([self.count(rows)], np.float64)


class Census(RowSum):
    """The periods of each class; a mixed one is shared out. A measured label is all one class."""

    kind: Literal["census"] = "census"
    classes: int

    @property
    def bound(self) -> float:
        return 1.0

    @property
    def bound_l1(self) -> float:
        return 1.0

    @property
    def size(self) -> int:
        return self.classes or 1

    def _suits(self, schema: Schema) -> bool:
        return self.classes == len(schema.classes)

    def _sum(self, rows: Rows, counts: Floats) -> Floats:
        return tally(rows.labels if self.classes else np.zeros(len(rows)), counts, self.size)


class _Histograms(RowSum):
    """One for each chosen column. The outer bins are open; a last one counts the gaps.

    A measured label is the column after the features.
    """

    columns: list[Annotated[int, Field(ge=0)]] = Field(min_length=1, max_length=MAX_FEATURES + 1)
    bins: int = Field(ge=2, le=MAX_BINS)

    @property
    def bound(self) -> float:
        return math.sqrt(len(self.columns))

    @property
    def bound_l1(self) -> float:
        return len(self.columns)

    @property
    def size(self) -> int:
        return len(self.columns) * (self.bins + 1)

    def _suits(self, schema: Schema) -> bool:
        available = len(schema.scaled_columns)
        exist = max(self.columns) < available and len(self.columns) <= max(available, FEW_COLUMNS)
        return exist and self.size <= MAX_VALUES

    def _sum(self, rows: Rows, counts: Floats) -> Floats:
        values = np.column_stack([rows.features, rows.labels])[:, self.columns]
        with np.errstate(divide="ignore", over="ignore"):
            positions = self._positions(values)
        bins = np.floor(np.nan_to_num(np.clip(positions, 0, self.bins - 1), nan=self.bins))
        cells = bins + np.arange(len(self.columns)) * (self.bins + 1)
        return tally(cells.ravel(), counts.repeat(len(self.columns)), self.size)

    @abstractmethod
    def _positions(self, values: Floats) -> Floats:
        """Where each value falls, measured in bins."""


class Magnitudes(_Histograms):
    """How large are the values? Each bin ends `ratio` times further from zero than the last."""

    kind: Literal["magnitudes"] = "magnitudes"
    smallest: float = Field(gt=0)
    ratio: float = Field(ge=1.1)

    @property
    def edges(self) -> Floats:
        """Of the bins, in a row for each column."""
        edges = self.smallest * self.ratio ** np.arange(self.bins + 1.0)
        return np.tile(edges, (len(self.columns), 1))

    def _positions(self, values: Floats) -> Floats:
        return np.log(np.abs(values) / self.smallest) / math.log(self.ratio)


class Histogram(_Histograms):
    """Where do the values lie? Equal bins cover one spread on each side of the window's centre."""

    kind: Literal["histogram"] = "histogram"
    window: Scaling

    @classmethod
    def across(cls, columns: list[int], window: Scaling, bins: int) -> Self:
        """With the two open bins beyond `window`."""
        wider = window.replace(spread=window.spread * bins / (bins - 2))
        return cls(columns=columns, bins=bins, window=wider)

    @property
    def edges(self) -> Floats:
        """Of the bins, in a row for each column."""
        steps = np.linspace(-1, 1, self.bins + 1)
        return self.window.centre[:, None] + np.outer(self.window.spread, steps)

    def _suits(self, schema: Schema) -> bool:
        return super()._suits(schema) and len(self.window) == len(self.columns)

    def _positions(self, values: Floats) -> Floats:
        return (self.window.standardise(values) + 1) * (self.bins / 2)
