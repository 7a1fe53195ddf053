"""The default with privacy off: Newton steps, with one block of the Hessian for each class."""

import math

import numpy as np

from coordinator.strategies.progress import Fit, Progress
from fedmq_core.learning.questions.base import MAX_VALUES
from fedmq_core.learning.questions.training import NewtonTerms
from fedmq_core.learning.triangles import unpack_symmetric
from fedmq_core.privacy.door import Total
from fedmq_core.records import Floats
from fedmq_core.tasks.task import Task

ROUNDS = 6
# On the squared weights, against the summed loss. Classes that separate have no optimum without it.
LOGISTIC_PENALTY, LINEAR_PENALTY = 0.5, 1e-3
# On a row's gradient, as a part of the usual length of its input.
LOGISTIC_CLIP, LINEAR_CLIP = 0.5, 2.0
# The blocks leave out how classes pull against each other, so their step can be twice too long.
BLOCK_DAMPING, BLOCK_MOMENTUM = 0.7, 0.15


class Newton:
    period_reach = 1
    whitens = False
    overshoot = 1.0

    def __init__(self, task: Task) -> None:
        self.rounds = task.training.rounds or ROUNDS
        self._inputs, self._outputs = task.columns.weight_shape
        self._penalty = LOGISTIC_PENALTY if task.classes else LINEAR_PENALTY
        self._clip = (LOGISTIC_CLIP if task.classes else LINEAR_CLIP) * math.sqrt(self._inputs)

    @staticmethod
    def suits(task: Task) -> bool:
        """A Newton step forgets all earlier rounds, so each must ask the whole fleet."""
        fits = NewtonTerms.size_for(*task.columns.weight_shape) <= MAX_VALUES
        return fits and not (
            task.privacy.enabled or task.round.count or (task.round.fraction or 1) < 1
        )

    def ask(self, progress: Progress) -> NewtonTerms:
        return NewtonTerms(**progress.training_fields(), clip=self._clip)

    def learn(self, progress: Progress, total: Total) -> Fit:
        fit = progress.fit
        gradient, blocks = np.split(total.values, [len(fit.weights)])
        penalised = np.arange(len(fit.weights)) < len(fit.weights) - self._outputs  # not the bias
        gradient = gradient + self._penalty * fit.weights * penalised

        slope_before, slope_now = fit.memory @ fit.velocity, gradient @ fit.velocity
        if slope_now > -slope_before > 0:  # the last step ended higher up the far side
            velocity = fit.velocity * slope_before / (slope_before - slope_now)
            return fit.moved_to(fit.weights - fit.velocity + velocity, velocity=velocity)

        by_output = zip(
            blocks.reshape(self._outputs, -1), gradient.reshape(self._inputs, -1).T, strict=True
        )
        velocity = -np.column_stack([_solve(*each, self._penalty) for each in by_output]).ravel()
        if self._outputs > 1:
            velocity = BLOCK_DAMPING * velocity + BLOCK_MOMENTUM * fit.velocity
        return fit.moved_to(fit.weights + velocity, velocity=velocity, memory=gradient)


def _solve(block: Floats, gradient: Floats, penalty: float) -> Floats:
    hessian = unpack_symmetric(block)
    lost_in_float32 = 1e-6 * hessian.max()
    hessian += (penalty + lost_in_float32) * np.eye(len(hessian))
    return np.linalg.solve(hessian, gradient).astype(np.float64)
