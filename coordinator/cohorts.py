"""Who is asked in a round, and how their answers are summed."""

import random
from collections import Counter, defaultdict

from coordinator.proceeding import Agenda
from coordinator.roster import Roster
from coordinator.round import Round
from coordinator.strategies.plan import Step
from fedmq_core.privacy.door import Sharing
from fedmq_core.privacy.secure_sum.circle import Circle
from fedmq_core.privacy.secure_sum.graph import GraphRule, sharers
from fedmq_core.protocol.messages import Again, Job
from fedmq_core.tasks.task import Task

# Outside training, a few devices would show only their own part of the classes and ranges.
MIN_SURVEY_COHORT = 100
REST_GROWTH = 4
LATE_SHARES_MISS = 0.25  # its answer counted, and the wait for its shares was short

_random = random.SystemRandom()


class Cohorts:
    """Draws at random, but rests a device that keeps missing rounds: each miss is a timeout."""

    def __init__(self, task: Task, job: Job, roster: Roster, graphs: GraphRule) -> None:
        self._graphs = graphs
        self._task = task
        self._job = job
        self._roster = roster
        self._rounds = 0
        self._misses: defaultdict[str, float] = defaultdict(float)  # in a row
        self._rests_until: Counter[str] = Counter()
        # One order for the job, so that a change of cohort leaves most neighbours as they were.
        self._seats: defaultdict[str, float] = defaultdict(_random.random)
        self._last: Round | None = None

    def agenda(self, number: int, step: Step) -> Agenda:
        """Raises ValueError if no device could answer `step`."""
        rules, pool = self._task.round, self._pool()
        usual_size = rules.cohort_size(len(pool))
        size = usual_size if step.stage == "training" else max(usual_size, MIN_SURVEY_COHORT)
        cohort = sorted(_random.sample(pool, min(size, len(pool))), key=self._seats.__getitem__)
        quorum = rules.answers_needed(len(cohort))
        masked = self._task.shares_noise(len(cohort))
        sharing = Sharing(len(cohort), sharers(len(cohort), quorum) if masked else 1)
        last = self._last.agenda if self._last else None
        return Agenda(
            job=self._job.id,
            number=number,
            step=step,
            door=self._job.door(step.question, step.spend, sharing),
            cohort=cohort,
            quorum=quorum,
            timeout=rules.timeout,
            circle=self._circle(number, cohort, quorum) if masked else None,
            again=Again.of(step.question, last.number, last.step.question) if last else None,
            briefed=self._last.answered if self._last else set(),
            likely_to_recur=usual_size >= len(pool),
        )

    def review(self, round: Round) -> None:
        self._rounds += 1
        self._last = round
        for name in round.agenda.cohort:
            miss = LATE_SHARES_MISS if name in round.answered else 1
            misses = self._misses[name] = self._misses[name] + miss if name in round.missing else 0
            self._rests_until[name] = self._rounds + REST_GROWTH ** int(misses) * (misses >= 2)

    def _pool(self) -> list[str]:
        ready = list(self._roster.ready)
        reliable = [name for name in ready if self._rests_until[name] <= self._rounds]
        needed = self._task.round.devices_needed(len(self._roster.members))
        return reliable if len(reliable) >= needed else ready

    def _circle(self, number: int, cohort: list[str], quorum: int) -> Circle:
        """The one that the last round filled with deposits, if it fits. That saves an exchange."""
        members = {name: self._roster.members[name].keys.sealing for name in cohort}
        old = self._last and self._last.next_circle
        if old and (old.round, old.members, len(old.deposits)) == (number, members, len(members)):
            return old
        return Circle(number, members, quorum, self._graphs)
