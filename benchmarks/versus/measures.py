"""Each measure gives rows of a title, our figures and the peer's. The two sides take turns."""

import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from tempfile import mkdtemp

import numpy as np

from benchmarks.versus import floor, meter
from benchmarks.versus.flower import Flower
from benchmarks.versus.ours import Ours
from benchmarks.versus.workload import Work
from tests.support.data import table_task
from tests.support.usage import bytes_in, peak_mib

ROOT = Path(__file__).parents[2]
USUAL, ROUNDS, WARM_UP = Work(), 300, 20


def private_task(work, rounds):
    return _task(work, True, training={"rounds": rounds}, privacy={"epsilon": 1})


def open_task(work, rounds):
    step = {"epochs": 1, "batch_size": work.rows, "learning_rate": 1.0}
    return _task(work, False, training={"rounds": rounds, "strategy": "fedavg"}, fedavg=step)


def _task(work, private, **sections):
    return table_task(work.features, work.classes, private, evaluation={"holdout": 0}, **sections)


class Bench:
    def __init__(self, folder, environment, turns):
        self._folder, self.environment, self.turns = folder, environment, range(turns)
        self.figures = defaultdict(lambda: ([], []))  # by title: ours, and the peer's

    def note(self, title, ours=None, theirs=None):
        for figures, figure in zip(self.figures[title], (ours, theirs), strict=True):
            figures += [] if figure is None else [figure]

    def folder(self):
        return Path(mkdtemp(dir=self._folder))

    def flower(self, tables, rounds, **options):
        return Flower(self.environment, self.folder(), tables, rounds, **options)


def _timed(side, rounds):
    """Milliseconds for a round, and of all processes' CPU in it."""
    usage = meter.usage_per_round(side, WARM_UP, rounds * 2 // 3)
    peak = median(map(peak_mib, side.devices))
    cpu = usage.device_seconds * len(side.devices) + usage.hub_seconds
    return 1000 * median(side.round_seconds()), 1000 * cpu, peak


def rounds(bench, work=USUAL, count=ROUNDS):
    """Beside Flower's legacy path, which has no masks, noise, encryption or signatures."""
    tables = work.tables()
    ours = Ours(bench.folder(), tables, metered=False)
    for _ in bench.turns:
        with bench.flower(tables, count, metered=False) as flower:
            flower.start_devices()
            theirs = _timed(flower, count)
        with ours:
            ours.start_devices()
            for kind, task in [("Private", private_task), ("Privacy off", open_task)]:
                ours.train(task(work, count))
                titles = [
                    f"{kind}: {what}"
                    for what in ("a round, ms", "its CPU, ms", "a device's peak memory, MiB")
                ]
                for row in zip(titles, _timed(ours, count), theirs, strict=True):
                    bench.note(*row)


def many_devices(bench):
    rounds(bench, Work(devices=50), count=100)


def many_rows(bench):
    rounds(bench, Work(rows=5000), count=150)


def many_features(bench):
    rounds(bench, Work(features=640), count=100)


def many_classes(bench):
    rounds(bench, Work(classes=60), count=150)


def least(bench):
    tables, weights = USUAL.tables(), np.zeros((USUAL.features + 1, USUAL.classes), np.float32)
    for _ in bench.turns:
        with bench.flower(tables, ROUNDS, metered=False) as flower:
            flower.start_devices()
            theirs = median(flower.round_seconds())
        for kind, private in [("Private", True), ("Privacy off", False)]:
            ours = median(floor.round_seconds(bench.folder(), tables, weights, ROUNDS, private))
            bench.note(f"{kind}: a bare round, ms", 1000 * ours, 1000 * theirs)


def start(bench):
    ours = Ours(bench.folder(), tables := Work(devices=1).tables(), metered=True)
    for _ in [*bench.turns] * 3:
        with bench.flower(tables, 1, metered=True) as flower:
            time.sleep(0.5)
            theirs = meter.seconds_to_connect(flower)
        with ours:
            bench.note("A device's start to connected, s", meter.seconds_to_connect(ours), theirs)


def secure(bench):
    """Beside Flower's deployment runtime with SecAgg+. Its rounds take a minute, so one turn."""
    ours = Ours(bench.folder(), tables := USUAL.tables(), metered=True)

    def figures(side, idle, busy):
        seconds = median(side.round_seconds())
        return seconds, busy.device_bytes, idle.device_bytes, 1000 * idle.device_seconds

    with bench.flower(tables, 3, metered=True, secure=True) as flower:
        flower.start_devices()
        time.sleep(20)
        idle = meter.usage_per_idle_minute(flower, minutes=1)
        flower.train()
        theirs = figures(flower, idle, meter.usage_per_round(flower, 1, 3))
    with ours:
        ours.start_devices()
        time.sleep(20)
        idle = meter.usage_per_idle_minute(ours, minutes=5)  # from one roll call to the next
        ours.train(private_task(USUAL, ROUNDS))
        our = figures(ours, idle, meter.usage_per_round(ours, WARM_UP, ROUNDS - WARM_UP))
    titles = [
        "Beside SecAgg+: a private round, s",
        "Beside SecAgg+: a device's bytes in it",
        "An idle device's bytes a minute",
        "An idle device's CPU a minute, ms",
    ]
    for row in zip(titles, our, theirs, strict=True):
        bench.note(*row)


def size(bench):
    empty, ours = bench.folder(), bench.folder()
    make_environment(empty)
    make_environment(ours, ROOT)
    sizes = (bytes_in(each / "lib") - bytes_in(empty / "lib") for each in (ours, bench.environment))
    bench.note("Installed on a device, MB", *(each / 1e6 for each in sizes))


def make_environment(folder, *requirements):
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    if requirements:
        subprocess.run([folder / "bin/pip", "install", "--quiet", *requirements], check=True)
