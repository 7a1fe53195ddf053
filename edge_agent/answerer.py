"""A device's part in a round. Each reply is on disk before it is given, and is given one way."""

import logging
import time
from collections.abc import Callable
from functools import partial

from edge_agent.budget.ledger import Ledger, Overdrawn
from edge_agent.budget.newest_answer import Answer, NewestAnswer
from edge_agent.credentials import Credentials
from edge_agent.pacing import Pacing
from edge_agent.stance import Ready
from edge_agent.standing import Standing
from fedmq_core.errors import Dropped
from fedmq_core.learning.predictor import Predictor
from fedmq_core.learning.questions import Question
from fedmq_core.privacy.accounting import Charge, Noise
from fedmq_core.privacy.secure_sum.masker import Masker
from fedmq_core.protocol.envelopes import Sealer
from fedmq_core.protocol.keys import fleet_identity
from fedmq_core.protocol.messages import (
    Again,
    Hello,
    Prepared,
    Query,
    Refusal,
    Reveal,
    SetUp,
    Unmask,
    Update,
)

log = logging.getLogger(__name__)


class Answerer:
    """Serves until either end has new keys."""

    def __init__(
        self,
        credentials: Credentials,
        topic: str,
        ledger: Ledger,
        standing: Standing,
        noise: Noise,
        pacing: Pacing,
    ) -> None:
        membership = credentials.membership
        coordinator = membership.coordinator
        self._keys = credentials.keys, coordinator
        self._ledger = ledger
        self._standing = standing
        self._noise = noise
        self._pacing = pacing
        self._newest = NewestAnswer(ledger.database, coordinator.signing)
        self._masker = Masker(credentials.keys, fleet_identity(membership.fleet, coordinator))
        self._sealer = Sealer(coordinator, topic)
        self._questions: dict[int, Question] = {}  # the last that was answered, by its round

    @property
    def newest_round(self) -> int:
        newest = self._newest.get()
        return newest.update.round if newest else 0

    def holds_the_keys_of(self, credentials: Credentials) -> bool:
        return self._keys == (credentials.keys, credentials.membership.coordinator)

    def set_up(self, set_up: SetUp) -> Prepared | Refusal:
        if set_up.round <= self.newest_round:
            raise Dropped("replayed")
        if ailing := self._standing.examine():  # now, while a round that fails for it costs nothing
            return set_up.refused(ailing)
        deposit = self._newest.remember(self._masker.deal(set_up.round, set_up.neighbourhood))
        return Prepared(job=set_up.job, round=set_up.round, deposit=deposit)

    def answer(self, query: Query) -> Update | Refusal | Hello:
        newest, standing = self._newest.get(), self._standing
        if newest and query.round < newest.update.round:
            raise Dropped("replayed")
        if newest and query.round == newest.update.round:
            if query.digest != newest.query_digest:
                raise Dropped("replayed")
            return newest.update  # fresh noise on the same answer would average away
        if not (question := self._spell_out(query)):
            return Hello()  # the reminder that this leads to has the question in full
        if standing.job is None or standing.job.id != query.job or standing.job.dry_run:
            return Hello()  # we restarted, or missed the roll call that describes the job
        if not (ready := standing.ready()):
            return query.refused(standing.sits_out or "other")
        started = time.monotonic()
        try:
            with self._ledger.database.transaction():
                answer = self._fresh_answer(query, question, ready)
                self._newest.set(answer)
        except Overdrawn:
            return query.refused("budget_spent")
        except MemoryError:
            return query.refused("too_large")
        if ready.terms.period and ready.terms.period.hides_numbers:
            self._pacing.hold(question.kind, started)
        self._questions = {query.round: question}
        standing.could_write()
        log.debug("job %d: answered round %d", query.job, query.round)
        return answer.update

    def reveal(self, unmask: Unmask, unmask_digest: bytes) -> Reveal:
        newest = self._newest.get()
        if newest and unmask.round < newest.update.round:
            raise Dropped("replayed")
        if not (newest and newest.masking and unmask.round == newest.update.round):
            raise Dropped("unsafe")
        shares = self._masker.reveal(unmask.round, newest.masking, unmask.fates)
        deposit = self._masker.deal(unmask.round + 1, newest.masking) if unmask.renew else None
        with self._ledger.database.transaction():
            if not self._newest.commit_to(unmask_digest):
                raise Dropped("unsafe")
            if deposit:
                self._newest.remember(deposit)
        reveal = Reveal(job=unmask.job, round=unmask.round, deposit=deposit)
        return self._sealer.seal(reveal, shares.pack())

    def _spell_out(self, query: Query) -> Question | None:
        if not isinstance(again := query.question, Again):
            return again
        earlier = self._questions.get(again.round)
        return again.spelled_out(earlier) if isinstance(earlier, Predictor) else None

    def _fresh_answer(self, query: Query, question: Question, ready: Ready) -> Answer:
        job = ready.allotment.job
        masking = query.masking if job.guarantee else None
        if masking and not self._newest.has_dealt(masking):
            raise Dropped("unsafe")
        try:
            door = job.door(question, query.spend, query.sharing)
        except ValueError:
            raise Dropped("misshapen") from None
        noise = self._noise if masking else "local"
        rows = ready.held_out if question.side == "held_out" else ready.training
        charge: Callable[[Charge], None] = partial(
            self._ledger.charge, ready.allotment, query.spend or 0, question.side, noise
        )
        if query.drill:
            rows, charge = job.made_up_rows, lambda _: None
        masks = partial(self._masker.masks, query.round, masking) if masking else None
        whole_noise = noise == "local"
        answer = door.answer(rows, charge, masks, whole_noise)
        spent = self._ledger.balances.total().rho or None
        update = Update(job=query.job, round=query.round, whole_noise=whole_noise, spent=spent)
        update = self._sealer.seal(update, answer)
        return Answer(query_digest=query.digest, update=update, masking=masking)
