"""All that the two ends can say to each other."""

from typing import Annotated, Literal, Self, TypeVar

import numpy as np
from pydantic import BeforeValidator, ConfigDict, Field, TypeAdapter

from fedmq_core.errors import Dropped
from fedmq_core.hashing import digest
from fedmq_core.learning.predictor import Predictor
from fedmq_core.learning.questions import Question
from fedmq_core.learning.rows import Holdout, RowCap, Rows, Schema, made_up_rows
from fedmq_core.privacy.accounting import Charge, Guarantee, Outlook
from fedmq_core.privacy.door import Door, PlainDoor, PrivateDoor, Sharing
from fedmq_core.privacy.periods import Protect
from fedmq_core.privacy.secure_sum.graph import MAX_COHORT, sharers
from fedmq_core.privacy.secure_sum.records import Deposit, Fates, Masking, Neighbourhood
from fedmq_core.protocol.frames import Frame
from fedmq_core.protocol.keys import MAX_LINEAGE, Key, PrivateKeys, PublicKeys, Succession
from fedmq_core.protocol.live_models import SignedModel
from fedmq_core.protocol.logins import PasswordHash, hashed
from fedmq_core.protocol.status import EXPLANATIONS, Reason
from fedmq_core.protocol.topics import Packet
from fedmq_core.records import MAX_ITEMS, Record, Vector32, unpack

MOST_PERIODS = 10**6  # that a sum has room for from one device, unless `max_rows` is higher

Number = Annotated[int, Field(ge=1, lt=2**63 - 1)]
Rho = Annotated[float, Field(ge=0, le=1e50)]
# A newer device may have reasons that this version does not know.
AnyReason = Annotated[
    Reason, BeforeValidator(lambda reason: reason if str(reason) in EXPLANATIONS else "other")
]


class Job(Record):
    id: Number
    uid: bytes = Field(max_length=16)  # random, as a restored database gives out its ids again
    columns: Schema
    max_rows: RowCap  # that any one device may use
    whole_history: bool = False  # over that cap, thin all the rows instead of taking the newest
    holdout: Holdout = 0.0
    guarantee: Guarantee | None = None  # None: privacy is off
    reserve: Charge = Field(default_factory=Charge)  # the most that all its rounds will charge
    protect: Protect | None = None  # the period on offer; a device lengthens it as it must
    is_named: bool | None = None  # by the task, so a device that would lengthen it sits out
    counting: bool | None = None  # periods of time will only be counted, until the next offer
    trains_on_all: bool | None = None  # whatever `holdout` says, as its periods are so few
    dry_run: bool | None = None  # no query will follow

    @property
    def digest(self) -> bytes:
        """Of its terms, which stay the same while it tries one period after another."""
        passing = {"protect", "is_named", "counting", "trains_on_all", "dry_run"}
        # Format 1 has no units, and its ledgers know a job by this.
        columns = self.columns.model_copy(update={"units": self.columns.units or None})
        return digest(self.model_copy(update={"columns": columns}).pack(without=passing))

    @property
    def made_up_rows(self) -> Rows:
        rows = made_up_rows(self.columns)[: self.max_rows]
        by_device = self.guarantee and self.guarantee.by_device
        return rows.in_periods(np.zeros(len(rows), np.int64)) if by_device else rows

    def door(self, question: Question, spend: float | None, sharing: Sharing) -> Door:
        """Raises ValueError for what this job may not ask."""
        if not question.fits(self.columns):
            raise ValueError("the question does not fit the task")
        if self.guarantee is None:
            return PlainDoor(question, self.max_rows)
        if spend is None:
            raise ValueError("a private job pays for every answer")
        most = max(self.max_rows, MOST_PERIODS)  # as `max_rows` thins periods, and drops none
        return PrivateDoor(question, most, self.guarantee, spend, sharing)


class InRound(Record):
    job: Number
    round: Number

    def refused(self, reason: Reason) -> "Refusal":
        return Refusal(job=self.job, round=self.round, reason=reason)


# From either end.


class Handover(Record):
    """The sender has new keys. It needs no trust in its frame: each link vouches for the next."""

    most_items = 16 * MAX_LINEAGE
    type: Literal["handover"] = "handover"
    lineage: list[Succession] = Field(max_length=MAX_LINEAGE)

    @classmethod
    def heir_in(cls, packet: Packet, known: PublicKeys) -> Succession | None:
        """The newest keys that descend from the `known` ones, if `packet` is a handover."""
        try:
            lineage = cls.unpack(Frame.parse(packet.payload).body).lineage
        except ValueError:
            return None
        heir = None
        for link in lineage:
            if link.previous == known:
                known.verify(link.signature, link.signed_bytes)
                heir, known = link, link.keys
        return heir


class Probe(Record):
    """A doctor's test of the way to the coordinator, which sends it back."""

    type: Literal["probe"] = "probe"
    padding: bytes
    spent: Rho | None = None  # as in a roll call


# From the coordinator to one device.


class Welcome(Record):
    type: Literal["welcome"] = "welcome"
    invitation: Key  # the digest of the secret that was shown
    refusal: Literal["expired", "used"] | None = None


class RollCall(Record):
    """Are you there, and can you take part in this job?"""

    type: Literal["roll_call"] = "roll_call"
    call: Number
    job: Job | None = None
    only: bytes | None = None  # of several agents with these keys, the others stand by
    spent: Rho | None = None  # the most that this device has ever said that it has spent


class Rekey(Record):
    """Make new keys. Its frame holds only for the old ones, so it cannot be replayed."""

    type: Literal["rekey"] = "rekey"


class Deployment(Record):
    """Predict with this model, in place of any that came for its task after an earlier call."""

    type: Literal["deployment"] = "deployment"
    call: Number
    model: SignedModel


class SetUp(InRound):
    """Deal out the secrets of this round's masks."""

    type: Literal["set_up"] = "set_up"
    neighbourhood: Neighbourhood


class Again(Record):
    """Stands for the question of an earlier round with other weights, which saves most bytes."""

    kind: Literal["again"] = "again"
    round: Number
    weights: Vector32
    digest: bytes = Field(max_length=32)  # of the question in full

    @classmethod
    def of(cls, question: Question, round: int, earlier: Question) -> Self | None:
        if not (isinstance(question, Predictor) and isinstance(earlier, type(question))):
            return None
        packed = question.pack()
        again = cls(round=round, weights=question.weights, digest=digest(packed))
        return again if again.spelled_out(earlier).pack() == packed else None

    def spelled_out(self, earlier: Question) -> Question:
        """It shares the earlier one's arrays, so what was derived from them is found at once."""
        return earlier.model_copy(update={"weights": self.weights})


class Query(InRound):
    type: Literal["query"] = "query"
    question: Annotated[Question | Again, Field(discriminator="kind")]
    spend: float | None = Field(default=None, ge=1e-15, le=1e6)  # None with privacy off
    cohort: int = Field(default=1, ge=1, le=MAX_COHORT)  # the most answers that will be added up
    masking: Masking | None = None  # None: add the whole noise
    drill: bool | None = None  # answer from made-up rows, which costs nothing

    @property
    def digest(self) -> bytes:
        """The same whether the question is in full or in short."""
        asked = self.question
        question = asked.digest if isinstance(asked, Again) else digest(asked.pack())
        return digest(question + self.pack(without={"question"}))

    @property
    def sharing(self) -> Sharing:
        masking = self.masking
        return Sharing(self.cohort, sharers(masking.cohort, masking.quorum) if masking else 1)


class Unmask(InRound):
    type: Literal["unmask"] = "unmask"
    fates: Fates
    renew: bool  # also deal for the next round, to the same neighbours


# From a device to the coordinator.


class Join(Record):
    most_items = 64
    type: Literal["join"] = "join"
    keys: PublicKeys
    login: PasswordHash
    sealed: bytes

    @classmethod
    def seal(cls, secret: bytes, keys: PrivateKeys, topic: str, coordinator: PublicKeys) -> Self:
        sealed = coordinator.seal(secret, _join_context(topic, keys.public))
        return cls(keys=keys.public, login=hashed(keys.passwords[0]), sealed=sealed)

    def unseal(self, topic: str, coordinator: PrivateKeys) -> bytes:
        return coordinator.unseal(self.sealed, _join_context(topic, self.keys))


class Hello(Record):
    """Please call the roll. It proves nothing, as it could be a replay."""

    type: Literal["hello"] = "hello"


class Presence(Record):
    type: Literal["presence"] = "presence"
    call: Number
    version: str = Field(pattern=r"^[0-9A-Za-z.+-]{1,32}$")
    profile: str | None = Field(default=None, pattern=r"^[0-9a-z-]{1,32}$")
    instance: bytes = Field(default=b"", max_length=16)  # random at each start of the agent
    stands_by: bool = False
    newest_round: int = Field(ge=0)
    job: Number | None = None
    sits_out: AnyReason | None = None
    outlook: Outlook | None = None
    protects: Protect | None = None  # what it makes of the period on offer
    shortest: Protect | None = None  # and of the shortest that the job could offer
    lifetime_epsilon: float | None = Field(default=None, gt=0)
    spent: Rho | None = None  # by all its jobs together, whichever readings they used
    models: list[bytes] = Field(default_factory=list)  # the digests of the live ones that it holds


class Prepared(InRound):
    type: Literal["prepared"] = "prepared"
    deposit: Deposit


class _Sealed(InRound):
    key: bytes = Field(default=b"", max_length=80)  # see envelopes.py
    sealed: bytes = b""


class Update(_Sealed):
    """Holds the answer."""

    type: Literal["update"] = "update"
    whole_noise: bool = False
    spent: Rho | None = None  # as in a presence


class Reveal(_Sealed):
    """Holds the shares."""

    type: Literal["reveal"] = "reveal"
    deposit: Deposit | None = None  # for the next round


class Refusal(InRound):
    type: Literal["refusal"] = "refusal"
    reason: AnyReason


def _join_context(topic: str, keys: PublicKeys) -> bytes:
    return f"fedmq join {topic} {keys.signing.hex()} {keys.sealing.hex()}".encode()


Request = SetUp | Query | Unmask
Reply = Prepared | Update | Reveal | Refusal
Down = Handover | Probe | Welcome | RollCall | Rekey | Deployment | Request
Up = Handover | Probe | Hello | Presence | Reply

_BY_TYPE, _WHEN_USED = Field(discriminator="type"), ConfigDict(defer_build=True)
DOWN: TypeAdapter[Down] = TypeAdapter(Annotated[Down, _BY_TYPE], config=_WHEN_USED)
UP: TypeAdapter[Up] = TypeAdapter(Annotated[Up, _BY_TYPE], config=_WHEN_USED)
JOIN = TypeAdapter(Join)

Message = TypeVar("Message")


def parse(expected: TypeAdapter[Message], body: bytes, most_items: int = MAX_ITEMS) -> Message:
    try:
        return expected.validate_python(unpack(body, most_items))
    except ValueError:
        raise Dropped("misshapen") from None
