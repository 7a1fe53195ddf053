"""Without a recipe, each record of a table is a row."""

from collections.abc import Callable, Iterator

import numpy as np

from edge_agent.formats.cells import feature_values
from edge_agent.formats.table import Column
from edge_agent.readings.stream import Block, Records
from edge_agent.rows.labelling import label_values
from edge_agent.rows.maker import RowMaker, Slot
from edge_agent.rows.permit import Permit, keys_of
from fedmq_core.records import Flags, Floats, Integers


class RecordRows(RowMaker):
    """A row's number is its record's position."""

    def slots(self, permit: Permit) -> Iterator[Slot]:
        for block in self.stream.blocks():
            allowed = np.flatnonzero(permit.allows(self.stream, block)).astype(np.int64)
            if len(allowed):
                keys = keys_of(self.stream, block)[allowed]
                span = range(int(keys.min()), int(keys.max()) + 1)
                yield Slot(block.start + allowed, np.ones_like(allowed), span)

    def times(self, numbers: Integers) -> Integers:
        return times_at(self.stream, numbers)

    def features(self, numbers: Integers, permit: Permit) -> Floats:
        return self._read(self.schema.features, numbers, feature_values)

    def complete(self, features: Floats) -> Flags:
        """A missing value counts as the feature's centre, so any one is enough."""
        return np.logical_not(np.isnan(features).all(axis=1))

    def are_reported(self, numbers: Integers) -> Flags:
        """Which rows have something in each feature's cell, if only that it is missing."""
        filled = self._read(self.schema.features, numbers, lambda it: it.filled.astype(np.float64))
        are_filled: Flags = np.all(filled, axis=1)
        return are_filled

    def _label_values(self, numbers: Integers, permit: Permit) -> Floats:
        schema = self.schema
        if not self.scene.supplies[schema.label]:
            return np.full(len(numbers), np.nan)
        return self._read([schema.label], numbers, lambda it: label_values(it, schema))[:, 0]

    def _read(
        self, names: list[str], numbers: Integers, meaning: Callable[[Column], Floats]
    ) -> Floats:
        """A row for each of the `numbers`."""
        spellings = [self.scene.supplies[name][0].name for name in names]
        blocks, lead = _blocks_holding(self.stream, numbers), self.scene.lead
        sheets = (lead.columns(block, spellings, self.schema) for block in blocks)
        values = np.concatenate([list(map(meaning, columns)) for columns in sheets], axis=1)
        return np.ascontiguousarray(values.T[numbers - blocks[0].start])


def times_at(stream: Records, positions: Integers) -> Integers:
    blocks = _blocks_holding(stream, positions)
    return np.concatenate(list(map(stream.times, blocks)))[positions - blocks[0].start]


def _blocks_holding(stream: Records, positions: Integers) -> list[Block]:
    return stream.blocks(range(int(positions[0]), int(positions[-1]) + 1))
