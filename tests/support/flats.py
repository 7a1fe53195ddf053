"""A flat's simulated sensors, stored as an agent stores them."""

import numpy as np

from edge_agent.formats.table import Batch, Column, Part
from edge_agent.readings.labels import LabelBook
from edge_agent.readings.store import ReadingStore
from edge_agent.readings.stream import Identity
from edge_agent.rows.feeds import Readings
from edge_agent.sources.settings import Source
from fedmq_core.tasks.task import Task
from tests.support.sources import NOON

SECOND = 10**6
HOUR = 3600 * SECOND
START = (NOON - 4 * 86_400 - 43_200) * SECOND  # a Monday's first moment


def columns_of(features, label="y", classes=("0", "1"), **sections):
    kind = {"classes": list(classes)} if classes else {"model": "linear"}
    return Task.model_validate({"label": label, "features": features, **kind, **sections}).columns


def stored(logs, marks=(), at_once=1000, timing="calendar"):
    """`logs` has the times and columns of each topic. Of two words, the first is its room."""
    store, labels = ReadingStore(None), LabelBook(None)
    with store.changing():
        for topic, (times, columns) in logs.items():
            cells = {name: Column(np.array(each, float)) for name, each in columns.items()}
            batch = Batch(np.array(times, np.int64), cells)
            stream = store.stream(Identity(topic, Part(), timing))
            for start in range(0, len(batch), at_once):
                store.append(stream, batch[np.arange(start, min(start + at_once, len(batch)))])
    for mark in marks:
        labels.add("y", *mark)
    patterns = sorted({"{room}/" * ("/" in it) + it.split("/")[-1] for it in logs})
    return Readings(store, [Source(topic=each) for each in patterns], labels)
