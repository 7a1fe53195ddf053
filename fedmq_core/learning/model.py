"""A trained model, as the JSON file that users keep. docs/models.md describes the fields."""

import math
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator

from fedmq_core.errors import UserError
from fedmq_core.files import write_file
from fedmq_core.learning.predictor import Predictor, Scaling, softmax, with_offsets
from fedmq_core.learning.rows import Labels, Schema
from fedmq_core.privacy.accounting import Protection
from fedmq_core.records import Floats, Record

MAX_FILE_BYTES = 16 * 2**20
_CELLS_AT_ONCE = 2**16

Positive = Annotated[float, Field(gt=0)]


def headline_metric(priorities: list[float]) -> str:
    """Where a class is rare, plain accuracy says little."""
    has_rare_classes = max(priorities, default=1) > 3
    return "balanced_accuracy" if has_rare_classes else "accuracy" if priorities else "mae"


class Estimate(Record):
    value: float
    margin: float  # two standard deviations, of the noise and of the sample together


class Evaluation(Record):
    """How a model did on the devices' rows. In a private job, each period counts as one."""

    rows: Estimate
    metrics: dict[str, Estimate]
    confusion: list[list[Estimate]]  # a row for each true class, a column for each predicted one
    rival: int | None = None  # the model that it was compared with; None stands for guessing
    gain: Estimate  # over the rival
    held_out: bool = True  # or these are the rows that it was trained on, as periods were few


class Model(Protection, Schema):
    format: Literal[1, 2]  # 1 says what it protects by `unit` alone
    centre: list[float]
    spread: list[Positive]
    weights: list[list[float]]  # see Schema.weight_shape
    priorities: list[Positive]  # the class whose probability times this is highest is predicted
    label_centre: float | None = None
    label_spread: Positive | None = None
    evaluation: Evaluation | None = None

    @model_validator(mode="after")
    def _has_its_shape(self) -> Self:
        is_measured = self.label_centre is not None and self.label_spread is not None
        if (
            np.shape(self.weights) != self.weight_shape
            or (len(self.priorities), is_measured) != (len(self.classes), not self.classes)
            or not self.calibrated.fits(self)
        ):
            raise ValueError("the numbers do not match the features and classes")
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self.model_dump() == other.model_dump()

    @cached_property
    def calibrated(self) -> Predictor:
        """The one whose scores are log-probabilities."""
        label = np.array([self.label_centre]), np.array([self.label_spread])
        return Predictor(
            scaling=Scaling(centre=np.array(self.centre), spread=np.array(self.spread)),
            weights=np.array(self.weights),
            label_scaling=None if self.classes else Scaling(centre=label[0], spread=label[1]),
        )

    @cached_property
    def deciding(self) -> Predictor:
        """The one whose highest score is the prediction."""
        if not self.classes:
            return self.calibrated
        weights = with_offsets(self.calibrated.matrix, np.log(self.priorities))
        return self.calibrated.replace(weights=weights)

    @cached_property
    def sentinels(self) -> list[float]:
        """The numbers in `missing`, also as they come out of a 32-bit float."""
        with np.errstate(over="ignore"):
            pairs = [(each, float(np.float32(each))) for each in self.missing]
        rounded = (narrow for each, narrow in pairs if math.isclose(each, narrow, rel_tol=1e-6))
        return sorted({*self.missing, *rounded})

    @cached_property
    def is_reading(self) -> list[bool]:
        """For each feature. Only a reading can be a sentinel: a slope may equal one by chance."""
        if not self.recipe:
            return [True] * len(self.features)
        statistics = (name for each in self.recipe.inputs for name in each.statistics)
        return [name in ("last", "min", "max") for name in statistics]

    def predict(self, features: Floats) -> Labels:
        """Positions in `classes`, or the measured label, for rows of features in natural units."""
        blocks = self._in_blocks(features)
        return np.concatenate([self.calibrated.predict(each, self.priorities) for each in blocks])

    def predict_proba(self, features: Floats) -> Floats:
        blocks = self._in_blocks(features)
        return np.concatenate([softmax(self.calibrated.scores(each)) for each in blocks])

    def _in_blocks(self, features: Floats) -> Iterator[Floats]:
        """Small enough for the processor's cache, which halves the time."""
        rows = _CELLS_AT_ONCE // (len(self.features) + len(self.classes))
        for start in range(0, len(features) or 1, rows):
            yield self._without_sentinels(features[start : start + rows])

    def _without_sentinels(self, features: Floats) -> Floats:
        if not self.missing:
            return features
        return np.where(np.isin(features, self.sentinels) & self.is_reading, np.nan, features)

    def scales(self) -> dict[str, tuple[float, float]]:
        """The centre and spread of each column that has them."""
        scales = dict(zip(self.features, zip(self.centre, self.spread, strict=True), strict=True))
        if self.label_centre is not None and self.label_spread:
            scales[self.label] = (self.label_centre, self.label_spread)
        return scales

    def can_widen_to(self, schema: Schema) -> bool:
        ours, theirs = (
            (each.label, each.classes, each.recipe and each.recipe.meaning)
            for each in (self, schema)
        )
        units = ({unit, schema.measured.get(name)} - {None} for name, unit in self.measured.items())
        is_alike = ours == theirs and all(len(each) < 2 for each in units)
        return is_alike and set(self.features) <= set(schema.features)

    def widened(self, schema: Schema) -> Self:
        """The same model with the features of `schema`, of which it ignores the new ones."""
        known = zip(self.centre, self.spread, self.weights, strict=False)
        by_name = dict(zip(self.features, known, strict=True))
        unused = (0.0, 1.0, [0.0] * self.weight_shape[1])
        columns = [by_name.get(name, unused) for name in schema.features]
        centre, spread, weights = map(list, zip(*columns, strict=True))
        changes = {"centre": centre, "spread": spread, "weights": [*weights, self.weights[-1]]}
        return self.replace(features=schema.features, recipe=schema.recipe, **changes)

    @classmethod
    def load(cls, path: Path) -> Self:
        with path.open("rb") as file:
            text = file.read(MAX_FILE_BYTES)
        try:
            return cls.model_validate_json(text.removeprefix(b"\xef\xbb\xbf"))
        except ValidationError as error:
            mistake = error.errors()[0]
            if (mistake["loc"], mistake["type"]) == (("format",), "literal_error"):
                raise UserError(f"{path} was written by a newer fedmq. Upgrade this one.") from None
            cause = ": ".join([*map(str, mistake["loc"][:1]), mistake["msg"]])
            raise UserError(
                f"{path} is not a fedmq model ({cause}). Give a file written by --out."
            ) from None

    def save(self, path: Path) -> None:
        write_file(path, self.model_dump_json(indent=2) + "\n", mode=0o666)
