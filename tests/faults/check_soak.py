"""Over 10,000 masked rounds between real processes, nothing grows that should not.

    pytest -s tests/faults/check_soak.py

The readings are simulated. Each store is full from the start, so it drops old ones all along.
"""

import re
import time
from collections import defaultdict
from contextlib import closing
from itertools import product
from sqlite3 import connect
from statistics import median
from typing import NamedTuple

from coordinator.reports import ENDED
from tests.support import usage
from tests.support.dashboards import Client
from tests.support.data import accuracy, task
from tests.support.sensor_logs import SensorLog

AGENTS = {"dated-1": True, "dated-2": True, "undated": False}
WARM_UP_JOBS, LONG_ROUNDS, SHORT_JOBS = 30, 5000, 220
ROUNDS_BETWEEN_RECONNECTIONS = 1500
SAMPLE_SECONDS = 0.5
FIRST_LINES, LINES_A_ROUND = 25_000, 5  # a store holds about 20,000

MOST_GROWTH = {"MiB": 3, "descriptors": 1, "threads": 0}  # SQLite opens a file now and then
MOST_SLOWING = 1.4
MOST_WAL_BYTES = 5e6  # for each database
MOST_BYTES_A_JOB = {"coordinator.db": 5000, "ledger.db": 1500, "readings.db": 500}


class Sample(NamedTuple):
    rounds: int
    jobs: int
    figures: dict  # by the daemon and the figure's name


class Soak:
    def __init__(self, fleet, logs):
        self.fleet = fleet
        self.logs = logs
        self.jobs = fleet.stored.jobs
        self.folders = {"coordinator": fleet.path} | {name: fleet.folder / name for name in AGENTS}
        self.dashboard = Client(re.search(r"http://\S+/", fleet.log("coordinator"))[0])
        self.samples = defaultdict(list)  # by the phase
        self.reconnections = 0

    def run(self, phase, count, rounds):
        training = {"rounds": rounds, "max_rows": 2000}
        jobs = [
            self.jobs.submit(task(training=training, round={"timeout": 10, "min_devices": 3}))
            for _ in range(count)
        ]
        while self.jobs.state(jobs[-1]) not in ENDED:
            time.sleep(SAMPLE_SECONDS)
            assert all(process.poll() is None for process in self.fleet.processes.values())
            sample = self._sample()
            self.samples[phase].append(sample)
            for log in self.logs:
                log.add(FIRST_LINES + LINES_A_ROUND * sample.rounds - log.lines)
            self._view(self.jobs.first_in_line() or jobs[-1])
            if sample.rounds // ROUNDS_BETWEEN_RECONNECTIONS > self.reconnections:
                self.reconnections += 1
                self.fleet.kill_broker()
                self.fleet.start_broker()
        assert {(it.state, it.noise) for it in map(self.jobs.report, jobs)} == {("done", "shared")}
        assert accuracy(self.jobs.model(jobs[-1])) > 0.85

    def _view(self, job):
        for path in ("api/fleet", "api/devices", "api/jobs", f"api/jobs/{job}", "metrics"):
            assert self.dashboard.ask(f"/{path}").status == 200

    def _sample(self):
        figures = {}
        for name, folder in self.folders.items():
            process = self.fleet.processes[name]
            figures |= {
                (name, "MiB"): usage.resident_mib(process),
                (name, "descriptors"): usage.descriptors(process),
                (name, "threads"): usage.threads(process),
                (name, "CPU"): usage.cpu_seconds(process),
                (name, "folder"): usage.bytes_in(folder),
                (name, "wal"): max(path.stat().st_size for path in folder.glob("*.db-wal")),
                **{(name, path.name): size_with_wal(path) for path in folder.glob("*.db")},
            }
        rounds = self.jobs.rounds.tally().by_outcome.total()
        return Sample(rounds, self.jobs.first_in_line() or self.jobs.reports(1)[0].id, figures)


def size_with_wal(path):
    """As the file will be once its log has been copied into it."""
    query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    with closing(connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
        return database.execute(query).fetchone()[0]


def quarters(samples):
    """The first and the last."""
    return samples[: len(samples) // 4], samples[-len(samples) // 4 :]


def level(samples, key):
    return median(sample.figures[key] for sample in samples)


def rise(samples, key):
    return samples[-1].figures[key] - samples[0].figures[key]


def cpu_ms_a_round(samples, name):
    return 1000 * rise(samples, (name, "CPU")) / (samples[-1].rounds - samples[0].rounds)


def findings(soak, name):
    """Each figure of one daemon, and whether it is within its bound."""
    long, short = soak.samples["long job"], soak.samples["short jobs"]
    early, late = quarters(long)[0], quarters(short)[1]
    for figure, most in MOST_GROWTH.items():
        before, after = (level(samples, (name, figure)) for samples in (early, late))
        yield f"{figure}: {before:.4g} to {after:.4g}", after - before <= most
    for phase in ("long job", "short jobs"):
        before, after = (cpu_ms_a_round(each, name) for each in quarters(soak.samples[phase]))
        yield f"CPU a round, {phase}: {before:.1f} to {after:.1f} ms", after < MOST_SLOWING * before
    wal, folder = (max(it.figures[name, each] for it in long + short) for each in ("wal", "folder"))
    yield f"folder: at most {folder / 1e6:.1f} MB, -wal {wal / 1e6:.1f} MB", wal < MOST_WAL_BYTES
    for file, most in MOST_BYTES_A_JOB.items():
        if (key := (name, file)) in short[-1].figures:
            in_one_job = rise(long[len(long) // 2 : -1], key)
            yield f"{file}: {in_one_job:+} bytes in the long job's second half", in_one_job < 50_000
            each = rise(short, key) / (short[-1].jobs - short[0].jobs)
            yield f"{file}: {each:+.0f} bytes a short job", each < most


def test_ten_thousand_rounds_leave_both_daemons_as_they_were(fleet, mosquitto):
    fleet.mosquitto = mosquitto
    fleet.fedmq("init", "--broker", mosquitto.url)
    settings = fleet.path / "coordinator.toml"
    settings.write_text(settings.read_text().replace("port = 8470", "port = 0"))
    fleet.start_broker()
    fleet.start_daemon("coordinator")
    logs = [SensorLog(fleet.folder / f"{name}.csv", dated=dated) for name, dated in AGENTS.items()]
    for name, log in zip(AGENTS, logs, strict=True):
        log.add(FIRST_LINES)
        (fleet.folder / name).mkdir(0o700)
        own = 'protect = "reading"\nlifetime_epsilon = 100\n'
        own += '[store]\nmax_size = "1MB"\nwrite_every = "2s"\n'
        (fleet.folder / name / "agent.toml").write_text(own)
    fleet.add_agents(list(AGENTS))
    soak = Soak(fleet, logs)
    soak.run("warm-up", WARM_UP_JOBS, rounds=20)
    soak.run("long job", 1, LONG_ROUNDS)
    soak.run("short jobs", SHORT_JOBS, rounds=20)

    outcomes = soak.jobs.rounds.tally().by_outcome
    print(f"\nrounds: {dict(outcomes)}; the broker restarted {soak.reconnections} times")
    found = {f"{name}: {text}": ok for name in soak.folders for text, ok in findings(soak, name)}
    print(*found, sep="\n")
    for name, (phase, samples) in product(soak.folders, soak.samples.items()):
        course = (f"{it.figures[name, 'MiB']:.1f}" for it in samples[:: len(samples) // 10 + 1])
        print(f"{name}: MiB through the {phase}:", *course)
    assert outcomes["counted"] >= 10_000
    assert [text for text, ok in found.items() if not ok] == []
