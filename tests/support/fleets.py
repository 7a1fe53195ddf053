"""A fleet of real processes, run through the commands that users type."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from coordinator.fleet import Fleet
from edge_agent.state import StateDirectory
from fedmq_core.link import Link
from fedmq_core.protocol.topics import Packet
from fedmq_core.session import Change
from tests.support.data import write_readings
from tests.support.waiting import wait_for


def command_line(program, *arguments):
    """`program` is one of ours, or an absolute path."""
    return [str(Path(sys.executable).parent / program), *map(str, arguments)]


def run(program, *arguments, fails=False, **options):
    result = subprocess.run(
        command_line(program, *arguments), capture_output=True, text=True, timeout=120, **options
    )
    assert "Traceback" not in result.stderr, result.stderr
    assert fails is None or bool(result.returncode) == fails, result.stderr
    return result


class RealFleet:
    def __init__(self, folder):
        self.folder = folder
        self.path = folder / "fleet"
        self.processes = {}
        self.mosquitto = None

    @property
    def stored(self):
        return Fleet(self.path)

    def fedmq(self, command, *arguments, **options):
        return run("fedmq", command, "--fleet", self.path, *arguments, **options)

    def bring_up(self, mosquitto=None, *init_options):
        self.mosquitto = mosquitto
        self.fedmq("init", *(["--broker", mosquitto.url] if mosquitto else []), *init_options)
        self.start_broker()
        self.start_daemon("coordinator")

    def start_broker(self):
        self.mosquitto.start() if self.mosquitto else self.start_daemon("broker")

    def kill_broker(self):
        self.mosquitto.stop() if self.mosquitto else self.kill("broker")

    def start_daemon(self, name):
        self._start(name, "fedmq", name, "--fleet", self.path)

    def start_agent(self, name, **options):
        self._start(name, "fedmq-agent", "run", "--state", self.folder / name, **options)

    def _start(self, name, *command, **options):
        with (self.folder / f"{name}.log").open("ab") as log:
            self.processes[name] = subprocess.Popen(command_line(*command), stderr=log, **options)

    def kill(self, name):
        self.processes[name].kill()
        self.processes[name].wait()

    def signal(self, number, *names):
        for name in names:
            self.processes[name].send_signal(number)

    def revive(self, agent):
        """Whether it is frozen or dead."""
        self.signal(signal.SIGCONT, agent)
        if self.processes[agent].poll() is not None:
            self.start_agent(agent)

    def stop_all(self):
        for name in self.processes:
            self.kill(name)
        for name in self.processes:
            assert "Traceback" not in self.log(name), self.log(name)

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def join(self, name, token, *arguments, **options):
        state = self.folder / name
        return run("fedmq-agent", "join", token, "--state", state, *arguments, **options)

    def add_agents(self, names, *join_options, **settings):
        tokens = self.fedmq("invite", *names).stdout.splitlines()
        for seed, (name, token) in enumerate(zip(names, tokens, strict=True)):
            data = self.folder / f"{name}.csv"
            if not data.exists():
                write_readings(data, seed=seed)
            self.join(name, token, "--data", data, *join_options)
            if settings:
                StateDirectory(self.folder / name).save_settings(settings)
            self.start_agent(name)
        wait_for(lambda: self.online() >= set(names))

    def online(self):
        devices = self.stored.devices.report(daemon_running=True)["devices"]
        return {device["name"] for device in devices if device["online"]}

    def status(self):
        return json.loads(self.fedmq("status", "--json").stdout)

    def train(self, task, *arguments, **options):
        task.save(self.folder / "task.toml")
        result = self.fedmq("train", self.folder / "task.toml", "--json", *arguments, **options)
        return json.loads(result.stdout)

    @contextmanager
    def watcher(self):
        settings = self.stored.settings
        with Link(
            settings.access, "watcher", [f"fedmq/{settings.name}/#"], logins=self.stored.logins
        ) as link:
            watcher = Watcher(link)
            wait_for(lambda: Change.CONNECTED in watcher.events())
            yield watcher


class Watcher:
    """Any other client of the broker."""

    def __init__(self, link):
        self.send = link.send
        self._link = link
        self._events = []

    def events(self):
        self._events += self._link.receive(timeout=0)
        return self._events

    def packets(self, suffix=""):
        seen = (event for event in self.events() if isinstance(event, Packet))
        return [packet for packet in seen if packet.topic.endswith(suffix)]

    def latest(self, suffix):
        packets = self.packets(suffix)
        return json.loads(packets[-1].payload) if packets else {}
