"""An agent boots with a wrong clock, under libfaketime, which is then set."""

import json
import os
import signal
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from broker.embedded import free_port
from edge_agent.state import StateDirectory
from fedmq_core.link import LONGEST_PAUSE_SECONDS
from tests.support.certificates import Authority
from tests.support.data import CLASSES, FEATURES, readings, task
from tests.support.fleets import run
from tests.support.mosquitto import Mosquitto
from tests.support.sources import seconds
from tests.support.waiting import wait_for

DAY, BATCH = 86_400, 1000
SOON = 2 * LONGEST_PAUSE_SECONDS
ONE_JOB = 3  # the epsilon of readings that have paid for one


class Device:
    """Its sensor is a topic, so its own clock dates the readings."""

    def __init__(self, fleet, sensors):
        self._fleet, self._sensors = fleet, sensors
        self._clock = fleet.folder / "clock"
        self.state = StateDirectory(fleet.folder / "a")
        self.state.path.mkdir()
        self.state.save_settings(
            {
                "source": [{"topic": "pump"}],
                "local_broker": {"url": sensors.url},
                "store": {"write_every": "1s"},
                "lifetime_epsilon": ONE_JOB + 0.1,
                "protect": "reading",  # as they all come within seconds
            }
        )
        self.published = 0

    def set_clock(self, moment):
        (draft := self._clock.with_suffix(".new")).write_text(f"{moment - time.time():+.0f}\n")
        draft.replace(self._clock)

    def boot(self, moment, *, steady=True):
        """Unless `steady`, setting its clock makes that much time pass."""
        library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
        if not library:
            pytest.skip("faketime is not installed")
        self.set_clock(moment)
        fake = {
            "LD_PRELOAD": str(library),
            "FAKETIME_TIMESTAMP_FILE": str(self._clock),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",  # or Python's timed waits never end
            "NO_FAKE_STAT": "1",
        }
        if not steady:
            folder = self._fleet.folder
            (folder / "sitecustomize.py").write_text("import time\ntime.monotonic = time.time\n")
            fake["PYTHONPATH"] = os.pathsep.join([str(folder), *sys.path])
        heard = self._times_listening() if "a" in self._fleet.processes else 0
        self._fleet.start_agent("a", env=os.environ | fake)
        wait_for(lambda: self._times_listening() > heard)

    def shut_down(self):
        self._fleet.signal(signal.SIGTERM, "a")
        assert self._fleet.processes["a"].wait(30) == 0

    def sense(self):
        features, labels = readings(BATCH, seed=self.published)
        self._sensors.publish(
            ("pump", dict(zip(FEATURES, row, strict=True), state=CLASSES[label]))
            for row, label in zip(features.tolist(), labels, strict=True)
        )
        self.published += BATCH
        wait_for(lambda: len(self.times()) == self.published)

    def times(self):
        stored = self.state.readings(self.state.settings_with({}))
        stored.store.freeze()
        return seconds(stored)

    def spent(self):
        """By each reading."""
        shown = run("fedmq-agent", "budget", "--json", "--state", self.state.path).stdout
        return {span["epsilon"] for span in json.loads(shown)["rows"]}

    def _times_listening(self):
        return self._fleet.log("a").count(f"connected to {self._sensors.url}")


@pytest.fixture
def device(fleet, tmp_path):
    (tmp_path / "sensors").mkdir()
    sensors = Mosquitto(tmp_path / "sensors")
    sensors.options.append("max_queued_messages 0")
    sensors.start()
    yield Device(fleet, sensors)
    sensors.stop()


def bring_up(fleet, mosquitto, security):
    if security == "plain":
        fleet.bring_up(mosquitto)
    elif security == "own CA":
        fleet.bring_up(None, "--host", "127.0.0.1", "--listen", "127.0.0.1", "--port", free_port())
    else:
        authority = Authority(mosquitto.folder)
        certificate, key = authority.issue("broker")
        mosquitto.options += [f"certfile {certificate}", f"keyfile {key}"]
        mosquitto.url = mosquitto.url.replace("mqtt", "mqtts")
        fleet.bring_up(mosquitto, "--ca-file", authority.certificate)


def check_comes_online(fleet):
    started = time.monotonic()
    wait_for(fleet.online, SOON)
    print(f"\nonline after {time.monotonic() - started:.1f} s")


def check_pays_for_one_job(fleet, device):
    assert fleet.train(task(), "--wait")["state"] == "done"
    assert ONE_JOB in device.spent()
    assert max(device.spent()) == ONE_JOB
    assert "too little privacy budget" in fleet.train(task(), "--wait", fails=True)["note"]


@pytest.mark.parametrize("security", ["plain", "own CA", "another CA"])
def test_a_boot_in_1970(fleet, device, mosquitto, security):
    bring_up(fleet, mosquitto, security)
    device.state.token_file.write_text(fleet.fedmq("invite", "a").stdout)
    device.boot(60)
    device.sense()
    if security == "another CA":
        wait_for(lambda: "not yet valid" in fleet.log("a"))
    else:
        check_comes_online(fleet)
        check_pays_for_one_job(fleet, device)

    device.set_clock(time.time())
    check_comes_online(fleet)
    if security != "another CA":
        assert fleet.train(task(), "--wait", fails=True)["state"] == "failed"
    device.sense()
    check_pays_for_one_job(fleet, device)
    years = [datetime.fromtimestamp(each, UTC).year for each in device.times()]
    assert years == [1970] * BATCH + [datetime.now(UTC).year] * BATCH


def test_each_boot_in_1970_brings_new_readings_their_own_budget(fleet, device, mosquitto):
    fleet.bring_up(mosquitto)
    device.state.token_file.write_text(fleet.fedmq("invite", "a").stdout)
    device.boot(60)
    device.sense()
    device.set_clock(3600)
    device.sense()
    check_pays_for_one_job(fleet, device)
    device.shut_down()
    device.boot(60)
    assert fleet.train(task(), "--wait", fails=True)["state"] == "failed"
    device.sense()
    check_pays_for_one_job(fleet, device)


@pytest.mark.parametrize("security", ["plain", "own CA"])
def test_a_boot_a_day_before_the_network(fleet, device, mosquitto, security):
    bring_up(fleet, mosquitto, security)
    device.state.token_file.write_text(fleet.fedmq("invite", "a").stdout)
    fleet.kill_broker()
    device.boot(time.time() - DAY, steady=False)
    device.sense()
    for hours_left in reversed(range(24)):
        device.set_clock(time.time() - 3600 * hours_left)
        time.sleep(0.5)
    device.sense()
    fleet.start_broker()
    check_comes_online(fleet)
    check_pays_for_one_job(fleet, device)
    assert device.times()[-1] - device.times()[0] == pytest.approx(DAY, abs=300)
