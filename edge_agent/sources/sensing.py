"""Keeps the store filled from all of the owner's sources."""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from edge_agent.readings.store import ReadingStore
from edge_agent.sources.files import Files
from edge_agent.sources.intake import Follower
from edge_agent.sources.script import Script
from edge_agent.sources.settings import Source
from edge_agent.sources.sqlite_table import SqliteTable
from edge_agent.sources.topics import Topics
from fedmq_core.protocol.topics import Packet

POLL_SECONDS = 1.0  # for files and tables


class Sensing:
    """Scripts run in `folder`, and ring `bell` when they have printed."""

    def __init__(
        self, sources: Sequence[Source], store: ReadingStore, folder: Path, bell: threading.Event
    ) -> None:
        self._stored: list[Follower] = [
            Files(source, store, sources[:place]) if source.file else SqliteTable(source, store)
            for place, source in enumerate(sources)
            if not source.is_live
        ]
        self._scripts = [Script(each, store, folder, bell) for each in sources if each.command]
        self._topics = [Topics(source, store) for source in sources if source.topic]
        self.followers = [*self._stored, *self._scripts, *self._topics]
        self.filters = list(dict.fromkeys(each.pattern.filter for each in self._topics))
        self._poll_at = -math.inf

    def poll(self) -> None:
        for script in self._scripts:
            script.poll()
        if time.monotonic() >= self._poll_at:
            for follower in self._stored:
                follower.poll()
            self.rest(POLL_SECONDS)

    def rest(self, seconds: float) -> None:
        """Of files and tables, which keep what they have."""
        self._poll_at = time.monotonic() + seconds

    def review(self) -> None:
        for follower in self.followers:
            follower.review()

    def hear(self, arrivals: Iterable[tuple[Packet, float]]) -> None:
        """A message goes to the first source that names its topic."""
        claimed = defaultdict(list)
        for arrival in arrivals:
            if topics := next((it for it in self._topics if it.claims(arrival[0].topic)), None):
                claimed[topics].append(arrival)
        for topics, theirs in claimed.items():
            topics.hear(theirs)

    def close(self) -> None:
        for script in self._scripts:
            script.stop()
