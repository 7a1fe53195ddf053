"""The device's end of the protocol."""

import logging
import math
import os
import sqlite3
from collections.abc import Callable
from functools import partial

from edge_agent.budget.ledger import Ledger, Overdrawn
from edge_agent.budget.newest_answer import Answer, NewestAnswer
from edge_agent.credentials import Credentials
from edge_agent.line import Line
from edge_agent.predictions.shelf import Shelf
from edge_agent.rows.feeds import Readings
from edge_agent.settings import AgentSettings
from edge_agent.stance import Ready, take_stance
from fedmq_core import __version__
from fedmq_core.database import Database
from fedmq_core.disk import could_not_write
from fedmq_core.errors import Dropped
from fedmq_core.learning.questions import Question
from fedmq_core.machine import Machine
from fedmq_core.privacy.accounting import Charge
from fedmq_core.privacy.secure_sum.masker import Masker
from fedmq_core.protocol.invitation import digest
from fedmq_core.protocol.keys import fleet_identity
from fedmq_core.protocol.messages import (
    Again,
    Deployment,
    Down,
    Hello,
    Job,
    Prepared,
    Presence,
    Query,
    Refusal,
    Reveal,
    RollCall,
    SetUp,
    Unmask,
    Update,
)
from fedmq_core.protocol.status import EXPLANATIONS, DeviceStatus, Reason
from fedmq_core.protocol.topics import Packet

log = logging.getLogger(__name__)

FIRST_DISK_REST_SECONDS, LONGEST_DISK_REST_SECONDS = 15.0, 300.0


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
    ) -> None:
        """`readings` gives them up to date, and `ailment` a passing reason to sit out."""
        self._line = Line(credentials)
        super().__init__(self._line.topic("status"), subscriptions=[self._line.topic("down")])
        self.shelf = Shelf(credentials)
        self.ledger = Ledger(ledger_database, settings, credentials.membership.fleet)
        self._credentials = credentials
        self._settings = settings
        self._readings = readings
        self._ailment = ailment
        self._note_offer = note_offer
        self._database = ledger_database
        self._instance = os.urandom(8)
        self._stands_by = False
        self._newest_call = 0
        self._job: Job | None = None
        self._stance: Ready | Reason | None = None
        self._ailing: Reason | None = None
        self._questions: dict[int, Question] = {}  # the last that was answered, by its round
        self._disk_rest, self._disk_rests_until = FIRST_DISK_REST_SECONDS, -math.inf
        self._take_up_keys()

    def connected(self, now: float) -> list[Packet]:
        return self._line.greet()

    def tick(self, now: float) -> list[Packet]:
        self._database.settle()
        return self._line.tick(now)

    def status(self) -> DeviceStatus:
        return DeviceStatus(
            name=self._credentials.membership.device,
            profile=self._settings.profile,
            job=self._job.id if self._job else None,
            sits_out=self._sits_out,
            why=self._sits_out and EXPLANATIONS[self._sits_out],
            live_models={task: model.number for task, model in self.shelf.models.items()},
            dropped=dict(self.dropped),
        )

    @property
    def _sits_out(self) -> Reason | None:
        return self._ailing if isinstance(self._stance, Ready) else self._stance

    def _take_up_keys(self) -> None:
        membership = self._credentials.membership
        self._coordinator = coordinator = membership.coordinator
        self._newest = NewestAnswer(self._database, coordinator.signing)
        self._masker = Masker(self._credentials.keys, fleet_identity(membership.fleet, coordinator))

    def _handle(self, packet: Packet, now: float) -> list[Packet]:
        heard = self._line.hear(packet) if packet.topic in self.subscriptions else []
        if isinstance(heard, list):
            if heard:
                self._take_up_keys()
            return heard
        message, body = heard
        try:
            return self._obey(message, body, now)
        except (OSError, sqlite3.Error) as error:
            if not (isinstance(error, OSError) or could_not_write(error)):
                raise
            self._rest_the_disk(error, now)
        match message:
            case RollCall() as call:
                return self._line.say(self._presence(call))
            case SetUp() | Query():
                refusal = Refusal(job=message.job, round=message.round, reason="disk_full")
                return self._line.say(refusal)
        return []  # shares may yet be given, when they are asked for again

    def _rest_the_disk(self, error: Exception, now: float) -> None:
        """Taking a stance anew writes to it, and so will show whether there is room again."""
        self._stance = "disk_full"
        if now >= self._disk_rests_until:
            log.warning("sitting out, as it cannot write: %s. Free some space on the disk.", error)
            self._disk_rests_until = now + self._disk_rest
            self._disk_rest = min(2 * self._disk_rest, LONGEST_DISK_REST_SECONDS)

    def _obey(self, message: Down, body: bytes, now: float) -> list[Packet]:
        say = self._line.say
        match message:
            case RollCall() as call:
                return say(self._report(call, now))
            case Deployment() as deployment:
                if deployment.call < self._newest_call:  # a rollback may have come since
                    raise Dropped("replayed")
                self.shelf.put(deployment)
            case _ if self._stands_by:
                pass
            case SetUp() as set_up:
                return say(self._set_up(set_up))
            case Query() as query:
                return say(self._answer(query))
            case Unmask() as unmask:
                return say(self._reveal(unmask, digest(body)))
        return []

    def _report(self, call: RollCall, now: float) -> Presence:
        if call.call <= self._newest_call:
            raise Dropped("replayed")
        self._newest_call = call.call
        stood_by, self._stands_by = self._stands_by, call.only not in (None, self._instance)
        if self._stands_by and not stood_by:
            log.warning("standing by, as another agent seems to have this device's keys")
        self._consider(call.job, now)
        return self._presence(call)

    def _presence(self, call: RollCall) -> Presence:
        newest = self._newest.get()
        return Presence(
            call=call.call,
            version=__version__,
            profile=self._settings.profile,
            instance=self._instance,
            stands_by=self._stands_by,
            newest_round=newest.update.round if newest else 0,
            job=call.job.id if call.job else None,
            sits_out=self._sits_out,
            outlook=self._stance.allotment.outlook if isinstance(self._stance, Ready) else None,
            models=self.shelf.digests,
        )

    def _consider(self, job: Job | None, now: float) -> None:
        before, self._ailing = (self._job, self._sits_out), self._ailment()
        if job and job != self._job:
            self._note_offer(job)
        if job != self._job or not isinstance(self._stance, Ready):
            self._job, self._stance = job, None  # frees the last job's rows first
            if job:
                self._stance = self._ailing or self._take_stance(job, now)
        if job and (job, self._sits_out) != before:
            why = self._sits_out and EXPLANATIONS[self._sits_out]
            log.info("job %d: %s", job.id, f"sitting out: {why}" if why else "ready")

    def _take_stance(self, job: Job, now: float) -> Ready | Reason:
        if now < self._disk_rests_until:
            return "disk_full"
        self._database.verify()
        return take_stance(job, self._credentials, self._settings, self._readings(), self.ledger)

    def _examine(self) -> Reason | None:
        before, self._ailing = self._ailing, self._ailment()
        if self._ailing and not before:
            log.info("sitting out: %s", EXPLANATIONS[self._ailing])
        return self._ailing

    def _set_up(self, set_up: SetUp) -> Prepared | Refusal:
        newest = self._newest.get()
        if newest and set_up.round <= newest.update.round:
            raise Dropped("replayed")
        if ailing := self._examine():  # now, while a round that fails for it costs nothing
            return Refusal(job=set_up.job, round=set_up.round, reason=ailing)
        deposit = self._newest.remember(self._masker.deal(set_up.round, set_up.neighbourhood))
        return Prepared(job=set_up.job, round=set_up.round, deposit=deposit)

    def _answer(self, query: Query) -> Update | Refusal | Hello:
        newest = self._newest.get()
        if newest and query.round < newest.update.round:
            raise Dropped("replayed")
        if not (question := self._spell_out(query)):
            return Hello()  # the reminder that this leads to has the question in full
        query_digest = digest(query.model_copy(update={"question": question}).pack())
        if newest and query.round == newest.update.round:
            if query_digest != newest.query_digest:
                raise Dropped("replayed")
            return newest.update  # fresh noise on the same answer would average away
        if self._job is None or self._job.id != query.job:
            return Hello()  # we restarted, or missed the roll call that describes the job
        if not self._examine() and isinstance(self._stance, Ready):
            try:
                with self._database.transaction():
                    answer = self._fresh_answer(query, question, query_digest, self._stance)
                    self._newest.set(answer)
                self._questions = {query.round: question}
                self._disk_rest = FIRST_DISK_REST_SECONDS
                log.debug("job %d: answered round %d", query.job, query.round)
                return answer.update
            except Overdrawn:
                pass
            except MemoryError:
                return Refusal(job=query.job, round=query.round, reason="too_large")
        return Refusal(job=query.job, round=query.round, reason=self._sits_out or "budget_spent")

    def _spell_out(self, query: Query) -> Question | None:
        if not isinstance(again := query.question, Again):
            return again
        earlier = self._questions.get(again.round) or self._questions.get(query.round)
        return earlier and again.spelled_out(earlier)

    def _fresh_answer(
        self, query: Query, question: Question, query_digest: bytes, ready: Ready
    ) -> Answer:
        job = ready.allotment.job
        masking = query.masking if job.guarantee else None
        if masking and not self._newest.has_dealt(masking):
            raise Dropped("unsafe")
        try:
            door = job.door(question, query.spend, query.sharing)
        except ValueError:
            raise Dropped("misshapen") from None
        noise = self._settings.noise if masking else "local"
        rows = ready.held_out if question.held_out else ready.training
        charge: Callable[[Charge], None] = partial(
            self.ledger.charge, ready.allotment, query.spend or 0, question.held_out, noise
        )
        if query.drill:
            rows, charge = job.made_up_rows, lambda _: None
        masks = partial(self._masker.masks, query.round, masking) if masking else None
        whole_noise = noise == "local"
        vector = door.answer(rows, charge, masks, whole_noise)
        update = Update(job=query.job, round=query.round, whole_noise=whole_noise)
        update = update.holding(vector, self._line.topic("up"), self._coordinator)
        return Answer(query_digest=query_digest, update=update, masking=masking)

    def _reveal(self, unmask: Unmask, unmask_digest: bytes) -> Reveal:
        newest = self._newest.get()
        if newest and unmask.round < newest.update.round:
            raise Dropped("replayed")
        if not (newest and newest.masking and unmask.round == newest.update.round):
            raise Dropped("unsafe")
        shares = self._masker.reveal(unmask.round, newest.masking, unmask.fates)
        deposit = self._masker.deal(unmask.round + 1, newest.masking) if unmask.renew else None
        with self._database.transaction():
            if not self._newest.commit_to(unmask_digest):
                raise Dropped("unsafe")
            if deposit:
                self._newest.remember(deposit)
        reveal = Reveal(job=unmask.job, round=unmask.round, deposit=deposit)
        return reveal.holding(shares.pack(), self._line.topic("up"), self._coordinator)
