"""Questions about how a model does on the held-out rows, beside a rival on the same rows."""

import math
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from fedmq_core.learning.predictor import Predictor, class_scores, exact_product, softmax
from fedmq_core.learning.questions.base import RowSum, Side, tally
from fedmq_core.learning.rows import Labels, Rows, Schema
from fedmq_core.records import Floats

# Two classes: the scores are counted in bins that are even on an asinh axis.
SCORE_BINS, SCORE_BIN_WIDTH = 20, 0.25
# More classes: confidence is compared with accuracy, with the scores multiplied by each of these.
SHARPENINGS = (0.25, 0.5, 1.0, 2.0, 4.0)
RELIABILITY_WEIGHT = 0.7
# A mistake goes into its cell and into its class's total; a duel, into two numbers likewise.
_MISTAKE = math.sqrt(1 / 2)
_LEAD, _DIFFERING = math.sqrt(0.9), math.sqrt(0.1)
ERROR_CAP = 3.0  # in spreads of the label


class _Evaluation(RowSum, Predictor):
    rival: Predictor | None = None
    on_training_rows: bool | None = None  # for a job with too few periods to hold any out

    @property
    def side(self) -> Side:
        return "training" if self.on_training_rows else "held_out"

    def _suits(self, schema: Schema) -> bool:
        return Predictor.fits(self, schema) and (self.rival is None or self.rival.fits(schema))


def _outputs(predictor: Predictor, rows: Rows) -> Floats:
    return exact_product(predictor.scaling.rounded_inputs(rows.features), predictor.matrix)


class OutcomeParts(NamedTuple):
    confusion: Floats  # by true class, then by prediction
    leads: Floats  # by true class: rows that only the model got right, less the rival's
    differing: float  # rows that only one of them got right
    reliability: Floats  # counts by true class and score, or overconfidence at each sharpening


class NoiseInParts(NamedTuple):
    mistakes: float  # in a cell of the confusion off its diagonal, and in each class's sum of those
    leads: float
    differing: float
    reliability: float


class Outcomes(_Evaluation):
    """A row adds one to the confusion, at most one to the duel, and less to the reliability."""

    kind: Literal["outcomes"] = "outcomes"
    priorities: list[Annotated[float, Field(gt=0)]]  # that the scores have in them

    @property
    def bound(self) -> float:
        return math.sqrt(1 + bool(self.rival) + RELIABILITY_WEIGHT**2)

    @property
    def bound_l1(self) -> float:
        spread_over = 1 if len(self.priorities) == 2 else len(SHARPENINGS)
        duel = (_LEAD + _DIFFERING) * bool(self.rival)
        return 2 * _MISTAKE + duel + self._reliability_scale * spread_over

    @property
    def _reliability_scale(self) -> float:
        return RELIABILITY_WEIGHT / (1 if len(self.priorities) == 2 else len(SHARPENINGS) ** 0.5)

    @property
    def size(self) -> int:
        classes = len(self.priorities)
        return (classes + 1) ** 2 + (2 * SCORE_BINS if classes == 2 else len(SHARPENINGS))

    def _suits(self, schema: Schema) -> bool:
        return super()._suits(schema) and len(self.priorities) == len(schema.classes) > 0

    def parts(self, summed: Floats) -> OutcomeParts:
        classes = len(self.priorities)
        ends = np.cumsum([classes**2, classes, classes, 1])
        cells, mistakes, leads, (differing,), reliability = np.split(summed, ends)
        is_wrong = 1 - np.eye(classes)
        confusion = cells.reshape(classes, classes) / _MISTAKE**is_wrong
        # Each class's mistakes were counted twice, in their cells and together: take the best fit.
        gaps = mistakes / _MISTAKE - (confusion * is_wrong).sum(axis=1)
        confusion += is_wrong * gaps[:, None] / classes
        reliability = reliability / self._reliability_scale
        return OutcomeParts(confusion, leads / _LEAD, differing / _DIFFERING, reliability)

    def noise_in_parts(self, noise: float) -> NoiseInParts:
        best_fit = math.sqrt(1 - 1 / len(self.priorities))
        scales = (_MISTAKE / best_fit, _LEAD, _DIFFERING, self._reliability_scale)
        return NoiseInParts(*(noise / scale for scale in scales))

    def _sum(self, rows: Rows, counts: Floats) -> Floats:
        classes, labels = len(self.priorities), rows.labels
        scores = class_scores(_outputs(self, rows))
        predicted = scores.argmax(axis=1)
        rivals = (
            class_scores(_outputs(self.rival, rows)).argmax(axis=1) if self.rival else predicted
        )
        leads = counts * (predicted == labels) - counts * (rivals == labels)
        is_wrong = 1 - np.eye(classes)
        cells = tally(labels * classes + predicted, counts, classes**2).reshape(classes, classes)
        cells *= _MISTAKE**is_wrong
        return np.hstack(
            [
                cells.ravel(),
                (cells * is_wrong).sum(axis=1),
                tally(labels, leads, classes) * _LEAD,
                np.abs(leads).sum() * _DIFFERING,
                self._reliability(scores, labels, counts) * self._reliability_scale,
            ]
        )

    def _reliability(self, scores: Floats, labels: Labels, counts: Floats) -> Floats:
        if len(self.priorities) == 2:
            positions = np.arcsinh(scores[:, 1]) / SCORE_BIN_WIDTH + SCORE_BINS / 2
            bins = np.floor(np.clip(positions, 0, SCORE_BINS - 1))
            return tally(labels * SCORE_BINS + bins, counts, 2 * SCORE_BINS)
        chances = softmax(np.multiply.outer(SHARPENINGS, scores) - np.log(self.priorities))
        overconfidence: Floats = chances.max(axis=2) - (chances.argmax(axis=2) == labels)
        return overconfidence @ counts


class Errors(_Evaluation):
    """Sums of: rows; errors, their squares, and those at the cap; leads, and their squares.

    Errors are in units of the cap, and no larger. A lead is the rival's error less the model's.
    """

    kind: Literal["errors"] = "errors"
    rival: Predictor

    @property
    def bound(self) -> float:
        return math.sqrt(self.size)

    @property
    def size(self) -> int:
        return 6

    def _suits(self, schema: Schema) -> bool:
        return super()._suits(schema) and not schema.classes

    def _sum(self, rows: Rows, counts: Floats) -> Floats:
        errors = self._errors(self, rows)
        leads = self._errors(self.rival, rows) - errors
        terms = [np.ones(len(rows)), errors, errors**2, errors == 1, leads, leads**2]
        return np.array(terms, np.float64) @ counts

    def _errors(self, predictor: Predictor, rows: Rows) -> Floats:
        label = predictor.label_scaling
        assert label
        assert self.label_scaling
        with np.errstate(over="ignore", invalid="ignore"):
            estimates = label.centre + label.spread * _outputs(predictor, rows)[:, 0]
            errors = np.abs(estimates - rows.labels)
            capped: Floats = np.fmin(errors / self.label_scaling.spread / ERROR_CAP, 1)  # NaN too
        return capped
