"""A simulated fleet whose network a test can watch and spoil."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from coordinator.reports import ENDED
from edge_agent.agent import Agent
from edge_agent.budget.job_accounts import JobAccounts
from edge_agent.budget.schema import MIGRATIONS
from edge_agent.credentials import Credentials
from edge_agent.settings import AgentSettings, Membership
from fedmq.simulation import Simulation
from fedmq_core.database import open_database
from fedmq_core.protocol.envelopes import Opener, Sealer
from fedmq_core.protocol.frames import Frame, frame
from fedmq_core.protocol.keys import PrivateKeys
from fedmq_core.protocol.messages import UP, Update
from fedmq_core.protocol.topics import Topics
from fedmq_core.records import unpack
from tests.support.data import write_readings, write_table
from tests.support.sources import Following

TOPICS = Topics("simulation")


def body(packet):
    return unpack(Frame.parse(packet.payload).body)


def kind(packet):
    whole = not packet.topic.endswith(("events", "status")) and unpack(packet.payload)
    return body(packet)["type"] if whole and "parts" not in whole else None


def device_of(packet):
    return (TOPICS.parse_device(packet.topic) or [None])[0]


@dataclass
class Device:
    settings: AgentSettings
    membership: Membership
    keys: PrivateKeys
    agent: Agent = None
    ailment: str = None


class MemoryFleet(Simulation):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.devices = {}
        self.sent = []
        self.cut_off = set()
        self.tamper = lambda packet: [packet]
        self.carry = self._carry

    def _carry(self, packet):
        self.sent.append(packet)
        return [] if device_of(packet) in self.cut_off else self.tamper(packet)

    def add(self, name, data=None, **settings):
        data = data or write_readings(self.folder / f"{name}.csv", seed=len(self.devices))
        settings = AgentSettings(**{"data": str(data), "allow_no_privacy": True, **settings})
        keys = PrivateKeys.generate()
        self.devices[name] = Device(settings, self.enrol(name, keys), keys)
        self.restart(name)

    def add_several(self, count, **settings):
        for number in range(count):
            self.add(f"d{number}", **settings)

    def add_table(self, features, labels, devices, **settings):
        """Deals the rows out, in order."""
        parts = zip(*(np.array_split(each, devices) for each in (features, labels)), strict=True)
        for number, part in enumerate(parts):
            self.add(f"d{number}", write_table(self.folder / f"{number}.csv", *part), **settings)

    def model_of(self, task, start=None):
        return self.jobs.model(self.finish(self.jobs.submit(task, start)).id)

    def restart(self, name):
        device = self.devices[name]
        ledger = open_database(self.folder / f"{name}.db", MIGRATIONS, create=True)
        ledger.execute("PRAGMA synchronous = OFF")
        readings, home = Following(*device.settings.sources).poll, self.folder / f"{name}.state"
        home.mkdir(exist_ok=True)
        device.agent = Agent(
            device.settings,
            Credentials(device.membership, device.keys, home),
            readings,
            ledger,
            lambda: device.ailment,
        )
        self.connect(device.agent)

    def spent_by(self, name):
        with closing(sqlite3.connect(self.folder / f"{name}.db")) as ledger:
            return sum(account.spent for _, account in JobAccounts(ledger))

    def run_until(self, condition, seconds=3600):
        deadline = self.now + seconds
        while not condition():
            assert self.now < deadline, "the condition never came true"
            self.step()

    def run_for(self, seconds):
        end = self.now + seconds
        self.run_until(lambda: self.now >= end, seconds + 1)

    def finish(self, job):
        self.run_until(lambda: self.jobs.report(job).state in ENDED)
        return self.jobs.report(job)

    def train(self, task):
        return self.finish(self.jobs.submit(task))

    def sent_of(self, message_type):
        return [packet for packet in self.sent if kind(packet) == message_type]

    def lose(self, message_type, *names):
        self.tamper = lambda packet: (
            [] if kind(packet) == message_type and device_of(packet) in names else [packet]
        )

    def heal(self):
        self.cut_off.clear()
        self.tamper = lambda packet: [packet]

    def signed(self, topic, body):
        """A packet from the end that may publish on `topic`."""
        name, channel = TOPICS.parse_device(topic)
        device = self.devices[name].keys
        (packet,) = frame(topic, body, self.keys if channel == "down" else device, device.public)
        return packet

    def as_coordinator(self, name, message):
        packet = self.signed(TOPICS.device(name, "down"), message.pack())
        return self.devices[name].agent.receive(packet, self.now)

    def opened(self, packet):
        """What the coordinator finds sealed in a reply."""
        return Opener(self.keys).open(packet.topic, UP.validate_python(body(packet)))

    def answer_with(self, name, query, answer):
        """Has `name` send these bytes as its answer."""
        update = Update(job=query["job"], round=query["round"])
        sealer = Sealer(self.keys.public, TOPICS.device(name, "up"))
        self.as_device(name, sealer.seal(update, answer))

    def as_device(self, name, message):
        packet = self.signed(TOPICS.device(name, "up"), message.pack())
        return self.coordinator.receive(packet, self.now)
