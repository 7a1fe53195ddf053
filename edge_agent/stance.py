"""Whether a device takes part in a job, and with which rows."""

import hashlib
import logging
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import msgpack
import numpy as np

from edge_agent.budget.ledger import Allotment, Ledger, Overdrawn
from edge_agent.credentials import Credentials
from edge_agent.formats.names import Unfit, match_names
from edge_agent.formats.table import Timing
from edge_agent.protected_period import protected_period
from edge_agent.readings.labels import Mark
from edge_agent.readings.stream import ALL
from edge_agent.rows.by_period import PeriodRows
from edge_agent.rows.excerpts import Excerpts, marks_within, permitted
from edge_agent.rows.feeds import Feed, Readings
from edge_agent.rows.holdout import Division
from edge_agent.rows.maker import RowMaker
from edge_agent.rows.making import makers_of
from edge_agent.rows.permit import CALENDAR, POSITIONS, Permit, Spans
from edge_agent.rows.scenes import Casting, Scene
from edge_agent.rows.selection import Choice, choose, chosen_rows
from edge_agent.settings import AgentSettings
from fedmq_core.learning.rows import RowBlocks, Schema
from fedmq_core.privacy.accounting import Outlook
from fedmq_core.privacy.periods import DEVICE, READING, Period
from fedmq_core.protocol.messages import Job
from fedmq_core.protocol.status import Reason

log = logging.getLogger(__name__)

MOST_CELLS_OF_A_DEVICE = 2**18  # as one period, which is one mean and must fit in memory
_BEST_FIRST: list[Timing] = ["calendar", "own", "none"]
_ALL_KEYS = {CALENDAR: [ALL], POSITIONS: [ALL]}


class Terms(NamedTuple):
    """What a device tells the coordinator. With privacy off, there is nothing to tell."""

    period: Period | None = None
    shortest: Period | None = None  # that the job could go on to
    outlook: Outlook | None = None


class Ready(NamedTuple):
    terms: Terms
    allotment: Allotment
    training: RowBlocks
    held_out: RowBlocks


def take_stance(
    job: Job,
    credentials: Credentials,
    settings: AgentSettings,
    readings: Readings,
    ledger: Ledger,
) -> Ready | Reason:
    """No reason to sit out, and none of the terms, depends on what any period holds."""
    if job.guarantee is None and not settings.allow_no_privacy:
        return "privacy_required"
    if job.columns.weight_count > settings.limits.max_weights:
        return "too_large"
    try:
        return _Preparation(job, credentials, settings, readings, ledger).ready()
    except Unfit as error:
        log.warning("job %d: %s", job.id, error)
        return error.reason
    except Overdrawn:
        return "budget_spent"
    except MemoryError:
        return "too_large"


class _Preparation:
    def __init__(
        self,
        job: Job,
        credentials: Credentials,
        settings: AgentSettings,
        readings: Readings,
        ledger: Ledger,
    ) -> None:
        self._job, self._readings, self._ledger = job, readings, ledger
        self._scenes = Casting(readings, job.columns, labelled=True).required()
        timings = (scene.lead.stream.timing for scene in self._scenes)
        self._timing = min(timings, key=_BEST_FIRST.index)
        self._most_rows = min(job.max_rows, settings.limits.max_values // _width(job.columns))
        self._holdout = 0.0 if job.trains_on_all else job.holdout
        self._device = credentials.membership.device
        self._division = Division(self._holdout, self._device, credentials.folder)

    def ready(self) -> Ready:
        job, terms, allotment = self._job, Terms(), Allotment(self._job, self._job.digest)
        if job.guarantee:
            terms = self._terms()
        if job.dry_run:
            pass
        elif terms.period is None:
            makers = makers_of(self._scenes, job.columns)
            choice = choose(makers, _ALL_KEYS, self._most_rows, thin=job.whole_history)
            self._division.add_chosen(makers, choice, None)
        elif terms.period == DEVICE:
            allotment = self._as_one(allotment._replace(period=DEVICE))
        else:
            lay_out = self._by_time if terms.period.is_time else self._by_records
            allotment = lay_out(allotment._replace(period=terms.period), terms.period)
        return Ready(
            terms, allotment, self._division.training.blocks, self._division.held_out.blocks
        )

    def _terms(self) -> Terms:
        job, ledger, has_times = self._job, self._ledger, self._timing != "none"
        offer = Period.of(job.protect) if job.protect else READING
        period, shortest = (
            protected_period(job, each, ledger.period, has_times=has_times)
            for each in (offer, offer if job.is_named else READING)
        )
        outlook = ledger.outlook(job)
        ledger.note_files(self._readings.feeds)
        if not (has_times or period.hides_numbers):  # then the number of records is no secret
            feeds = _feeds_of(self._scenes)
            if not self._affordable(feeds, period)[POSITIONS]:
                raise Overdrawn
        return Terms(period, shortest, outlook)

    def _by_time(self, allotment: Allotment, period: Period) -> Allotment:
        job, ledger, columns = self._job, self._ledger, self._job.columns
        feeds = _with_only(columns, self._readings.feeds)
        if left_out := [feed for feed in feeds if feed.stream.timing != self._timing]:
            log.warning("job %d: %s has no dates, so it is left out", job.id, left_out[0])
            feeds = [feed for feed in feeds if feed.stream.timing == self._timing]
        pin = ledger.pinned(job, feeds) or ledger.pin(job, feeds, self._affordable(feeds, period))
        rows = PeriodRows(feeds, self._marks(pin.used), columns, period)
        permit = Permit(pin.used)
        made = rows.labels(permit) if job.counting else rows.rows(permit, self._most_rows)
        self._division.add_periods(made)
        # A clock of a log's own may be rewritten to start elsewhere.
        salts = ledger.files.salts(it.stream for it in feeds if self._timing == "own")
        return allotment._replace(pin=pin, rows_digest=self._sides(period, salts))

    def _as_one(self, allotment: Allotment) -> Allotment:
        job, ledger, columns = self._job, self._ledger, self._job.columns
        feeds = _with_only(columns, self._readings.feeds)
        pin = ledger.pinned(job, feeds) or ledger.pin(job, feeds, self._affordable(feeds, DEVICE))
        material = Excerpts(list(permitted(feeds, Permit(pin.used))), ALL, self._marks(pin.used))
        makers = makers_of(Casting(material, columns, labelled=True).scenes, columns)
        most = min(self._most_rows, max(MOST_CELLS_OF_A_DEVICE // _width(columns), 256))
        with suppress(Unfit):  # it must not show that a window was too full
            self._division.add_chosen(makers, choose(makers, _ALL_KEYS, most, thin=True), DEVICE)
        return allotment._replace(pin=pin, rows_digest=self._sides(DEVICE, b""))

    def _by_records(self, allotment: Allotment, period: Period) -> Allotment:
        job, ledger, feeds = self._job, self._ledger, _feeds_of(self._scenes)
        makers, most = makers_of(self._scenes, job.columns), self._most_rows
        pin, thin = ledger.pinned(job, feeds), job.whole_history
        spans = pin.used if pin else self._affordable(feeds, period)
        choice = (
            Choice(spans, 1, most) if pin and not thin else choose(makers, spans, most, thin=thin)
        )
        allotment = allotment._replace(pin=pin or ledger.pin(job, feeds, choice.spans))
        for maker in makers:
            marks = marks_within(maker.scene.marks, choice.spans[CALENDAR])
            maker.scene = replace(maker.scene, marks=marks)
        self._division.add_chosen(makers, choice, period)
        if (copies := self._division.training.copies) > 1:
            log.warning(
                "job %d: %d logs may hold the same readings, so each record counts for that much "
                "less. To have them count in full, give the logs dates, or join them into one.",
                job.id,
                copies,
            )
        salts = ledger.files.salts(maker.stream for maker in makers)
        rows_digest = self._sides(period, salts + _layout(makers, choice))
        return allotment._replace(rows_digest=rows_digest)

    def _affordable(self, feeds: Collection[Feed], period: Period) -> Spans:
        return self._ledger.affordable(self._job, feeds, self._ledger.extents(feeds, period))

    def _marks(self, paying: Spans) -> list[Mark]:
        return marks_within(self._readings.marks(self._job.columns.label), paying[CALENDAR])

    def _sides(self, period: Period, layout: bytes) -> bytes:
        """A digest of all that decides which periods are held out."""
        terms = msgpack.packb([self._device, str(period), self._holdout])
        return hashlib.sha256(terms + layout).digest()


def _width(columns: Schema) -> int:
    return sum(columns.weight_shape)


def _feeds_of(scenes: Sequence[Scene]) -> set[Feed]:
    return {feed for scene in scenes for feed in scene.feeds}


def _with_only(columns: Schema, feeds: Sequence[Feed]) -> list[Feed]:
    """The feeds that have any of the task's columns, under the task's names for them."""
    wanted = [*columns.sensors, columns.label_sensor]
    found = ((feed, match_names(feed.names, wanted)) for feed in feeds)
    return [
        replace(feed, names={name: feed.names[spelt] for name, spelt in names.items()})
        for feed, names in found
        if names
    ]


def _layout(makers: Sequence[RowMaker], choice: Choice) -> bytes:
    """Records without dates keep their places while their log only grows. Dated ones may not."""
    layout = hashlib.sha256(msgpack.packb([(it.stream.identity, it.salt) for it in makers]))
    dated = [maker for maker in makers if maker.stream.timing == "calendar"]
    for maker, numbers in chosen_rows(dated, choice):
        layout.update(np.column_stack([numbers, maker.times(numbers)]).tobytes())
    return layout.digest()
