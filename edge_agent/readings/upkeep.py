"""When the store is written and trimmed."""

import time
from typing import Annotated

from pydantic import AfterValidator, ByteSize

from edge_agent.readings.retention import evict
from edge_agent.readings.store import ReadingStore
from fedmq_core.durations import Duration, seconds
from fedmq_core.settings import Settings

EVICTION_SECONDS = 3600


def _check_size(size: int) -> int:
    if size < 10**6:
        raise ValueError(f'should be "1MB" or more, not {size} bytes. Give its unit, as in "500MB"')
    return size


class StoreSettings(Settings):
    max_age: Duration = "730d"
    max_size: Annotated[ByteSize, AfterValidator(_check_size)] = ByteSize(10**9)
    write_every: Duration = "1m"


class Upkeep:
    def __init__(self, store: ReadingStore, settings: StoreSettings) -> None:
        self._store = store
        self._settings = settings
        self._ticked_at = self._save_at = self._evict_at = time.monotonic()

    def tick(self) -> None:
        store, settings, now = self._store, self._settings, time.monotonic()
        store.running_time += now - self._ticked_at
        self._ticked_at = now
        if now >= self._evict_at or (store.has_changes and store.size > settings.max_size):
            self._evict_at = now + min(EVICTION_SECONDS, seconds(settings.max_age) / 10)
            with store.changing():
                evict(store, seconds(settings.max_age), settings.max_size)
        if now >= self._save_at and store.has_changes:
            self._save_at = now + seconds(settings.write_every)
            store.save()
