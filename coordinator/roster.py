"""Who is enrolled, and who is there. Only a signed reply to a fresh roll call proves the latter."""

import math
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from coordinator.device_store import DeviceStore, Sighting
from coordinator.outbox import Outbox
from coordinator.timetable import Timetable
from coordinator.twins import Twins
from fedmq_core.errors import Dropped
from fedmq_core.privacy.accounting import Outlook
from fedmq_core.protocol.events import DeviceEvent
from fedmq_core.protocol.frames import Reassembler
from fedmq_core.protocol.keys import PublicKeys
from fedmq_core.protocol.messages import Down, Job, Presence, RollCall
from fedmq_core.protocol.status import EXPLANATIONS, OFFLINE, PASSING, Reason

CALL_PERIOD_SECONDS = 300.0
AILING_CALL_SECONDS = 20.0
FIRST_RECALL_SECONDS = 2.0
MIN_CALL_GAP_SECONDS = 0.25  # however often a device, or a forger, asks for one
MAX_CALLS_AT_ONCE = 200  # then replies are read, so that neither a queue nor a round is swamped
LAG_MEMORY_SECONDS = 1.0
MISSES_UNTIL_OFFLINE = 4
# A faulty device can use up no more of the round numbers than this.
MAX_CREDIBLE_ROUND = 2**40


@dataclass(slots=True)
class Member:
    name: str
    keys: PublicKeys
    inbox: Reassembler
    answered_call: int
    online: bool = False
    version: str | None = None
    profile: str | None = None
    job: int | None = None  # the job on which it last took a stance
    sits_out: Reason | None = None
    outlook: Outlook | None = None
    protects: str | None = None  # these two as in a presence
    shortest: str | None = None
    lifetime_epsilon: float | None = None
    is_faulty: bool = False
    called_at: float = -math.inf
    misses: int = 0
    deliveries: int = 0  # of live models, since it last held them all
    knows_our_keys: bool = False
    is_shown_offline: bool = False
    twins: Twins = field(default_factory=Twins)


class Roster:
    def __init__(self, store: DeviceStore, outbox: Outbox) -> None:
        self._outbox = outbox
        self._newest_call = store.boot() << 28  # so that no start repeats an earlier one's numbers
        self._job: Job | None = None
        self._offered_after = 0  # that call
        self._spent = store.spent()
        self._calls = Timetable()
        self._lag, self._lag_seen_at = 0.0, -math.inf  # of the newest reply to a call
        self.members: dict[str, Member] = {}
        self.online: set[str] = set()
        self.ready: dict[str, Member] = {}  # for the job on offer
        self.sitting_out: dict[str, Reason] = {}
        self.cloned: set[str] = set()
        self.benched: set[str] = set()  # would be ready, were they not faulty
        self.newest_round = 0  # that any device has answered; it refuses to go back
        self.changed: set[str] = set()  # since the members were last stored
        for name, keys in store.keys().items():
            self.add(name, keys)
        for name in store.faulty():
            self.members[name].is_faulty = True

    def add(self, name: str, keys: PublicKeys) -> None:
        self._unlist(name)
        self.members[name] = Member(name, keys, Reassembler(keys, keys), self._newest_call)
        self.call(self.members[name])

    def remove(self, name: str) -> None:
        del self.members[name]
        self._unlist(name)
        self._calls.discard(name)
        self.changed.discard(name)

    def offer(self, job: Job | None) -> None:
        """Asks every device about `job`, or tells them that there is none."""
        self._job, self._offered_after = job, self._newest_call
        for listing in (self.ready, self.sitting_out, self.benched):
            listing.clear()
        for member in self.members.values():
            member.job = member.sits_out = None
            member.called_at = -math.inf
            self.call(member)

    def sighting(self, name: str) -> Sighting:
        it = self.members[name]
        seen = name, it.online, it.version, it.profile, it.sits_out
        budget = self.spent_by(name), it.lifetime_epsilon
        return Sighting(*seen, it.twins.are_certain, it.is_faulty, *budget)

    def spent_by(self, name: str) -> float | None:
        """The most that it has ever said. A ledger that shows less is an older copy."""
        return self._spent.get(name)

    def note_spending(self, name: str, spent: float | None) -> None:
        if spent and spent > (self.spent_by(name) or 0):
            self._spent[name] = spent

    def send(self, message: Down, names: Iterable[str]) -> None:
        self._outbox.send(message, {name: self.members[name].keys for name in names})

    def send_each(self, messages: Mapping[str, Down]) -> None:
        for name, message in messages.items():
            self.send(message, [name])

    def call(self, member: Member) -> None:
        if not member.online:  # it may be back, so start the back-off afresh
            member.misses = 0
        self._calls.put(member.name, member.called_at + MIN_CALL_GAP_SECONDS)

    def call_again(self, member: Member, tries: int, now: float) -> None:
        self._calls.put(member.name, min(self._calls.when(member.name), now + _pause_after(tries)))

    def doubt(self, member: Member) -> None:
        """Counts `member` as offline until it answers a call."""
        self._set_offline(member)
        self.call(member)

    def hear_will(self, member: Member) -> None:
        """Anyone could have sent it, so it is only a hint."""
        if not member.is_shown_offline:
            self.doubt(member)

    def hear(self, member: Member, presence: Presence, now: float) -> bool:
        """False if it is from an agent that does not count, as another has the same keys."""
        if not member.answered_call <= presence.call <= self._newest_call:
            raise Dropped("replayed")
        if self._is_from_twin(member, presence):
            return False
        if presence.call == member.answered_call:
            raise Dropped("replayed")
        member.answered_call = presence.call
        if member.called_at > -math.inf:
            self._lag, self._lag_seen_at = now - member.called_at, now
        if presence.newest_round < MAX_CREDIBLE_ROUND:
            self.newest_round = max(self.newest_round, presence.newest_round)
        member.online, member.version, member.profile = True, presence.version, presence.profile
        member.knows_our_keys, member.is_shown_offline = True, False
        member.lifetime_epsilon = presence.lifetime_epsilon
        self.note_spending(member.name, presence.spent)
        self._relist(member)
        job = self._job
        if presence.job == (job and job.id) and presence.call > self._offered_after:
            member.job, member.misses, member.outlook = presence.job, 0, presence.outlook
            member.protects, member.shortest = presence.protects, presence.shortest
            is_outdated = job and job.guarantee and not (presence.protects and presence.shortest)
            self.excuse(member, presence.sits_out or ("outdated" if is_outdated else None), now)
        if member.twins.chosen is not None and not member.twins.are_certain:
            self.call_again(member, 0, now)
        return True

    def excuse(self, member: Member, reason: Reason | None, now: float) -> None:
        member.sits_out = reason or ("faulty" if member.is_faulty else None)
        self._relist(member)
        pause = AILING_CALL_SECONDS if reason in PASSING else _until_its_turn(member.name, now)
        self._calls.put(member.name, now + pause)

    def judge(self, member: Member, is_sound: bool) -> None:
        """By a drill."""
        was_faulty, member.is_faulty, name = member.is_faulty, not is_sound, member.name
        if member.sits_out in (None, "faulty"):
            member.sits_out = None if is_sound else "faulty"
        self._relist(member)
        if was_faulty and is_sound:
            text = f"device {name} now gets the known answer right, and takes part again"
            self._outbox.announce(DeviceEvent(event="cleared", device=name, text=text))
        elif not (was_faulty or is_sound):
            text = f"device {name} is benched: {EXPLANATIONS['faulty']}"
            self._outbox.announce(DeviceEvent(event="benched", device=name, text=text))

    def tick(self, now: float) -> None:
        due = []
        for name in self._calls.due(now, MAX_CALLS_AT_ONCE):
            if self._may_be_queued(member := self.members[name], now):
                self._calls.put(name, now + FIRST_RECALL_SECONDS)
            else:
                due.append(member)
        for member in due:
            if member.misses >= MISSES_UNTIL_OFFLINE:
                self._give_up_on(member)
            if member.twins.chosen is not None:
                member.twins.before_a_call(member.misses)
                self._relist(member)
            self._calls.put(member.name, now + _pause_after(member.misses))
            member.called_at, member.misses = now, member.misses + 1
        if due:
            self._call_the_roll(due)

    def _may_be_queued(self, member: Member, now: float) -> bool:
        """While replies about as late come in, calling again would only lengthen the queue."""
        is_lagging = now - self._lag_seen_at < LAG_MEMORY_SECONDS
        return bool(member.misses) and is_lagging and now - member.called_at < 2 * self._lag

    def _call_the_roll(self, members: list[Member]) -> None:
        self._outbox.hand_over(
            {each.name: each.keys for each in members if not each.knows_our_keys}
        )
        self._newest_call += 1
        names = defaultdict(list)
        for member in members:
            names[member.twins.chosen, self.spent_by(member.name)].append(member.name)
        for (only, spent), theirs in names.items():
            call = RollCall(call=self._newest_call, job=self._job, only=only, spent=spent)
            self.send(call, theirs)

    def _is_from_twin(self, member: Member, presence: Presence) -> bool:
        twins, name = member.twins, member.name
        chosen, were_certain = twins.chosen, twins.are_certain
        is_from_twin = twins.is_from_twin(presence)
        if twins.chosen != chosen:
            self._calls.put(name, -math.inf)
        if twins.are_certain and not were_certain:
            self._relist(member)
            text = (
                f"device {name} runs twice, as after its card was cloned, and only one counts. "
                "Give the copy a token of its own"
            )
            self._outbox.announce(DeviceEvent(event="cloned", device=name, text=text))
        return is_from_twin

    def _give_up_on(self, member: Member) -> None:
        """Its own will may have been lost with the broker's state."""
        self._set_offline(member)
        if not member.is_shown_offline:
            member.is_shown_offline = True
            self._outbox.speak_for(member.name, OFFLINE)

    def _set_offline(self, member: Member) -> None:
        if member.online:
            member.online = False
            self._relist(member)

    def _relist(self, member: Member) -> None:
        self._unlist(name := member.name)
        self.changed.add(name)
        if member.twins.are_certain:
            self.cloned.add(name)
        if member.sits_out:
            self.sitting_out[name] = member.sits_out
        if member.online:
            self.online.add(name)
        if member.online and member.job and not member.sits_out:
            self.ready[name] = member
        if member.online and member.job and member.sits_out == "faulty":
            self.benched.add(name)

    def _unlist(self, name: str) -> None:
        for listing in (self.online, self.cloned, self.benched):
            listing.discard(name)
        self.ready.pop(name, None)
        self.sitting_out.pop(name, None)


def _pause_after(tries: int) -> float:
    return min(FIRST_RECALL_SECONDS * 2.0 ** min(tries, 10), CALL_PERIOD_SECONDS)


def _until_its_turn(name: str, now: float) -> float:
    """Each device has its own second of the period, so a large fleet is called evenly."""
    soonest = AILING_CALL_SECONDS
    return soonest + (zlib.crc32(name.encode()) - now - soonest) % CALL_PERIOD_SECONDS
