"""Cuts and joins devices' rows, and hands them to simulated agents."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from edge_agent.formats.table import Batch, Column, Part
from edge_agent.readings.store import ReadingStore
from edge_agent.readings.stream import Identity
from edge_agent.rows.feeds import Readings
from edge_agent.sources.settings import Source
from fedmq_core.learning.rows import Rows, Schema

SET_ASIDE = 0.2
GAP = 0.02  # left unused before those rows, as neighbours in time are nearly copies


def given(rows: Rows, schema: Schema) -> Readings:
    """Readings that make these very rows, for a schema without a recipe."""
    columns = dict(zip(schema.features, map(Column, rows.features.T), strict=True))
    columns[schema.label] = Column(rows.labels)
    if schema.classes:
        words = [schema.classes[position] for position in rows.labels.tolist()]
        columns[schema.label] = Column(np.full(len(rows), np.nan), words)
    store = ReadingStore(None)
    with store.changing():
        stream = store.stream(Identity("rows", Part(), "none"))
        store.append(stream, Batch(np.zeros(len(rows), np.int64), columns))
    return Readings(store, [Source(file="rows")], name="a device")


def set_aside(device: Readings) -> tuple[Readings, Readings]:
    """Its earlier records, and its last ones."""

    def part(of: Callable[[int], range]) -> Readings:
        store = ReadingStore(None)
        with store.changing():
            for identity, stream in device.store.streams.items():
                kept, first = of(len(stream)), stream.positions.start
                for block in stream.blocks():
                    places = np.arange(block.start, block.stop) - first
                    if len(own := np.flatnonzero((places >= kept.start) & (places < kept.stop))):
                        store.append(store.stream(identity), stream.batch(block)[own])
        return Readings(store, device.sources, name=device.name)

    def cut(records: int) -> int:
        return records - round(SET_ASIDE * records)

    return part(lambda n: range(cut(n) - math.ceil(GAP * n))), part(lambda n: range(cut(n), n))


def pooled(devices: Sequence[Rows]) -> Rows:
    """Shuffled, since an agent with more rows than fit keeps the last ones."""
    rows = Rows.joined(devices)
    order = np.random.default_rng(0).permutation(len(rows))
    return Rows(rows.features[order], rows.labels[order])
