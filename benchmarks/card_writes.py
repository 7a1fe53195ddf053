"""Measures what an agent writes to its SD card: at rest, as a sensor logs, and for each job.

    .venv/bin/python -m benchmarks.card_writes [--minutes N] [--profile NAME]

Linux only, with strace to count the syncs, and with $TMPDIR on a disk. The readings are simulated.
The sensor's own log is not counted, and the agent's is counted apart.
"""

import argparse
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from coordinator.reports import ENDED
from firmware_profiles import PROFILES
from tests.support.data import task
from tests.support.fleets import RealFleet, command_line
from tests.support.mosquitto import Mosquitto, program
from tests.support.sensor_logs import SensorLog
from tests.support.usage import bytes_written
from tests.support.waiting import wait_for

PACES = {"idle": None, "minute": 60, "second": 1}
HISTORY_LINES = 40_000  # enough that SQLite copies them on from its log at once, and not later
JOBS = 4  # and one before them, which is all that the default budget allows
DAY_MINUTES = 1440


class TracedFleet(RealFleet):
    def start_agent(self, name):
        """Its log goes through a pipe, as it would to the journal. -D keeps it our own child."""
        trace = ["-D", "-f", "--seccomp-bpf", "-e", "fsync,fdatasync", "-o", self._trace(name)]
        agent = command_line("fedmq-agent", "run", "--state", self.folder / name)
        process = subprocess.Popen([program("strace"), *trace, *agent], stderr=subprocess.PIPE)
        self.processes[name] = process
        with process.stderr, (self.folder / f"{name}.log").open("wb") as log:
            subprocess.Popen(["cat"], stdin=process.stderr, stdout=log)

    def written(self, name):
        syncs = self._trace(name).read_text().count("sync(")
        return np.array([bytes_written(self.processes[name]), syncs, self.log(name).count("\n")])

    def _trace(self, name):
        return self.folder / f"{name}.trace"


@contextmanager
def measuring(fleet):
    """Once the block is done, this holds each agent's bytes, syncs and lines of log."""
    before, written = {name: fleet.written(name) for name in PACES}, {}
    yield written
    written |= {name: fleet.written(name) - before[name] for name in PACES}


def train(fleet, rounds=None):
    jobs = fleet.stored.jobs
    job = jobs.submit(task(rounds=rounds, round={"min_devices": len(PACES)}))
    wait_for(lambda: jobs.state(job) in ENDED, seconds=600)
    assert jobs.state(job) == "done", jobs.report(job).note
    return jobs.report(job).rounds


def show(title, written):
    size, syncs, lines = written
    print(f"{title}: {size / 1000:,.0f} kB, {syncs:,.1f} syncs, {lines:,.1f} lines of log")


def measure(fleet, logs, minutes):
    with ExitStack() as logging:
        for name, pace in PACES.items():
            if pace:
                logging.enter_context(logs[name].growing(lines=1, every=pace))
        time.sleep(10)  # for the history to be stored
        with measuring(fleet) as resting:
            time.sleep(60 * minutes)
    days = {name: written * DAY_MINUTES / minutes for name, written in resting.items()}
    show("a day with no new reading", days["idle"])
    show("a day with a reading each minute", days["minute"])
    show("a day with a reading each second", days["second"])

    train(fleet)
    with measuring(fleet) as default_jobs:
        rounds = sum(train(fleet) for _ in range(JOBS))
    job = default_jobs["idle"] / JOBS
    show(f"a default job of {rounds / JOBS:.0f} rounds", job)
    show("a round, with its share of that job", default_jobs["idle"] / rounds)
    show("a day with a reading each second and a job", days["second"] + job)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=20, help="to watch without jobs")
    parser.add_argument("--profile", choices=PROFILES, default="pi-4")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        fleet, mosquitto = TracedFleet(Path(folder)), Mosquitto(Path(folder))
        logs = {name: SensorLog(Path(folder, f"{name}.csv"), PACES[name] or 1) for name in PACES}
        for log in logs.values():
            log.add(HISTORY_LINES)
        try:
            fleet.bring_up(mosquitto)
            fleet.add_agents(list(PACES), "--profile", options.profile)
            measure(fleet, logs, options.minutes)
        finally:
            fleet.stop_all()
            mosquitto.stop()


if __name__ == "__main__":
    main()
