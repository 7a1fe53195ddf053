"""The device's end of the protocol."""

import logging
import os
import sqlite3
import time
from collections.abc import Callable

from edge_agent.answerer import Answerer
from edge_agent.budget.ledger import ROLLED_BACK, Ledger
from edge_agent.credentials import Credentials
from edge_agent.line import Line
from edge_agent.pacing import FIRST_ANSWER_SECONDS, FIRST_LAYOUT_SECONDS, Pacing
from edge_agent.predictions.shelf import Shelf
from edge_agent.rows.feeds import Readings
from edge_agent.settings import AgentSettings
from edge_agent.stance import Ready, take_stance
from edge_agent.standing import Standing
from fedmq_core import __version__
from fedmq_core.database import Database
from fedmq_core.disk import could_not_write
from fedmq_core.errors import Dropped
from fedmq_core.hashing import digest
from fedmq_core.machine import Machine
from fedmq_core.protocol.messages import (
    Deployment,
    Down,
    Job,
    Presence,
    Query,
    RollCall,
    SetUp,
    Unmask,
    Up,
)
from fedmq_core.protocol.status import EXPLANATIONS, DeviceStatus, Reason
from fedmq_core.protocol.topics import Packet

log = logging.getLogger(__name__)


class Agent(Machine):
    """It only ever replies. The coordinator keeps the time, and asks again for what is lost."""

    def __init__(
        self,
        settings: AgentSettings,
        credentials: Credentials,
        readings: Callable[[], Readings],
        ledger_database: Database,
        ailment: Callable[[], Reason | None] = lambda: None,
        note_offer: Callable[[Job], None] = lambda _: None,
        wait: Callable[[float], None] = lambda _: None,
    ) -> None:
        """`readings` gives them up to date, and `ailment` a passing reason to sit out."""
        self._line = Line(credentials)
        super().__init__(self._line.topic("status"), subscriptions=[self._line.topic("down")])
        self.shelf = Shelf(credentials)
        self.ledger = Ledger(ledger_database, settings, credentials.membership.fleet)
        self._credentials = credentials
        self._settings = settings
        self._readings = readings
        self._note_offer = note_offer
        self._wait = wait
        self._pacing = Pacing(FIRST_ANSWER_SECONDS, wait)
        self._standing = Standing(self._take_stance, ailment)
        self._answerer = self._new_answerer()
        self._instance = os.urandom(8)
        self._stands_by = False
        self._newest_call = 0

    def connected(self, now: float) -> list[Packet]:
        return self._line.greet()

    def tick(self, now: float) -> list[Packet]:
        self.ledger.database.settle()
        return self._line.tick(now)

    def status(self) -> DeviceStatus:
        job, sits_out = self._standing.job, self._standing.sits_out
        return DeviceStatus(
            name=self._credentials.membership.device,
            profile=self._settings.profile,
            job=job.id if job else None,
            sits_out=sits_out,
            why=sits_out and EXPLANATIONS[sits_out],
            live_models={task: model.number for task, model in self.shelf.models.items()},
            dropped=dict(self.dropped),
        )

    def _handle(self, packet: Packet, now: float) -> list[Packet]:
        heard = self._line.hear(packet) if packet.topic in self.subscriptions else []
        if isinstance(heard, list):
            if not self._answerer.holds_the_keys_of(self._credentials):
                self._answerer = self._new_answerer()
            return heard
        message, body = heard
        try:
            reply = self._obey(message, body, now)
        except (OSError, sqlite3.Error) as error:
            if not (isinstance(error, OSError) or could_not_write(error)):
                raise
            self._standing.could_not_write(error, now)
            reply = self._plead_a_full_disk(message)
        return self._line.say(reply) if reply else []

    def _obey(self, message: Down, body: bytes, now: float) -> Up | None:
        match message:
            case RollCall():
                return self._report(message, now)
            case Deployment():
                if message.call < self._newest_call:  # a rollback may have come since
                    raise Dropped("replayed")
                self.shelf.put(message)
            case _ if self._stands_by:
                pass
            case SetUp():
                return self._answerer.set_up(message)
            case Query():
                return self._answerer.answer(message)
            case Unmask():
                return self._answerer.reveal(message, digest(body))
        return None

    def _plead_a_full_disk(self, message: Down) -> Up | None:
        match message:
            case RollCall():
                return self._presence(message)
            case SetUp() | Query():
                return message.refused("disk_full")
        return None  # shares may yet be given, when they are asked for again

    def _report(self, call: RollCall, now: float) -> Presence:
        if call.call <= self._newest_call:
            raise Dropped("replayed")
        self._newest_call = call.call
        stood_by, self._stands_by = self._stands_by, call.only not in (None, self._instance)
        if self._stands_by and not stood_by:
            log.warning("standing by, as another agent seems to have this device's keys")
        if lacking := self.ledger.lacks(call.spent):
            log.warning("%s", ROLLED_BACK)
            self.ledger.catch_up(lacking, self._readings().feeds)
            self._standing.reconsider()
        if call.job and call.job != self._standing.job:
            self._note_offer(call.job)
        self._standing.consider(call.job, now)
        return self._presence(call)

    def _presence(self, call: RollCall) -> Presence:
        period, shortest, outlook = self._standing.terms
        return Presence(
            call=call.call,
            version=__version__,
            profile=self._settings.profile,
            instance=self._instance,
            stands_by=self._stands_by,
            newest_round=self._answerer.newest_round,
            job=call.job.id if call.job else None,
            sits_out=self._standing.sits_out,
            outlook=outlook,
            protects=period and str(period),
            shortest=shortest and str(shortest),
            lifetime_epsilon=self._settings.lifetime_epsilon,
            spent=self.ledger.balances.total().rho or None,
            models=self.shelf.digests,
        )

    def _take_stance(self, job: Job) -> Ready | Reason:
        self.ledger.database.verify()
        self._pacing.start_afresh()
        started, readings = time.monotonic(), self._readings()
        stance = take_stance(job, self._credentials, self._settings, readings, self.ledger)
        period = stance.terms.period if isinstance(stance, Ready) else None
        if period and period.hides_numbers:
            Pacing(FIRST_LAYOUT_SECONDS, self._wait).hold("rows", started)
        return stance

    def _new_answerer(self) -> Answerer:
        topic, noise = self._line.topic("up"), self._settings.noise
        return Answerer(self._credentials, topic, self.ledger, self._standing, noise, self._pacing)
