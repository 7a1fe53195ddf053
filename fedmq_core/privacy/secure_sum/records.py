"""What the secure sum adds to the messages."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from fedmq_core.privacy.secure_sum.graph import MAX_COHORT, MAX_REACH, sharers
from fedmq_core.privacy.secure_sum.shamir import SHARE_BYTES
from fedmq_core.protocol.keys import NONCE_BYTES, Key
from fedmq_core.records import Record

BOX_BYTES = NONCE_BYTES + 2 * SHARE_BYTES + 16

Box = Annotated[bytes, Field(min_length=BOX_BYTES, max_length=BOX_BYTES)]
Salt = Annotated[bytes, Field(min_length=16, max_length=16)]


class Neighbourhood(Record):
    """A device's neighbours and itself, by their enrolled sealing keys."""

    keys: list[Key] = Field(max_length=2 * MAX_REACH + 1)
    threshold: int = Field(ge=2)

    @model_validator(mode="after")
    def _can_reach_the_threshold(self) -> Self:
        if len(self.keys) < self.threshold:
            raise ValueError("too few neighbours")
        return self


class Deposit(Record):
    """A device's fresh mask key, and for each neighbour an encrypted share of both its secrets."""

    salt: Salt  # from which the device, and no one else, can make the secrets again
    mask_key: Key
    boxes: list[Box]


class Masking(Neighbourhood):
    """What a device needs to mask one answer: its own salt, and what each neighbour deposited."""

    cohort: int = Field(le=MAX_COHORT)
    quorum: int
    salt: Salt
    mask_keys: list[Key]
    boxes: list[Box]

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        # A mask key that stood twice could be given two fates.
        sizes = {len(self.keys), len(self.boxes), len(self.mask_keys), len(set(self.mask_keys))}
        if len(sizes) > 1:
            raise ValueError("each neighbour needs a mask key of its own, and a box")
        if sharers(self.cohort, self.quorum) < 1 or self.cohort < max(self.quorum, len(self.keys)):
            raise ValueError("no such cohort")
        return self


class Fates(Record):
    """Who answered: a count for the cohort, and the positions of the neighbours that did not."""

    survivors: int
    dropped: list[int]


class Shares(Record):
    """One for each neighbour. It is empty where the neighbour's box would not open."""

    shares: list[Annotated[bytes, Field(max_length=SHARE_BYTES)]]
