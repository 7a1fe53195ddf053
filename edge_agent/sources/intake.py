"""What every kind of source has in common: it hands batches to the store, and counts the rest."""

import logging
import math
import time
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache

from edge_agent.formats.cells import gaps, without_sentinels
from edge_agent.formats.shape import Shape
from edge_agent.formats.table import Batch, Part, Timing
from edge_agent.readings.repeats import Repeats
from edge_agent.readings.store import MAX_STREAMS, ReadingStore
from edge_agent.readings.stream import Identity, Stream
from edge_agent.sources.settings import Source
from fedmq_core.systemd.notify import systemd

log = logging.getLogger(__name__)

LOG_PAUSE_SECONDS = 600
POLL_SECONDS = 1.0  # where nothing rings the bell


class Follower(ABC):
    def __init__(self, source: Source, store: ReadingStore) -> None:
        self.source = source
        self.skipped: Counter[str] = Counter()  # since the start, by the cause
        self.missing: Counter[str] = Counter()  # values, by the column
        self.problems: dict[str, str] = {}  # that keep a file or the whole source from being read
        self._store = store
        self._repeats = Repeats(store)
        self._room_of = lru_cache(MAX_STREAMS)(source.room_of)
        self._logged: tuple[Counter[str], Counter[str]] = Counter(), Counter()
        self._logged_at = -math.inf

    @property
    def pause(self) -> float:
        """For how long `poll` can wait, unless the bell rings."""
        return math.inf

    @abstractmethod
    def poll(self) -> None:
        """Takes in what is new, without waiting for more."""

    def review(self) -> None:
        """Before a job: also looks for changes to what was taken in, if `poll` would miss them."""
        self.poll()

    def log_omissions(self) -> None:
        if time.monotonic() - self._logged_at < LOG_PAUSE_SECONDS:
            return
        skipped, missing = self.skipped - self._logged[0], self.missing - self._logged[1]
        counts = [f"{count} {cause}" for cause, count in skipped.most_common(5)]
        counts += [f"{count} missing values of {name!r}" for name, count in missing.most_common(5)]
        if counts:
            log.warning("%s: %s", self.source.name, "; ".join(counts))
            self._logged = self.skipped.copy(), self.missing.copy()
            self._logged_at = time.monotonic()

    def _report(self, place: str, problem: Exception | str | None) -> None:
        """Logs a problem once, for as long as it lasts."""
        if problem is None:
            self.problems.pop(place, None)
        elif self.problems.get(place) != str(problem):
            self.problems[place] = str(problem)
            log.warning("%s", problem)

    def _note_doubts(self, shape: Shape) -> None:
        doubt = (
            f"{self.source.name}: its dates could have the day or the month first, so they only "
            'order its readings. Set dates = "day-first" or "month-first" (--dates).'
        )
        self._report("dates", doubt if shape.clock and shape.clock.is_ambiguous else None)

    def _append(self, stream: Stream, batch: Batch, *, new_recording: bool = False) -> None:
        systemd.alive()
        for name, column in batch.columns.items():
            if count := gaps(without_sentinels(column, self.source.missing)):
                self.missing[name] += count
        if len(batch):
            self._store.append(stream, batch, new_recording=new_recording)

    def _take(
        self, origin: str, timing: Timing, batches: Iterable[tuple[Part, Batch]], *, afresh: bool
    ) -> Counter[Part]:
        """Says how many records it took. What is read `afresh` may repeat what is stored."""
        store, taken = self._store, Counter[Part]()
        streams: dict[Part, Stream] = {}
        for part, batch in batches:
            if len(batch):
                if part not in streams:
                    identity = Identity(origin, part, timing)
                    streams[part] = store.draft(identity) if afresh else store.stream(identity)
                self._append(streams[part], batch)
                taken[part] += len(batch)
        if afresh:
            room, ours = self._room_of(origin), defaultdict(list)
            for (theirs, part, _), stream in store.streams.items():
                if part in streams and self._room_of(theirs) == room:
                    ours[part].append(stream)
            for part, draft in streams.items():
                self._repeats.settle(draft, ours[part])
        return taken
