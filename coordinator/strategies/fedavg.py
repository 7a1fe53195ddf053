"""FedAvg (McMahan et al. 2017), FedProx (Li et al. 2020), FedAdam (Reddi et al. 2021)."""

import math

import numpy as np

from coordinator.strategies.progress import Fit, Progress
from fedmq_core.learning.questions.training import MAX_COUNT, MAX_RATE, LocalEpochs
from fedmq_core.privacy.door import Total
from fedmq_core.records import Floats
from fedmq_core.tasks.task import DEFAULT_ROUNDS, Task

LOGISTIC_RATE = 0.3
LINEAR_RATE = 0.5  # over the number of inputs, as least squares diverges on correlated ones
ADAM_RATE, ADAM_DECAYS, ADAM_FLOOR = 0.1, (0.9, 0.99), 0.01


class FedAvg:
    period_reach = 2
    whitens = False
    overshoot = 1.0

    def __init__(self, task: Task) -> None:
        self.rounds = task.training.rounds or DEFAULT_ROUNDS
        self._settings = settings = task.fedavg
        self._private = task.privacy.enabled
        by_device = bool(task.guarantee and task.guarantee.by_device)
        self._weighs_equally = by_device or settings.weighting == "equal"
        self._proximal = settings.proximal if task.training.strategy == "fedprox" else 0.0
        usual_rate = (
            LOGISTIC_RATE if task.classes else LINEAR_RATE / (len(task.columns.features) + 1)
        )
        self._learning_rate = settings.learning_rate or usual_rate

    def ask(self, progress: Progress) -> LocalEpochs:
        mean_emphasis = progress.counted.mean_emphasis  # divided out, so that a row counts for one
        return LocalEpochs(
            **progress.training_fields(),
            epochs=self._settings.epochs,
            batch_size=self._settings.batch_size,
            learning_rate=min(self._learning_rate / mean_emphasis, MAX_RATE),
            proximal=self._proximal * mean_emphasis,
            shuffle_seed=progress.fit.rounds,
            full_rows=self._full_rows(progress),
            clip=self._settings.clip if self._private else None,
        )

    def learn(self, progress: Progress, total: Total) -> Fit:
        # Where noise drowns the count, every device is taken to have had a full share.
        counted = total.rows > 4 * total.rows_noise
        shares = total.rows / self._full_rows(progress) if counted else total.devices
        return self._step(progress.fit, total.values / shares)

    def _step(self, fit: Fit, mean_update: Floats) -> Fit:
        rate = self._settings.server_rate_after(fit.rounds) or 1.0
        return fit.moved_to(fit.weights + rate * mean_update)

    def _full_rows(self, progress: Progress) -> int:
        """The rows from which a device has its full share of the mean."""
        if self._weighs_equally:
            return 1
        if not self._private:
            return MAX_COUNT
        # A clipped update can carry only a capped weight.
        return min(math.ceil(progress.counted.rows / progress.counted.devices), MAX_COUNT)


class FedAdam(FedAvg):
    def _step(self, fit: Fit, mean_update: Floats) -> Fit:
        first, second = ADAM_DECAYS
        mean = first * fit.velocity + (1 - first) * mean_update
        mean_square = second * fit.memory + (1 - second) * mean_update**2
        rate = self._settings.server_rate_after(fit.rounds) or ADAM_RATE
        weights = fit.weights + rate * mean / (np.sqrt(mean_square) + ADAM_FLOOR)
        return fit.moved_to(weights, velocity=mean, memory=mean_square)
