"""Follows docs/deployment.md's own commands, on Mosquitto with TLS and ACLs.

Each machine is a folder under which `install` writes, and whose services this test then starts.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from broker.embedded import free_port
from coordinator.fleet import Fleet
from edge_agent.state import StateDirectory
from fedmq_core.link import Link
from fedmq_core.protocol.invitation import Invitation
from fedmq_core.protocol.logins import Login
from fedmq_core.protocol.topics import Packet, Topics
from fedmq_core.session import Refused
from tests.support import schemas
from tests.support.data import write_readings
from tests.support.fleets import Watcher
from tests.support.mosquitto import program
from tests.support.services import Service
from tests.support.waiting import wait_for

PAGE = (Path(__file__).parent.parent / "docs/deployment.md").read_text()
SCRIPT = "".join(re.findall("```sh\n(.*?)```", PAGE, re.DOTALL)).splitlines()
NAMES = ["pi-001", "pi-002", "pi-003"]
TOPICS = Topics("home")


class Site:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.fleet_path = folder / "hub/var/lib/fedmq"
        self.unfollowed = list(SCRIPT)
        self.services = {}

    def line(self, cue, device="pi-001"):
        """The page's line with `cue` in it, moved to loopback and to this test's folders."""
        (line,) = (each for each in SCRIPT if cue in each)
        self.unfollowed = [each for each in self.unfollowed if each != line]
        for old, new in {
            "sudo ": "",
            "--host hub.local": f"--host localhost --port {self.port}",
            "hub.local -p 8883": f"localhost -p {self.port}",
            "/var/lib/fedmq": self.fleet_path,
            "fedmq install": "fedmq install --fleet /var/lib/fedmq --root hub",
            "install --config": f"install --root {device} --config",
            "/mnt/card": device,
            "agent install": "agent install --state /var/lib/fedmq-agent",
            "< tokens/pi-001": f"< tokens/{device}",
        }.items():
            line = line.replace(old, str(new))
        return line

    def follow(self, cue, device="pi-001", then=""):
        environment = {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "FEDMQ_FLEET": str(self.fleet_path),
            "FEDMQ_STATE": str(self.state(device).path),
        }
        command = ["bash", "-c", self.line(cue, device) + then]
        options = {"cwd": self.folder, "env": os.environ | environment, "timeout": 120}
        result = subprocess.run(command, capture_output=True, text=True, **options)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def start(self, machine, name):
        self.services[machine, name] = service = Service(self.folder / machine, name)
        return service.wait_until_ready()

    def state(self, device):
        return StateDirectory(self.folder / device / "var/lib/fedmq-agent")

    def devices(self):
        return {it["name"]: it for it in Fleet(self.fleet_path).devices.report(True)["devices"]}

    def online(self):
        return [name for name, device in self.devices().items() if device["online"]]

    def link(self, login, topics):
        access = Fleet(self.fleet_path).settings.devices_access
        return Link(access, os.urandom(8).hex(), topics, logins=lambda: [login])

    def is_refused(self, login):
        with self.link(login, []) as link:
            wait_for(lambda: link.is_connected or link.failure)
            return isinstance(link.failure, Refused)


@pytest.fixture
def site(tmp_path):
    program("mosquitto"), program("mosquitto_sub")
    site = Site(tmp_path)
    yield site
    for service in site.services.values():
        service.stop()


def test_from_nothing_through_training_to_revocation(site):
    site.follow("fedmq init")
    site.follow("fedmq install")
    site.start("hub", "fedmq-broker")
    site.start("hub", "fedmq-coordinator")
    site.follow("fedmq doctor")
    site.follow("fedmq invite")
    assert len(list((site.folder / "tokens").iterdir())) == 200

    for seed, name in enumerate(NAMES):
        (logs := site.folder / name / "logs").mkdir(parents=True)
        write_readings(logs / "today.csv", seed=seed)
        settings = re.search("```toml\n(.*?)```", PAGE, re.DOTALL)[1]
        (site.folder / "agent.toml").write_text(settings.replace("/home/pi/logs", str(logs)))
        site.follow("--root /mnt/card" if name == "pi-002" else "install --config", name)
        site.start(name, "fedmq-agent")
    wait_for(lambda: site.online() == NAMES)
    assert re.search(
        r"pi-002 +online +\d\S+ +pi-4.*197 invited", site.follow("fedmq devices"), re.DOTALL
    )
    write_readings(site.folder / "sample.csv")
    site.follow("fedmq task")
    site.follow("fedmq login")
    alice = Login("alice.reader", (site.folder / "alice.password").read_text().strip())
    with site.link(alice, ["#"]) as link:
        watcher = Watcher(link)
        wait_for(lambda: watcher.latest("pi-003/status"))
        assert "Model 1 is live" in site.follow("fedmq train")
        wait_for(lambda: watcher.latest("pi-003/status")["live_models"] == {"state": 1})
        check_the_story(watcher)
    assert len(site.follow("mosquitto_sub", then=" -C 4 -W 20").splitlines()) == 4
    assert "1,000 rows fit job 1" in site.follow("fedmq-agent doctor")
    check_that_logins_are_confined(site, alice)

    logins = [site.state(name).credentials().logins()[0] for name in NAMES]
    site.follow("fedmq rotate")
    wait_for(lambda: not any(device["rekey_due"] for device in site.devices().values()))
    wait_for(lambda: all(map(site.is_refused, logins)) and site.online() == NAMES)
    site.follow("fedmq backup")
    site.follow("fedmq replace")
    login = site.state("pi-001").credentials().logins()[0]
    with site.link(login, []) as link:
        wait_for(lambda: link.is_connected)
        site.follow("fedmq revoke")
        wait_for(lambda: isinstance(link.failure, Refused))
    wait_for(lambda: "<4>no link" in site.services["pi-001", "fedmq-agent"].log())
    assert "Job 2 is done" in site.follow("fedmq train")
    assert {round.cohort for round in Fleet(site.fleet_path).jobs.rounds.closed(2)} == {1}
    assert site.unfollowed == []


def check_the_story(watcher):
    packets = watcher.packets()
    for packet in packets:
        jsonschema.validate(json.loads(packet.payload), schemas.published_for(packet.topic))
    events = [json.loads(packet.payload) for packet in watcher.packets("events")]
    rounds = [event for event in events if event["event"] == "round"]
    assert {(event["outcome"], event["answers"]) for event in rounds} == {("counted", 3)}
    assert 0 < rounds[0]["epsilon"] < rounds[-1]["epsilon"] == 3
    status = wait_for(
        lambda: watcher.latest("home/status")["live_models"] and watcher.latest("home/status")
    )
    assert (status["last_job"]["state"], status["devices_online"]) == ("done", 3)


def check_that_logins_are_confined(site, alice):
    channels = ("join", "up", "down", "status")
    anothers = [TOPICS.device("pi-002", channel) for channel in channels] + [TOPICS.events]
    own = TOPICS.device("pi-001", "status")
    tokens = [(site.folder / f"tokens/{name}.token").read_text() for name in ("pi-001", "pi-200")]
    used, open_one = (Login(*Invitation.from_token(token).login) for token in tokens)
    assert site.is_refused(used)
    assert site.is_refused(Login(None, None))
    coordinator = Fleet(site.fleet_path).logins()[0]
    for login, may_read, may_write in [
        (site.state("pi-001").credentials().logins()[0], {own, TOPICS.status}, {own}),
        (open_one, {TOPICS.status}, set()),
        (alice, {own, TOPICS.status, TOPICS.events, TOPICS.device("pi-002", "status")}, set()),
    ]:
        topics = [*anothers, TOPICS.status, TOPICS.device(alice.username, "status"), own]
        with site.link(coordinator, ["#"]) as ours:
            with site.link(login, ["#", *topics]) as theirs:
                wait_for(lambda: theirs.is_connected and ours.is_connected)
                suspect, witness = Watcher(theirs), Watcher(ours)
                suspect.send(Packet(topic, b'"written"') for topic in topics)
                witness.send(Packet(topic, b'"read"') for topic in [*anothers, own, TOPICS.status])
                wait_to_hear(suspect, TOPICS.status, b'"read"')
            witness.send([Packet(TOPICS.events, b'"done"')])
            wait_to_hear(witness, TOPICS.events, b'"done"')
        assert heard(suspect, b'"read"') == may_read
        assert heard(witness, b'"written"') == may_write


def wait_to_hear(watcher, topic, payload):
    wait_for(lambda: topic in heard(watcher, payload))


def heard(watcher, payload):
    return {packet.topic for packet in watcher.packets() if packet.payload == payload}


@pytest.mark.parametrize("name", schemas.PAYLOADS)
def test_the_published_schemas_are_current(name):
    assert json.loads((schemas.FOLDER / f"{name}.json").read_text()) == schemas.schema(name)
