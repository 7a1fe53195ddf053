"""Shares a job's budget out among its rounds. With privacy off every amount is None."""

import math
from typing import NamedTuple

import numpy as np

from coordinator.strategies.headcount import Headcount
from coordinator.strategies.whitening import PASSES
from fedmq_core.learning.questions import Question
from fedmq_core.privacy.accounting import Charge
from fedmq_core.tasks.task import Task

# Shares of what is left.
CENSUS_SHARE, RECOUNT_SHARE = 0.012, 0.07
HISTOGRAM_SHARES = (0.004, 0.02, 0.12)  # the least, what counts as cheap, and the most
# Where periods are few, a scale that the noise has spoilt costs more than a noisier descent.
SCALING_BOOST = 1.5  # not with Laplace noise, whose reserve grows with the dearest round
VETTING_SHARE, VETTING_FACTOR = 0.04, 4  # the most, and the multiple of a histogram's
EVALUATION_SHARE = 0.8  # which leaves some for a retry
# Shares of the whole.
MAX_SCALING_SHARE, MAX_RESCALING_SHARE = 0.35, 0.6
KEPT_FOR_EVALUATION = 0.1  # where it cannot spend apart from training
_DEAREST_OUTSIDE_TRAINING = max(
    RECOUNT_SHARE, *HISTOGRAM_SHARES, *(each.share for each in PASSES), KEPT_FOR_EVALUATION
)

# In a histogram's bin: what makes it clear, and what is still worth having if it comes cheap.
ROWS_PER_NOISE = (33, 70)
# When retries would thin a round below this part of its share, it is left out instead.
THINNEST_ROUND = 0.3
# Keeps rounding on a device from finding the last round a hair over the budget.
_MARGIN = 1 - 1e-9


class Spent(NamedTuple):
    training: float = 0.0
    held_out: float = 0.0


class Exhausted(Exception):
    pass


class Purse:
    def __init__(
        self, task: Task, rounds: int, period_reach: int, trains_on_all: bool = False
    ) -> None:
        self._guarantee = guarantee = task.guarantee
        self._rounds = rounds
        self._period_reach = period_reach
        self._whole = guarantee.budget * _MARGIN if guarantee else 0.0
        self._least = guarantee.least_spend if guarantee else 0.0
        self._is_pure = bool(guarantee and guarantee.is_pure)
        self._dearest_share = max(1 / rounds, _DEAREST_OUTSIDE_TRAINING)
        self._for_training = self._for_evaluation = self._whole
        if self._is_pure:  # the ledger charges a round's square, which must fit the reserve
            self._for_evaluation *= math.sqrt(self._dearest_share)
        if guarantee and task.evaluation.holdout and guarantee.by_device:
            self._for_evaluation = self._whole * KEPT_FOR_EVALUATION
            self._for_training -= self._for_evaluation
        self._trains_on_all = trains_on_all
        self._boost = SCALING_BOOST if trains_on_all and not self._is_pure else 1
        if trains_on_all:
            self._for_training -= self._whole * KEPT_FOR_EVALUATION

    def reserve(self) -> Charge:
        """The most that the job can charge, which is when all its rounds are like its dearest."""
        if not self._guarantee:
            return Charge()
        dearest = self._guarantee.charge(self._whole * self._dearest_share, self._period_reach)
        times = 1 / self._dearest_share
        return Charge(rows=dearest.rows * times, device=dearest.device * times)

    def share(self, share: float, spent: Spent) -> float | None:
        left = self._for_training - spent.training
        return max(left * share, self._least) if self._guarantee else None

    def may_zoom(self, spent: Spent, afresh: bool) -> bool:
        share = MAX_RESCALING_SHARE if afresh else MAX_SCALING_SHARE
        return spent.training <= min(share * self._boost, MAX_RESCALING_SHARE) * self._whole

    def for_histogram(self, question: Question, headcount: Headcount, spent: Spent) -> float | None:
        """No more than makes it clear, going by how noisy the census was."""
        if not headcount.last_spend:
            return None
        noise = headcount.last_noise * (question.bound_l1 if self._is_pure else question.bound)
        too_noisy = noise * np.array(ROWS_PER_NOISE) / headcount.rows
        clear, sharp = headcount.last_spend * too_noisy ** (1 if self._is_pure else 2)
        least, cheap, most = (self._for_training - spent.training) * np.array(HISTOGRAM_SHARES)
        spend = np.clip(max(clear, min(sharp, cheap)), least, most * self._boost)
        return max(float(spend), self._least)

    def for_vetting(self, question: Question, headcount: Headcount, spent: Spent) -> float | None:
        """It looks for a tenth of the rows or less, so it must be clearer than a histogram."""
        if not (spend := self.for_histogram(question, headcount, spent)):
            return None
        return min(VETTING_FACTOR * spend, self.share(VETTING_SHARE, spent) or 0)

    def for_training(self, rounds_left: int, spent: Spent) -> float | None:
        if not self._guarantee:
            return None
        left = self._for_training - spent.training
        rounds = min(rounds_left, math.floor(left / (THINNEST_ROUND * self._whole / self._rounds)))
        if rounds < 1:  # rounding may leave a hair less than nothing
            raise Exhausted
        return left / rounds

    def for_evaluation(self, spent: Spent) -> float | None:
        if not self._guarantee:
            return None
        whole, left = self._for_evaluation, self._for_evaluation - spent.held_out
        if self._trains_on_all:
            whole = self._whole * KEPT_FOR_EVALUATION
            left = min(self._whole - spent.training, whole)
        if left < whole * (1 - EVALUATION_SHARE) * THINNEST_ROUND:
            raise Exhausted
        return left * EVALUATION_SHARE
