"""What every kind of source has in common: it hands batches to the store, and counts the rest."""

import logging
import math
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import get_args

import numpy as np

from edge_agent.formats.cells import gaps, without_sentinels
from edge_agent.formats.dates import PLAUSIBLE
from edge_agent.formats.local_time import unfolded
from edge_agent.formats.names import match_names
from edge_agent.formats.shape import Chunk, Shape
from edge_agent.formats.table import Batch, Part, Timing
from edge_agent.readings.repeats import settle
from edge_agent.readings.store import MAX_STREAMS, ReadingStore
from edge_agent.readings.stream import Identity, Stream
from edge_agent.sources.settings import Source
from fedmq_core.systemd.notify import systemd

log = logging.getLogger(__name__)

LOG_PAUSE_SECONDS = 600
POLL_SECONDS = 1.0  # where nothing rings the bell
SET_ASIDE = "readings dated before 1979 or after 2069, which are kept apart on a clock of their own"
_BLOCKS_TRIED = 16  # for files of which a new one may be a copy


class Follower(ABC):
    _sets_aside = True

    def __init__(self, source: Source, store: ReadingStore) -> None:
        self.source = source
        self.skipped: Counter[str] = Counter()  # since the start, by the cause
        self.missing: Counter[str] = Counter()  # values, by the column
        self.problems: dict[str, str] = {}  # that keep a file or the whole source from being read
        self._store = store
        self._room_of = lru_cache(MAX_STREAMS)(source.room_of)
        self.logged_skipped, self._logged_missing = Counter[str](), Counter[str]()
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
        skipped, missing = self.skipped - self.logged_skipped, self.missing - self._logged_missing
        counts = [f"{count} {cause}" for cause, count in skipped.most_common(5)]
        counts += [f"{count} missing values of {name!r}" for name, count in missing.most_common(5)]
        if counts:
            log.warning("%s: %s", self.source.name, "; ".join(counts))
            self.logged_skipped, self._logged_missing = self.skipped.copy(), self.missing.copy()
            self._logged_at = time.monotonic()

    def _report(self, place: str, problem: Exception | str | None) -> None:
        """Logs a problem once, for as long as it lasts."""
        if problem is None:
            self.problems.pop(place, None)
        elif self.problems.get(place) != str(problem):
            self.problems[place] = str(problem)
            log.warning("%s", problem)

    def _note_doubts(self, shape: Shape) -> None:
        self._report("dates", f"{self.source.name}: {shape.doubt}" if shape.doubt else None)

    def _append(self, stream: Stream, batch: Batch, *, new_recording: bool = False) -> None:
        systemd.alive()
        for name, column in batch.columns.items():
            if count := gaps(without_sentinels(column, self.source.missing)):
                self.missing[name] += count
        if len(batch):
            self._store.append(stream, batch, new_recording=new_recording)

    def _take(
        self,
        origin: str,
        chunks: Iterable[Chunk],
        *,
        afresh: bool,
        replaces: bool = False,
        is_sure: bool = False,
    ) -> Counter[Identity]:
        """Says how many records it took.

        What is read `afresh` may be a copy. What `replaces` the last may correct it too.
        """
        store, taken = self._store, Counter[Identity]()
        streams: dict[Identity, Stream] = {}
        for chunk in chunks:
            for identity, batch in self._by_clock(origin, chunk, self.skipped):
                if identity not in streams:
                    streams[identity] = (store.draft if afresh else store.stream)(identity)
                before = streams[identity] or store.streams.get(identity)
                batch = self._unfolded(batch, chunk, before)
                self._append(streams[identity], _spelt_as(before.names, batch) if before else batch)
                taken[identity] += len(batch)
        for identity, draft in streams.items() if afresh else ():
            # Its last version may have had another clock, or one stream for all rooms.
            kin = {identity._replace(timing=each) for each in get_args(Timing)}
            kin |= {identity._replace(part=Part())} if identity.timing == "calendar" else set()
            kin = {identity, *(kin - streams.keys())} if replaces else set()
            versions = [store.streams[each] for each in sorted(kin) if each in store.streams]
            times = range(draft.bounds.earliest, draft.bounds.latest + 1)
            copies = [each for each in self._like(draft, times) if each not in versions]
            settle(store, draft, versions, copies, is_sure=is_sure)
        return taken

    def _by_clock(
        self, origin: str, chunk: Chunk, skipped: Counter[str]
    ) -> Iterator[tuple[Identity, Batch]]:
        part, batch, clock = chunk
        parts: dict[Timing, Batch] = {clock.timing if clock else "none": batch}
        if "calendar" in parts and self._sets_aside:
            are_plausible = (batch.times >= PLAUSIBLE.start) & (batch.times < PLAUSIBLE.stop)
            if not are_plausible.all():
                parts["calendar"] = batch[np.flatnonzero(are_plausible)]
                parts["own"] = batch[np.flatnonzero(~are_plausible)]
                skipped[SET_ASIDE] += len(parts["own"])
        return ((Identity(origin, part, timing), each) for timing, each in parts.items() if each)

    def _unfolded(self, batch: Batch, chunk: Chunk, before: Stream | None) -> Batch:
        if not (chunk.clock and chunk.clock.is_on_the_wall):
            return batch
        earlier = before.recent_times if before else batch.times[:0]
        return Batch(unfolded(batch.times, earlier, chunk.clock.zone), batch.columns)

    def _like(self, stream: Stream, times: range) -> list[Stream]:
        """Those that it may be a copy of, at those times."""
        if stream.timing != "calendar":
            return []
        room, names = self._room_of(stream.identity.origin), set(stream.names)
        others = self._store.overlapping(stream, times, _BLOCKS_TRIED)
        return [
            it
            for it in others
            if self._room_of(it.identity.origin) == room and names.issuperset(it.names)
        ]


def _spelt_as(names: list[str], batch: Batch) -> Batch:
    """A new header may have the same names in another letter case."""
    new = batch.columns.keys() - names
    known = match_names(set(names) - batch.columns.keys(), new) if new else {}
    return Batch(batch.times, {known.get(name, name): it for name, it in batch.columns.items()})
