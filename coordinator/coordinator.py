"""The coordinator's end of the protocol."""

import math
import time
from collections.abc import Callable

from coordinator.deployer import Deployer
from coordinator.device_store import DeviceStore
from coordinator.job_run import JobRun
from coordinator.job_store import JobStore
from coordinator.outbox import Outbox
from coordinator.registry import Registry
from coordinator.roster import Member, Roster
from fedmq_core.database import Database
from fedmq_core.errors import Dropped
from fedmq_core.machine import Machine
from fedmq_core.protocol.frames import Frame
from fedmq_core.protocol.invitation import digest
from fedmq_core.protocol.keys import PrivateKeys, can_agree
from fedmq_core.protocol.messages import JOIN, UP, Hello, Presence, Refusal, Welcome, parse
from fedmq_core.protocol.status import OFFLINE, CoordinatorStatus
from fedmq_core.protocol.topics import Packet, Topics

RECORD_PAUSE_SECONDS = 0.25


class Coordinator(Machine):
    def __init__(
        self,
        fleet: str,
        keys: PrivateKeys,
        database: Database,
        calendar: Callable[[], float] = time.time,
    ) -> None:
        """`calendar` gives the time for schedules, which must hold across restarts."""
        self._calendar = calendar
        self._topics = topics = Topics(fleet)
        super().__init__(
            keys,
            topics.status,
            [topics.device("+", "join"), topics.device("+", "up"), topics.device("+", "status")],
        )
        self._devices = DeviceStore(database)
        self._jobs = JobStore(database)
        self._registry = Registry(database)
        self._outbox = Outbox(topics, keys)
        self._roster = Roster(self._devices.keys(), self._devices.boot(), self._outbox)
        self._deployer = Deployer(fleet, keys, self._registry, self._roster)
        self._run: JobRun | None = None
        self._connected = False
        self._recorded = (False, 0)
        self._recorded_at = -math.inf
        self._jobs.rounds.interrupt_open()

    def connected(self, now: float) -> list[Packet]:
        self._connected = True
        self._doubt_everyone()
        return []

    def disconnected(self) -> None:
        self._connected = False
        self._doubt_everyone()

    def tick(self, now: float) -> list[Packet]:
        self._jobs.queue_those_due(self._calendar())
        if self._run or self._jobs.first_in_line():
            # One commit closes a round and opens the next, and no cancellation slips in between.
            with self._jobs.transaction():
                self._run_jobs(now)
        if self._connected:
            self._deployer.tick(now)
            self._roster.tick(now)
        self._record(now)
        return self._outbox.drain()

    def status(self) -> CoordinatorStatus:
        members = self._roster.members.values()
        return CoordinatorStatus(
            devices=len(members),
            devices_online=sum(member.online for member in members),
            job=self._run.status() if self._run else None,
            dropped=dict(self.dropped),
        )

    def _run_jobs(self, now: float) -> None:
        before = self._run
        if self._run and self._jobs.state(self._run.job.id) == "cancelled":
            self._run.cancelled()
        elif self._run:
            self._run.tick(now, self._connected)
            if schedule := self._run.repeats:
                self._jobs.repeat(self._run.job.id, schedule, self._calendar())
        if not self._run or self._run.has_ended:
            job = self._jobs.first_in_line()
            self._run = (
                JobRun(job, self._jobs, self._registry, self._roster, self._outbox) if job else None
            )
        if self._run is not before:
            self._roster.offer(self._run.job if self._run else None)

    def _handle(self, packet: Packet, now: float) -> list[Packet]:
        name, channel = self._topics.parse_device(packet.topic) or ("", "")
        member = self._roster.members.get(name)
        if channel == "join":
            self._enrol(name, packet)
        elif channel == "up" and member is None:
            raise Dropped("forged")
        elif channel == "up" and member:
            self._hear(member, packet, now)
        elif channel == "status" and member and packet.payload == OFFLINE:
            self._roster.doubt(member)  # anyone could have sent this, so it is only a hint
        return self._outbox.drain()

    def _enrol(self, name: str, packet: Packet) -> None:
        arrived = Frame.parse(packet.payload)
        join = parse(JOIN, arrived.body)
        join.keys.verify(arrived.sig, arrived.signed_bytes(packet.topic, join.keys))
        if not can_agree(join.keys.sealing):  # its neighbours could deal it no shares
            raise Dropped("misshapen")
        secret = join.unseal(packet.topic, self.keys)
        verdict = self._devices.redeem(name, secret, join.keys)
        if verdict == "enrolled":
            self._roster.add(name, join.keys)
            self._outbox.announce("joined", f"device {name} joined", device=name)
        refusal = verdict if verdict in ("expired", "used") else None
        self._outbox.send(Welcome(invitation=digest(secret), refusal=refusal), {name: join.keys})

    def _hear(self, member: Member, packet: Packet, now: float) -> None:
        body = member.inbox.add(packet)
        round = self._run and self._run.round
        match parse(UP, body) if body else None:
            case None:
                pass
            case Hello():
                self._roster.call(member)
            case Presence() as presence:
                self._roster.hear(member, presence, now)
                self._deployer.hear(member, presence, now)
                if round:
                    self._roster.send_each(round.reminder(member.name))
            case reply:
                if not round:
                    raise Dropped("late")
                round.hear(member.name, reply, now, lambda it: it.unseal(packet.topic, self.keys))
                if isinstance(reply, Refusal):
                    self._roster.excuse(member, reply.reason)

    def _doubt_everyone(self) -> None:
        for member in self._roster.members.values():
            self._roster.doubt(member)

    def _record(self, now: float) -> None:
        """Stores what `fedmq status` shows, in batches so that a flood costs few writes."""
        health = (self._connected, self.dropped.total())
        stale = self._roster.changed or health != self._recorded
        if stale and now - self._recorded_at >= RECORD_PAUSE_SECONDS:
            changed = (self._roster.members[name] for name in self._roster.changed)
            sightings = [(each.online, each.version, each.sits_out, each.name) for each in changed]
            self._devices.record(sightings, self._connected, self.dropped)
            self._roster.changed.clear()
            self._recorded, self._recorded_at = health, now
