"""Linear models on standardised features: logistic for classes, plain for a measured label."""

from typing import Self

import numpy as np
from pydantic import model_validator

from fedmq_core.learning.rows import Labels, Schema
from fedmq_core.records import Floats, Record, Vector32, Vector64

# In spreads from the centre. A wild reading counts as no further out than this.
INPUT_LIMIT = 6.0
# Inputs and weights of 21 bits leave 11 for adding up 2,001 products in a float64.
_INPUT_STEP, _WEIGHT_BITS = 2.0**-18, 21


class Scaling(Record):
    centre: Vector64
    spread: Vector64

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if len(self.centre) != len(self.spread) or (self.spread <= 0).any():
            raise ValueError("each centre needs a positive spread")
        return self

    def __len__(self) -> int:
        return len(self.centre)

    def of(self, columns: list[int] | slice) -> "Scaling":
        return Scaling(centre=self.centre[columns], spread=self.spread[columns])

    def standardise(self, features: Floats) -> Floats:
        with np.errstate(over="ignore"):
            standard: Floats = (features - self.centre) / self.spread
        return standard

    def inputs(self, features: Floats) -> Floats:
        """Bounded model inputs, with missing values at the centre and a last column of ones."""
        inputs = np.ones((len(features), len(self) + 1))
        np.clip(self.standardise(features), -INPUT_LIMIT, INPUT_LIMIT, out=inputs[:, :-1])
        inputs[np.isnan(inputs)] = 0
        return inputs

    def rounded_inputs(self, features: Floats) -> Floats:
        """For `exact_product`."""
        inputs = self.inputs(features)
        inputs += 1.5 * 2**52 * _INPUT_STEP  # in a number so large, no finer digit survives
        inputs -= 1.5 * 2**52 * _INPUT_STEP
        return inputs


class Predictor(Record):
    scaling: Scaling
    weights: Vector32  # row by row; see Schema.weight_shape
    label_scaling: Scaling | None = None  # for a measured label, whose score is in spreads

    @property
    def matrix(self) -> Floats:
        return self.weights.reshape(len(self.scaling) + 1, -1)

    def fits(self, schema: Schema) -> bool:
        sizes = len(self.scaling), len(self.weights), len(self.label_scaling or ())
        return sizes == (len(schema.features), schema.weight_count, int(not schema.classes))

    def scores(self, features: Floats) -> Floats:
        """A column for each class, the highest of which is predicted."""
        return class_scores(self.scaling.inputs(features) @ self.matrix)

    def estimates(self, features: Floats) -> Floats:
        """Of a measured label, in its own unit."""
        assert self.label_scaling
        standard = self.scaling.inputs(features) @ self.matrix[:, 0]
        with np.errstate(over="ignore"):
            estimates: Floats = self.label_scaling.centre + self.label_scaling.spread * standard
        return estimates

    def predict(self, features: Floats, priorities: list[float]) -> Labels:
        if self.label_scaling:
            return self.estimates(features)
        return _chosen(self.scores(features), priorities)

    def decide(self, features: Floats, priorities: list[float]) -> tuple[Labels, Floats]:
        """Each row's prediction, and its classes' probabilities if the scores are calibrated."""
        if self.label_scaling:
            return self.estimates(features), np.empty((len(features), 0))
        scores = self.scores(features)
        return _chosen(scores, priorities), softmax(scores)

    def residuals(self, outputs: Floats, labels: Labels) -> Floats:
        """A row's gradient is the outer product of its input and its residual, which is bounded."""
        if self.label_scaling:
            errors = outputs - self.label_scaling.standardise(labels[:, None])
            bounded: Floats = np.clip(errors, -INPUT_LIMIT, INPUT_LIMIT)
            return bounded
        errors = softmax(class_scores(outputs))
        own = np.arange(len(labels)), labels
        errors[own] = 0
        errors[own] = -errors.sum(axis=1)  # p - 1, but precise even where p rounds to 1
        return errors[:, -outputs.shape[1] :]


def exact_product(rounded_inputs: Floats, matrix: Floats) -> Floats:
    """With the weights rounded too, so that no sum is.

    BLAS rounds a row differently by its place, and weights can be chosen to magnify that. One
    period could then change what every other adds to an answer, merely by moving them along.
    """
    steps = np.ldexp(1.0, np.frexp(np.abs(matrix).max(axis=0))[1] - _WEIGHT_BITS)
    product: Floats = rounded_inputs @ (np.rint(matrix / steps) * steps)
    return product


def class_scores(outputs: Floats) -> Floats:
    """One column of weights scores the second class against the first."""
    return np.hstack([np.zeros_like(outputs), outputs]) if outputs.shape[1] == 1 else outputs


def _chosen(scores: Floats, priorities: list[float]) -> Labels:
    positions: Labels = (scores + np.log(priorities)).argmax(axis=1)
    return positions


def softmax(scores: Floats) -> Floats:
    scores = np.asfortranarray(scores)  # NumPy reduces a few long columns far faster than many rows
    odds: Floats = np.exp(scores - scores.max(axis=-1, keepdims=True))
    odds /= odds.sum(axis=-1, keepdims=True)
    return odds


def with_offsets(matrix: Floats, offsets: Floats) -> Floats:
    """Weights whose score for each class is higher by its offset."""
    moved = matrix.copy()
    moved[-1] += offsets[1] - offsets[0] if matrix.shape[1] == 1 else offsets
    return moved
