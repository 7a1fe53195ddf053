"""Holds the invariants against the packets that really left each process, and what it committed.

It has every key, and reads the wire by itself. Its taps take from the product only what no packet
shows: what each answer was made of, and the sum that the coordinator learns from.
"""

import os
from collections import Counter, defaultdict
from contextlib import ExitStack, contextmanager, suppress
from itertools import combinations
from types import SimpleNamespace
from typing import NamedTuple
from unittest.mock import patch

import msgpack
import numpy as np

from coordinator.strategies.plan import Plan
from edge_agent.budget.balances import Balances
from edge_agent.rows.permit import CALENDAR, POSITIONS
from fedmq_core.errors import Dropped
from fedmq_core.privacy import noise
from fedmq_core.privacy.door import PlainDoor, PrivateDoor
from fedmq_core.protocol.envelopes import Opener
from fedmq_core.protocol.messages import UP
from tests.faults.schedules.limits import ROUNDING, WHOLE_DEVICE, Spending, is_within
from tests.faults.schedules.logbooks import readings_in

COUNTS_ONCE = "an update counts at most once"
MODELS_STAY = "a published model version never changes"
JOB_BUDGET = "no job's budget is overdrawn"
LIFETIME_BUDGET = "no lifetime budget is overdrawn"
CHARGES_STAY = "no crash undoes a charge"
FRESH_MASKS = "no mask is reused"
FRESH_NOISE = "no noise is reused, or drawn again for one round"
ONE_SHARE = "no device gives out both kinds of share"
JOBS_END = "every job ends once the network heals"
CALM_ROUNDS_COUNT = "no round falls short once the network heals"
NO_FALSE_BLAME = "only a broken device spoils a round or is blamed"

_SHORTEST_TELLING_NOISE = 5  # shorter draws may be equal by chance


class Violation(AssertionError):
    def __init__(self, invariant, evidence):
        super().__init__(f"broken: {invariant}: {evidence}")
        self.invariant = invariant


def require(holds, invariant, evidence):
    if not holds:
        raise Violation(invariant, evidence)


def message_in(packet):
    return msgpack.unpackb(msgpack.unpackb(packet.payload)["body"])


class Makings(NamedTuple):
    """Of a private answer."""

    readings: np.ndarray
    exact: np.ndarray
    masks: list[np.ndarray]  # one or none
    draws: list[bytes]  # behind the noise


class Observer:
    def __init__(self, scenario, coordinator_keys):
        self._specs = {spec.name: spec for spec in scenario.devices}
        self._broken = scenario.broken
        self._keys = coordinator_keys
        self.offers = {}  # by job
        self.queries = {}  # by round and device
        self._newest_round = None
        self._makings = {}  # by answer
        self._answers = {}  # by round and device
        self._parts = defaultdict(list)  # by round: the answers without masks, and their bits
        self._excused = set()  # rounds that may fall short
        self._sum = None
        self._learned_from = set()
        self._spending = defaultdict(Spending)
        self._paid = defaultdict(dict)  # by job and round
        self._firsts = {}  # whatever may never change or come twice

    @contextmanager
    def tapping(self):
        answer, advance = PrivateDoor.answer, Plan.advance

        def answering(door, rows, charge, masks, whole_noise):
            exact = np.append(door.integers(rows), 0).view(np.uint64)
            made = Makings(readings_in(rows), exact, masks=[], draws=[])
            masks = masks and _noting(made.masks, masks)
            source = SimpleNamespace(urandom=_noting(made.draws, os.urandom))
            with patch.object(noise, "os", source):
                vector = answer(door, rows, charge, masks, whole_noise)
            self._makings[vector] = made
            return vector

        def reading(read):
            def tapped(door, summed, *counts, **named):
                self._sum = summed.copy()
                return read(door, summed, *counts, **named)

            return tapped

        def advancing(plan, progress, step, total):
            self._check_sum(self._newest_round, total.devices)
            return advance(plan, progress, step, total)

        with ExitStack() as taps:
            taps.enter_context(patch.object(PrivateDoor, "answer", answering))
            taps.enter_context(patch.object(Plan, "advance", advancing))
            for door in (PlainDoor, PrivateDoor):
                taps.enter_context(patch.object(door, "read", reading(door.read)))
            yield

    def see(self, packet):
        """Call it as the packet leaves, whether or not it will arrive."""
        *_, device, channel = packet.topic.split("/")
        if channel not in ("up", "down"):
            return
        match message := message_in(packet):
            case {"type": "roll_call", "job": offer}:
                self.offers[offer["id"]] = offer
            case {"type": "query", "round": round}:
                self.queries[round, device], self._newest_round = message, round
            case {"type": "set_up", "round": round}:
                self._newest_round = round
            case {"type": "refusal", "round": round}:
                self._excused.add(round)
            case {"type": "handover"} if channel == "up":  # it was asked under its former keys
                self._excused.add(self._newest_round)
            case {"type": "deployment", "model": {"packed": packed}}:
                number = msgpack.unpackb(packed)["number"]
                self._stays(MODELS_STAY, f"live model {number}", packed)
            case {"type": "update", "round": round}:
                self._see_answer(device, round, self._unsealed(packet.topic, message))
            case {"type": "reveal", "round": round}:
                shares = msgpack.unpackb(self._unsealed(packet.topic, message))["shares"]
                dealers = self.queries[round, device]["masking"]["mask_keys"]
                for dealer, share in zip(dealers, shares, strict=True):
                    self._stays(ONE_SHARE, f"{device}'s share for mask key {dealer.hex()}", share)

    def audit_coordinator(self, database):
        """Call it when nothing is uncommitted."""
        for version, *model in database.execute("SELECT version, job, round, document FROM models"):
            self._stays(MODELS_STAY, f"version {version}", model)
        stored = Counter(
            dict(database.execute("SELECT job, spent + spent_held_out FROM job_totals"))
        )
        for job, spends in self._paid.items():
            spent = sum(spends.values())
            evidence = f"job {job} spent {spent}, and the coordinator has stored {stored[job]}"
            require(spent <= ROUNDING * stored[job], CHARGES_STAY, evidence)
        for (round,) in database.execute("SELECT number FROM rounds WHERE outcome = 'spoiled'"):
            is_excused = (round, self._broken) in self._answers
            require(is_excused, NO_FALSE_BLAME, f"round {round} was spoiled")
        for (name,) in database.execute("SELECT name FROM devices WHERE faulty"):
            require(name == self._broken, NO_FALSE_BLAME, f"{name} is marked as faulty")

    def audit_calm_rounds(self, database, after):
        query = "SELECT number FROM rounds WHERE outcome = 'below_quorum' AND number > ?"
        for (round,) in database.execute(query, (after,)):
            require(round in self._excused, CALM_ROUNDS_COUNT, f"round {round}")

    def audit_ledger(self, device, database):
        """Call it when nothing is uncommitted."""
        keys, stored = self._specs[device].logbook.keys, np.zeros(WHOLE_DEVICE + 1)
        is_dated = self._specs[device].logbook.is_dated
        for start, stop, spent in Balances(database).of(CALENDAR if is_dated else POSITIONS):
            stored[:WHOLE_DEVICE][(start <= keys) & (keys < stop)] = spent.rho
        by_job = Counter()
        for (packed,) in database.execute("SELECT account FROM jobs"):
            account = msgpack.unpackb(packed)
            by_job[account["job"]] += account["spent"] + account["spent_apart"]
        stored[WHOLE_DEVICE] = database.value("SELECT rho FROM device_spending")
        spending = self._spending[device]
        is_covered = (spending.lifetime[:, 0] <= ROUNDING * stored).all()
        require(is_covered, CHARGES_STAY, f"{device}'s readings have spent more than it has stored")
        for job, costs in spending.by_job.items():
            spent = costs[:, int(self.offers[job]["guarantee"]["mechanism"] == "laplace")].max()
            evidence = f"{device} spent {spent} on job {job}, and has stored {by_job[job]}"
            require(spent <= ROUNDING * by_job[job], CHARGES_STAY, evidence)

    def _see_answer(self, device, round, answer):
        what, query = f"{device}'s answer in round {round}", self.queries[round, device]
        guarantee = self.offers[query["job"]].get("guarantee")
        if (round, device) in self._answers:
            require(answer == self._answers[round, device], FRESH_NOISE, f"{what} has changed")
            return
        self._answers[round, device] = answer
        if device == self._broken:
            return
        if not guarantee:
            self._parts[round].append(np.frombuffer(answer, "<f4").astype(float))
            return
        made = self._makings[answer]
        part, unused = _unmasked(answer, made)
        self._parts[round].append((part, unused))
        if made.masks:
            self._stays(FRESH_MASKS, f"the use of the mask {made.masks[0][:2]}", what)
        if made.readings.any():
            self._charge(device, query, guarantee, made.readings)
            self._check_noise(what, made, (part - (made.exact << unused)).view(np.int64) >> unused)

    def _check_noise(self, what, made, on_the_wire):
        require(made.draws, FRESH_NOISE, f"nothing random was drawn for {what}")
        self._stays(FRESH_NOISE, f"the use of the random bytes {made.draws[0][:16].hex()}", what)
        if len(on_the_wire) > _SHORTEST_TELLING_NOISE:
            self._stays(FRESH_NOISE, f"the use of the noise {on_the_wire.tolist()}", what)

    def _charge(self, device, query, guarantee, readings):
        job, spending, owner = query["job"], self._spending[device], self._specs[device].settings
        spending.add(job, guarantee, query["spend"], readings)
        self._paid[job][query["round"]] = query["spend"]
        when, costs = f"{device} in round {query['round']}", spending.by_job[job]
        if guarantee["mechanism"] == "laplace":
            is_kept = costs[:, 1].max() <= ROUNDING * guarantee["epsilon"]
        else:
            is_kept = is_within(costs, guarantee["epsilon"], guarantee["delta"])
        require(is_kept, JOB_BUDGET, when)
        for accounts, epsilon in [
            (spending.lifetime[:WHOLE_DEVICE], owner.lifetime_epsilon),
            (spending.lifetime[WHOLE_DEVICE], owner.lifetime_device_epsilon),
        ]:
            require(is_within(accounts, epsilon, owner.lifetime_delta), LIFETIME_BUDGET, when)

    def _check_sum(self, round, devices):
        require(round not in self._learned_from, COUNTS_ONCE, f"round {round} counted twice")
        self._learned_from.add(round)
        is_explained = any(map(self._add_up, combinations(self._parts[round], devices)))
        require(is_explained, COUNTS_ONCE, f"no {devices} answers make the sum of round {round}")

    def _add_up(self, parts):
        if self._sum.dtype.kind == "f":
            return np.allclose(sum(parts), self._sum, rtol=1e-9, atol=1e-9)
        return np.array_equal(sum(part for part, _ in parts), self._sum << parts[0][1])

    def _stays(self, invariant, what, value):
        first = self._firsts.setdefault(what, value)
        if value != first:
            raise Violation(invariant, f"{what} was {first!r:.200}, and then {value!r:.200}")

    def _unsealed(self, topic, message):
        reply = UP.validate_python(message)
        for keys in self._keys[:0:-1]:
            with suppress(Dropped):
                return Opener(keys).open(topic, reply)
        return Opener(self._keys[0]).open(topic, reply)


def _unmasked(answer, made):
    """Shifted to the top of 64 bits, where sums wrap as the ring's do; and by how many bits."""
    width = len(answer) // len(made.exact)
    chunks = (answer[at : at + width] for at in range(0, len(answer), width))
    words = np.array([int.from_bytes(chunk, "little") for chunk in chunks], np.uint64)
    unused = 64 - 8 * width
    return (words - sum(made.masks)) << unused, unused


def _noting(results, function):
    def noted(*arguments):
        results.append(function(*arguments))
        return results[-1]

    return noted
