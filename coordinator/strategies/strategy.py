"""What a way of training must provide, and which one a task gets."""

from typing import Protocol

from coordinator.strategies.descent import Descent
from coordinator.strategies.fedavg import FedAdam, FedAvg
from coordinator.strategies.newton import Newton
from coordinator.strategies.progress import Fit, Progress
from fedmq_core.learning.questions import Question
from fedmq_core.privacy.door import Total
from fedmq_core.tasks.task import Task


class Strategy(Protocol):
    period_reach: int  # of its questions; see Guarantee.charge
    whitens: bool
    rounds: int
    overshoot: float  # how much too large its scores usually come out

    def ask(self, progress: Progress) -> Question: ...

    def learn(self, progress: Progress, total: Total) -> Fit: ...


def strategy_for(task: Task) -> Strategy:
    match task.training.strategy:
        case "fedavg" | "fedprox":
            return FedAvg(task)
        case "fedadam":
            return FedAdam(task)
    return Newton(task) if Newton.suits(task) else Descent(task)
