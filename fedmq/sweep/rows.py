"""Cuts and joins devices' rows, and hands them to simulated agents."""

import math
from collections.abc import Sequence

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


def set_aside(devices: Sequence[Rows]) -> tuple[list[Rows], Rows]:
    """Each device's earlier rows, and the last rows of them all."""
    earlier, last = [], []
    for rows in devices:
        cut = len(rows) - round(SET_ASIDE * len(rows))
        earlier.append(rows[: cut - math.ceil(GAP * len(rows))])
        last.append(rows[cut:])
    return earlier, Rows.joined(last)


def pooled(devices: Sequence[Rows]) -> Rows:
    """Shuffled, since an agent with more rows than fit keeps the last ones."""
    rows = Rows.joined(devices)
    order = np.random.default_rng(0).permutation(len(rows))
    return Rows(rows.features[order], rows.labels[order])
