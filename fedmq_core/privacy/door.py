"""The only way from a device's rows to an answer, and from the answers' sum back to numbers.

    charge the ledger -> compute and clip -> integers -> noise share -> masks

Both ends build the same door from a query. The noise is sized from the bound that the question's
own code enforces on the device, so a coordinator cannot ask for less noise than it pays for.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fedmq_core.learning.questions import Question
from fedmq_core.learning.rows import RowBlocks
from fedmq_core.privacy.accounting import Charge, Guarantee
from fedmq_core.privacy.grid import Grid
from fedmq_core.privacy.noise import Gaussian, Laplace
from fedmq_core.privacy.secure_sum.ring import CHECK_WORDS, Ring, Words
from fedmq_core.records import FLOAT32, Floats, Integers, decode_vector, encode_vector

Vector = NDArray[Any]  # floats with privacy off, and otherwise words of a ring


class Sharing(NamedTuple):
    """Among how many devices a sum is taken, and how many of them make up the whole noise."""

    cohort: int
    sharers: int


@dataclass(frozen=True)
class Total:
    """What a round reveals, with the standard deviations of the noise on it.

    In a private job `rows` counts periods, as each stands for one row: the mean of its own.
    """

    values: Floats
    rows: float
    devices: int
    noise: float = 0.0
    rows_noise: float = 0.0

    def agrees_with(self, other: "Total") -> bool:
        """As far as their noise, and rounding on different processors, can explain."""
        noise = math.hypot(self.noise, other.noise)
        rows_noise = math.hypot(self.rows_noise, other.rows_noise)
        leeway = noise * (math.sqrt(len(self.values)) + Laplace.tail)
        gap, length = np.linalg.norm(self.values - other.values), np.linalg.norm(other.values)
        rows_agree = abs(self.rows - other.rows) <= rows_noise * Laplace.tail + 0.5
        return rows_agree and bool(gap <= leeway + 0.02 * length)


class Door(ABC):
    def __init__(self, question: Question, max_rows: int) -> None:
        self._question = question
        self._max_rows = max_rows

    @abstractmethod
    def answer(
        self,
        rows: RowBlocks,
        charge: Callable[[Charge], None],
        masks: Callable[[int], Words] | None,
        whole_noise: bool,
    ) -> bytes:
        """What may leave the device. `charge` raises if the device cannot afford it."""

    @abstractmethod
    def decode(self, answer: bytes) -> Vector:
        """Something to add up. Raises ValueError if `answer` cannot have come through this door."""

    @abstractmethod
    def read(self, summed: Vector, devices: int, with_whole_noise: int) -> Total:
        """Raises ValueError if honest devices could not have sent this."""

    def _checked(self, total: Total, tail: float) -> Total:
        rows_slack = tail * total.rows_noise + 1e-3 * abs(total.rows) + 0.5
        if not -rows_slack <= total.rows <= total.devices * self._max_rows + rows_slack:
            raise ValueError("the row count is impossible")
        longest = min(
            self._question.longest(1) * (total.rows + rows_slack),
            self._question.longest(self._max_rows) * total.devices,
        )
        longest_noise = total.noise * (math.sqrt(len(total.values)) + tail)
        if np.linalg.norm(total.values) > 1.02 * longest + longest_noise:
            raise ValueError("the sum is too long for its rows")
        return total


class PlainDoor(Door):
    """With privacy off, answers are exact."""

    def answer(
        self,
        rows: RowBlocks,
        charge: Callable[[Charge], None],
        masks: Callable[[int], Words] | None,
        whole_noise: bool,
    ) -> bytes:
        charge(Charge())
        exact = np.append(self._question.compute(rows), self._question.count(rows))
        return encode_vector(FLOAT32, exact)

    def decode(self, answer: bytes) -> Floats:
        vector = decode_vector(FLOAT32, answer)
        if len(vector) != self._question.size + 1:
            raise ValueError("wrong length")
        return vector

    def read(self, summed: Floats, devices: int, with_whole_noise: int) -> Total:
        return self._checked(Total(summed[:-1], float(summed[-1]), devices), tail=0)


class PrivateDoor(Door):
    def __init__(
        self,
        question: Question,
        max_rows: int,
        guarantee: Guarantee,
        spend: float,
        sharing: Sharing,
    ) -> None:
        """Raises ValueError if the answer has no bound, or its noise or sum is too large."""
        if spend < guarantee.least_spend:
            raise ValueError("a round would spend less than devices accept")
        if not math.isfinite(question.bound):
            raise ValueError("the answer has no bound")
        super().__init__(question, 1 if guarantee.by_device else max_rows)
        self._sharers = sharing.sharers
        period_reach = question.bound / question.longest(1)
        self._charge = guarantee.charge(spend, period_reach)

        mechanism = Laplace if guarantee.is_pure else Gaussian
        bound = question.bound if mechanism.norm == 2 else question.bound_l1
        unit_bound = bound / period_reach if guarantee.by_device else bound
        self._grid = Grid.fit(unit_bound, question.size + 1, mechanism, spend, sharing.sharers)
        self.noise = self._grid.noise

        self._largest = math.ceil(self.noise.sensitivity) * self._max_rows
        largest_noise = math.ceil(3 * self.noise.tail * self.noise.deviation)
        self.ring = Ring.holding(sharing.cohort * (self._largest + largest_noise))

    def answer(
        self,
        rows: RowBlocks,
        charge: Callable[[Charge], None],
        masks: Callable[[int], Words] | None,
        whole_noise: bool,
    ) -> bytes:
        size = self._question.size + 1
        mask = masks(size + CHECK_WORDS) if masks else np.uint64(0)
        charge(self._charge)  # all that can fail comes before the rows are touched
        share = self.noise.share(self._sharers if masks and not whole_noise else 1, size)
        return self.ring.encode(self.ring.embed(self.integers(rows) + share) + mask)

    def integers(self, rows: RowBlocks) -> Integers:
        """The answer before noise. One period moves it by at most `noise.sensitivity`."""
        grid, count = self._grid, self._question.count(rows)
        steps = np.append(self._question.compute(rows) / grid.step, count * grid.steps_per_row)
        rounded: Floats = np.rint(np.clip(steps / rows.copies, -self._largest, self._largest))
        return rounded.astype(np.int64)

    def decode(self, answer: bytes) -> Words:
        return self.ring.decode(answer, self._question.size + 1)

    def read(self, summed: Words, devices: int, with_whole_noise: int) -> Total:
        grid, steps = self._grid, self.ring.extract(summed).astype(np.float64)
        wholes = with_whole_noise + (devices - with_whole_noise) / self._sharers
        noise = self.noise.deviation * math.sqrt(wholes)
        total = Total(
            values=steps[:-1] * grid.step,
            rows=float(steps[-1]) / grid.steps_per_row,
            devices=devices,
            noise=noise * grid.step,
            rows_noise=noise / grid.steps_per_row,
        )
        return self._checked(total, self.noise.tail)
