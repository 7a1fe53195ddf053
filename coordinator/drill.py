"""Finds the devices that spoil sums, with rounds whose answer is known.

Each suspect is asked the question that went wrong, but about made-up rows, so nothing is revealed
or spent. Its neighbours are stand-ins that the coordinator plays, so no one else can be to blame.
"""

from collections.abc import Mapping
from dataclasses import replace

from coordinator.proceeding import Agenda, Proceeding, Unseal
from coordinator.round import Round
from coordinator.strategies.plan import Step
from fedmq_core.errors import Dropped
from fedmq_core.learning.questions import Question
from fedmq_core.privacy.door import PrivateDoor, Sharing, Total
from fedmq_core.privacy.secure_sum.circle import Circle
from fedmq_core.privacy.secure_sum.graph import sharers
from fedmq_core.privacy.secure_sum.masker import Masker
from fedmq_core.privacy.secure_sum.records import Masking
from fedmq_core.privacy.secure_sum.ring import CHECK_WORDS
from fedmq_core.protocol.keys import PrivateKeys
from fedmq_core.protocol.messages import (
    Job,
    Prepared,
    Query,
    Reply,
    Request,
    Reveal,
    SetUp,
    Update,
)

SPEND = 100.0  # never charged; it only makes the noise small
# One stand-in drops out, so that both kinds of share are tried and the suspect's are all needed.
STAND_INS, QUORUM = ("_answers", "_answers_too", "_drops_out"), 3


class Drill(Proceeding):
    """A round for each suspect, all at once and under one number."""

    def __init__(
        self,
        job: Job,
        number: int,
        question: Question,
        suspects: Mapping[str, bytes],
        fleet: bytes | None,
        timeout: float,
        now: float,
    ) -> None:
        """`suspects` maps names to sealing keys. Given the `fleet`'s identity, masks are tried."""
        size, spend = len(STAND_INS) + 1, SPEND if job.guarantee else None
        sharing = Sharing(size, sharers(size, QUORUM)) if fleet else Sharing(1, 1)
        door = job.door(question, spend, sharing)
        agenda = Agenda(
            job=job.id,
            number=number,
            step=Step("drill", question, spend),
            door=door,
            cohort=list(suspects),
            quorum=QUORUM if fleet else 1,
            timeout=timeout,
        )
        super().__init__(agenda, now)
        self.verdicts: dict[str, bool] = {}  # whether it is sound, for those that answered
        own_answer = door.answer(job.made_up_rows, lambda _: None, masks=None, whole_noise=True)
        self._known = door.read(door.decode(own_answer), devices=1, with_whole_noise=1)
        keys = {name: PrivateKeys.generate() for name in STAND_INS if fleet}
        self._maskers = {name: Masker(own, fleet) for name, own in keys.items() if fleet}
        self._maskings: dict[tuple[str, str], Masking] = {}  # by suspect and stand-in
        self._rounds: dict[str, Round] = {}
        for name, key in suspects.items():
            members = {name: key} | {each: own.public.sealing for each, own in keys.items()}
            circle = Circle(number, members, QUORUM) if fleet else None
            alone = replace(agenda, cohort=list(members), circle=circle)
            self._rounds[name] = Round(alone, now, charge=lambda: None)

    @property
    def is_over(self) -> bool:
        return not self._rounds

    @property
    def awaited(self) -> int:
        return len(self._rounds)

    def is_waiting(self, now: float) -> bool:
        return not self.is_over and all(each.is_waiting(now) for each in self._rounds.values())

    def involves(self, device: str) -> bool:
        return device in self._rounds

    def tick(self, now: float) -> Mapping[str, Request]:
        due = {}
        for suspect, round in list(self._rounds.items()):
            for name, request in round.tick(now).items():
                if name == suspect:
                    due[name] = request
                else:
                    reply = self._stand_in(suspect, name, request)
                    round.hear(name, reply, now, lambda it: it.sealed)
            if round.result:
                self._judge(suspect, self._rounds.pop(suspect))
        return due

    def hold(self, now: float) -> None:
        for round in self._rounds.values():
            round.hold(now)

    def go_on_without(self, device: str) -> None:
        self._rounds.pop(device, None)

    def reminder(self, device: str) -> Mapping[str, Request]:
        return self._rounds[device].reminder(device) if device in self._rounds else {}

    def hear(self, device: str, reply: Reply, now: float, unseal: Unseal) -> None:
        if device not in self._rounds:
            raise Dropped("late")
        self._rounds[device].hear(device, reply, now, unseal)

    def _stand_in(self, suspect: str, name: str, request: Request) -> Reply:
        """It has no rows, and adds no noise."""
        job, number, masker = request.job, request.round, self._maskers[name]
        if isinstance(request, SetUp):
            deposit = masker.deal(number, request.neighbourhood)
            return Prepared(job=job, round=number, deposit=deposit)
        if not isinstance(request, Query):
            shares = masker.reveal(number, self._maskings.pop((suspect, name)), request.fates)
            return Reveal(job=job, round=number, sealed=shares.pack())
        if name == STAND_INS[-1]:
            return request.refused("other")
        door = self.agenda.door
        assert request.masking
        assert isinstance(door, PrivateDoor)
        self._maskings[suspect, name] = request.masking
        masks = masker.masks(number, request.masking, len(self._known.values) + 1 + CHECK_WORDS)
        return Update(job=job, round=number, sealed=door.ring.encode(masks))

    def _judge(self, suspect: str, round: Round) -> None:
        if isinstance(round.result, Total):
            self.verdicts[suspect] = round.result.agrees_with(self._known)
        elif round.result == "spoiled":
            self.verdicts[suspect] = False
        elif suspect in round.missing:
            self.missing.add(suspect)
