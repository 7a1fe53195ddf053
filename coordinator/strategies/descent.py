"""The private default: full-batch descent on whitened, clipped row gradients, with momentum.

One period can turn a whole FedAvg update around, so noise for FedAvg must be as large as the
update. Here it need only be as large as one period's mean gradient.
"""

import math
from typing import NamedTuple

from coordinator.strategies.progress import Fit, Progress
from fedmq_core.learning.questions.base import MAX_VALUES
from fedmq_core.learning.questions.training import Gradient
from fedmq_core.learning.triangles import triangle_size
from fedmq_core.privacy.door import Total
from fedmq_core.tasks.task import DEFAULT_ROUNDS, Task


class Pace(NamedTuple):
    clip: float  # on a row's gradient, as a part of the usual length of its input
    momentum: float
    max_rate: float  # on the mean gradient
    noise_step: float  # the most that a round's noise may move a weight, in one dimension
    averaged: float  # the last part of the steps, whose mean cancels much of their noise


LOGISTIC = Pace(clip=0.3, momentum=0.9, max_rate=6.0, noise_step=0.04, averaged=1 / 4)
LINEAR = Pace(clip=1.0, momentum=0.5, max_rate=0.8, noise_step=0.02, averaged=1 / 2)
PERIOD_CLIP = 0.3  # on the mean gradient of a period of time, as a part of a row's


class Descent:
    period_reach = 1

    def __init__(self, task: Task) -> None:
        self.rounds = task.training.rounds or DEFAULT_ROUNDS
        self.whitens = triangle_size(len(task.columns.features) + 1) <= MAX_VALUES
        self._pace = LOGISTIC if task.classes else LINEAR
        self.overshoot = 2.0 if task.classes else 1.0  # clipping mutes the rows that are most wrong

    def ask(self, progress: Progress) -> Gradient:
        whitening = progress.whitening
        clip = self._pace.clip * math.sqrt(whitening.dimension)
        return Gradient(
            **progress.training_fields(),
            whitening=whitening.lower,
            clip=clip,
            period_clip=PERIOD_CLIP * clip if progress.search.period.is_time else None,
        )

    def learn(self, progress: Progress, total: Total) -> Fit:
        fit, pace, headcount = progress.fit, self._pace, progress.counted
        dimension, gradient = progress.whitening.dimension, total.values
        # A gradient that has turned right round, by more than noise could, shows too long a step.
        swing = -(gradient @ fit.memory) - 3 * total.noise * math.sqrt(fit.memory @ fit.memory)
        damping = fit.damping / 2 if swing > (fit.memory @ fit.memory) / 2 else fit.damping

        rate = damping * pace.max_rate / (headcount.rows_in(total) * headcount.mean_emphasis)
        if not self.whitens:
            rate /= math.sqrt(dimension)
        if total.noise:
            rate = min(rate, pace.noise_step / dimension ** (1 / 3) / total.noise)
        by_input = gradient.reshape(progress.predictor(fit.weights).matrix.shape)
        step = -rate * progress.whitening.undo(by_input).ravel()

        velocity = pace.momentum * fit.velocity + step
        weights = fit.weights + pace.momentum * velocity + step  # Nesterov's
        averaged = max(fit.rounds + 1 - int(self.rounds * (1 - pace.averaged)), 1)
        model = fit.model + (weights - fit.model) / averaged
        return fit.moved_to(
            weights, model=model, velocity=velocity, memory=gradient, damping=damping
        )
