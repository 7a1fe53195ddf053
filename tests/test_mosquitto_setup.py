"""The Mosquitto that fedmq runs, and one that it shares."""

import getpass
import json
import signal
import ssl
import subprocess
import time
from argparse import Namespace
from datetime import timedelta
from pathlib import Path

import pytest
from cryptography import x509

from broker import supervisor
from broker.authority import Authority
from broker.embedded import free_port, is_free
from broker.existing import Existing
from broker.mosquitto import Listener
from fedmq.commands.broker import broker
from fedmq_core.broker_access import BrokerAccess
from fedmq_core.doctor.connection import Examination
from fedmq_core.errors import UserError
from fedmq_core.link import Link
from fedmq_core.protocol.logins import Login, hashed
from fedmq_core.protocol.topics import Packet
from tests.support.data import task, write_readings
from tests.support.mosquitto import program
from tests.support.waiting import wait_for

LOGINS = "allow_anonymous false\npassword_file {passwords}\nacl_file {acl}\n"
FIRST, SECOND = "listener {first} 127.0.0.1\n", "listener {second} 127.0.0.1\n"
CONFIGURATIONS = {
    "open": FIRST + "allow_anonymous true\n",
    "logins above the listener": LOGINS + FIRST,
    "logins below two listeners": FIRST + SECOND + LOGINS,
    "default listener": "port {first}\nbind_address 127.0.0.1\n" + SECOND + LOGINS,
    "already apart": "per_listener_settings true\n"
    + FIRST
    + LOGINS
    + SECOND
    + "allow_anonymous true\n",
}


class Shared:
    def __init__(self, folder, text):
        self.ports = {"first": free_port(), "second": free_port()}
        (folder / "passwords").write_text(f"zigbee:{hashed('secret')}\n")
        (folder / "acl").write_text("user zigbee\ntopic readwrite home/#\n")
        (folder / "conf.d").mkdir()
        files = {name: folder / name for name in ("passwords", "acl")}
        (folder / "conf.d/mine.conf").write_text(text.format(**self.ports, **files))
        self.ports = [port for name, port in self.ports.items() if name in text]
        self.path = folder / "mosquitto.conf"
        self.path.write_text(f"user {getpass.getuser()}\n# Mine\ninclude_dir {folder}/conf.d")
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            [program("mosquitto"), "-c", self.path], stderr=subprocess.DEVNULL
        )
        wait_for(lambda: self.process.poll() is not None or not any(map(is_free, self.ports)))
        assert self.process.poll() is None

    def stop(self):
        self.process.kill()
        self.process.wait()

    def apply(self, edits):
        self.stop()
        for edit in edits:
            lines, number = Path(edit["file"]).read_text().splitlines(), edit["number"]
            if edit["action"] == "add":
                lines[number:number] = edit["lines"]
            else:
                lines[number - 1] = f"# {lines[number - 1]}"
            Path(edit["file"]).write_text("\n".join(lines) + "\n")
        self.start()

    def rights(self):
        logins = [Login(None, None), Login("zigbee", "secret"), Login("zigbee", "wrong")]
        return [rights_of(port, login) for port in self.ports for login in logins]


def rights_of(port, login):
    access = BrokerAccess(url=f"mqtt://127.0.0.1:{port}")
    with Link(access, "other", ["#"], logins=lambda: [login]) as link:
        examination = Examination(link, access, 20)
        if not examination.connect().ok:
            return None
        link.send([Packet("elsewhere", b"1")])
        assert examination.carries(Packet("home/a", b"1"))
        return [packet.topic for packet in examination.heard if "fedmq" not in packet.topic]


@pytest.fixture
def shared(request, fleet):
    (fleet.folder / "etc").mkdir()
    shared = Shared(fleet.folder / "etc", CONFIGURATIONS[request.param])
    fleet.fedmq("init", "--host", "127.0.0.1", "--port", free_port(), "--beside", shared.path)
    yield shared
    shared.stop()


@pytest.mark.parametrize("shared", CONFIGURATIONS, indirect=True)
def test_the_lines_to_add_leave_other_clients_as_they_were(shared, fleet):
    before = shared.rights()
    assert any(before)
    shared.apply(json.loads(fleet.fedmq("broker", "--json").stdout)["edits"])
    assert shared.rights() == before
    assert "up to date" in fleet.fedmq("broker").stderr
    access = fleet.stored.settings.access
    for logins, is_let_in in [
        (fleet.stored.logins, True),
        (lambda: [Login("zigbee", "secret")], False),
        (None, False),
    ]:
        with Link(access, "test", [], logins=logins) as link:
            assert Examination(link, access, 1).connect().ok == is_let_in


def test_a_mosquitto_without_listeners_keeps_its_local_one(tmp_path):
    (path := tmp_path / "mosquitto.conf").write_text("persistence true\n")
    _, top = Existing(path).edits(Listener("f", ["h"], 8883, None, tmp_path, timedelta(1)))
    assert top.lines == [
        "per_listener_settings true",
        "listener 1883 localhost",
        "allow_anonymous true",
    ]


@pytest.mark.parametrize("shared", ["open"], indirect=True)
def test_a_shared_mosquitto_needs_only_the_step_that_commands_name(shared, fleet):
    def take_the_step():
        fleet.fedmq("broker")
        shared.process.send_signal(signal.SIGHUP)

    assert "at the top, add:\n\n    per_listener_settings true" in fleet.fedmq("broker").stdout
    shared.apply(json.loads(fleet.fedmq("broker", "--json").stdout)["edits"])
    fleet.start_daemon("coordinator")
    invited = fleet.fedmq("invite", "a")
    assert "systemctl reload mosquitto" in invited.stderr
    take_the_step()
    fleet.join("a", invited.stdout, "--data", write_readings(fleet.folder / "a.csv"))
    fleet.start_agent("a")
    wait_for(fleet.online)
    take_the_step()
    assert fleet.train(task(rounds=1), "--wait")["state"] == "done"
    assert "systemctl reload mosquitto" in fleet.fedmq("revoke", "a").stderr
    take_the_step()
    wait_for(lambda: "refused the login" in fleet.log("a"))


def test_the_certificate_renews_itself_and_holds_for_a_clock_in_1970(fleet):
    program("mosquitto")
    fleet.fedmq("init", "--host", "localhost", "--port", port := free_port())
    fleet.start_broker()
    wait_for(lambda: "listening" in fleet.log("broker"))

    def served():
        return x509.load_pem_x509_certificate(
            ssl.get_server_certificate(("127.0.0.1", port)).encode()
        )

    first, path = served(), fleet.path / "broker/broker.pem"
    assert first.not_valid_before_utc.timestamp() < 0
    path.unlink()
    Authority(fleet.path).keep_current(path, ["localhost", "127.0.0.1"], timedelta(days=100))
    fleet.fedmq("invite", "a")  # which has it look now, and not within a minute
    wait_for(lambda: served() != first)
    assert served().not_valid_after_utc.timestamp() > time.time() + 300 * 86_400
    fleet.kill("broker")
    wait_for(lambda: is_free(port))


def test_a_mosquitto_that_hangs_is_ended(fleet, monkeypatch):
    program("mosquitto")
    fleet.fedmq("init", "--host", "localhost", "--port", port := free_port())
    monkeypatch.setattr(supervisor, "PROBE_SECONDS", 0)
    monkeypatch.setattr(supervisor, "HUNG_SECONDS", 0.5)
    monkeypatch.setattr(supervisor, "_answers", lambda _: False)
    with pytest.raises(UserError, match="stopped answering"):
        broker(Namespace(fleet=fleet.path))
    assert is_free(port)
