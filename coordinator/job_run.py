"""The job at the head of the line: waits for devices, opens rounds and closes them."""

import math
from dataclasses import asdict
from functools import partial

from coordinator.cohorts import Cohorts
from coordinator.drill import Drill
from coordinator.forecast import Forecast, excuses
from coordinator.gathering import Gathering
from coordinator.job_store import JobStore
from coordinator.outbox import Outbox
from coordinator.proceeding import Agenda, Proceeding
from coordinator.registry import Registry
from coordinator.reports import ENDED, Outcome, RoundReport, State
from coordinator.roster import Roster
from coordinator.round import Failure, Round
from coordinator.strategies.caveats import caveats, why_no_model
from coordinator.strategies.plan import Plan, Step
from fedmq_core.privacy.accounting import weakest
from fedmq_core.privacy.door import Total
from fedmq_core.privacy.periods import Period
from fedmq_core.privacy.secure_sum.graph import GraphRule
from fedmq_core.protocol.events import JobEvent, ModelEvent, RoundEvent
from fedmq_core.protocol.messages import Job
from fedmq_core.protocol.status import JobStatus
from fedmq_core.tasks.schedule import Schedule

MAX_FAILURES_IN_A_ROW = 10

_REMEDIES: dict[Outcome, str] = {
    "below_quorum": "too few devices answered in time. If they are slow, raise --round-timeout; "
    "if they are often away, lower round.quorum",
    "spoiled": "the answers added up to what no healthy fleet can send, though each device that "
    "was tested got a known answer right. Look for one that was tampered with, and revoke it",
}


class JobRun:
    def __init__(
        self,
        job: int,
        store: JobStore,
        registry: Registry,
        roster: Roster,
        outbox: Outbox,
        graphs: GraphRule,
    ) -> None:
        self._store = store
        self._registry = registry
        self._roster = roster
        self._outbox = outbox
        self._task = task = store.task(job)
        self._plan = Plan(task, store.start(job), registry.rival(task))
        self._is_dry_run = store.is_dry_run(job)
        self._saved = store.progress(job)
        self._progress = self._saved or self._plan.start()
        self.job = Job(
            id=job,
            uid=store.uid(job),
            columns=task.columns,
            max_rows=task.training.max_rows,
            whole_history=task.schedule is not None,
            holdout=task.evaluation.holdout,
            guarantee=task.guarantee,
            reserve=self._plan.reserve,
            is_named=bool(task.privacy.protect) or None,
            dry_run=self._is_dry_run or None,
        )
        self.job = self._on_offer()
        self.round: Proceeding | None = None
        self._has_forecast = store.forecast(job) is not None
        self._gathering = Gathering(task.round, roster)
        self._cohorts = Cohorts(task, self.job, roster, graphs)
        self._model = store.newest_model(job)
        self._step = self._plan.next_step(self._progress, store.rounds.spent(job))
        self._state: State = "queued"
        self._note: str | None = None
        self._failures: list[Outcome] = []  # since the last round that counted
        self._resume_at = -math.inf
        self._suspects: set[str] = set()
        self._drilled: set[str] = set()
        self._protection = store.rounds.protection(job, task.guarantee)

    @property
    def has_ended(self) -> bool:
        return self._state in ENDED

    @property
    def repeats(self) -> Schedule | None:
        """After a failure too, as devices and readings may be back by the next run."""
        return self._task.schedule if self._state in ("done", "failed") else None

    def status(self) -> JobStatus:
        return JobStatus(
            id=self.job.id,
            task=self._task.title,
            state=self._state,
            round=self._progress.fit.rounds,
            planned_rounds=self._plan.rounds,
            protects=self._protection.protects,
            epsilon=self._protection.epsilon,
            planned_epsilon=self.job.guarantee.epsilon if self.job.guarantee else None,
            note=self._note,
        )

    def awaits_replies(self, now: float) -> bool:
        return self._state == "running" and bool(self.round and self.round.is_waiting(now))

    def cancelled(self) -> None:
        self._store.rounds.interrupt_open()
        self._enter("cancelled", None)

    def tick(self, now: float, connected: bool) -> None:
        if self.round:
            if not connected:
                self.round.hold(now)
            self._play(self.round, now)
        if self._step is None or len(self._failures) >= MAX_FAILURES_IN_A_ROW:
            self._end(_REMEDIES[self._failures[-1]] if self._failures else None)
        elif not connected:
            self._enter("waiting", "waiting for the broker")
        elif self.round:
            self._enter("running", None)
        elif self._is_dry_run:
            if self._gathering.all_have_spoken(now):
                self._forecast()
                self._enter("checked", None)
        elif suspects := self._due_for_a_drill():
            self._drill(suspects, self._step, now)
        elif now >= self._resume_at:
            self._gather(self._step, now)

    def _gather(self, step: Step, now: float) -> None:
        decision, note = self._gathering.verdict(now)
        if decision == "go" and self._some_still_count():
            self._offer_again()
        elif decision == "go":
            self._open(self._once_gathered(step), now)
        elif decision == "give up":
            self._end(note)
        elif note:
            self._enter("waiting", note, announce=self._state != "waiting")

    def _once_gathered(self, step: Step) -> Step:
        """What the devices make of the period on offer decides how it is counted, if at all."""
        if (search := self._progress.search).is_over:
            return step
        ready = self._roster.ready.values()
        search = search.among([(str(each.protects), str(each.shortest)) for each in ready])
        self._progress = self._progress.replace(search=search)
        self._step = self._plan.next_step(self._progress, self._store.rounds.spent(self.job.id))
        assert self._step
        return self._step

    def _some_still_count(self) -> bool:
        """A job among devices without times has no count, but one with times may turn up later."""
        if not (self.job.counting and self._progress.search.is_over):
            return False
        periods = {str(member.protects) for member in self._roster.ready.values()}
        return any(Period.of(each).is_time for each in periods)

    def _offer_again(self) -> None:
        self.job, self._gathering = self._on_offer(), Gathering(self._task.round, self._roster)
        self._roster.offer(self.job)

    def _on_offer(self) -> Job:
        if not self.job.guarantee:
            return self.job
        search = self._progress.search
        counting, trains_on_all = not search.is_over or None, search.trains_on_all or None
        return self.job.replace(
            protect=search.offer, counting=counting, trains_on_all=trains_on_all
        )

    def _forecast(self) -> None:
        self._store.save_forecast(self.job.id, Forecast.of(self._task, self._roster))
        self._has_forecast = True

    def _open(self, step: Step, now: float) -> None:
        number = self._store.rounds.next_number(above=self._roster.newest_round)
        try:
            agenda = self._cohorts.agenda(number, step)
        except ValueError as error:
            self._end(f"{error}. Raise epsilon, or lower the rounds or training.max_rows")
            return
        if not self._has_forecast:
            self._forecast()
        self._begin(Round(agenda, now, charge=partial(self._charge, agenda)), now)

    def _due_for_a_drill(self) -> list[str]:
        """A device that an earlier job benched may have been mended since."""
        roster = self._roster
        return sorted((self._suspects & roster.ready.keys()) | (roster.benched - self._drilled))

    def _drill(self, suspects: list[str], step: Step, now: float) -> None:
        self._suspects -= set(suspects)
        self._drilled |= set(suspects)
        number = self._store.rounds.next_number(above=self._roster.newest_round)
        keys = {name: self._roster.members[name].keys.sealing for name in suspects}
        fleet = self._outbox.fleet if self._task.shares_noise(len(self._roster.members)) else None
        timeout = self._task.round.timeout
        question = step.question.replace(screen=None)  # which might blank every made-up row
        self._begin(Drill(self.job, number, question, keys, fleet, timeout, now), now)

    def _begin(self, round: Proceeding, now: float) -> None:
        self.round, agenda = round, round.agenda
        self._store.rounds.open(self.job.id, agenda.number, agenda.step.stage, len(agenda.cohort))
        self._enter("running", None)
        self._play(round, now)

    def _charge(self, agenda: Agenda) -> None:
        if spend := agenda.step.spend:
            members = filter(None, map(self._roster.members.get, agenda.cohort))
            protects = weakest(member.protects for member in members)
            side, is_shared = agenda.step.question.side, bool(agenda.circle)
            self._store.rounds.charge(agenda.number, spend, side, is_shared, protects)
            self._protection = self._store.rounds.protection(self.job.id, self.job.guarantee)

    def _play(self, round: Proceeding, now: float) -> None:
        self._roster.send_each(round.tick(now))
        if isinstance(round, Round) and round.result:
            self._close_round(round, round.result, now)
        elif isinstance(round, Drill) and round.is_over:
            self._close(round, "counted", len(round.verdicts), now)
            for name in sorted(round.verdicts.keys() & self._roster.members.keys()):
                self._roster.judge(self._roster.members[name], round.verdicts[name])

    def _close_round(self, round: Round, result: Total | Failure, now: float) -> None:
        outcome = self._learn_from(round.agenda, result) if isinstance(result, Total) else result
        self._close(round, outcome, len(round.answered), now)
        self._cohorts.review(round)
        self._suspects |= round.suspects or (round.answered if outcome == "spoiled" else set())
        self._failures = [] if outcome == "counted" else [*self._failures, outcome]
        self._resume_at = now + self._task.round.pause
        self._step = self._plan.next_step(self._progress, self._store.rounds.spent(self.job.id))
        if self._step and round.agenda.step.stage == "count":
            self._offer_again()

    def _close(self, round: Proceeding, outcome: Outcome, answers: int, now: float) -> None:
        agenda, job = round.agenda, self.job.id
        report = RoundReport(
            number=agenda.number,
            stage=agenda.step.stage,
            outcome=outcome,
            cohort=len(agenda.cohort),
            answers=answers,
            seconds=now - round.opened_at,
        )
        self._store.rounds.close(report)
        text, epsilon = f"job {job}: {report}", self._protection.epsilon
        self._outbox.announce(RoundEvent(text=text, job=job, epsilon=epsilon, **asdict(report)))
        for name in sorted(round.missing & self._roster.members.keys()):
            self._roster.doubt(self._roster.members[name])
        self.round = None

    def _learn_from(self, agenda: Agenda, total: Total) -> Outcome:
        job, makes_a_model = self.job.id, agenda.step.stage in ("training", "evaluation")
        try:
            progress = self._plan.advance(self._progress, agenda.step, total)
            model = self._plan.model(progress, self._protection) if makes_a_model else None
        except ValueError:
            return "spoiled"
        self._store.save_progress(job, progress, self._saved)
        self._progress = self._saved = progress
        if model:
            # The model that an evaluation leaves is the last one rescaled, which is no learning.
            if self._model and agenda.step.stage == "training":
                self._store.curves.extend(job, self._model, model)
            self._store.add_model(job, agenda.number, model)
            self._model = model
        return "counted"

    def _end(self, cause: str | None) -> None:
        task, progress, job = self._task, self._progress, self.job.id
        why = cause or "retries used up the job's privacy budget"
        if not progress.fit.rounds:
            outlooks = [member.outlook for member in self._roster.ready.values()]
            spent = sum(bool(outlook and outlook.is_spent) for outlook in outlooks)
            self._enter("failed", why_no_model(task, progress, why, spent))
            return
        promotion = self._registry.consider(job, task.title, self._store.model(job))
        self._store.save_promotion(job, promotion)
        text = f"model {job} is {promotion}"
        self._outbox.announce(ModelEvent(event="model", text=text, job=job, task=task.title))
        notes = caveats(task, progress, self._plan.rounds, why)
        notes += [] if cause else excuses(self._roster.sitting_out)
        self._enter("done", "; ".join(notes) or None)

    def _enter(self, state: State, note: str | None, *, announce: bool = True) -> None:
        if (state, note) == (self._state, self._note):
            return
        self._state, self._note = state, note
        self._store.set_state(self.job.id, state, note)
        if announce:
            self._outbox.announce(JobEvent(text=str(self.status()), job=self.job.id, state=state))
