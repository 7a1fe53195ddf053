"""The coordinator's end of the protocol."""

import time
from collections import Counter
from collections.abc import Callable
from functools import partial

from coordinator.admissions import Admissions
from coordinator.deployer import Deployer
from coordinator.device_store import DeviceStore
from coordinator.job_run import JobRun
from coordinator.job_store import JobStore
from coordinator.outbox import Outbox
from coordinator.registry import Registry
from coordinator.roster import Member, Roster
from fedmq_core.database import Database
from fedmq_core.echoes import Unfinished
from fedmq_core.errors import Dropped
from fedmq_core.machine import Machine
from fedmq_core.pace import Pace
from fedmq_core.privacy.secure_sum.graph import GraphRule, choose_graph
from fedmq_core.protocol.envelopes import Opener
from fedmq_core.protocol.keys import PrivateKeys
from fedmq_core.protocol.messages import (
    UP,
    Handover,
    Hello,
    Presence,
    Probe,
    Refusal,
    Update,
    parse,
)
from fedmq_core.protocol.status import OFFLINE, REVOKED, CoordinatorStatus, JobStatus
from fedmq_core.protocol.topics import DOCTOR, Packet, Topics

RECORD_PAUSE_SECONDS = 0.25
LOOK_PAUSE_SECONDS = 0.1  # between looks at the database, while replies trickle in


class Superseded(Exception):
    """A command has replaced the keys or the data, so the coordinator must be set up afresh."""


class Coordinator(Machine):
    def __init__(
        self,
        fleet: str,
        keys: PrivateKeys,
        database: Database,
        calendar: Callable[[], float] = time.time,
        graphs: GraphRule = choose_graph,
    ) -> None:
        """`calendar` gives the time for schedules, which must hold across restarts."""
        self._calendar = calendar
        self._graphs = graphs
        self._topics = topics = Topics(fleet)
        super().__init__(
            topics.status,
            [topics.device("+", "join"), topics.device("+", "up"), topics.device("+", "status")],
        )
        self._opener = Opener(keys)
        self._database = database
        self._devices = DeviceStore(database)
        self._generation = self._devices.generation()
        self._data_version = None
        self._jobs = JobStore(database)
        self._registry = Registry(database)
        self._outbox = Outbox(topics, keys, calendar)
        self._roster = Roster(self._devices, self._outbox)
        self._deployer = Deployer(fleet, keys, self._registry, self._roster, self._outbox)
        self._admissions = Admissions(
            keys, self._devices, self._roster, self._outbox, self._leave_round
        )
        self._last_job: JobStatus | None = None
        self._run: JobRun | None = None
        self._connected = False
        self._recorded = (False, 0)
        self._records, self._looks = Pace(RECORD_PAUSE_SECONDS), Pace(LOOK_PAUSE_SECONDS)
        self._jobs.rounds.interrupt_open()

    @property
    def awaited(self) -> int:
        return self._run.round.awaited if self._run and self._run.round else 0

    def connected(self, now: float) -> list[Packet]:
        self._connected = True
        if self._run and self._run.round:
            self._run.round.hold(now)
        self._doubt_everyone()
        for name in self._devices.revoked():  # the broker may have lost what it retained
            self._outbox.speak_for(name, REVOKED)
        return self._outbox.drain()

    def disconnected(self) -> None:
        self._connected = False
        self._doubt_everyone()

    def tick(self, now: float) -> list[Packet]:
        is_busy = self._connected and self._run and self._run.awaits_replies(now)
        if self._looks.take_turn(now) or not is_busy:
            self._look_after_jobs(now)
        if self._connected:
            self._deployer.tick(now)
            self._roster.tick(now)
        self._record(now)
        return self._outbox.drain()

    def status(self) -> CoordinatorStatus:
        return CoordinatorStatus(
            devices=len(self._roster.members),
            devices_online=len(self._roster.online),
            sitting_out=Counter(self._roster.sitting_out.values()),
            cloned=sorted(self._roster.cloned),
            job=self._run.status() if self._run else None,
            last_job=self._last_job,
            live_models=self._deployer.live,
            dropped=dict(self.dropped),
        )

    def _look_after_jobs(self, now: float) -> None:
        self._obey_commands()
        self._jobs.queue_those_due(self._calendar())
        if self._run or self._jobs.first_in_line():
            # One commit closes a round and opens the next, and no cancellation slips in between.
            with self._jobs.transaction():
                self._obey_commands()
                self._run_jobs(now)

    def _obey_commands(self) -> None:
        before, self._data_version = self._data_version, self._database.value("PRAGMA data_version")
        if self._data_version != before:  # another process has written
            if self._devices.generation() != self._generation:
                raise Superseded
            self._admissions.obey_commands()

    def _leave_round(self, name: str) -> None:
        if self._run and self._run.round:
            self._run.round.go_on_without(name)

    def _run_jobs(self, now: float) -> None:
        before = self._run
        if self._run and self._jobs.state(self._run.job.id) == "cancelled":
            self._run.cancelled()
        elif self._run:
            self._run.tick(now, self._connected)
            if schedule := self._run.repeats:
                self._jobs.repeat(self._run.job.id, schedule, self._calendar())
        if not self._run or self._run.has_ended:
            self._last_job = self._run.status() if self._run else self._last_job
            job = self._jobs.first_in_line()
            parts = self._jobs, self._registry, self._roster, self._outbox, self._graphs
            self._run = JobRun(job, *parts) if job else None
        if self._run is not before:
            self._roster.offer(self._run.job if self._run else None)

    def _handle(self, packet: Packet, now: float) -> list[Packet]:
        name, channel = self._topics.parse_device(packet.topic) or ("", "")
        member = self._roster.members.get(name)
        if name == DOCTOR:
            pass
        elif channel == "join":
            self._admissions.enrol(name, packet)
        elif channel == "up" and member is None:
            if not self._devices.is_invited(name, at=time.time()):  # or its hello came first
                raise Dropped("forged")
        elif channel == "up" and member:
            self._hear(member, packet, now)
        elif channel == "status" and member and packet.payload == OFFLINE:
            self._roster.hear_will(member)
        return self._outbox.drain()

    def _hear(self, member: Member, packet: Packet, now: float) -> None:
        try:
            body = member.inbox.add(packet)
        except Dropped as drop:
            if drop.reason == "forged" and self._admissions.takes_new_keys(member, packet):
                return
            raise
        if not body:
            raise Unfinished
        round = self._run and self._run.round
        match parse(UP, body):
            case Handover():
                pass
            case Probe() as probe:
                spent = self._roster.spent_by(member.name)
                self._roster.send(probe.replace(spent=spent), [member.name])
            case Hello():
                self._roster.call(member)
            case Presence() as presence:
                if not self._roster.hear(member, presence, now):
                    return
                self._deployer.hear(member, presence, now)
                if round:
                    self._roster.send_each(round.reminder(member.name))
                if not (round and round.involves(member.name)):
                    self._admissions.ask_to_rekey(member)
            case reply:
                if isinstance(reply, Update):  # a late one was paid for too
                    self._roster.note_spending(member.name, reply.spent)
                if not round:
                    raise Dropped("late")
                round.hear(member.name, reply, now, partial(self._opener.open, packet.topic))
                if isinstance(reply, Refusal):
                    self._roster.excuse(member, reply.reason, now)

    def _doubt_everyone(self) -> None:
        for member in self._roster.members.values():
            member.is_shown_offline = False
            self._roster.doubt(member)

    def _record(self, now: float) -> None:
        """Stores what `fedmq status` shows, in batches so that a flood costs few writes."""
        health = (self._connected, self.dropped.total())
        stale = self._roster.changed or health != self._recorded
        if stale and self._records.take_turn(now):
            sightings = map(self._roster.sighting, self._roster.changed)
            self._devices.record(sightings, self._connected, self.dropped)
            self._roster.changed.clear()
            self._recorded = health
