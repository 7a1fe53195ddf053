"""Seeded mutants of real messages, correctly signed and sealed, for machines in every phase."""

import base64
import math
import random
import time
import warnings
from collections import Counter
from contextlib import suppress
from typing import get_args

import msgpack
import numpy as np

from coordinator.reports import ENDED
from edge_agent.enrolment import is_welcome, join_request
from edge_agent.settings import Membership
from fedmq_core.errors import Dropped, UserError
from fedmq_core.hashing import digest
from fedmq_core.protocol.envelopes import Opener, Sealer
from fedmq_core.protocol.frames import frame
from fedmq_core.protocol.invitation import PREFIX, Invitation
from fedmq_core.protocol.keys import PrivateKeys
from fedmq_core.protocol.live_models import _signed_bytes
from fedmq_core.protocol.messages import UP, Down, Handover, Join, Probe, Rekey, Up
from fedmq_core.protocol.topics import Packet
from fedmq_core.records import unpack
from tests.support.data import readings, table_task
from tests.support.memory import TOPICS, MemoryFleet, body, device_of, kind

TYPES = [each.model_fields["type"].default for each in get_args(Down | Up | Join)]
QUESTIONS = "questions"
TARGETS = [*TYPES, QUESTIONS]
DEAREST_CPU_SECONDS = 5  # for one message; most take a thousandth of that
_KEYS = PrivateKeys.generate()
EDGES = [
    *(0, 1, -1, 2, 255, 1000, 4096, 10**6, 10**7, 2**31, 2**32, 2**63 - 2, 2**64 - 1, -(2**63)),
    *(0.0, 5e-324, 1e-300, 1e-15, 1e-6, 0.5, 1.0, 1e3, 1e6, 1e9, 3e38, 1.7e308, -1.7e308),
    *(math.inf, math.nan, None, True, False, "", "\0", "%s\n" * 50, "é" * 201, b"", [], {}),
]
JOBS = [
    {"classes": 3},
    {"classes": 3, "private": False},
    {"private": False, "training": {"strategy": "fedprox", "rounds": 2}},
    {"privacy": {"mechanism": "laplace", "epsilon": 8}},
    {"classes": 3, "training": {"strategy": "fedavg", "rounds": 2}},
    {"classes": 3, "private": False, "rows": {"every": 2, "window": 4, "statistics": ["mean"]}},
]


def mutated(value, dice):
    """With one change, mostly deep inside and of the right type, as only those get far."""
    if isinstance(value, dict | list) and value and dice.random() < 0.9:
        key, copy = dice.choice(list(_keys(value))), value.copy()
        copy[key] = mutated(value[key], dice)
        if dice.random() < 0.05:
            del copy[key]
        elif isinstance(value, dict) and dice.random() < 0.05:
            return value | {"unknown": copy[key]}
        return copy
    if dice.random() < 0.15:
        return dice.choice([*EDGES, _nested(dice.choice([8, 400]))])
    if isinstance(value, bytes):
        return mutated_bytes(value, dice)
    if isinstance(value, list):
        return dice.choice([value[1:], value[::-1], value * 2, value[:1] * 4096])
    near = [value + 1, value - 1] if type(value) is int and abs(value) < 2**62 else []
    return dice.choice([*near, *(each for each in EDGES if type(each) is type(value))])


def mutated_bytes(data, dice):
    at = dice.randrange(len(data) + 1)
    number = np.array(dice.choice([0, 1e-45, 3e38, -3e38, math.inf, math.nan]), "<f4").tobytes()
    number = dice.choice([number, np.array(dice.choice([5e-324, 1.7e308, -1e200])).tobytes()])
    aligned = at - at % len(number)
    return dice.choice(
        [
            data[:at],
            data * 2,
            bytes(len(data)),
            dice.randbytes(len(data)),
            data[:at] + dice.randbytes(1) + data[at + 1 :],
            data[:at] + dice.choice([b"\xdd", b"\xdf", b"\xc6"]) + b"\xff" * 4 + data[at:],
            data[:aligned] + number + data[aligned + len(number) :],
            number * (len(data) // len(number)),
        ]
    )


def repacked(packed, dice):
    with suppress(ValueError):
        if dice.random() < 0.9:
            return msgpack.packb(mutated(unpack(packed), dice))
    return mutated_bytes(packed, dice)


def _keys(container):
    """A part with more in it is chosen more often."""
    for key in container if isinstance(container, dict) else range(len(container)):
        yield from [key] * (6 if isinstance(container[key], dict) else 1)


def _nested(depth):
    return [_nested(depth - 1)] if depth else []


class FuzzedFleet(MemoryFleet):
    """Mutants of one type of message arrive just before the real one."""

    def __init__(self, folder, seed):
        self.dice, self.target, self.tried, self.joining = random.Random(seed), None, Counter(), {}
        self._seen = set()
        super().__init__(folder)
        self.tamper = self._with_mutants

    def invite(self, name):
        self._invitation = super().invite(name)
        return self._invitation

    def enrol(self, name, keys):
        self.joining[name] = keys
        return super().enrol(name, keys)

    def run(self, target, job):
        self.target = target
        features, labels = readings(3000, seed=0)
        devices = 5 if job.get("private") is False else 3
        features[:600, 2] = 85  # so that the job has a screen
        self.add_table(features, labels, devices, lifetime_epsilon=1000)
        task = table_task(3, **{"training": {"rounds": 2}, "round": {"timeout": 4}, **job})
        number = self.jobs.submit(task)
        while self.jobs.state(number) not in ENDED and self.now < 60:
            self.step()
            if target == "refusal":  # falls ill between the roll call and the query
                self.devices["d2"].ailment = "too_hot"
        self.run_for(3)
        self._rare_messages()

    def interrogate(self, count):
        """Puts mutants of the job and its queries to a device, each under a number that is new."""
        down = TOPICS.device("d2", "down")
        sent = [body(each) for each in self.sent if each.topic == down and kind(each)]
        offer = next(each for each in sent if each["type"] == "roll_call" and "job" in each)
        queries = [each for each in sent if each["type"] == "query"]
        queries = [each for each in queries if each["question"]["kind"] != "again"]
        for number in range(2**40, 2**40 + count):
            if number % 10 == 0:
                job = offer["job"] | {"uid": self.dice.randbytes(8)}
                message = offer | {"job": mutated(job, self.dice) if number % 20 else job}
            else:
                query = self.dice.choice(queries) | {"masking": None, "spend": 1e-6}
                message = mutated(query, self.dice)
            if isinstance(message, dict):
                numbered = msgpack.packb(message | {"call": number, "round": number})
                device = self.joining["d2"].public
                for packet in frame(down, numbered, self.keys, device):
                    self.feed(packet)

    def _rare_messages(self):
        down, up = (TOPICS.device("d0", channel) for channel in ("down", "up"))
        heirs = {up: self.devices["d0"].keys.successor(), down: self.keys.successor()}
        self.deliver([self.signed(up, Probe(padding=b"1234").pack())])
        for topic, heir in heirs.items():
            handover = Handover(lineage=heir.lineage).pack()
            self.deliver(frame(topic, handover, heir, self.devices["d0"].keys.public))
        self.deliver([self.signed(TOPICS.device("d1", "down"), Rekey().pack())])
        self.deliver(join_request(self.invite("d1"), self.joining["d1"]))

    def _with_mutants(self, packet):
        if kind(packet) == self.target and packet not in self._seen:
            self._seen.add(packet)
            for _ in range(self.dice.choice([1, 2, 6])):
                for mutant in self._mutant(packet):
                    self.feed(mutant)
        return [packet]

    def feed(self, packet):
        machine, started = self.agents.get(packet.topic, self.coordinator), time.process_time()
        drops = machine.dropped.total()
        machine.receive(packet, self.now)
        is_taken = machine.dropped.total() == drops
        if self.target == "welcome":  # which `fedmq-agent join` reads without an agent
            with suppress(UserError):
                is_taken = is_welcome(packet, self._invitation, self.joining[device_of(packet)])
        assert time.process_time() - started < DEAREST_CPU_SECONDS
        self.tried["taken" if is_taken else "dropped"] += 1

    def _mutant(self, packet):
        dice, message = self.dice, body(packet)
        if dice.random() < 0.1:
            return [Packet(packet.topic, repacked(packet.payload, dice))]
        if dice.random() < 0.7 and self._mutates_within(message, packet.topic):
            packed = msgpack.packb(message)
        else:
            packed = repacked(msgpack.packb(message), dice)
        device = self.joining[device_of(packet)]
        sender = self.keys if packet.topic.endswith("down") else device
        with suppress(ValueError):  # too long for any sender
            return frame(packet.topic, packed, sender, device.public)
        return []

    def _mutates_within(self, message, topic):
        """Changes what is sealed or signed inside `message`, if it has such a part."""
        if self.target == "deployment":
            packed = repacked(message["model"]["packed"], self.dice)
            signature = self.keys.sign(_signed_bytes(self.settings.name, packed))
            message["model"] = {"packed": packed, "signature": signature}
            return True
        if self.target in ("update", "reveal"):
            with suppress(Dropped):
                reply = UP.validate_python(message)
                secret = repacked(Opener(self.keys).open(topic, reply), self.dice)
                reply = Sealer(self.keys.public, topic).seal(reply, secret)
                message |= {"key": reply.key, "sealed": reply.sealed}
                return True
        return False


def fuzz(folder, target, seed):
    """Raises whatever either end lets out. Returns how many mutants were dropped and taken."""
    fleet = FuzzedFleet(folder, f"{target} {seed}")
    is_masked = target in ("set_up", "prepared", "unmask", "reveal")
    jobs = [job for job in JOBS if job.get("private", True) or not is_masked]
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        fleet.run(target, jobs[seed % len(jobs)])
        if target == QUESTIONS:
            fleet.interrogate(200)
    return fleet.tried


def fuzz_tokens(invitation, count):
    """With the right checksum, and read as far as `fedmq-agent join` does before it connects."""
    dice, tried = random.Random(0), Counter()
    for _ in range(count):
        broker = mutated_bytes(b"mqtts://[::1]:8883/a?b", dice).decode("latin-1")
        packed = repacked(invitation.pack(), dice)
        packed = dice.choice([packed, packed, invitation.replace(broker=broker).pack()])
        token = PREFIX + base64.urlsafe_b64encode(packed + digest(packed)[:4]).decode()
        try:
            read = Invitation.from_token(token)
            Membership.offered_by(read)
            join_request(read, _KEYS)
            tried["read"] += 1
        except UserError:
            tried["refused"] += 1
    return tried
