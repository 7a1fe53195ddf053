"""A private job with the default settings, over links that lose 20% and take 300 ms each way.

It needs root. To use data other than simulated readings, set FEDMQ_DATA to a folder that holds
train/DEVICE.csv and test.csv, with the label in the last column.
"""

import json
import os
import shutil
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import pytest

from tests.faults.namespaces import HUB_ADDRESS, distant_fleet
from tests.support.data import write_readings
from tests.support.fleets import command_line, run

LOSS_PERCENT, DELAY_MS = 20, 300


@pytest.fixture
def data(tmp_path):
    if given := os.environ.get("FEDMQ_DATA"):
        return Path(given)
    (tmp_path / "train").mkdir()
    for seed in range(8):
        write_readings(tmp_path / f"train/pi{seed}.csv", seed=seed)
    write_readings(tmp_path / "test.csv", rows=4000, seed=999)
    return tmp_path


@pytest.mark.parametrize("also_far", [[], ["coordinator"]], ids=["devices", "coordinator_too"])
def test_a_job_finishes_within_two_points_of_the_clean_accuracy(data, tmp_path, also_far):
    files, test, task = sorted(data.glob("train/*.csv")), data / "test.csv", tmp_path / "task.toml"
    names = [Path(shutil.copy(file, tmp_path)).stem for file in files]
    label = test.read_text().partition("\n")[0].rpartition(",")[2]
    task.write_text(run("fedmq", "task", *files, "--label", label).stdout)
    scoring = ["--test", test, "--json"]
    clean = run("fedmq", "simulate", data / "train", "--task", task, *scoring)

    with distant_fleet(tmp_path, names + also_far, LOSS_PERCENT, DELAY_MS) as fleet:
        fleet.fedmq("init", "--host", HUB_ADDRESS, "--listen", HUB_ADDRESS)
        fleet.start_broker()
        fleet.start_daemon("coordinator")
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda name: fleet.add_agents([name]), names))

        train = command_line("fedmq", "train", task, "--fleet", fleet.path, "--wait", *scoring)
        started = time.monotonic()
        lossy = subprocess.run(train, stdout=subprocess.PIPE, check=True, timeout=3600)
        minutes = (time.monotonic() - started) / 60
        losses = fleet.network.loss(["hub"]), fleet.network.loss(names)
        round_trip = median(fleet.network.round_trips())

    report, clean_accuracy = json.loads(lossy.stdout), json.loads(clean.stdout)["accuracy"]
    rounds, accuracy = fleet.stored.jobs.rounds.closed(report["id"]), report["accuracy"]
    print(
        f"\n{len(names)} devices; lost {losses[0]:.1%} up and {losses[1]:.1%} down; "
        f"round trip {round_trip:.0f} ms; {minutes:.1f} minutes; "
        f"rounds {dict(Counter(each.outcome for each in rounds))}, "
        f"median {median(each.seconds for each in rounds):.0f} s; "
        f"{sum(fleet.log(name).count('connected to') - 1 for name in names)} reconnections; "
        f"accuracy {accuracy:.1%}, clean {clean_accuracy:.1%}"
    )
    assert losses == pytest.approx((LOSS_PERCENT / 100,) * 2, abs=0.03)
    assert round_trip == pytest.approx(2 * DELAY_MS, rel=0.1)
    assert report["state"] == "done"
    assert accuracy >= clean_accuracy - 0.02
