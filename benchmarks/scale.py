"""One coordinator, the fleet's own Mosquitto with TLS and logins, and a crowd of real agents.

    .venv/bin/python -m benchmarks.scale [--devices 10000] [--cohorts 1000 300 100 30]

The readings are simulated. It fails if the coordinator passes its limits. Linux only.
"""

import argparse
import os
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks.crowd import Crowd
from broker.embedded import free_port
from coordinator.reports import ENDED
from tests.support.data import table_task, write_table
from tests.support.fleets import RealFleet
from tests.support.usage import peak_mib
from tests.support.waiting import wait_for

FEATURES, CLASSES, ROWS = 64, 6, 60
DROPOUT = 0.1
MOST_SECONDS, MOST_SECONDS_WITH_DROPOUTS, MOST_MIB = 2, 5, 300
PATIENCE_SECONDS = 1800


class Trial:
    def __init__(self, fleet, devices):
        self.fleet, self.devices, self.stored = fleet, devices, fleet.stored
        self.coordinator = psutil.Process(fleet.processes["coordinator"].pid)
        self.model = fleet.folder / "model.json"

    def cpu(self):
        return sum(self.coordinator.cpu_times()[:2])

    def online(self):
        time.sleep(0.5)
        return self.stored.database.value("SELECT count(*) FROM members WHERE online")

    def until_all_are_online(self, title):
        started, cpu = time.monotonic(), self.cpu()
        wait_for(lambda: self.online() == self.devices, PATIENCE_SECONDS)
        seconds, cpu = time.monotonic() - started, self.cpu() - cpu
        print(f"{title}: all online in {seconds:.0f} s, for {cpu:.1f} s of CPU", flush=True)

    def until_quiet(self):
        def is_quiet():
            before = self.cpu()
            time.sleep(2)
            return self.cpu() - before < 0.05

        wait_for(is_quiet, PATIENCE_SECONDS)

    def job(self, crowd, cohort, dropout, timeout):
        """The coordinator's CPU seconds in each round that had this cohort."""
        rules = {"count": cohort, "min_devices": self.devices, "timeout": timeout, "pause": 1}
        task = table_task(
            FEATURES, CLASSES, training={"rounds": 3}, evaluation={"holdout": 0}, round=rules
        )
        start = ["--from", self.model] if self.model.exists() else []  # which skips the scaling
        self.until_quiet()
        crowd.costs(then_dropout=dropout)
        jobs, marks = self.stored.jobs, [self.cpu()]
        job = self.fleet.train(task, *start)["id"]

        def has_ended():
            if len(closed := jobs.rounds.closed(job)) >= len(marks):
                marks.append(self.cpu())
                if closed[-1].stage == "curvature":
                    crowd.costs(then_dropout=dropout)  # so that only training counts
            return jobs.state(job) in ENDED and len(closed) < len(marks)

        wait_for(has_ended, PATIENCE_SECONDS)
        rounds, costs = jobs.rounds.closed(job), crowd.costs()
        assert {round.outcome for round in rounds} == {"counted"}, rounds
        jobs.model(job).save(self.model)
        first, *later = np.diff(marks)
        training = rounds[-1]
        print(
            f"cohort {training.cohort}, {training.answers} answers: coordinator "
            f"{median(later[-3:]):.2f} s a training round, {max(later):.2f} s the dearest round, "
            f"{first:.1f} s for the offer and the census; device "
            f"{costs['seconds'] / costs['rounds'] * 1000:.1f} ms and "
            f"{costs['bytes'] / costs['rounds'] / 1000:.1f} kB a training round; "
            f"it took {training.seconds:.0f} s",
            flush=True,
        )
        return later


def simulated_readings(path):
    generator, labels = np.random.default_rng(0), np.arange(ROWS) % CLASSES
    features = generator.normal(size=(CLASSES, FEATURES))[labels]
    return write_table(path, features + generator.normal(size=features.shape), labels)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, default=10_000)
    parser.add_argument("--cohorts", type=int, nargs="+", default=[1000, 300, 100, 30])
    options = parser.parse_args()
    largest = max(options.cohorts)
    timeout = 20 + largest / 10  # all the devices of a round take turns on this machine
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with TemporaryDirectory() as folder, ExitStack() as stack:
        fleet = RealFleet(Path(folder))
        stack.callback(fleet.stop_all)
        fleet.bring_up(None, "--host", "127.0.0.1", "--port", free_port())
        names = (f"device-{number}" for number in range(options.devices))
        tokens = fleet.fedmq("invite", *names).stdout.split()
        trial = Trial(fleet, options.devices)
        crowd = Crowd(tokens, simulated_readings(fleet.folder / "readings.csv"))
        stack.callback(crowd.stop)
        trial.until_all_are_online("enrolling")

        seconds = [max(trial.job(crowd, cohort, 0, timeout)) for cohort in options.cohorts]
        with_dropouts = max(trial.job(crowd, largest, DROPOUT, timeout))

        trial.until_quiet()
        fleet.kill_broker()
        wait_for(lambda: not trial.online())
        fleet.start_broker()
        trial.until_all_are_online("after kill -9 of the broker")

        peak = peak_mib(fleet.processes["coordinator"])
        (mosquitto,) = psutil.Process(fleet.processes["broker"].pid).children()
        print(f"peak memory: coordinator {peak:.0f} MiB, Mosquitto {peak_mib(mosquitto):.0f} MiB")
        print(f"dropped: {fleet.status()['coordinator']['dropped']}")
        assert max(seconds) <= MOST_SECONDS
        assert with_dropouts <= MOST_SECONDS_WITH_DROPOUTS
        assert peak <= MOST_MIB


if __name__ == "__main__":
    main()
