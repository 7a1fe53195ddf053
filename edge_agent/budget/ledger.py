"""Holds each job to its own guarantee, and all jobs together to the owner's lifetime budgets."""

import math
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from edge_agent.budget.balances import Balances
from edge_agent.budget.job_accounts import JobAccount, JobAccounts
from edge_agent.budget.pin import Pin
from edge_agent.budget.undated_files import UndatedFiles
from edge_agent.formats.table import distinct
from edge_agent.readings.stream import ALL, DAY
from edge_agent.rows.feeds import Feed
from edge_agent.rows.permit import (
    CALENDAR,
    POSITION_BITS,
    POSITIONS,
    Permit,
    Spans,
    keys_of,
    merged,
    overlap,
    positions_of,
    without,
)
from edge_agent.settings import AgentSettings
from fedmq_core.database import Database
from fedmq_core.durations import microseconds
from fedmq_core.learning.questions.base import Side
from fedmq_core.learning.rows import run_starts
from fedmq_core.privacy.accounting import Charge, Cost, Lifetime, Noise, Outlook
from fedmq_core.privacy.periods import READING, Period
from fedmq_core.protocol.messages import Job

ROLLED_BACK = (
    "this device has spent more than its ledger showed, as after an older copy of its state was "
    "put back. The difference is charged to all its readings so far"
)
_ROUNDING = 1 + 1e-10  # between a reserve and the sum of the rounds that it was meant for


class Overdrawn(Exception):
    pass


class Allotment(NamedTuple):
    """What a job's answers are charged to. With privacy off, only the job is known."""

    job: Job
    job_digest: bytes  # a job that is announced again on other terms is another job
    period: Period | None = None
    pin: Pin | None = None
    rows_digest: bytes = b""  # the same for as long as no period can have changed sides


class Rollback(NamedTuple):
    noticed_at: float
    rho: float


class Ledger:
    def __init__(self, database: Database, settings: AgentSettings, fleet: str) -> None:
        self._fleet = fleet
        self.database = database
        self.period = settings.period
        self.jobs = JobAccounts(database)
        self.balances = Balances(database)
        self.files = UndatedFiles(database, by_time=self.period.is_time)
        self.lifetime = Lifetime(settings.lifetime_epsilon, settings.lifetime_delta)
        self.device_lifetime = Lifetime(settings.lifetime_device_epsilon, settings.lifetime_delta)

    def outlook(self, job: Job) -> Outlook | None:
        """Raises Overdrawn if no reading could pay. Neither depends on what has been read."""
        assert job.guarantee
        account = self.jobs.get(job.digest)
        if self.jobs.is_closed(job.digest) or not self.lifetime.allows(job.reserve.rows):
            raise Overdrawn
        after = self.balances.total() + self._to_come(job)
        outlooks = [self.lifetime.outlook(after, job.reserve.rows)]
        if job.guarantee.by_device:
            to_come = 1 - (account.spent if account else 0) / job.guarantee.budget
            after = self.balances.device() + job.reserve.device * to_come
            if not self.device_lifetime.allows(after):
                raise Overdrawn
            outlooks.append(self.device_lifetime.outlook(after, job.reserve.device))
        return Outlook.tightest(outlooks)

    def extents(self, feeds: Iterable[Feed], of_job: Period = READING) -> Spans:
        """Of dated readings, the owner's whole periods."""
        dated, positions = [], []
        for stream in (feed.stream for feed in feeds):
            if stream.timing != "calendar":
                positions.append(positions_of(stream.id, len(stream)))
            elif self.period.is_time:
                found = [distinct(self.period.numbers(stream.times(it))) for it in stream.blocks()]
                numbers = distinct(np.concatenate(found)).tolist()
                dated += [self.period.times(range(each, each + 1)) for each in numbers]
            else:
                dated += [range(block.earliest, block.latest + 1) for block in stream.blocks()]
        if dated and of_job.is_time and not self.period.is_time:
            # All the past, as none of the job's periods may decide which others pay.
            dated = [range(ALL.start, max(microseconds(time.time()), *(it.stop for it in dated)))]
        pauses = 0 if self.period.is_time else DAY  # are charged too, to keep the spans few
        return {CALENDAR: merged(dated, pauses), POSITIONS: merged(positions)}

    def affordable(self, job: Job, feeds: Collection[Feed], extents: Spans) -> Spans:
        """The parts that can pay for the rest of the job, so that none drops out of it."""
        cost, kept = self._to_come(job), {}
        for account, keys in extents.items():
            spans = self.balances.of(account)
            short = (it for it in spans if not self.lifetime.allows(it.spent + cost))
            barred = merged(
                self._whole(it.keys) if account == CALENDAR else it.keys for it in short
            )
            if account == POSITIONS and self.period.is_time:
                barred = merged([*barred, *self._in_the_same_periods(barred, feeds)])
            kept[account] = without(keys, barred)
        return kept

    def _in_the_same_periods(self, keys: list[range], feeds: Collection[Feed]) -> Iterator[range]:
        """By logs' own clocks. They pay by position, but no part of a period pays by itself."""
        streams = [feed.stream for feed in feeds if keys and feed.stream.timing == "own"]
        blocks = [(stream, block) for stream in streams for block in stream.blocks()]
        among, periods = Permit({POSITIONS: keys}), set()
        for stream, block in blocks:
            times = stream.times(block)[among.allows(stream, block)]
            periods.update(distinct(self.period.numbers(times)).tolist())
        for stream, block in blocks:
            found = keys_of(stream, block)[
                np.isin(self.period.numbers(stream.times(block)), [*periods])
            ]
            for run in np.split(found, run_starts(found - np.arange(len(found))))[1:]:
                yield range(int(run[0]), int(run[-1]) + 1)

    def pinned(self, job: Job, feeds: Collection[Feed]) -> Pin | None:
        """What the job began with, less any part that can no longer pay."""
        if not ((pin := self.balances.pin()) and pin.job_digest == job.digest):
            return None
        return pin._replace(used=self.affordable(job, feeds, pin.used))

    def pin(self, job: Job, feeds: Collection[Feed], used: Spans) -> Pin:
        """A log without dates may hold the readings of any other, so each pays for the other."""
        past, timings = self._until(time.time()), [feed.stream.timing for feed in feeds]
        is_alone = "calendar" not in timings and len(past[POSITIONS]) == 1
        copies = () if set(timings) == {"calendar"} else past[CALENDAR]
        charged = {
            CALENDAR: merged([*used[CALENDAR], *copies]),
            POSITIONS: used[POSITIONS] if is_alone else past[POSITIONS],
        }
        return Pin(job.digest, used, charged)

    def charge(
        self, allotment: Allotment, spend: float, side: Side, noise: Noise, charge: Charge
    ) -> None:
        """Raises Overdrawn before it writes anything."""
        job, job_digest, period, pin, rows_digest = allotment
        account = self.jobs.get(job_digest) or JobAccount(
            fleet=self._fleet, job=job.id, label=job.columns.label, guarantee=job.guarantee
        )
        account, due = account.answering(period and str(period), noise), Cost()
        if job.guarantee and pin:
            if not self.balances.is_pinned(pin):  # other readings have paid nothing ahead
                account = account.replace(credit=Cost())
            account, due = account.after(spend, charge.rows, side, rows_digest)
            # Each pinned reading was found able to pay the reserve.
            is_reserved = job.reserve.rows.covers(account.paid * (1 / _ROUNDING))
            if account.total > job.guarantee.budget or not is_reserved:
                raise Overdrawn
            if charge.device.rho and not self.device_lifetime.allows(
                self.balances.device() + charge.device
            ):
                raise Overdrawn
        with self.database.transaction():
            self.jobs.set(job_digest, account)
            if account.rounds == 1:
                self.jobs.close_the_oldest()
            if pin:
                self.balances.charge(pin, due)
            if charge.device.rho:
                self.balances.charge_device(charge.device)

    def note_files(self, feeds: Iterable[Feed]) -> None:
        """A log without dates that is new or rewritten counts as the most spent of all readings."""
        undated = [feed.stream for feed in feeds if feed.stream.timing != "calendar"]
        if not (undated or self.files.positions):
            return
        with self.database.transaction():
            if unknown := self.files.note(undated):
                # One that was cut short may grow back to the length of any that has paid.
                paid = (it for it in self.balances.of(POSITIONS) if it.spent.rho)
                longest = max((each.stop % 2**POSITION_BITS for each in paid), default=0)
                self.balances.level(positions_of(it.id, max(len(it), longest)) for it in unknown)

    def write_off(self, until: float) -> None:
        """The device that this one replaces is gone with its ledger, so it counts as all spent."""
        with self.database.transaction():
            self.balances.charge_once(self._until(until), self.lifetime.whole)
            self.balances.charge_device(self.device_lifetime.whole)

    def lacks(self, reported: float | None) -> float:
        """Of the total that this device has reported before, what is not in this ledger."""
        total = self.balances.total().rho
        return reported - total if reported and reported > total * _ROUNDING else 0.0

    def catch_up(self, lacking: float, feeds: Sequence[Feed]) -> None:
        """Which readings paid it is not known, so all do."""
        cost, now = Cost(rho=lacking, pure=math.inf), time.time()
        with self.database.transaction():
            self.note_files(feeds)
            spans = dict(self._until(now))
            spans[CALENDAR] = merged([*spans[CALENDAR], *self.extents(feeds)[CALENDAR]])
            self.balances.charge_once(spans, cost)
            self.balances.charge_device(cost)
            self.database.execute("INSERT INTO rollbacks VALUES (?, ?)", (now, lacking))

    def rollbacks(self) -> list[Rollback]:
        return list(map(Rollback._make, self.database.execute("SELECT * FROM rollbacks")))

    def _to_come(self, job: Job) -> Cost:
        account = self.jobs.get(job.digest)
        return job.reserve.rows - account.paid if account else job.reserve.rows

    def _until(self, moment: float) -> Spans:
        past = self._whole(range(ALL.start, microseconds(moment)))
        return {CALENDAR: [past], POSITIONS: self.files.positions}

    def _whole(self, times: range) -> range:
        """Widened to the owner's periods."""
        if not self.period.is_time:
            return times
        first, last = self.period.numbers(np.array([times.start, times.stop - 1])).tolist()
        return overlap(self.period.times(range(first, last + 1)), ALL)
