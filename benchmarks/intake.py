"""Times an agent as it takes in a large simulated log and trains on it, and reads its peak memory.

    .venv/bin/python -m benchmarks.intake [--rows N]

Linux only: memory is read from /proc.
"""

import argparse
import json
import os
import sqlite3
import subprocess
import time
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from fedmq_core.tasks.task import Task
from tests.support.fleets import RealFleet, command_line
from tests.support.mosquitto import Mosquitto
from tests.support.usage import peak_mib
from tests.support.waiting import wait_for

SENSORS = [f"sensor{number}" for number in range(8)]
NAMES = ["time", *SENSORS, "state"]
TASK = {"label": "state", "classes": ["idle", "running"], "features": SENSORS}
WINDOWS = {"rows": {"every": "10s", "window": "1m"}}
SPELLINGS = {
    "log.csv": ",".join,
    "decimal-commas.csv": lambda cells: ";".join(cells).replace(".", ","),
    "log.jsonl": lambda cells: json.dumps(
        dict(zip(NAMES, [cells[0], *map(float, cells[1:-1]), cells[-1]], strict=True))
    ),
}


def write_log(path, rows):
    generator, spell = np.random.default_rng(0), SPELLINGS[path.name]
    with path.open("w") as file:
        if path.suffix == ".csv":
            print(spell(NAMES), file=file)
        for start in range(0, rows, 10_000):
            seconds = np.arange(start, min(start + 10_000, rows))
            running = np.sin(seconds / 500) > 0
            values = 20 + generator.normal(size=(len(seconds), len(SENSORS))) + running[:, None]
            times = (np.datetime64("2026-01-01T00:00:00") + seconds).astype(str).tolist()
            for moment, row, state in zip(times, values.tolist(), running.tolist(), strict=True):
                print(
                    spell([moment, *map("{:.3f}".format, row), TASK["classes"][state]]), file=file
                )


def stored_rows(state):
    uri = f"file:{state}/readings.db?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(uri, uri=True)) as database:
        return database.execute("SELECT max(stop) FROM blocks").fetchone()[0]


def as_an_agent(fleet, log, rows):
    name = log.name.replace(".", "-")
    fleet.join(name, fleet.fedmq("invite", name).stdout.strip(), "--data", log)
    started = time.perf_counter()
    fleet.start_agent(name)
    wait_for(lambda: stored_rows(fleet.folder / name) == rows, seconds=3600)
    rate = rows / (time.perf_counter() - started)
    print(f"{log.name}: {rate:,.0f} rows/s, from the agent's start until they are on disk")
    for title, sections in [("rows", {}), ("windows", WINDOWS)]:
        started = time.perf_counter()
        fleet.train(Task.model_validate(TASK | sections), "--wait")
        seconds, peak = time.perf_counter() - started, peak_mib(fleet.processes[name])
        print(f"  a private job on its {title}: {seconds:.1f} s; the agent's peak {peak:.0f} MiB")
    fleet.kill(name)
    fleet.fedmq("revoke", name)


def as_a_command(title, *words):
    started, quiet = time.perf_counter(), subprocess.DEVNULL
    process = subprocess.Popen(command_line(*words), stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    seconds = time.perf_counter() - started
    print(f"  {title}: {seconds:.1f} s, peak {usage.ru_maxrss / 1024:.0f} MiB", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    with TemporaryDirectory() as folder:
        fleet, mosquitto = RealFleet(Path(folder)), Mosquitto(Path(folder))
        logs, model = fleet.folder / "logs", fleet.folder / "model.json"
        logs.mkdir()
        try:
            fleet.bring_up(mosquitto)
            for log in (logs / name for name in SPELLINGS):
                write_log(log, rows)
                as_an_agent(fleet, log, rows)
                as_a_command("check", "fedmq-agent", "check", log)
                as_a_command(
                    "simulate", "fedmq", "simulate", logs, "--label", "state", "--out", model
                )
                as_a_command("predict", "fedmq", "predict", model, log)
                log.unlink()
        finally:
            fleet.stop_all()
            mosquitto.stop()


if __name__ == "__main__":
    main()
