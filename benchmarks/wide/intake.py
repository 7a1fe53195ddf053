"""An agent takes in each kind of source, trains on a large log, and is given labels."""

import gzip
import shutil
import sqlite3
import time
from contextlib import closing
from itertools import islice

from benchmarks.versus.meter import PATIENCE_SECONDS, cpu_seconds
from benchmarks.wide.device import Device
from benchmarks.wide.files import WINDOWS
from benchmarks.wide.logs import SIZES, SPELLINGS, USUAL, Log
from fedmq_core.protocol.topics import Packet
from tests.support.usage import peak_mib
from tests.support.waiting import wait_for

MESSAGES = Log(rows=10_000, style="JSON")
PROMPTLY = {"write_every": "100ms"}


def _wait_for_records(device, count):
    wait_for(lambda: device.stored_records() == count, PATIENCE_SECONDS)


def daily_files(bench, count):
    """The usual rows in so many files, each beside a compressed copy, which is passed over."""
    folder, rows = bench.folder(), USUAL.rows // count
    for day in range(count):
        path = Log(rows, first=86_400 * day).write(folder / f"{day:04}.csv")
        path.with_suffix(".csv.gz").write_bytes(gzip.compress(path.read_bytes()))
    return {"file": f"{folder}/*"}


def _publish(device, log, topics):
    """In bursts, as Mosquitto drops what a subscriber is over 1,000 behind with."""
    packets = (Packet(f"sensors/{at % topics}", it.encode()) for at, it in enumerate(log.lines()))
    with device.client() as link:
        while burst := list(islice(packets, 100)):
            link.send(burst)
            time.sleep(0.03)


def _sources(bench):
    """A title, a source, its records, and for topics how many there are."""
    for title, log in (SIZES | SPELLINGS).items():
        yield f"File: {title}", {"file": str(bench.file(log))}, log, 0
    for count in (500, 5000):
        yield f"Files: the usual rows in {count:,}", daily_files(bench, count), USUAL, 0
    for title, log in list(SIZES.items())[:4]:
        table = bench.file(log._replace(style="SQLite"))
        yield f"Table: {title}", {"sqlite": str(table), "table": "log"}, log, 0
    for log in (MESSAGES, MESSAGES._replace(rows=100_000), MESSAGES._replace(features=100)):
        script = {"command": ["cat", str(bench.file(log))], "every": "1h"}
        yield f"Script: {log.rows:,} lines of {log.features} features", script, log, 0
    for count in (10, 100, 1000):
        source = {"topic": "sensors/{room}"}
        yield f"Topics: {MESSAGES.rows:,} messages on {count:,}", source, MESSAGES, count


def intake(bench):
    """From the agent's start until all is on disk."""
    with Device(bench.folder()) as device:
        for title, source, log, topics in _sources(bench):
            with device.running(source, store=PROMPTLY) as agent:
                if topics:
                    _publish(device, log, topics)
                _wait_for_records(device, log.rows)
                yield title, {"CPU s": cpu_seconds([agent]), "MiB": peak_mib(agent)}


def neighbour(bench):
    """A table's owner writes through a rollback journal, while an agent imports a million rows."""
    million = SIZES["A million rows"]
    table = shutil.copy(bench.file(million._replace(style="SQLite")), bench.folder())
    source, waits = {"sqlite": table, "table": "log"}, []
    with (
        Device(bench.folder()) as device,
        closing(sqlite3.connect(table, timeout=5, isolation_level=None)) as database,
        device.running(source, store=PROMPTLY),
    ):
        while (device.stored_records() or 0) < million.rows:
            started = time.perf_counter()
            database.execute("INSERT INTO log SELECT * FROM log WHERE rowid = 1")
            waits.append(time.perf_counter() - started)
            time.sleep(0.02)
    yield "A writer beside an import", {"writes": len(waits), "longest wait, s": max(waits)}


def jobs(bench):
    """Private ones, on one device. The second finds what the first has spent."""
    million = SIZES["A million rows"]
    cases = {
        "A million rows": ({"file": str(bench.file(million))}, million),
        "The usual rows in 1,000 files": (daily_files(bench, 1000), USUAL),
    }
    for title, (source, log) in cases.items():
        with Device(bench.folder()) as device, device.running(source, store=PROMPTLY) as agent:
            _wait_for_records(device, log.rows)
            for kind, sections in [("rows", {}), ("windows", {"rows": WINDOWS})]:
                started = time.perf_counter()
                device.fleet.train(log.task(**sections), "--wait")
                figures = {"s": time.perf_counter() - started, "MiB": peak_mib(agent)}
                yield f"{title}, on {kind}", figures


def label(bench):
    with Device(bench.folder()) as device:
        for count in (1, 1000):
            with device.running(daily_files(bench, count), store=PROMPTLY):
                _wait_for_records(device, USUAL.rows)
            mark = ["state", "idle", "--last", "20m", "--state", device.state.path]
            yield f"Files: {count:,}", bench.cost("fedmq-agent", "label", *mark)
