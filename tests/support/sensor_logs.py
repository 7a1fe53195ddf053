"""Logs of simulated readings that grow while an agent follows them."""

import threading
from contextlib import contextmanager

import numpy as np

from tests.support.data import CLASSES, FEATURES, readings


class SensorLog:
    """Each line is `pace` seconds after the last, however soon it is written."""

    def __init__(self, path, pace=1, dated=True):
        self.path = path
        self.lines = 0
        self._pace = pace
        self._skipped = 0 if dated else 1
        self._append([["time", *FEATURES, "state"]])

    def add(self, count):
        features, labels = readings(count, seed=[self.lines, *self.path.name.encode()])
        times = np.datetime64("2026-01-01T00:00:00") + self._pace * (self.lines + np.arange(count))
        self._append(
            [str(time), *map("{:.6g}".format, row), CLASSES[label]]
            for time, row, label in zip(times, features, labels, strict=True)
        )
        self.lines += count

    def _append(self, rows):
        with self.path.open("a") as file:
            file.write("".join(",".join(row[self._skipped :]) + "\n" for row in rows))

    @contextmanager
    def growing(self, lines, every):
        def grow():
            while not stop.wait(every):
                self.add(lines)

        stop, thread = threading.Event(), threading.Thread(target=grow)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
