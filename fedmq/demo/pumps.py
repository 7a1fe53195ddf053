"""Simulated water pumps. Each station has its own sensors' quirks and has met only some faults."""

import csv
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

LABEL = "condition"
READING_EVERY, LAST_READING = timedelta(hours=4), datetime(2026, 12, 31, tzinfo=UTC)
# Each sensor's healthy reading, and how much it wanders.
SENSORS = {
    "inlet_hpa": (1013.0, 9.0),
    "outlet_hpa": (3400.0, 110.0),
    "flow_l_min": (220.0, 12.0),
    "current_a": (7.4, 0.3),
    "vibration_g": (0.002, 0.0003),
    "bearing_c": (46.0, 3.0),
}
# How far each condition moves each sensor, in wanders.
CONDITIONS = {
    "healthy": (0, 0, 0, 0, 0, 0),
    "cavitation": (-2.6, -1.4, -1.0, -0.5, 2.2, 0),
    "worn_bearing": (0, 0, -0.3, 1.2, 2.4, 2.8),
    "clogged": (0.6, 2.4, -2.8, -1.0, 0.3, 0.6),
}


@dataclass(frozen=True)
class Station:
    name: str
    rows: int
    faults: tuple[str, ...]


STATIONS = (
    Station("harbour", 4000, ("cavitation",)),
    Station("hilltop", 2500, ("cavitation", "worn_bearing")),
    Station("orchard", 3000, ("clogged",)),
    Station("quarry", 3500, ("clogged", "worn_bearing")),
    Station("riverside", 2000, ("worn_bearing",)),
    Station("school", 1200, ()),
)


def write_logs(folder: Path) -> tuple[dict[str, Path], Path]:
    """Writes each station's log, and a test file in which every station meets every fault."""
    generator = np.random.default_rng(0)
    healthy, wander = np.array(list(SENSORS.values())).T
    logs, future = {}, []

    def readings(conditions: list[str], rows: int, quirk: object) -> list[list[object]]:
        labels = generator.choice(conditions, rows).tolist()
        shifts = np.array([CONDITIONS[label] for label in labels]) + quirk
        values = healthy + wander * (shifts + generator.normal(size=shifts.shape))
        return [
            [*(f"{value:.5g}" for value in row), label]
            for row, label in zip(values.tolist(), labels, strict=True)
        ]

    for station in STATIONS:
        quirk = generator.normal(scale=0.3, size=len(SENSORS))
        past = readings(["healthy", "healthy", *station.faults], station.rows, quirk)
        logs[station.name] = _write(folder / f"{station.name}.csv", past)
        future += readings(list(CONDITIONS), 500, quirk)
    return logs, _write(folder / "test.csv", future)


def _write(path: Path, rows: list[list[object]]) -> Path:
    times = (LAST_READING - READING_EVERY * ago for ago in reversed(range(len(rows))))
    timed = ([time.isoformat(), *row] for time, row in zip(times, rows, strict=True))
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([["time", *SENSORS, LABEL], *timed])
    return path
