"""Real disks fill up: each is a small tmpfs, in a mount namespace of this process."""

import ctypes
import gc
import os
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import pytest

from broker.embedded import free_port
from edge_agent.state import StateDirectory
from tests.faults.held_fleet import EXCHANGES, held_fleet
from tests.support.data import task, write_readings
from tests.support.fleets import RealFleet
from tests.support.mosquitto import program
from tests.support.sources import cells
from tests.support.waiting import wait_for

CLONE_NEWNS = 0x20000


@pytest.fixture(scope="module", autouse=True)
def own_mounts():
    if ctypes.CDLL(None).unshare(CLONE_NEWNS):
        pytest.skip("mounting a tmpfs needs root")
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)


@contextmanager
def small_disks(*folders):
    with ExitStack() as mounted:
        for folder in folders:
            folder.mkdir()
            mount = ["mount", "-t", "tmpfs", "-o", "size=64m,mode=700", "tmpfs", folder]
            subprocess.run(mount, check=True)
            mounted.callback(subprocess.run, ["umount", "--lazy", folder], check=True)
        yield


@contextmanager
def full(folder, but_for=0):
    with (filler := folder / "filler").open("wb", buffering=0) as file:
        with suppress(OSError):
            while True:
                file.write(bytes(2**20))
        file.truncate(file.tell() - but_for)
    try:
        yield
    finally:
        filler.unlink()


@pytest.fixture
def three(tmp_path):
    with small_disks(tmp_path / "fleet", tmp_path / "d0"), held_fleet(tmp_path, 3) as fleet:
        yield fleet


def check_idles(fleet, name, seconds=5):
    """It is alive, and uses under a twentieth of a core."""

    def used():
        fields = Path(f"/proc/{fleet.processes[name].pid}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    before, said = used(), fleet.log(name)
    time.sleep(seconds)
    assert fleet.processes[name].poll() is None, fleet.log(name)
    print(f"\n{name} used {(share := (used() - before) / seconds):.1%} of a core")
    assert share < 0.05
    assert len(fleet.log(name).removeprefix(said).splitlines()) < 3


def sits_out_for_its_disk(fleet):
    return fleet.stored.devices.report(True)["devices"][0]["sits_out"] == "disk_full"


@pytest.mark.parametrize("phase", ["waiting", *EXCHANGES])
def test_an_agent_sits_out_and_comes_back(three, phase):
    three.start_job_and_hold(phase, min_devices=3)
    with full(three.folder / "d0"):
        three.let_go()
        wait_for(lambda: sits_out_for_its_disk(three))
        wait_for(lambda: "2 of 3 ready; 1 sitting out" in (three.report().note or ""))
        before = three.report()
        check_idles(three, "d0")
        assert three.report() == before
    assert three.finish(most_rounds_lost=0)[-1].answers == 3


def test_readings_that_do_not_fit_are_taken_in_once_they_do(three):
    state = StateDirectory(three.folder / "d0")
    with full(state.path, but_for=2 * 10**6):
        write_readings(three.folder / "new.csv", rows=200_000).replace(three.folder / "d0.csv")
        wait_for(lambda: "cannot store readings" in three.log("d0"))
        check_idles(three, "d0", seconds=20)
        three.start_job(round={"min_devices": 3})
        wait_for(lambda: sits_out_for_its_disk(three))
    three.finish(most_rounds_lost=0)
    three.signal(signal.SIGTERM, "d0")
    assert three.processes["d0"].wait(30) == 0
    feeds = state.readings(state.settings_with({})).feeds
    assert sum(len(feed.stream) for feed in feeds) >= 200_000


def test_messages_wait_in_memory(three):
    state, broker = StateDirectory(three.folder / "d0"), three.mosquitto
    listening = {"source": [{"topic": "pump"}], "local_broker": {"url": broker.url}}
    state.save_settings(listening | {"store": {"write_every": "1s"}})
    three.kill("d0")
    three.start_agent("d0")
    wait_for(lambda: broker.url in three.log("d0"))
    with full(state.path):
        broker.publish(("pump", {"level": number}) for number in range(500))
        check_idles(three, "d0")
    settings = state.settings_with({})
    wait_for(lambda: cells(state.readings(settings), "level") == list(map(str, range(500))))


@pytest.mark.parametrize("phase", ["waiting", *EXCHANGES, "training"])
def test_the_coordinator_waits_and_spends_nothing(three, phase):
    three.start_job_and_hold(phase)
    three.stored.database.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # it has no space in hand
    with full(three.path):
        three.let_go()
        wait_for(lambda: "waiting for space" in three.log("coordinator"))
        check_idles(three, "coordinator")
        heard = len(three.sieve.replies)
        assert "is full" in three.fedmq("doctor", fails=True).stdout
        assert "is full" in three.fedmq("status").stdout
        assert len(three.sieve.replies) == heard
    three.finish(most_rounds_lost=1)
    three.check_retained_status()


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL], ids=["stopped", "killed"])
def test_both_start_on_a_full_disk(three, stop):
    def has_started_again(name):
        return "waiting for space" in three.log(name) or three.log(name).count("connected to") > 1

    three.start_job_and_hold("training", min_devices=3)
    gc.collect()  # our own connections would keep the files that SQLite needs beside a database
    three.signal(stop, "coordinator", "d0")
    for name in ("coordinator", "d0"):
        three.processes[name].wait(30)
    with full(three.path), full(three.folder / "d0"):
        three.start_daemon("coordinator")
        three.start_agent("d0")
        three.let_go()
        for name in ("coordinator", "d0"):
            wait_for(partial(has_started_again, name))
            time.sleep(5)
            check_idles(three, name)
    three.finish(most_rounds_lost=1)


def test_a_hub_with_its_own_mosquitto(tmp_path):
    program("mosquitto")
    fleet = RealFleet(tmp_path)
    with small_disks(fleet.path), ExitStack() as running:
        running.callback(fleet.stop_all)
        fleet.bring_up(None, "--host", "127.0.0.1", "--listen", "127.0.0.1", "--port", free_port())
        fleet.add_agents(["a"])
        with full(fleet.path):
            check_idles(fleet, "broker")
            fleet.kill("broker")
            fleet.start_broker()
            wait_for(lambda: "space" in fleet.log("broker"))
            check_idles(fleet, "broker")
        assert fleet.train(task(), "--wait")["state"] == "done"
