"""A task's live model as devices get it: signed by itself, so that it can be checked from disk."""

from typing import Literal, Self

from pydantic import Field, model_validator

from fedmq_core.errors import Dropped
from fedmq_core.learning.model import Model, Positive
from fedmq_core.learning.predictor import Predictor
from fedmq_core.learning.rows import Schema
from fedmq_core.protocol.keys import PrivateKeys, PublicKeys
from fedmq_core.records import Record, Text

MAX_LIVE_MODELS = 100


class LiveModel(Record):
    format: Literal[1]
    task: Text
    number: int = Field(ge=1)
    columns: Schema
    predictor: Predictor
    priorities: list[Positive]

    @model_validator(mode="after")
    def _has_its_shape(self) -> Self:
        columns = self.columns
        if not self.predictor.fits(columns) or len(self.priorities) != len(columns.classes):
            raise ValueError("the numbers do not match the features and classes")
        return self

    @classmethod
    def of(cls, task: str, number: int, model: Model) -> Self:
        return cls(
            format=1,
            task=task,
            number=number,
            columns=Schema(**{name: getattr(model, name) for name in Schema.model_fields}),
            predictor=model.calibrated,
            priorities=model.priorities,
        )


class SignedModel(Record):
    packed: bytes
    signature: bytes

    @classmethod
    def of(cls, model: LiveModel, fleet: str, coordinator: PrivateKeys) -> Self:
        packed = model.pack()
        return cls(packed=packed, signature=coordinator.sign(_signed_bytes(fleet, packed)))

    @property
    def digest(self) -> bytes:
        """Tells models apart, as a restored database gives out its numbers again."""
        return self.signature[:8]

    def is_signed_by(self, coordinator: PublicKeys, fleet: str) -> bool:
        return coordinator.has_signed(self.signature, _signed_bytes(fleet, self.packed))

    def opened(self, fleet: str, coordinator: PublicKeys) -> LiveModel:
        """Raises Dropped."""
        if not self.is_signed_by(coordinator, fleet):
            raise Dropped("forged")
        try:
            return LiveModel.unpack(self.packed)
        except ValueError:
            raise Dropped("misshapen") from None


def _signed_bytes(fleet: str, packed: bytes) -> bytes:
    return f"fedmq model {fleet} ".encode() + packed
