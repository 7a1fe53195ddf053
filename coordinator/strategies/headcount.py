"""How many rows of each class there are. All later rounds are planned from this."""

import math
from typing import Self

import numpy as np

from fedmq_core.privacy.door import Total
from fedmq_core.records import Floats, Record, Vector64
from fedmq_core.tasks.task import Task

# A class gets no help up to the first of these ratios to the commonest, and all from the last.
IMBALANCE_RATIOS = (3.0, 6.0)
VISIBLE_SIGMAS, CLEAR_SIGMAS = 3.0, 5.0


class Headcount(Record):
    by_class: Vector64
    devices: int
    noise: float
    last_noise: float  # these two show what a given spend buys
    last_spend: float | None = None
    recounted: bool
    priorities: list[float]  # how much more a row of each class matters than one of the commonest

    @classmethod
    def read(
        cls, total: Total, spend: float | None, task: Task, earlier: Self | None = None
    ) -> Self:
        counts, noise = total.values, total.noise
        if earlier:  # each census counts for as much as it is precise
            growth = total.devices / earlier.devices
            trust = noise**2 / (noise**2 + (growth * earlier.noise) ** 2)
            counts = counts + trust * (growth * earlier.by_class - counts)
            noise *= math.sqrt(1 - trust)
        priorities = _priorities(counts, noise) if task.training.balance else np.ones(len(counts))
        return cls(
            by_class=counts,
            devices=total.devices,
            noise=noise,
            last_noise=total.noise,
            last_spend=spend,
            recounted=earlier is not None,
            priorities=priorities.tolist() if task.classes else [],
        )

    @property
    def needs_recount(self) -> bool:
        """A rare class that is lost in the noise would never be predicted."""
        is_unclear = self.noise > 0 and self.by_class.min() < CLEAR_SIGMAS * self.noise
        return bool(is_unclear) and not self.recounted

    @property
    def rows(self) -> float:
        return max(float(self.by_class.sum()), 1.0)

    @property
    def found_rows(self) -> bool:
        """More than the noise alone could have made up."""
        return bool(self.by_class.sum() > 4 * self.noise * len(self.by_class) ** 0.5)

    @property
    def faint_classes(self) -> list[int]:
        return np.flatnonzero(self.by_class <= VISIBLE_SIGMAS * self.noise).tolist()

    @property
    def emphasis(self) -> list[float]:
        """What a row of each class counts for in training.

        A rare class is helped by damping the others, which lets the noise in on them. Where there
        are several others to tell apart, it gets half of its help that way and the rest at the end.
        """
        helped = np.array(self.priorities) ** (1 if len(self.priorities) == 2 else 1 / 2)
        return list(map(float, helped / helped.max(initial=1)))

    @property
    def mean_emphasis(self) -> float:
        shares = np.maximum(self.by_class, 1e-9)
        return float(np.average(self.emphasis, weights=shares)) if self.priorities else 1.0

    def rows_in(self, total: Total) -> float:
        """Behind a later sum. Its own count is trusted as far as its noise allows."""
        expected = self.rows * total.devices / self.devices
        trust = 1 / (1 + (total.rows_noise / (0.05 * expected)) ** 2)
        return max(expected + trust * (total.rows - expected), 1.0)


def _priorities(counts: Floats, noise: float) -> Floats:
    floor = max(2 * noise, 1.0)
    ratios = max(counts.max(), floor) / np.maximum(counts, floor)
    priorities: Floats = ratios ** np.interp(np.log(ratios), np.log(IMBALANCE_RATIOS), (0, 1))
    visible = counts > VISIBLE_SIGMAS * noise
    if visible.sum() >= 2:  # a class that may not be there at all must not cost those that are
        priorities[~visible] = 1
    return priorities
