"""The device's end of the protocol."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path

from edge_agent.budget.ledger import Ledger, Overdrawn
from edge_agent.budget.newest_answer import Answer, NewestAnswer
from edge_agent.predictions.shelf import Shelf
from edge_agent.rows.feeds import Readings
from edge_agent.settings import AgentSettings, Membership
from edge_agent.stance import Ready, take_stance
from fedmq_core import __version__
from fedmq_core.database import Database
from fedmq_core.errors import Dropped
from fedmq_core.learning.questions import Question
from fedmq_core.machine import Machine
from fedmq_core.privacy.secure_sum.masker import Masker
from fedmq_core.protocol.frames import Reassembler, frame
from fedmq_core.protocol.invitation import digest
from fedmq_core.protocol.keys import PrivateKeys
from fedmq_core.protocol.messages import (
    DOWN,
    Again,
    Deployment,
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
    Up,
    Update,
    parse,
)
from fedmq_core.protocol.status import EXPLANATIONS, DeviceStatus, Reason
from fedmq_core.protocol.topics import Packet, Topics

log = logging.getLogger(__name__)


class Agent(Machine):
    """It only ever replies. The coordinator keeps the time, and asks again for what is lost."""

    def __init__(
        self,
        settings: AgentSettings,
        membership: Membership,
        keys: PrivateKeys,
        readings: Callable[[], Readings],
        ledger_database: Database,
        folder: Path | None = None,
    ) -> None:
        """`readings` gives them up to date. Live models and a large job's rows go in `folder`."""
        topic = partial(Topics(membership.fleet).device, membership.device)
        super().__init__(keys, topic("status"), subscriptions=[topic("down")])
        self._up_topic = topic("up")
        self._membership = membership
        self._coordinator = coordinator = membership.coordinator
        self._settings = settings
        self._readings = readings
        self._folder = folder
        self.shelf = Shelf(membership, folder and folder / "models")
        self._transaction = ledger_database.transaction
        self._ledger = Ledger(ledger_database, settings, membership.fleet)
        self._newest = NewestAnswer(ledger_database, coordinator.signing)
        self._masker = Masker(keys, fleet=coordinator.signing + membership.fleet.encode())
        self._inbox = Reassembler(coordinator, keys.public)
        self._newest_call = 0
        self._job: Job | None = None
        self._stance: Ready | Reason | None = None
        self._questions: dict[int, Question] = {}  # the last that was answered, by its round

    def connected(self, now: float) -> list[Packet]:
        return self._say(Hello())

    def status(self) -> DeviceStatus:
        return DeviceStatus(
            name=self._membership.device,
            job=self._job.id if self._job else None,
            sits_out=self._sits_out,
            dropped=dict(self.dropped),
        )

    @property
    def _sits_out(self) -> Reason | None:
        return None if isinstance(self._stance, Ready) else self._stance

    def _handle(self, packet: Packet, now: float) -> list[Packet]:
        if packet.topic not in self.subscriptions or not (body := self._inbox.add(packet)):
            return []
        match parse(DOWN, body):
            case RollCall() as call:
                return self._say(self._report(call))
            case Deployment() as deployment:
                if deployment.call < self._newest_call:  # a rollback may have come since
                    raise Dropped("replayed")
                self.shelf.put(deployment)
            case SetUp() as set_up:
                return self._say(self._set_up(set_up))
            case Query() as query:
                return self._say(self._answer(query))
            case Unmask() as unmask:
                return self._say(self._reveal(unmask, digest(body)))
        return []

    def _say(self, message: Up) -> list[Packet]:
        return frame(self._up_topic, message.pack(), self.keys, self.keys.public)

    def _report(self, call: RollCall) -> Presence:
        if call.call <= self._newest_call:
            raise Dropped("replayed")
        self._newest_call = call.call
        if call.job != self._job or self._sits_out:
            self._job, self._stance = call.job, None  # frees the last job's rows first
            if call.job:
                device, readings = self._membership.device, self._readings()
                self._stance = take_stance(
                    call.job, device, self._settings, readings, self._ledger, self._folder
                )
                why = self._sits_out and EXPLANATIONS[self._sits_out]
                log.info("job %d: %s", call.job.id, f"sitting out: {why}" if why else "ready")
        newest = self._newest.get()
        return Presence(
            call=call.call,
            version=__version__,
            newest_round=newest.update.round if newest else 0,
            job=call.job.id if call.job else None,
            sits_out=self._sits_out,
            outlook=self._stance.allotment.outlook if isinstance(self._stance, Ready) else None,
            models=self.shelf.digests,
        )

    def _set_up(self, set_up: SetUp) -> Prepared:
        newest = self._newest.get()
        if newest and set_up.round <= newest.update.round:
            raise Dropped("replayed")
        deposit = self._masker.deal(set_up.round, set_up.neighbourhood)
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
        if isinstance(self._stance, Ready):
            try:
                with self._transaction():
                    answer = self._fresh_answer(query, question, query_digest, self._stance)
                    self._newest.set(answer)
                self._questions = {query.round: question}
                log.info("job %d: answered round %d", query.job, query.round)
                return answer.update
            except Overdrawn:
                pass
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
        try:
            door = job.door(question, query.spend, query.sharing)
        except ValueError:
            raise Dropped("misshapen") from None
        noise = self._settings.noise if masking else "local"
        charge = partial(
            self._ledger.charge, ready.allotment, query.spend or 0, question.held_out, noise
        )
        masks = partial(self._masker.masks, query.round, masking) if masking else None
        whole_noise = noise == "local"
        vector = door.answer(
            ready.held_out if question.held_out else ready.training, charge, masks, whole_noise
        )
        update = Update(job=query.job, round=query.round, whole_noise=whole_noise)
        update = update.holding(vector, self._up_topic, self._coordinator)
        return Answer(query_digest=query_digest, update=update, masking=masking)

    def _reveal(self, unmask: Unmask, unmask_digest: bytes) -> Reveal:
        newest = self._newest.get()
        if newest and unmask.round < newest.update.round:
            raise Dropped("replayed")
        if not (newest and newest.masking and unmask.round == newest.update.round):
            raise Dropped("unsafe")
        shares = self._masker.reveal(unmask.round, newest.masking, unmask.fates)
        if not self._newest.commit_to(unmask_digest):
            raise Dropped("unsafe")
        deposit = self._masker.deal(unmask.round + 1, newest.masking) if unmask.renew else None
        reveal = Reveal(job=unmask.job, round=unmask.round, deposit=deposit)
        return reveal.holding(shares.pack(), self._up_topic, self._coordinator)
