"""Each doctor names the cause and the remedy, on a real Mosquitto."""

import json
import shutil
from types import SimpleNamespace

import pytest

from broker.embedded import free_port
from edge_agent.sources.viewpoint import Viewpoint
from fedmq_core.broker_access import Address, BrokerAccess
from fedmq_core.doctor import findings
from fedmq_core.doctor.connection import Examination, diagnosis
from fedmq_core.link import Link
from tests.support.certificates import Authority
from tests.support.data import task
from tests.support.fleets import run
from tests.support.mosquitto import Mosquitto
from tests.support.sources import Following
from tests.support.waiting import wait_for


def faults(fleet, program):
    place = ["--fleet", fleet.path] if program == "fedmq" else ["--state", fleet.folder / "a"]
    report = json.loads(
        run(program, "doctor", *place, "--json", "--timeout", 1.5, fails=None).stdout
    )
    return {each["check"]: each["text"] for each in report["checks"] if not each["ok"]}


def restart_with(fleet, *options):
    connections = fleet.log("coordinator").count("connected to")
    fleet.kill_broker()
    fleet.mosquitto.options = list(options)
    fleet.start_broker()
    wait_for(lambda: fleet.log("coordinator").count("connected to") > connections)


def test_faults_of_the_broker_and_the_data(fleet, mosquitto):
    fleet.bring_up(mosquitto, "--name", "f")
    fleet.add_agents(["a"])
    assert faults(fleet, "fedmq") == faults(fleet, "fedmq-agent") == {}

    fleet.train(task(features=["presure"]), "--wait", fails=True)
    assert "Did you mean 'pressure'" in faults(fleet, "fedmq-agent")["data"]
    assert "lacks columns" in faults(fleet, "fedmq")["job"]

    restart_with(fleet, "allow_anonymous true", "message_size_limit 50000")
    for program in ("fedmq", "fedmq-agent"):
        assert "max_packet_size" in faults(fleet, program)["size"]

    (acl := fleet.folder / "acl").write_text("topic deny fedmq/f/devices/+/up\ntopic #\n")
    restart_with(fleet, "allow_anonymous true", f"acl_file {acl}")
    assert "silently drops fedmq/f/devices/+/up." in faults(fleet, "fedmq")["topics"]
    assert "silently drops fedmq/f/devices/a/up" in faults(fleet, "fedmq-agent")["topics"]

    fleet.kill("coordinator")
    assert "not connected to this broker" in faults(fleet, "fedmq-agent")["coordinator"]
    fleet.kill_broker()
    assert "nothing listens at" in faults(fleet, "fedmq-agent")["broker"]
    mosquitto.require_login({"someone": "else"})
    fleet.start_broker()
    for program in ("fedmq", "fedmq-agent"):
        assert "refused the login" in faults(fleet, program)["broker"]


def test_each_address_is_tried_and_they_must_be_of_one_cluster(fleet, mosquitto):
    (fleet.folder / "other").mkdir()
    apart, dead = Mosquitto(fleet.folder / "other"), f"mqtt://127.0.0.1:{free_port()}"
    fleet.fedmq("init", *(f"--broker={url}" for url in (mosquitto.url, apart.url, dead)))
    refusal = fleet.join("a", fleet.fedmq("invite", "a").stdout, "--timeout", 1, fails=True).stderr
    assert refusal.count("nothing listens at") == 3
    try:
        mosquitto.start()
        apart.start()
        found = faults(fleet, "fedmq")
    finally:
        apart.stop()
    assert found["broker"].startswith(f"{dead}: nothing listens")
    assert f"sent to {mosquitto.url} does not reach {apart.url}" in found["cluster"]


@pytest.mark.parametrize(
    ("days", "address", "scheme", "cause"),
    [
        (9, "127.0.0.1", "mqtts", "not yet valid. A Pi has no battery clock"),
        (-9, "127.0.0.1", "mqtts", "has expired. A Pi has no battery clock"),
        (0, "127.0.0.2", "mqtts", "is not for 127.0.0.1"),
        (0, "127.0.0.1", "mqtt", "mqtt:// or mqtts://"),
    ],
)
def test_faults_of_tls(mosquitto, days, address, scheme, cause):
    authority = Authority(mosquitto.folder)
    certificate, key = authority.issue("broker", address, days_ahead=days)
    mosquitto.options += [f"certfile {certificate}", f"keyfile {key}"]
    mosquitto.start()
    ca = authority.certificate.read_text() if scheme == "mqtts" else None
    access = BrokerAccess(url=f"{scheme}://127.0.0.1:{mosquitto.port}", ca=ca)
    with Link(access, "test", []) as link:
        assert cause in Examination(link, access, 1).connect().text


@pytest.mark.parametrize(
    "failure", [OSError(101, "Network is unreachable"), TimeoutError("timed out"), None]
)
def test_no_route(failure):
    assert "no route to 127.0.0.1" in diagnosis(failure, Address.parse("mqtt://127.0.0.1"))


def test_a_full_disk_and_a_clock_in_1970(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=4096))
    monkeypatch.setattr(findings.time, "time", lambda: 12.0)
    disk, clock = findings.check_disk(tmp_path), findings.check_clock()
    assert (disk.ok, "is full" in disk.text, clock.ok, "timedatectl" in clock.text) == (
        False,
        True,
    ) * 2


def test_what_only_the_running_agent_cannot_see_is_a_fault(tmp_path):
    following = Following(file=tmp_path / "logs/*.csv")
    following.poll()
    Viewpoint.of(following.sensing.followers).save(tmp_path)
    (tmp_path / "logs").mkdir()
    problem, folder = Viewpoint.load(tmp_path).faults()
    assert ("not visible" in problem, "does not see the folder" in folder) == (True, True)
