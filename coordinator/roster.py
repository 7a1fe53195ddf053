"""Who is enrolled, and who is there. Only a signed reply to a fresh roll call proves the latter."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from coordinator.outbox import Outbox
from fedmq_core.errors import Dropped
from fedmq_core.privacy.accounting import Outlook
from fedmq_core.protocol.frames import Reassembler
from fedmq_core.protocol.keys import PublicKeys
from fedmq_core.protocol.messages import Down, Job, Presence, RollCall
from fedmq_core.protocol.status import Reason

CALL_PERIOD_SECONDS = 300.0
FIRST_RECALL_SECONDS = 2.0
MIN_CALL_GAP_SECONDS = 0.25  # however often a device, or a forger, asks for one
MISSES_UNTIL_OFFLINE = 4
# A faulty device can use up no more of the round numbers than this.
MAX_CREDIBLE_ROUND = 2**40


@dataclass
class Member:
    name: str
    keys: PublicKeys
    inbox: Reassembler
    answered_call: int
    online: bool = False
    version: str | None = None
    job: int | None = None  # the job on which it last took a stance
    sits_out: Reason | None = None
    outlook: Outlook | None = None
    call_due: float = -math.inf
    called_at: float = -math.inf
    misses: int = 0
    deliveries: int = 0  # of live models, since it last held them all


class Roster:
    def __init__(self, devices: dict[str, PublicKeys], boot: int, outbox: Outbox) -> None:
        self._outbox = outbox
        self._newest_call = boot << 36  # so that no start repeats an earlier start's numbers
        self._job: Job | None = None
        self._next_due = -math.inf
        self.members: dict[str, Member] = {}
        self.newest_round = 0  # that any device has answered; it refuses to go back
        self.changed: set[str] = set()  # since the members were last stored
        for name, keys in devices.items():
            self.add(name, keys)

    def add(self, name: str, keys: PublicKeys) -> None:
        self.members[name] = Member(name, keys, Reassembler(keys, keys), self._newest_call)
        self.call(self.members[name])

    def offer(self, job: Job | None) -> None:
        """Asks every device about `job`, or tells them that there is none."""
        self._job = job
        for member in self.members.values():
            member.job = member.sits_out = None
            member.called_at = -math.inf
            self.call(member)

    def ready(self) -> list[str]:
        return [
            member.name
            for member in self.members.values()
            if member.online and member.job and not member.sits_out
        ]

    def sitting_out(self) -> dict[str, Reason]:
        return {name: member.sits_out for name, member in self.members.items() if member.sits_out}

    def send(self, message: Down, names: Iterable[str]) -> None:
        self._outbox.send(message, {name: self.members[name].keys for name in names})

    def send_each(self, messages: Mapping[str, Down]) -> None:
        for name, message in messages.items():
            self.send(message, [name])

    def call(self, member: Member) -> None:
        if not member.online:  # it may be back, so start the back-off afresh
            member.misses = 0
        self._schedule(member, member.called_at + MIN_CALL_GAP_SECONDS)

    def call_again(self, member: Member, tries: int, now: float) -> None:
        self._schedule(member, min(member.call_due, now + _pause_after(tries)))

    def doubt(self, member: Member) -> None:
        """Counts `member` as offline until it answers a call."""
        self._set_offline(member)
        self.call(member)

    def hear(self, member: Member, presence: Presence, now: float) -> None:
        if not member.answered_call < presence.call <= self._newest_call:
            raise Dropped("replayed")
        member.answered_call = presence.call
        if presence.newest_round < MAX_CREDIBLE_ROUND:
            self.newest_round = max(self.newest_round, presence.newest_round)
        member.online, member.version = True, presence.version
        self.changed.add(member.name)
        if presence.job == (self._job and self._job.id):  # or it answered an earlier offer
            member.job, member.sits_out, member.misses = presence.job, presence.sits_out, 0
            member.outlook = presence.outlook
            self._schedule(member, now + CALL_PERIOD_SECONDS)

    def excuse(self, member: Member, reason: Reason) -> None:
        member.sits_out = reason
        self.changed.add(member.name)

    def tick(self, now: float) -> None:
        if now < self._next_due:
            return
        due = [member for member in self.members.values() if member.call_due <= now]
        for member in due:
            if member.misses >= MISSES_UNTIL_OFFLINE:
                self._set_offline(member)
            pause = _pause_after(member.misses)
            member.called_at, member.call_due, member.misses = now, now + pause, member.misses + 1
        if due:
            self._newest_call += 1
            self.send(RollCall(call=self._newest_call, job=self._job), (each.name for each in due))
        self._next_due = min((each.call_due for each in self.members.values()), default=math.inf)

    def _schedule(self, member: Member, when: float) -> None:
        member.call_due = when
        self._next_due = min(self._next_due, when)

    def _set_offline(self, member: Member) -> None:
        if member.online:
            member.online = False
            self.changed.add(member.name)


def _pause_after(tries: int) -> float:
    return min(FIRST_RECALL_SECONDS * 2.0 ** min(tries, 10), CALL_PERIOD_SECONDS)
