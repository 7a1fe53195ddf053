"""When the store is written and trimmed."""

import math
import time
from typing import Annotated

from pydantic import AfterValidator, ByteSize

from edge_agent.readings.retention import evict
from edge_agent.readings.store import ReadingStore
from fedmq_core.durations import Duration, seconds
from fedmq_core.settings import Settings
from firmware_profiles import Profile

EVICTION_SECONDS = 3600
NEWS_SECONDS = 2  # until a new stream is on the disk, where `check` looks for it


def _check_size(size: int) -> int:
    if size < 10**6:
        raise ValueError(f'should be "1MB" or more, not {size} bytes. Give its unit, as in "500MB"')
    return size


class StoreSettings(Settings):
    max_age: Duration = "730d"
    max_size: Annotated[ByteSize, AfterValidator(_check_size)] | None = None
    write_every: Duration | None = None


class Upkeep:
    """The profile gives what the settings leave out."""

    def __init__(self, store: ReadingStore, settings: StoreSettings, profile: Profile) -> None:
        self._store = store
        self._max_age = seconds(settings.max_age)
        self._max_size = settings.max_size or profile.store_megabytes * 10**6
        self._write_every = seconds(settings.write_every or profile.write_every)
        self._ticked_at = self._save_at = self._evict_at = time.monotonic()
        self._saved_at, self._most_streams = -math.inf, len(store.streams)

    @property
    def pause(self) -> float:
        """For how long `tick` can wait, while the store does not change."""
        save_at = self._save_at if self._store.has_changes else math.inf
        return min(save_at, self._evict_at) - time.monotonic()

    def tick(self) -> None:
        store, now = self._store, time.monotonic()
        store.running_time += now - self._ticked_at
        self._ticked_at = now
        if now >= self._evict_at or (store.has_changes and store.size > self._max_size):
            self._evict_at = now + min(EVICTION_SECONDS, self._max_age / 10)
            with store.changing():
                evict(store, self._max_age, self._max_size)
        if len(store.streams) > self._most_streams:
            self._save_at = min(self._save_at, self._saved_at + NEWS_SECONDS)
        if now >= self._save_at and store.has_changes:
            self._save_at, self._saved_at = now + self._write_every, now
            self._most_streams = max(self._most_streams, len(store.streams))
            store.save()
