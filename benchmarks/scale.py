"""One coordinator, the fleet's own Mosquitto with TLS and logins, and a crowd of real agents.

    .venv/bin/python -m benchmarks.scale [--devices 10000] [--cohorts 1000 ...]

The readings are simulated. It fails if the coordinator passes its limits. Linux only.
"""

import argparse
import os
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks.crowd import Crowd
from broker.embedded import free_port
from tests.support.data import table_task, write_table
from tests.support.fleets import RealFleet
from tests.support.usage import cpu_seconds, peak_mib
from tests.support.waiting import wait_for

FEATURES, CLASSES, ROWS = 64, 6, 60
CLEAN_ROUNDS, ROUNDS_WITH_DROPOUTS, DROPOUT = 3, 2, 0.1
MOST_SECONDS, MOST_SECONDS_WITH_DROPOUTS, MOST_MIB = 2, 5, 300
PATIENCE_SECONDS = 1800


class Trial:
    def __init__(self, fleet, devices):
        self.fleet, self.devices, self.stored = fleet, devices, fleet.stored

    def cpu(self):
        return cpu_seconds(self.fleet.processes["coordinator"])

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

    def job(self, crowd, cohort):
        """The coordinator's dearest round in CPU seconds, without dropouts and with them."""
        timeout = 10 + cohort / 14  # all the devices of a round take turns on this machine
        rules = {"count": cohort, "min_devices": self.devices, "timeout": timeout, "pause": 1}
        training = {"rounds": CLEAN_ROUNDS + ROUNDS_WITH_DROPOUTS}
        task = table_task(
            FEATURES, CLASSES, training=training, evaluation={"holdout": 0}, round=rules
        )
        self.until_quiet()
        jobs, cpu, seconds, trained = self.stored.jobs, self.cpu(), [], 0
        job = self.fleet.train(task)["id"]
        while trained < training["rounds"]:
            wait_for(lambda: len(jobs.rounds.closed(job)) > len(seconds), PATIENCE_SECONDS)
            round = jobs.rounds.closed(job)[len(seconds)]
            seconds.append(-cpu + (cpu := self.cpu()))
            trained += round.stage == "training"
            drops_next = CLEAN_ROUNDS <= trained < training["rounds"]
            costs = crowd.costs(then_dropout=DROPOUT * drops_next)
            print(
                f"{round}; coordinator {seconds[-1]:.2f} s{' with the offer' * (len(seconds) == 1)}"
                f"; device {1000 * costs['seconds'] / round.answers:.1f} ms, "
                f"{costs['bytes'] / round.answers / 1000:.1f} kB",
                flush=True,
            )
            assert round.outcome == "counted"
        return max(seconds[1:-ROUNDS_WITH_DROPOUTS]), max(seconds[-ROUNDS_WITH_DROPOUTS:])


def simulated_readings(path):
    generator, labels = np.random.default_rng(0), np.arange(ROWS) % CLASSES
    features = generator.normal(size=(CLASSES, FEATURES))[labels]
    return write_table(path, features + generator.normal(size=features.shape), labels)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, default=10_000)
    parser.add_argument("--cohorts", type=int, nargs="+", default=[1000])
    options = parser.parse_args()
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

        seconds, with_dropouts = np.max([trial.job(crowd, it) for it in options.cohorts], axis=0)

        trial.until_quiet()
        fleet.kill_broker()
        wait_for(lambda: not trial.online())
        fleet.start_broker()
        trial.until_all_are_online("after kill -9 of the broker")

        peak = peak_mib(fleet.processes["coordinator"])
        (mosquitto,) = psutil.Process(fleet.processes["broker"].pid).children()
        print(f"peak memory: coordinator {peak:.0f} MiB, Mosquitto {peak_mib(mosquitto):.0f} MiB")
        print(f"dropped: {fleet.status()['coordinator']['dropped']}")
        assert seconds <= MOST_SECONDS
        assert with_dropouts <= MOST_SECONDS_WITH_DROPOUTS
        assert peak <= MOST_MIB


if __name__ == "__main__":
    main()
