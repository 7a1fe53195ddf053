"""Trains on a data set with one agent process for each file, on Mosquitto, by users' commands.

    .venv/bin/python -m benchmarks.real_fleet DIR --label COL

DIR holds train/DEVICE.csv and test.csv. Linux only: memory is read from /proc.
"""

import argparse
import json
import shutil
import signal
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tests.support.fleets import RealFleet, run
from tests.support.mosquitto import Mosquitto
from tests.support.usage import peak_mib
from tests.support.waiting import wait_for

PLAIN_FEDAVG = ["--no-privacy", "--strategy", "fedavg"]


def measure(fleet, title, runs, *arguments):
    reports, job_seconds, round_seconds = [], [], []
    for _ in range(runs):
        started = time.perf_counter()
        reports.append(json.loads(fleet.fedmq("train", *arguments, "--json").stdout))
        job_seconds.append(time.perf_counter() - started)
        rounds = fleet.stored.jobs.rounds.closed(reports[-1]["id"])
        round_seconds += [round.seconds for round in rounds if round.stage == "training"]
    accuracies = sorted(report["accuracy"] for report in reports)
    print(
        f"{title}: {median(accuracies):.1%} ({accuracies[0]:.1%} to {accuracies[-1]:.1%}), "
        f"{reports[-1]['rounds']} rounds, {median(round_seconds) * 1000:.0f} ms a training round, "
        f"{median(job_seconds):.1f} s for the command"
    )


def survive_faults(fleet, names, task):
    jobs = fleet.stored.jobs
    options = [*PLAIN_FEDAVG, "--rounds", 200, "--round-timeout", 3, "--json"]
    job = json.loads(fleet.fedmq("train", task, *options).stdout)["id"]
    wait_for(lambda: jobs.report(job).round >= 5)
    fleet.kill(names[0])
    fleet.processes[names[1]].send_signal(signal.SIGSTOP)
    wait_for(lambda: jobs.report(job).round >= 15)
    fleet.kill_broker()
    fleet.start_agent(names[0])
    time.sleep(2)
    fleet.start_broker()
    fleet.processes[names[1]].send_signal(signal.SIGCONT)
    wait_for(lambda: jobs.report(job).state == "done", seconds=600)
    answers = jobs.rounds.closed(job)[-1].answers
    print(f"with faults: done; {answers} of {len(names)} devices answered the last round")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DIR", type=Path)
    parser.add_argument("--label", required=True)
    options = parser.parse_args()
    files = sorted((options.data / "train").glob("*.csv"))
    names = [file.stem for file in files]
    with TemporaryDirectory() as folder:
        fleet, mosquitto = RealFleet(Path(folder)), Mosquitto(Path(folder))
        try:
            for file in files:
                shutil.copy(file, folder)
            fleet.bring_up(mosquitto)
            fleet.add_agents(names, "--allow-no-privacy")
            task = fleet.folder / "task.toml"
            task.write_text(run("fedmq", "task", *files, "--label", options.label).stdout)
            job = [task, "--test", options.data / "test.csv"]
            measure(fleet, "defaults", 5, *job)  # as many as the lifetime budget allows
            measure(fleet, "privacy off", 3, *job, "--no-privacy")
            measure(fleet, "FedAvg, privacy off", 3, *job, *PLAIN_FEDAVG)
            agent = max(peak_mib(fleet.processes[name]) for name in names)
            coordinator = peak_mib(fleet.processes["coordinator"])
            print(f"peak memory: agent {agent:.0f} MiB, coordinator {coordinator:.0f} MiB")
            survive_faults(fleet, names, task)
        finally:
            fleet.stop_all()
            mosquitto.stop()


if __name__ == "__main__":
    main()
