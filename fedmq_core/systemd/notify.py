"""Tells systemd how a daemon is doing, by sd_notify(3). Outside systemd it does nothing."""

import math
import os
import socket
import time
from contextlib import suppress


class _Manager:
    def __init__(self) -> None:
        self._fed_at = -math.inf

    def tell(self, news: str) -> None:
        if address := os.environ.get("NOTIFY_SOCKET"):
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
                line.setblocking(False)
                line.sendto(news.encode(), "\0" + address[1:] if address[0] == "@" else address)

    @property
    def patience(self) -> float:
        """How long a daemon may sleep, and still feed its watchdog in good time."""
        return min(float(os.environ.get("WATCHDOG_USEC") or math.inf) / 4e6, 15)

    def alive(self) -> None:
        """Only the main thread calls this: from its loop, and between the steps of long work."""
        if os.environ.get("WATCHDOG_USEC"):
            now = time.monotonic()
            if now - self._fed_at >= self.patience:
                self._fed_at = now
                self.tell("WATCHDOG=1")


systemd = _Manager()
