"""Who would take part in a job and where it would leave their budgets, before it spends any."""

from collections import Counter
from typing import TYPE_CHECKING, Self

from fedmq_core.privacy.accounting import Noise, Outlook, weakest
from fedmq_core.protocol.status import EXPLANATIONS, Reason
from fedmq_core.records import Record
from fedmq_core.tasks.task import Task

if TYPE_CHECKING:  # commands read forecasts, and need not load the protocol for that
    from coordinator.roster import Roster


class Forecast(Record):
    needed: int
    ready: list[str]
    sitting_out: dict[str, Reason]
    absent: list[str]
    noise: Noise | None  # None with privacy off
    after: Outlook | None  # on the device with the least to spare
    shortest: str | None = None  # period that the job could come to protect on any device

    @classmethod
    def of(cls, task: Task, roster: "Roster") -> Self:
        ready, sitting_out = roster.ready, roster.sitting_out
        outlooks = (roster.members[name].outlook for name in ready)
        shared = task.shares_noise(min(task.round.cohort_size(len(ready)), len(ready)))
        return cls(
            needed=task.round.devices_needed(len(roster.members)),
            ready=sorted(ready),
            sitting_out=dict(sorted(sitting_out.items())),
            absent=sorted(roster.members.keys() - sitting_out.keys() - set(ready)),
            noise=("shared" if shared else "local") if task.guarantee else None,
            after=Outlook.tightest(filter(None, outlooks)),
            shortest=weakest(roster.members[name].shortest for name in ready),
        )


def excuses(sitting_out: dict[str, Reason]) -> list[str]:
    counts = Counter(sitting_out.values()).items()
    return [f"{count} sitting out: {EXPLANATIONS[reason]}" for reason, count in counts]
