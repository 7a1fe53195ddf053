"""All that a job has learned so far, which is all that it needs to go on after a restart."""

from typing import Any, Self

import numpy as np

from coordinator.strategies.headcount import Headcount
from coordinator.strategies.period_search import PeriodSearch
from coordinator.strategies.scaling import Survey
from coordinator.strategies.vetting import Vetting
from coordinator.strategies.whitening import Whitening
from fedmq_core.learning.model import Evaluation
from fedmq_core.learning.predictor import Predictor
from fedmq_core.records import Floats, Record, Vector32


class Fit(Record):
    rounds: int = 0
    weights: Vector32  # the global weights, which the next question carries
    model: Vector32  # the weights to use if training ends now
    velocity: Vector32
    memory: Vector32  # the last gradient, or FedAdam's second moment
    damping: float = 1.0

    @classmethod
    def at(cls, weights: Floats) -> Self:
        still = np.zeros(weights.size)
        return cls(weights=weights, model=weights, velocity=still, memory=still)

    def moved_to(self, weights: Floats, **changes: object) -> Self:
        return self.replace(
            **{"rounds": self.rounds + 1, "weights": weights, "model": weights} | changes
        )


class Calibration(Record):
    """Turns the scores that decide into log-probabilities: times this, plus those."""

    sharpening: float
    offsets: list[float]


class Progress(Record):
    survey: Survey
    whitening: Whitening
    fit: Fit
    search: PeriodSearch = PeriodSearch()
    headcount: Headcount | None = None
    vetting: Vetting = Vetting()
    unscreened: "Progress | None" = None  # to go back to, while columns are surveyed afresh
    evaluation: Evaluation | None = None
    calibration: Calibration | None = None

    @property
    def counted(self) -> Headcount:
        assert self.headcount
        return self.headcount

    def predictor(self, weights: Floats) -> Predictor:
        scaling = self.survey.scaling
        if self.counted.priorities:
            return Predictor(scaling=scaling, weights=weights)
        features, label = scaling.of(slice(-1)), self.survey.label_scaling
        return Predictor(scaling=features, weights=weights, label_scaling=label)

    def training_fields(self) -> dict[str, Any]:
        """What every question that trains must say."""
        return {**dict(self.predictor(self.fit.weights)), "emphasis": self.counted.emphasis}
