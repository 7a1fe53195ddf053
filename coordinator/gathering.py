"""Decides when enough devices are ready for a round. Waiting costs no privacy."""

import math
from typing import Literal, NamedTuple

from coordinator.forecast import excuses
from coordinator.roster import Roster
from fedmq_core.protocol.status import PASSING
from fedmq_core.tasks.task import RoundRules

# With enough devices but fewer than before, the others get this long to turn up.
GATHER_SECONDS = 2.0
QUIET_SECONDS = 1.0  # devices need a moment to answer an offer, which is no news


class Verdict(NamedTuple):
    decision: Literal["go", "wait", "give up"]
    note: str | None = None


class Gathering:
    def __init__(self, rules: RoundRules, roster: Roster) -> None:
        self._rules = rules
        self._roster = roster
        self._until: float | None = None
        self._quiet_until: float | None = None
        self._were_ready = math.inf

    def verdict(self, now: float) -> Verdict:
        ready, sitting_out = len(self._roster.ready), self._roster.sitting_out
        enrolled = len(self._roster.members)
        willing = enrolled - len(sitting_out)
        needed = self._rules.devices_needed(enrolled)
        why = "".join(f"; {excuse}" for excuse in excuses(sitting_out))
        lasting = sum(reason not in PASSING for reason in sitting_out.values())
        hopeless = bool(lasting) and enrolled - lasting < needed
        if ready < needed and not hopeless:
            self._until = None
            self._quiet_until = self._quiet_until or now + QUIET_SECONDS
            if now < self._quiet_until:
                return Verdict("wait")
            note = f"waiting for devices: {needed} needed, {ready} of {enrolled} ready{why}"
            return Verdict("wait", note)
        if ready < min(willing, self._were_ready) and self._has_patience(now):
            return Verdict("wait")
        if hopeless:
            fewer = ". To go on with the others, lower round.min_devices" if willing else ""
            return Verdict(
                "give up", f"{needed} of the {enrolled} devices must take part{why}{fewer}"
            )
        self._until, self._were_ready = None, ready
        return Verdict("go")

    def all_have_spoken(self, now: float) -> bool:
        """Whether every device that is there has said where it stands."""
        undecided = [member for member in self._roster.members.values() if not member.job]
        may_turn_up = undecided and self._has_patience(now)
        return not (may_turn_up or any(member.online for member in undecided))

    def _has_patience(self, now: float) -> bool:
        self._until = self._until or now + GATHER_SECONDS
        return now < self._until
