"""Whole private jobs with the defaults, in one process."""

from benchmarks.wide.logs import Log

USUAL = Log(rows=1000, features=20)
FLEETS = {
    "3 devices of 100 rows": (3, Log(rows=100, features=4, classes=2)),
    "Usual: 30 devices of 1,000 rows, 20 features, 4 classes": (30, USUAL),
    "10,000 rows each": (30, USUAL._replace(rows=10_000)),
    "200 features": (30, USUAL._replace(features=200)),
    "40 classes": (30, USUAL._replace(classes=40)),
    "300 devices": (300, USUAL),
    "1,000 devices of 100 rows, 10 features": (1000, Log(rows=100)),
}


def simulate(bench):
    for title, (devices, log) in FLEETS.items():
        folder = bench.folder()
        for number in range(devices):
            log._replace(first=86_400 * number).write(folder / f"{number}.csv")
        yield title, bench.cost("fedmq", "simulate", folder, "--label", "state")
