"""Keeps the store filled from all of the owner's sources."""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from edge_agent.readings.store import ReadingStore
from edge_agent.sources.files import Files
from edge_agent.sources.intake import Follower
from edge_agent.sources.notices import Notices
from edge_agent.sources.script import Script
from edge_agent.sources.settings import Source
from edge_agent.sources.sqlite_table import SqliteTable
from edge_agent.sources.topics import Topics
from fedmq_core.protocol.topics import Packet


class Sensing:
    """Scripts run in `folder`. While it is `running`, `bell` rings when there is news to poll."""

    def __init__(
        self, sources: Sequence[Source], store: ReadingStore, folder: Path, bell: threading.Event
    ) -> None:
        self._notices = notices = Notices(bell)
        self._stored: list[Follower] = [
            Files(source, store, notices, sources[:place])
            if source.file
            else SqliteTable(source, store, notices)
            for place, source in enumerate(sources)
            if not source.is_live
        ]
        self._scripts = [Script(each, store, folder, bell) for each in sources if each.command]
        self._topics = [Topics(source, store) for source in sources if source.topic]
        self.followers = [*self._stored, *self._scripts, *self._topics]
        self.filters = list(dict.fromkeys(each.pattern.filter for each in self._topics))
        self._poll_at = self._rests_until = -math.inf

    @contextmanager
    def running(self) -> Iterator[None]:
        with ExitStack() as running:
            for script in self._scripts:
                running.callback(script.stop)
            if self._stored:
                running.enter_context(self._notices.listening())
            yield

    @property
    def pause(self) -> float:
        """For how long `poll` can wait, unless the bell rings."""
        stored = max(self._poll_at, self._rests_until) - time.monotonic()
        return min([stored, *(script.pause for script in self._scripts)])

    def poll(self) -> None:
        for script in self._scripts:
            script.poll()
        now = time.monotonic()
        if now >= self._rests_until and (self._notices.collect() or now >= self._poll_at):
            for follower in self._stored:
                follower.poll()
            pause = min((follower.pause for follower in self._stored), default=math.inf)
            self._poll_at = time.monotonic() + pause

    def rest(self, seconds: float) -> None:
        """Of files and tables, which keep what they have."""
        self._poll_at = self._rests_until = time.monotonic() + seconds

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
