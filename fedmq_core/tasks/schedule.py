"""Jobs that repeat, each spending so little that a reading lasts through the seasons."""

import math

from fedmq_core.durations import Duration, seconds
from fedmq_core.privacy.accounting import MIN_EPSILON, Epsilon, Guarantee, epsilon_spent
from fedmq_core.settings import Settings


class Schedule(Settings):
    every: Duration
    memory: Duration = "366d"
    epsilon: Epsilon = 6.0  # what a reading spends in that time; of a lifetime 8, two jobs are left

    def next_after(self, due: float, now: float) -> float:
        """Runs that were missed are skipped, not caught up on."""
        every = seconds(self.every)
        return due + every * max(math.floor((now - due) / every) + 1, 1)

    def runs_in(self, time: str) -> int:
        return math.ceil(seconds(time) / seconds(self.every))

    def paced(self, asked: Guarantee) -> Guarantee:
        runs = self.runs_in(self.memory)
        each = asked.replace(epsilon=self.epsilon).budget / runs
        epsilon = each if asked.is_pure else epsilon_spent(each, asked.delta) - 1e-4
        if epsilon < MIN_EPSILON:
            raise ValueError(
                f"schedule: {runs} runs within {self.memory} leave each too little privacy budget. "
                "Repeat less often, or shorten schedule.memory"
            )
        return asked.replace(epsilon=min(epsilon, asked.epsilon))
