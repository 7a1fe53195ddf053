"""What answers cost. Costs add up as rho, in zero-concentrated differential privacy (zCDP).

Conversion follows Canonne, Kamath and Steinke 2020, "The Discrete Gaussian for Differential
Privacy", Corollary 13: at every order a > 1, rho-zCDP gives (epsilon, delta)-DP with

    epsilon = a rho + (ln(1 / delta) - ln a) / (a - 1) + ln(1 - 1 / a).

Any order gives a true bound, so searching only a grid of them errs on the safe side.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from fedmq_core.records import Floats, Record

DEFAULT_EPSILON = 3.0
DEFAULT_DELTA = 1e-6
DEFAULT_LIFETIME_EPSILON = 8.0
MIN_EPSILON = 0.01

Epsilon = Annotated[float, Field(ge=MIN_EPSILON, le=1000)]
Delta = Annotated[float, Field(ge=1e-15, le=0.01)]
Mechanism = Literal["gaussian", "laplace"]
Unit = Literal["row", "device"]
Noise = Literal["shared", "local"]

_ORDERS = 1 + np.geomspace(1e-3, 1e6, 2000)


@lru_cache(maxsize=4)
def _offsets(delta: float) -> Floats:
    offsets: Floats = -np.log(delta * _ORDERS) / (_ORDERS - 1) + np.log1p(-1 / _ORDERS)
    return offsets


def _rounded_up(epsilon: float) -> float:
    return max(math.ceil(epsilon * 10_000), 0) / 10_000


def epsilon_spent(rho: float, delta: float) -> float:
    return _rounded_up(float(np.min(_ORDERS * rho + _offsets(delta)))) if rho else 0.0


@lru_cache(maxsize=16)
def rho_allowed(epsilon: float, delta: float) -> float:
    return float(np.max((epsilon - _offsets(delta)) / _ORDERS))


class Cost(Record):
    """One loss of privacy, measured in two ways. Each adds up by itself."""

    rho: float = Field(default=0.0, ge=0, le=1e100)
    pure: float = Field(default=0.0, ge=0, allow_inf_nan=True)  # epsilon at delta 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(rho=self.rho + other.rho, pure=self.pure + other.pure)

    def __sub__(self, other: "Cost") -> "Cost":
        """What `other` does not cover."""
        pure = self.pure - other.pure if self.pure > other.pure else 0
        return Cost(rho=max(self.rho - other.rho, 0), pure=pure)

    def __mul__(self, times: float) -> "Cost":
        return Cost(rho=self.rho * times, pure=self.pure * times) if times > 0 else Cost()


class Charge(Record):
    """What goes on each of a device's accounts."""

    rows: Cost = Field(default_factory=Cost)  # on every row that was used
    device: Cost = Field(default_factory=Cost)


class Guarantee(Record):
    """What a job promises. It spends rho on Gaussian noise, and epsilon on Laplace noise."""

    epsilon: Epsilon
    delta: Delta  # Laplace noise needs none
    mechanism: Mechanism = "gaussian"
    unit: Unit = "row"

    @property
    def is_pure(self) -> bool:
        return self.mechanism == "laplace"

    @property
    def budget(self) -> float:
        return self.epsilon if self.is_pure else rho_allowed(self.epsilon, self.delta)

    def spends_apart(self, held_out: bool) -> bool:
        """No row is both trained on and held out, so each kind may spend the whole budget."""
        return held_out and self.unit == "row"

    def charge(self, spend: float, row_reach: float) -> Charge:
        """`row_reach` is how far a row can move the answer, as a multiple of what a device can."""
        if self.unit == "row":
            return Charge(rows=self._cost(spend, 1))
        return Charge(rows=self._cost(spend, row_reach), device=self._cost(spend, 1))

    def _cost(self, spend: float, reach: float) -> Cost:
        if not self.is_pure:
            return Cost(rho=spend * reach**2, pure=math.inf)
        # Bun and Steinke 2016, Proposition 1.4: epsilon-DP gives (epsilon^2 / 2)-zCDP.
        return Cost(rho=(spend * reach) ** 2 / 2, pure=spend * reach)


class Protection(Record):
    """The guarantee that a job has kept so far. Every field is None with privacy off."""

    epsilon: float | None
    delta: float | None
    unit: Unit | None
    mechanism: Mechanism | Literal["mixed"] | None
    noise: Noise | None  # "local" if each device added the whole noise in every round
    reading_epsilon: float | None = None  # where one reading feeds several rows

    @classmethod
    def of(cls, guarantee: Guarantee | None, spent: float, noise: Noise) -> "Protection":
        if guarantee is None:
            return cls(epsilon=None, delta=None, unit=None, mechanism=None, noise=None)
        is_pure = guarantee.is_pure
        return cls(
            epsilon=_rounded_up(spent) if is_pure else epsilon_spent(spent, guarantee.delta),
            delta=0.0 if is_pure else guarantee.delta,
            unit=guarantee.unit,
            mechanism=guarantee.mechanism,
            noise=noise,
        )

    def with_readings_in(self, rows: int) -> "Protection":
        """Blanking a reading changes so many rows, each as if it were blanked and then filled in.

        By group privacy (Bun and Steinke 2016, Proposition 1.9) that costs (2 rows)^2 times the
        rho, or 2 rows times a pure epsilon.
        """
        if rows == 1 or self.epsilon is None or self.unit == "device":
            return self
        if not self.delta:
            return self.replace(reading_epsilon=_rounded_up(2 * rows * self.epsilon))
        rho = rho_allowed(self.epsilon, self.delta) if self.epsilon else 0
        if self.mechanism == "mixed":  # any part of the epsilon may be pure
            rho += self.epsilon**2 / 2
        return self.replace(reading_epsilon=epsilon_spent((2 * rows) ** 2 * rho, self.delta))

    def after(self, earlier: "Protection | None") -> "Protection":
        """For a model that this job made out of an `earlier` one with the same unit."""
        if earlier is None:
            return self
        both = (earlier, self)
        if any(each.epsilon is None for each in both):
            return Protection.of(None, 0, "local")
        epsilons, deltas = [each.epsilon or 0 for each in both], [each.delta or 0 for each in both]
        epsilon, delta = sum(epsilons), sum(deltas)
        if earlier.mechanism == self.mechanism == "gaussian":  # then their rhos add up
            delta = max(deltas)
            epsilon = epsilon_spent(sum(map(rho_allowed, epsilons, deltas)), delta)
        return Protection(
            epsilon=epsilon,
            delta=delta,
            unit=self.unit,
            mechanism=self.mechanism if self.mechanism == earlier.mechanism else "mixed",
            noise="local" if all(each.noise == "local" for each in both) else "shared",
        )


class Outlook(Record):
    """Where an account stands."""

    epsilon: float = Field(ge=0)
    lifetime_epsilon: float = Field(ge=0)
    jobs_left: int = Field(ge=0)

    @classmethod
    def tightest(cls, outlooks: Iterable["Outlook"]) -> "Outlook | None":
        return min(outlooks, key=lambda each: (each.jobs_left, -each.epsilon), default=None)


@dataclass(frozen=True)
class Lifetime:
    """The cap on one account. Either measure of a cost may show that it holds."""

    epsilon: float
    delta: float

    @property
    def _rho(self) -> float:
        return rho_allowed(self.epsilon, self.delta)

    @property
    def whole(self) -> Cost:
        return Cost(rho=self._rho, pure=math.inf)

    def allows(self, spent: Cost) -> bool:
        return spent.rho <= self._rho or spent.pure <= self.epsilon

    def outlook(self, spent: Cost, job: Cost) -> Outlook:
        """After `spent`, with the number of jobs that still fit at the cost of `job`."""
        measures = [(self._rho - spent.rho, job.rho), (self.epsilon - spent.pure, job.pure)]
        return Outlook(
            epsilon=_rounded_up(min(epsilon_spent(spent.rho, self.delta), spent.pure)),
            lifetime_epsilon=self.epsilon,
            jobs_left=int(max(max(left, 0) / max(cost, 1e-9) for left, cost in measures)),
        )
