"""Hands what a listening thread has heard to the main one."""

import threading
import time
from typing import Generic, TypeVar

MAX_BYTES = 8 * 2**20
_BYTES_PER_ITEM = 400  # beyond its payload

Item = TypeVar("Item")


class Inbox(Generic[Item]):
    """Several may ring one `bell`. A full one holds up its thread, and so pushes back a flood."""

    def __init__(self, bell: threading.Event) -> None:
        self._bell = bell
        self._items: list[tuple[Item, float]] = []
        self._bytes = 0
        self._room = threading.Condition()

    def put(self, item: Item, size: int = 0) -> None:
        with self._room:
            self._room.wait_for(lambda: self._bytes < MAX_BYTES)
            self._items.append((item, time.time()))
            self._bytes += size + _BYTES_PER_ITEM
        self._bell.set()

    def take(self) -> list[tuple[Item, float]]:
        """Everything, each with the time at which it came."""
        with self._room:
            items, self._items, self._bytes = self._items, [], 0
            self._room.notify_all()
        return items
