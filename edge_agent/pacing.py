"""Holds replies back, so that their timing does not show how many readings they are made from."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable

from fedmq_core.systemd.notify import systemd

FIRST_ANSWER_SECONDS, FIRST_LAYOUT_SECONDS = 1 / 64, 1 / 8


def wait(seconds: float) -> None:
    until = time.monotonic() + seconds
    while (left := until - time.monotonic()) > 0:
        systemd.alive()
        threading.Event().wait(min(left, systemd.patience))  # `sleep` fails under libfaketime


class Pacing:
    """Each kind of work takes a set time, which doubles whenever the work outlasts it."""

    def __init__(self, first_seconds: float, wait: Callable[[float], None]) -> None:
        self._seconds: dict[str, float] = defaultdict(lambda: first_seconds)
        self._wait = wait

    def hold(self, kind: str, started: float) -> None:
        taken = time.monotonic() - started
        while self._seconds[kind] < taken:
            self._seconds[kind] *= 2
        self._wait(self._seconds[kind] - taken)

    def start_afresh(self) -> None:
        self._seconds.clear()
