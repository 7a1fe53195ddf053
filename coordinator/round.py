"""One question to one cohort, and the sum of its answers."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Literal

from coordinator.exchange import Exchange, Patience
from coordinator.proceeding import Agenda, Proceeding, Unseal
from fedmq_core.errors import Dropped
from fedmq_core.privacy.door import Total, Vector
from fedmq_core.privacy.secure_sum.circle import Circle
from fedmq_core.privacy.secure_sum.records import Shares
from fedmq_core.protocol.messages import (
    Prepared,
    Query,
    Refusal,
    Reply,
    Request,
    Reveal,
    SetUp,
    Unmask,
    Update,
)

Failure = Literal["below_quorum", "spoiled"]

# However many stragglers there are, all three exchanges end within one timeout.
FOR_SET_UP = Patience(for_stragglers=1 / 4, for_enough=1 / 2)
FOR_MASKED_ANSWERS = Patience(for_stragglers=3 / 4, for_enough=1)
FOR_OPEN_ANSWERS = Patience(for_stragglers=1, for_enough=1)
FOR_SHARES = Patience(for_stragglers=1 / 8, for_enough=1)  # on a clock of their own
MIN_SENDINGS = 8  # within the timeout, to a device that stays silent

_REPLIES = {"set_up": "prepared", "query": "update", "unmask": "reveal"}


class Round(Proceeding):
    """Keeps only the running sum: no device's own answer outlives its arrival."""

    def __init__(self, agenda: Agenda, now: float, charge: Callable[[], None]) -> None:
        """Calls `charge` before it asks for anything that costs privacy."""
        super().__init__(agenda, now)
        self.answered: set[str] = set()
        self.suspects: set[str] = set()  # one of which sent what no healthy device can
        self.next_circle: Circle | None = None
        self.result: Total | Failure | None = None
        self._cohort = set(agenda.cohort)
        self._gone: set[str] = set()
        self._clock_started = self._now = now
        self._sum: Vector | None = None
        self._with_whole_noise = 0
        self._script = self._play(charge)
        self._exchange = Exchange({}, 0, bool, FOR_SET_UP)  # over at once, so the first tick starts

    def _play(self, charge: Callable[[], None]) -> Iterator[Exchange]:
        agenda, circle = self.agenda, self.agenda.circle
        if circle and not circle.deposits:
            yield self._set_up(circle)
            if not self._exchange.has_enough():
                return
        charge()
        yield self._ask(circle)
        if not self._exchange.has_enough():
            return
        assert self._sum is not None
        if circle:
            self._clock_started = self._now  # the answers are paid for, and waiting is free
            yield self._unmask(circle)
            if not self._exchange.has_enough():
                if circle.has_bad_boxes:  # by their dealers' fault or by their holders'
                    self.suspects |= self._cohort
                return
            self._sum -= circle.masks(self.answered, len(self._sum))
        try:
            self.result = agenda.door.read(self._sum, len(self.answered), self._with_whole_noise)
        except ValueError:
            self.suspects |= self._cohort

    def _set_up(self, circle: Circle) -> Exchange:
        job, number = self.agenda.job, self.agenda.number
        requests = {
            name: SetUp(job=job, round=number, neighbourhood=circle.neighbourhood(name))
            for name in circle.members
        }
        return Exchange(requests, circle.quorum, circle.holds_with, FOR_SET_UP)

    def _ask(self, circle: Circle | None) -> Exchange:
        agenda, step = self.agenda, self.agenda.step
        query = Query(
            job=agenda.job,
            round=agenda.number,
            question=step.question,
            spend=step.spend,
            cohort=len(agenda.cohort),
            drill=step.stage == "drill" or None,
        )
        requests = dict.fromkeys(agenda.cohort, query)
        if circle:
            requests = {
                name: query.model_copy(update={"masking": circle.masking(name)})
                for name in circle.deposits
            }
        short = {
            name: request.model_copy(update={"question": agenda.again})
            for name, request in requests.items()
            if agenda.again and name in agenda.briefed
        }
        if circle:
            return Exchange(requests, agenda.quorum, circle.holds_with, FOR_MASKED_ANSWERS, short)
        return Exchange(requests, agenda.quorum, bool, FOR_OPEN_ANSWERS, short)

    def _unmask(self, circle: Circle) -> Exchange:
        job, number, survivors = self.agenda.job, self.agenda.number, self.answered
        renew = self.agenda.likely_to_recur and len(survivors) == len(circle.members)
        if renew:
            self.next_circle = circle.successor()
        requests = {
            name: Unmask(job=job, round=number, fates=circle.fates(name, survivors), renew=renew)
            for name in circle.members
            if name in survivors
        }
        return Exchange(requests, 0, lambda _: circle.can_unmask(), FOR_SHARES)

    def tick(self, now: float) -> Mapping[str, Request]:
        self._now = now
        while self._exchange.is_over(self._part_gone(now)):
            self.missing |= self._exchange.silent
            if not (following := next(self._script, None)):
                self.result = self.result or ("spoiled" if self.suspects else "below_quorum")
                return {}
            self._exchange = following
            following.silent -= self._gone
        return self._exchange.due(now, longest_pause=self.agenda.timeout / MIN_SENDINGS)

    @property
    def awaited(self) -> int:
        return len(self._exchange.silent)

    def is_waiting(self, now: float) -> bool:
        return self._exchange.is_waiting(now, self._part_gone(now))

    def involves(self, device: str) -> bool:
        return device in self._cohort

    def hold(self, now: float) -> None:
        if not self._exchange.has_enough():
            self._clock_started = now

    def go_on_without(self, device: str) -> None:
        self._gone.add(device)
        self._exchange.silent.discard(device)

    def reminder(self, device: str) -> Mapping[str, Request]:
        return self._exchange.reminder(device)

    def hear(self, device: str, reply: Reply, now: float, unseal: Unseal) -> None:
        exchange = self._exchange
        is_for_this = (reply.job, reply.round) == (self.agenda.job, self.agenda.number)
        if not is_for_this or self._part_gone(now) > 1:
            raise Dropped("late")
        if device not in exchange.requests:
            raise Dropped("late" if self.involves(device) else "forged")
        if reply.type not in (_REPLIES[exchange.requests[device].type], "refusal"):
            raise Dropped("late")
        if device not in exchange.silent:
            raise Dropped("replayed")
        exchange.heard_from(device, now)
        if not isinstance(reply, Refusal):
            try:
                self._take(device, reply, unseal)
            except (Dropped, ValueError):  # it is signed, so asking again would bring the same
                self.missing.add(device)
                self.suspects.add(device)
                raise Dropped("misshapen") from None
            exchange.replied.add(device)

    def _take(self, device: str, reply: Reply, unseal: Unseal) -> None:
        circle = self.agenda.circle
        if isinstance(reply, Update):
            answer = self.agenda.door.decode(unseal(reply))
            if not circle:  # without masks, one bad answer need not spoil the others
                self.agenda.door.read(answer, devices=1, with_whole_noise=1)
            self._sum = answer if self._sum is None else self._sum + answer
            self._with_whole_noise += reply.whole_noise
            self.answered.add(device)
        elif circle and isinstance(reply, Prepared):
            circle.add_deposit(device, reply.deposit)
        elif circle and isinstance(reply, Reveal):
            circle.add_shares(device, Shares.unpack(unseal(reply)))
            if self.next_circle and reply.deposit:
                with suppress(Dropped):  # the next round then starts with a set-up
                    self.next_circle.add_deposit(device, reply.deposit)

    def _part_gone(self, now: float) -> float:
        return (now - self._clock_started) / self.agenda.timeout
