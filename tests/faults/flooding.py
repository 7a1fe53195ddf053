"""Junk of every kind, for a fleet that a test has started on its own Mosquitto."""

import random
from itertools import count, cycle, islice
from typing import NamedTuple

import msgpack
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from broker.mosquitto import TUNING
from coordinator.reports import ENDED
from edge_agent.enrolment import join_request
from edge_agent.state import StateDirectory
from fedmq_core.protocol.frames import PART_BYTES, frame
from fedmq_core.protocol.invitation import Invitation
from fedmq_core.protocol.keys import PrivateKeys
from fedmq_core.protocol.messages import Hello, Probe
from fedmq_core.protocol.status import OFFLINE
from fedmq_core.protocol.topics import Packet, Topics
from tests.support.data import task
from tests.support.usage import bytes_in, cpu_seconds, peak_mib
from tests.support.waiting import wait_for

MOST_GROWTH_MIB = 40
KINDS = [
    "garbage",
    "forged",
    "large_forged",
    "nested",
    "oversized",
    "joins",
    "replays",
    "requests",
    "statuses",
    "many_topics",
]


class Junk:
    """Each method of `KINDS` gives packets without end."""

    def __init__(self, fleet, coordinator, victim, victims_keys, recorded):
        """The victim's keys only stand in for having overheard its hello and its doctor's probe."""
        self._topics, self._victim, self._recorded = Topics(fleet), victim, recorded
        self._coordinator, self._victims_keys = coordinator, victims_keys
        self._up, self._down = (self._topics.device(victim, each) for each in ("up", "down"))
        self._stranger, self._dice = PrivateKeys.generate(), random.Random(0)

    def mixed(self, kinds=KINDS):
        sources = [getattr(self, kind)() for kind in kinds]
        return map(next, cycle(sources))

    def garbage(self):
        topics = cycle([self._up, self._down, self._topics.device(self._victim, "join")])
        return (Packet(topic, self._dice.randbytes(100)) for topic in topics)

    def forged(self):
        return self._forgeries(Hello().pack())

    def large_forged(self):
        return self._forgeries(bytes(PART_BYTES))

    def nested(self):
        return self._forgeries(msgpack.packb({"lineage": [[[]] * 4000] * 29}))

    def oversized(self):
        return (Packet(topic, bytes(130_000)) for topic in cycle([self._up, self._down]))

    def joins(self):
        """Signed and sealed as they should be, with a secret that was never given out."""
        fields = {"secret": bytes(32), "coordinator": self._coordinator, "broker": ""}
        names = [self._victim, *(f"stranger{number}" for number in range(20))]
        invitations = [Invitation(fleet=self._topics.fleet, device=it, **fields) for it in names]
        return cycle(join_request(each, self._stranger)[0] for each in invitations)

    def replays(self):
        return cycle(each for each in self._recorded if each.topic in (self._up, self._down))

    def requests(self):
        keys, messages = self._victims_keys, (Hello(), Probe(padding=bytes(1000)))
        return cycle(frame(self._up, each.pack(), keys, keys.public)[0] for each in messages)

    def statuses(self):
        topics = [self._topics.status, self._topics.device(self._victim, "status")]
        return cycle(Packet(topic, it, True) for it in (OFFLINE, b"{") for topic in topics)

    def many_topics(self):
        channels = zip(count(), cycle(["status", "up", "join"]))
        return (Packet(self._topics.device(f"x{n}", it), OFFLINE, True) for n, it in channels)

    def _forgeries(self, body):
        keys, topics = self._stranger, (self._up, self._down, self._up.replace("/up", "/join"))
        return cycle(frame(topic, body, keys, keys.public)[0] for topic in topics)


def publish(mosquitto, packets, most):
    """As fast as the broker takes them. It returns once the broker has them all."""
    client = Client(CallbackAPIVersion.VERSION2)
    client.connect("127.0.0.1", mosquitto.port)
    for packet in islice(packets, most):
        client.publish(packet.topic, packet.payload, retain=packet.retain)
        while client.want_write():
            assert not client.loop(timeout=1)
    last = client.publish("flood/end", b"", qos=1)
    while not last.is_published():
        assert not client.loop(timeout=1)
    client.disconnect()


def weather(fleet, mosquitto, kinds, packets, devices):
    """Trains while d0's topics are flooded. Returns what each daemon spent on it."""
    mosquitto.options += TUNING
    fleet.bring_up(mosquitto)
    fleet.add_agents([f"d{number}" for number in range(devices)])
    with fleet.watcher() as watcher:
        fleet.train(task(rounds=1), "--wait")
        recorded = watcher.packets()
    stored, keys = fleet.stored, StateDirectory(fleet.folder / "d0").keys()
    junk = Junk(stored.settings.name, stored.keys.public, "d0", keys, recorded).mixed(kinds)
    before = {name: _Usage.of(fleet, name) for name in ("coordinator", "d0")}

    job = fleet.train(task(rounds=10, round={"pause": 0.1}))["id"]
    publish(mosquitto, junk, packets)
    wait_for(lambda: stored.jobs.state(job) in ENDED, seconds=300)

    report = stored.jobs.report(job)
    assert (report.state, report.round) == ("done", 10)
    assert {each.outcome for each in stored.jobs.rounds.closed(job)} == {"counted"}
    growth = {name: _Usage.of(fleet, name).since(usage) for name, usage in before.items()}
    for each in growth.values():
        assert each.peak_mib < MOST_GROWTH_MIB, growth
        assert each.log_lines < report.rounds + 15, growth
        assert each.disk_mib < 5, growth  # SQLite's log is used again from 4 MB
    return growth | {"slowest round": max(it.seconds for it in stored.jobs.rounds.closed(job))}


class _Usage(NamedTuple):
    peak_mib: float
    cpu_seconds: float
    log_lines: int
    disk_mib: float

    @classmethod
    def of(cls, fleet, name):
        process = fleet.processes[name]
        folder = fleet.path if name == "coordinator" else fleet.folder / name
        lines = fleet.log(name).count("\n")
        return cls(peak_mib(process), cpu_seconds(process), lines, bytes_in(folder) / 2**20)

    def since(self, earlier):
        return _Usage(*(round(now - then, 2) for now, then in zip(self, earlier, strict=True)))
