"""The kernel's word that a file or a folder has changed, by inotify(7)."""

import ctypes
import os
import select
import struct
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from fedmq_core.inbox import Inbox

MODIFY, ATTRIB, MOVED_FROM, MOVED_TO, CREATE, DELETE = 0x2, 0x4, 0x40, 0x80, 0x100, 0x200
MOVE_SELF = 0x800
OF_A_FILE = MODIFY | ATTRIB | MOVE_SELF
OF_A_FOLDER = MOVED_FROM | MOVED_TO | CREATE | DELETE | MOVE_SELF
NO_WATCH = -1  # also stands for events that the kernel had no room for

SETTLE_SECONDS = 0.01  # a writer is seldom done after its first call
PAUSE_SECONDS = 0.8  # so that a fast logger is read in batches, and one of a line a second is not
_EVENT = struct.Struct("iIII")  # the watch, the kind, a cookie, and the length of a name after it

_libc = ctypes.CDLL(None)


class Notices:
    """While it is `listening`, it rings `bell` when something that it watches has changed."""

    def __init__(self, bell: threading.Event) -> None:
        self.recent: set[int] = set()  # the watches with news at the last `collect`
        self._inbox: Inbox[set[int]] = Inbox(bell)
        self._descriptor = -1

    def watch(self, path: str, events: int) -> int:
        """Gives its number, or NO_WATCH."""
        return int(_libc.inotify_add_watch(self._descriptor, os.fsencode(path), events))

    def collect(self) -> set[int]:
        self.recent = {watch for watches, _ in self._inbox.take() for watch in watches}
        return self.recent

    @contextmanager
    def listening(self) -> Iterator[None]:
        self._descriptor = descriptor = _libc.inotify_init1(os.O_CLOEXEC)
        if descriptor < 0:  # the user has too many, and so no watch succeeds
            yield
            return
        hang_up, handle = os.pipe()
        threading.Thread(target=self._listen, args=[descriptor, hang_up], daemon=True).start()
        try:
            yield
        finally:
            self._descriptor = -1
            os.close(handle)

    def _listen(self, descriptor: int, hang_up: int) -> None:
        waiting = select.poll()
        for each in (descriptor, hang_up):
            waiting.register(each, select.POLLIN)
        while hang_up not in dict(waiting.poll()):
            time.sleep(SETTLE_SECONDS)
            self._inbox.put(set(_watches_in(os.read(descriptor, 2**18))))
            time.sleep(PAUSE_SECONDS)
        os.close(descriptor)
        os.close(hang_up)


def _watches_in(events: bytes) -> Iterator[int]:
    at = 0
    while at < len(events):
        watch, _, _, length = _EVENT.unpack_from(events, at)
        yield watch
        at += _EVENT.size + length
