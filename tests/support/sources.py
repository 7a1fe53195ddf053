"""Sources as an agent follows them, polled when a test says so."""

import json
import threading
from pathlib import Path

from edge_agent.formats.cells import texts
from edge_agent.readings.labels import LabelBook
from edge_agent.readings.store import ReadingStore
from edge_agent.rows.feeds import Readings
from edge_agent.sources.sensing import Sensing
from edge_agent.sources.settings import Source
from fedmq_core.protocol.topics import Packet

NOON = 1_800_014_400  # 2027-01-15T12:00:00Z


class Following:
    def __init__(self, *sources, database=None, **source):
        sources = sources or [
            Source(**{k: str(v) if isinstance(v, Path) else v for k, v in source.items()})
        ]
        self.store, self.labels = ReadingStore(database), LabelBook(None)
        self.readings = Readings(self.store, sources, self.labels)
        self.bell = threading.Event()
        self.sensing = Sensing(sources, self.store, Path.cwd(), self.bell)
        self.follower = next(iter(self.sensing.followers), None)

    def poll(self):
        self.sensing.review()
        return self.readings

    def hear(self, topic, payload, at=NOON, retained=False):
        text = payload if isinstance(payload, str) else json.dumps(payload)
        self.sensing.hear([(Packet(topic, text.encode(), retained), at)])

    def cells(self, name, room=None):
        """As text, after a poll."""
        return cells(self.poll(), name, room)


def cells(readings, name, room=None):
    feeds = (feed for feed in readings.feeds if name in feed.names and room in (None, feed.room))
    columns = (feed.column(block, name) for feed in feeds for block in feed.stream.blocks())
    return [cell for column in columns for cell in texts(column)]


def seconds(readings):
    streams = (feed.stream for feed in readings.feeds)
    return [
        time / 1e6 for it in streams for block in it.blocks() for time in it.times(block).tolist()
    ]
