"""Questions whose sums move the weights."""

import math
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from fedmq_core.learning.predictor import (
    INPUT_LIMIT,
    Predictor,
    Scaling,
    class_scores,
    exact_product,
    softmax,
)
from fedmq_core.learning.questions.base import MAX_VALUES, BaseQuestion, RowSum
from fedmq_core.learning.rows import MAX_ROWS, RowBlocks, Rows, Schema
from fedmq_core.learning.triangles import pack_symmetric, triangle_size, unpack_lower
from fedmq_core.records import Flags, Floats, Integers, Vector32

MAX_COUNT = 2**31
MAX_RATE = 1000
MAX_STEPS = 100_000  # in one answer, so that a few bytes cannot ask for days of work
FEWEST_ROWS_TIMED = 1024  # local epochs on fewer take as long as on so many

Clip = Annotated[float, Field(ge=1e-6, le=1e6)]
Rate = Annotated[float, Field(gt=0, le=MAX_RATE)]
Epochs = Annotated[int, Field(ge=1, le=1000)]
Count = Annotated[int, Field(ge=1, le=MAX_COUNT)]
Emphasis = Annotated[float, Field(gt=0, le=1)]


def _whitened(inputs: Floats, whitening: Floats | None) -> Floats:
    return inputs if whitening is None else exact_product(inputs, unpack_lower(whitening))


def _can_whiten(whitening: Floats | None, schema: Schema) -> bool:
    return whitening is None or len(whitening) == triangle_size(len(schema.features) + 1)


def _shortening(lengths: Floats, clip: float) -> Floats:
    """A column of the factors that bring each length down to `clip`."""
    return (clip / np.maximum(lengths, clip))[:, None]


def _lengths(rows: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return lengths


class Curvature(RowSum):
    """The second moments of the inputs, each row first whitened and shortened to `clip`."""

    kind: Literal["curvature"] = "curvature"
    scaling: Scaling
    whitening: Vector32 | None = None  # a lower triangle
    clip: Clip

    @property
    def bound(self) -> float:
        return self.clip**2

    @property
    def size(self) -> int:
        return triangle_size(len(self.scaling) + 1)

    def _suits(self, schema: Schema) -> bool:
        is_sized = len(self.scaling) == len(schema.features) and self.size <= MAX_VALUES
        return is_sized and _can_whiten(self.whitening, schema)

    def _sum(self, rows: Rows, counts: Floats) -> Floats:
        inputs = _whitened(self.scaling.rounded_inputs(rows.features), self.whitening)
        inputs *= _shortening(_lengths(inputs), self.clip) * np.sqrt(counts)[:, None]
        return pack_symmetric(inputs.T @ inputs)


class _Inputs(NamedTuple):
    standard: Floats
    whitened: Floats
    lengths: Floats  # of the whitened rows


class _Training(BaseQuestion, Predictor):
    emphasis: list[Emphasis] = Field(default_factory=list)  # what a row of each class counts for

    @property
    def size(self) -> int:
        return len(self.weights)

    def _suits(self, schema: Schema) -> bool:
        return Predictor.fits(self, schema) and len(self.emphasis) in (0, len(schema.classes))

    def usable(self, rows: Rows) -> Flags:
        """Rows with no reading at all would all stand at the centre, and pin the model there."""
        return super().usable(rows) & rows.have_a_reading

    def _inputs(self, rows: Rows, whitening: Floats | None = None) -> _Inputs:
        def derive() -> _Inputs:
            standard = self.scaling.rounded_inputs(rows.features)
            whitened = _whitened(standard, whitening)
            return _Inputs(standard, whitened, _lengths(whitened))

        return rows.derived((self.scaling.centre, self.scaling.spread, whitening), derive)

    def _emphasised(self, rows: Rows, counts: Floats) -> Floats:
        """A column, with a factor for each row."""
        factors: Floats = counts * np.array(self.emphasis)[rows.labels] if self.emphasis else counts
        return factors[:, None]


class Gradient(_Training, RowSum):
    """The sum of the periods' mean gradients in the whitened space.

    Each row's is first shortened to `clip`. Rows pull in different directions, so their mean is
    shorter, and can be held to a `period_clip` that needs less noise.
    """

    kind: Literal["gradient"] = "gradient"
    whitening: Vector32 | None = None
    clip: Clip
    period_clip: Clip | None = None

    @property
    def bound(self) -> float:
        return min(self.clip, self.period_clip or math.inf)

    @property
    def bound_l1(self) -> float:
        # The residual of a row's own class is as large as all the others together.
        inputs, outputs = self.matrix.shape
        return min(math.sqrt(inputs * min(outputs, 4)) * self.clip, super().bound_l1)

    def _suits(self, schema: Schema) -> bool:
        return super()._suits(schema) and _can_whiten(self.whitening, schema)

    def _sum(self, rows: Rows, counts: Floats) -> Floats:
        inputs = self._inputs(rows, self.whitening)
        errors = self.residuals(exact_product(inputs.standard, self.matrix), rows.labels)
        errors *= _shortening(inputs.lengths * _lengths(errors), self.clip)
        errors *= self._emphasised(rows, counts)
        if self.period_clip:
            means = (rows.by_period(inputs.whitened * output[:, None]) for output in errors.T)
            lengths = np.sqrt(sum(_lengths(mean) ** 2 for mean in means))
            errors *= rows.by_row(_shortening(lengths, self.period_clip))
        gradient: Floats = inputs.whitened.T @ errors
        return gradient.ravel()


class NewtonTerms(_Training, RowSum):
    """The gradient, and then each output's own block of the Hessian. Only with privacy off.

    Rows whose gradient is longer than `clip` count for less, so wild readings cannot rule the fit.
    """

    kind: Literal["newton_terms"] = "newton_terms"
    clip: Clip

    @property
    def bound(self) -> float:
        return math.inf

    def longest(self, rows: int) -> float:
        return rows * (self.clip + INPUT_LIMIT**2 * len(self.matrix))

    @property
    def size(self) -> int:
        return self.size_for(*self.matrix.shape)

    @staticmethod
    def size_for(inputs: int, outputs: int) -> int:
        return (inputs + triangle_size(inputs)) * outputs

    def _suits(self, schema: Schema) -> bool:
        return super()._suits(schema) and self.size <= MAX_VALUES

    def _sum(self, rows: Rows, counts: Floats) -> Floats:
        inputs, _, input_lengths = self._inputs(rows)
        outputs = inputs @ self.matrix
        errors = self.residuals(outputs, rows.labels)
        lengths = input_lengths * _lengths(errors)
        bends = pulls = self._emphasised(rows, counts) * _shortening(lengths, self.clip)
        if not self.label_scaling:
            chances = softmax(class_scores(outputs))[:, -outputs.shape[1] :]
            bends = pulls * chances * (1 - chances)
        weighted = (inputs * np.sqrt(bend)[:, None] for bend in bends.T)
        blocks = [pack_symmetric(each.T @ each) for each in weighted]
        return np.concatenate([(inputs.T @ (errors * pulls)).ravel(), *blocks])


class LocalEpochs(_Training):
    """FedAvg's step: how mini-batch SGD changes the weights, times this device's share.

    The share is periods / `full_rows`, at most one. The whole result is shortened to `clip`.
    """

    kind: Literal["local_epochs"] = "local_epochs"
    epochs: Epochs
    batch_size: Count
    learning_rate: Rate
    proximal: float = Field(default=0.0, ge=0, le=1e6)  # FedProx's pull towards the global weights
    shuffle_seed: int = Field(ge=0)
    full_rows: Count
    clip: Clip | None = None

    @property
    def bound(self) -> float:
        # One period can turn the whole update around.
        return 2 * self.clip if self.clip else math.inf

    def longest(self, rows: int) -> float:
        steps = self.epochs * MAX_ROWS
        longest_step = self.learning_rate * INPUT_LIMIT**2 * math.sqrt(len(self.matrix))
        return self.clip or steps * longest_step * rows / self.full_rows

    def count(self, rows: RowBlocks) -> int:
        return min(super().count(rows), self.full_rows)

    def compute(self, rows: RowBlocks) -> Floats:
        change = np.zeros_like(self.matrix)
        shuffler = np.random.default_rng(self.shuffle_seed)
        # Privately, no label may decide how much work there is, and a few rows hardly do.
        places = max(rows.places, FEWEST_ROWS_TIMED) if self.clip else max(rows.labelled, 1)
        epochs = max(min(self.epochs, MAX_ROWS // places), 1)
        batch_size = max(self.batch_size, math.ceil(epochs * places / MAX_STEPS))
        for _ in range(epochs):
            for number in shuffler.permutation(len(rows.blocks)).tolist():
                block = rows.blocks[number]
                if not (self.clip or (usable := block.usable).all()):
                    block = block[usable]
                change = self._descend(change, block, shuffler.permutation(len(block)), batch_size)
            if self.clip and (spare := places - rows.places):
                self._descend(change, self._blank(spare), np.arange(spare), batch_size)
        update: Floats = change.ravel() * (self.count(rows) / self.full_rows)
        if self.clip:
            update *= self.clip / max(float(np.linalg.norm(update)), self.clip)
        return update

    def _blank(self, rows: int) -> Rows:
        return Rows(np.full((rows, len(self.scaling)), np.nan), np.zeros(rows, np.int64))

    def _descend(self, change: Floats, rows: Rows, order: Integers, batch_size: int) -> Floats:
        """A blank row takes its turn, or the time would count those of any class or band."""
        start, inputs = self.matrix, self._inputs(rows).standard
        counts, rows = self._weighed(rows)
        emphasis = self._emphasised(rows, counts)
        kept = max(1 - self.learning_rate * self.proximal, 0)  # the pull never overshoots
        for first in range(0, len(rows), batch_size):
            chosen = order[first : first + batch_size] if batch_size < len(rows) else slice(None)
            batch = inputs[chosen]
            errors = self.residuals(batch @ (start + change), rows.labels[chosen])
            weight = counts[chosen].sum()
            gradient = batch.T @ (errors * emphasis[chosen]) / (weight or 1)
            change = (kept if weight else 1) * change - self.learning_rate * gradient
        return change
