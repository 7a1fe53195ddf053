"""What makes rows. Training, `fedmq predict` and a device's own predictions all go through it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from edge_agent.rows.labelling import as_labels, with_marks
from edge_agent.rows.permit import Permit
from edge_agent.rows.scenes import Scene
from fedmq_core.learning.rows import Rows, Schema
from fedmq_core.records import Flags, Floats, Integers

_CELLS_AT_ONCE = 2**17


class Slot(NamedTuple):
    """Runs of consecutive rows. A row's number and whether it exists depend on times alone."""

    starts: Integers
    counts: Integers
    keys: range  # of the readings that they follow; see `keys_of`

    @property
    def rows(self) -> int:
        return int(self.counts.sum())

    def numbers(self, at_once: int, every: int = 1, skip: int = 0) -> Iterator[Integers]:
        ends = np.cumsum(self.counts)
        for start in range(skip, self.rows, at_once * every):
            places = np.arange(
                start, min(start + at_once * every, self.rows), every, dtype=np.int64
            )
            runs = np.searchsorted(ends, places, side="right")
            yield places + (self.starts + self.counts - ends)[runs]


class RowMaker(ABC):
    def __init__(self, scene: Scene, schema: Schema) -> None:
        self.scene = scene
        self.schema = schema
        self.stream = scene.lead.stream
        self.at_once = max(_CELLS_AT_ONCE // (len(schema.features) + 8), 256)
        self.first_number = 0  # from which rows are counted when some are held out
        self.salt = self.stream.id - 1  # so that not all makers hold out the same stretch

    @abstractmethod
    def slots(self, permit: Permit) -> Iterator[Slot]: ...

    @abstractmethod
    def times(self, numbers: Integers) -> Integers: ...

    @abstractmethod
    def features(self, numbers: Integers, permit: Permit) -> Floats: ...

    @abstractmethod
    def complete(self, features: Floats) -> Flags:
        """Which rows have enough readings to predict for."""

    @abstractmethod
    def _label_values(self, numbers: Integers, permit: Permit) -> Floats: ...

    def records(self, numbers: Integers) -> tuple[Integers, Integers]:
        """The positions of each row's first and last record, where rows go by records."""
        return numbers, numbers

    def _window_starts(self, numbers: Integers) -> Integers:
        return self.times(numbers)

    def labels(self, numbers: Integers, permit: Permit) -> Floats:
        labels = self._label_values(numbers, permit)
        if marks := self.scene.marks:
            starts, stops = self._window_starts(numbers), self.times(numbers)
            return with_marks(labels, starts, stops, marks, self.schema)
        return labels

    def rows(self, numbers: Integers, permit: Permit) -> Rows:
        features, labels = self.features(numbers, permit), self.labels(numbers, permit)
        if self.schema.recipe:
            labels = np.where(self.complete(features), labels, np.nan)
        return Rows(features, as_labels(labels, self.schema))

    def numbers(self, permit: Permit) -> Iterator[Integers]:
        for slot in self.slots(permit):
            yield from slot.numbers(self.at_once)
