"""Finds the longest period that leaves a job enough of them, by noisy counts from long to short."""

import math
from collections.abc import Sequence
from typing import Self

from fedmq_core.privacy.door import Total
from fedmq_core.privacy.periods import CANDIDATES, HOUR, READING, Period, Protect
from fedmq_core.records import Record
from fedmq_core.tasks.task import Task

# Periods, as multiples of the noise on a count that has the whole budget. With ample ones, noise
# costs a model next to nothing, and below the fewest it is seldom of use.
AMPLE, AMPLE_GROWTH = 100, 0.5  # times the number of weights to this power
FEWEST, FEWEST_GROWTH = 35, 0.2
# With fewer held out than this, no model could be shown to be good. So none are, and the job keeps
# a part of its budget to judge the model on those that it has learnt from.
TO_JUDGE_BY = 35
# Of the budget. Ample periods show through far more noise.
ROUGH_SHARE, CLOSE_SHARE = 0.001, 0.012


class Shortage(Record):
    found: float
    noise: float  # on that
    needed: float
    devices: int


class PeriodSearch(Record):
    """As it stands by default, it is that of a job that began before jobs chose periods."""

    offer: Protect = str(READING)
    made: Protect | None = None  # the shortest that a device makes of the offer
    is_last: bool = False  # no device accepts a shorter one
    is_over: bool = True
    trains_on_all: bool = False
    shortage: Shortage | None = None

    @classmethod
    def start(cls, task: Task) -> Self:
        if not task.privacy.enabled:
            return cls()
        return cls(offer=task.privacy.protect or str(CANDIDATES[0]), is_over=False)

    @property
    def period(self) -> Period:
        return Period.of(self.made or self.offer)

    @property
    def share(self) -> float:
        return CLOSE_SHARE if self._takes_the_fewest else ROUGH_SHARE

    def among(self, devices: Sequence[tuple[str, str]]) -> Self:
        """Each with what it makes of the offer, and the shortest that it accepts."""
        made = [Period.of(period) for period, _ in devices]
        is_last = self.offer == str(READING) or all(len(set(each)) == 1 for each in devices)
        is_over = not any(period.is_time for period in made)  # only times are worth counting
        return self.replace(made=str(min(made)), is_last=is_last, is_over=is_over)

    def after(self, total: Total, spend: float, task: Task) -> Self:
        noise = _noise_at_full_budget(task, total.noise, spend)
        weights, found = task.columns.weight_count, max(float(total.values[0]), 0.0)
        if self._takes_the_fewest:
            needed = fewest_periods(task, total.noise, spend)
        else:  # a round of training may ask fewer devices than a count does
            asked = min(task.round.cohort_size(total.devices) / total.devices, 1)
            needed = AMPLE * noise * weights**AMPLE_GROWTH / asked
        if found >= needed:
            are_few = 0 < found * task.evaluation.holdout < TO_JUDGE_BY * noise
            return self.replace(is_over=True, trains_on_all=are_few)
        if self.is_last:
            shortage = Shortage(
                found=found, noise=total.noise, needed=needed, devices=total.devices
            )
            return self.replace(is_over=True, shortage=shortage)
        shorter = next(each for each in CANDIDATES if each < Period.of(self.offer))
        return self.replace(offer=str(shorter))

    @property
    def _takes_the_fewest(self) -> bool:
        """An hour is what owners ask by default, so less is not taken only for a better model."""
        return self.is_last or self.offer == str(HOUR)


def fewest_periods(task: Task, noise: float, spend: float) -> float:
    """Going by the `noise` on a count that had so much to `spend`."""
    growth: float = task.columns.weight_count**FEWEST_GROWTH
    return FEWEST * _noise_at_full_budget(task, noise, spend) * growth


def _noise_at_full_budget(task: Task, noise: float, spend: float) -> float:
    assert task.guarantee
    part = spend / task.guarantee.budget
    return noise * (part if task.guarantee.is_pure else math.sqrt(part))
