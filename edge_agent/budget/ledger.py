"""Holds each job to its own guarantee, and all jobs together to the owner's lifetime budgets."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from edge_agent.budget.job_accounts import JobAccount, JobAccounts
from edge_agent.budget.pin import Pin
from edge_agent.budget.row_accounts import History, RowAccounts
from edge_agent.budget.spans import Span, coarsened, within
from edge_agent.readings.stream import ALL, DAY, Stream
from edge_agent.rows.feeds import Feed
from edge_agent.rows.maker import RowMaker
from edge_agent.rows.permit import CALENDAR, account_of, merged
from edge_agent.rows.selection import Choice, Spans, choose
from edge_agent.settings import AgentSettings
from fedmq_core.database import Database
from fedmq_core.durations import microseconds
from fedmq_core.hashing import digest
from fedmq_core.privacy.accounting import Charge, Cost, Lifetime, Noise, Outlook
from fedmq_core.protocol.messages import Job


class Overdrawn(Exception):
    pass


class Allotment(NamedTuple):
    """The readings that a job may use, chosen by time, position and past spending alone."""

    job: Job
    job_digest: bytes  # a job that is announced again on other terms is another job
    choice: Choice
    charged: Spans  # this and the rest are unused with privacy off
    pin: Pin | None = None
    rows_digest: bytes = b""
    rows_per_reading: int = 1
    outlook: Outlook | None = None


class Ledger:
    def __init__(self, database: Database, settings: AgentSettings, fleet: str) -> None:
        self._fleet = fleet
        self.database = database
        self.jobs = JobAccounts(database)
        self.rows = RowAccounts(database)
        self.row_lifetime = Lifetime(settings.lifetime_epsilon, settings.lifetime_delta)
        self.device_lifetime = Lifetime(settings.lifetime_device_epsilon, settings.lifetime_delta)

    def allot(self, job: Job, makers: Sequence[RowMaker], most_rows: int) -> Allotment:
        """Readings that can pay for the rest of the job, so that none drops out of it."""
        job_digest, extents = digest(job.pack()), _extents(makers)
        if job.guarantee is None:
            choice = choose(makers, extents, most_rows, thin=job.whole_history)
            return Allotment(job, job_digest, choice, charged={})
        if self.jobs.is_closed(job_digest):
            raise Overdrawn
        account = self.jobs.get(job_digest)
        to_come = 1 - (account.spent if account else 0) / job.guarantee.budget
        outlooks = []
        if job.guarantee.unit == "device":
            total = self.jobs.device_spent() + job.reserve.device * to_come
            if not self.device_lifetime.allows(total):
                raise Overdrawn
            outlooks.append(self.device_lifetime.outlook(total, job.reserve.device))

        histories = self.rows.histories({feed for maker in makers for feed in maker.scene.feeds})
        calendar = self.rows.calendar(histories)
        if account is None:  # a job that is under way must find its spans as it left them
            cap = self.row_lifetime.whole
            calendar = coarsened(calendar, cap)
            histories = {
                stream: history._replace(spans=coarsened(history.spans, cap))
                for stream, history in histories.items()
            }
        spent = {account_of(stream): history.spans for stream, history in histories.items()}
        spent[CALENDAR] = calendar
        reserve = job.reserve.rows * to_come
        pin = self.jobs.pinned(job_digest)
        if not (pin and pin.holds(makers, [*histories]) and self._can_pay(pin, spent, reserve)):
            try:
                choice = self._affordable(job, makers, extents, spent, reserve, most_rows)
            except Overdrawn:
                self._open(histories, calendar, {})  # so that only later readings count as new
                raise
            pin = Pin.of(choice, makers, histories)
        used = _spent_on(pin.choice.spans, spent)
        totals = {(total := span.spent + reserve).pack(): total for span in chain(*used.values())}
        for total in totals.values() or [reserve]:
            outlooks.append(self.row_lifetime.outlook(total, job.reserve.rows))
        keys = {number: [span.keys for span in spans] for number, spans in used.items()}
        return Allotment(
            job,
            job_digest,
            pin.choice,
            charged=self._open(histories, calendar, keys),
            pin=pin,
            rows_digest=digest(pin.pack()),
            rows_per_reading=job.columns.rows_per_reading * _most_rooms_served(makers),
            outlook=Outlook.tightest(outlooks),
        )

    def charge(
        self, allotment: Allotment, spend: float, held_out: bool, noise: Noise, charge: Charge
    ) -> None:
        """Call it in a transaction, which Overdrawn must roll back."""
        account, due = self._account(allotment).after(spend, held_out, noise, charge)
        self.jobs.set(allotment.job_digest, account)
        if account.rounds == 1:
            self.jobs.close_the_oldest()
            if allotment.pin:
                self.jobs.pin(allotment.job_digest, allotment.pin)
        if not (guarantee := account.guarantee):
            return
        charged = allotment.charged.items()
        row_totals = [total for each in charged for total in self.rows.charge(*each, due)]
        if account.total > guarantee.budget or not all(map(self.row_lifetime.allows, row_totals)):
            raise Overdrawn
        if guarantee.unit == "device":
            self.jobs.charge_device(charge.device)
            if not self.device_lifetime.allows(self.jobs.device_spent()):
                raise Overdrawn

    def write_off(self, until: float) -> None:
        """The device that this one replaces is gone with its ledger, so it counts as all spent."""
        past = Span(ALL.start, microseconds(until), self.row_lifetime.whole)
        with self.database.transaction():
            self.rows.open_calendar([*self.rows.calendar({}), past], cuts=())
            self.database.execute("DELETE FROM write_offs")
            statement = "INSERT INTO write_offs VALUES (?, TRUE)"
            self.database.execute(statement, (self.device_lifetime.whole.rho,))

    def write_off_undated(self, feeds: Sequence[Feed]) -> None:
        """Those without dates count as older if they are there when readings first turn up."""
        if not (feeds and self.database.value("SELECT total(is_pending) FROM write_offs")):
            return
        undated = (feed for feed in feeds if feed.stream.timing != "calendar")
        with self.database.transaction():
            for stream, history in self.rows.histories(undated).items():
                spent = Span(0, len(stream), self.row_lifetime.whole)
                self.rows.open(history._replace(spans=[*history.spans, spent]), cuts=())
            self.database.execute("UPDATE write_offs SET is_pending = FALSE")

    def _can_pay(self, pin: Pin, spent: dict[int, list[Span]], reserve: Cost) -> bool:
        spans = chain(*_spent_on(pin.choice.spans, spent).values())
        return all(self.row_lifetime.allows(span.spent + reserve) for span in spans)

    def _affordable(
        self,
        job: Job,
        makers: Sequence[RowMaker],
        extents: Spans,
        spent: dict[int, list[Span]],
        reserve: Cost,
        most_rows: int,
    ) -> Choice:
        spans = _spent_on(extents, spent)
        live = {
            number: [span.keys for span in held if self.row_lifetime.allows(span.spent + reserve)]
            for number, held in spans.items()
        }
        choice = choose(makers, live, most_rows, thin=job.whole_history)
        if not choice.available and any(len(live[each]) < len(spans[each]) for each in spans):
            raise Overdrawn
        return choice

    def _open(self, histories: dict[Stream, History], calendar: list[Span], spans: Spans) -> Spans:
        """The same spans, by the numbers that their accounts have in the ledger."""
        charged = {CALENDAR: spans.get(CALENDAR, [])}
        with self.database.transaction():
            self.rows.open_calendar(calendar, charged[CALENDAR])
            for stream, history in histories.items():
                keys = spans.get(stream.id, [])
                charged[self.rows.open(history, keys)] = keys
        return charged

    def _account(self, allotment: Allotment) -> JobAccount:
        if account := self.jobs.get(allotment.job_digest):
            return account.on_rows(allotment.rows_digest)
        job = allotment.job
        return JobAccount(
            fleet=self._fleet,
            job=job.id,
            label=job.columns.label,
            guarantee=job.guarantee,
            rows_per_reading=allotment.rows_per_reading,
            rows_digest=allotment.rows_digest,
        )


def _spent_on(spans: Spans, spent: dict[int, list[Span]]) -> dict[int, list[Span]]:
    return {number: within(spent[number], keys) for number, keys in spans.items()}


def _extents(makers: Sequence[RowMaker]) -> Spans:
    """Pauses of up to a day are charged too, which keeps the spans few."""
    found = defaultdict(list)
    for maker in makers:
        for stream, keys in maker.extents():
            found[account_of(stream)].append(keys)
    return {number: merged(filter(None, keys), across=DAY) for number, keys in found.items()}


def _most_rooms_served(makers: Sequence[RowMaker]) -> int:
    rooms = defaultdict(set)
    for maker in makers:
        for feed in maker.scene.feeds:
            rooms[feed].add(maker.scene.lead.room)
    return max(map(len, rooms.values()), default=1)
