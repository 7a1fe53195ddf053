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
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, computed_field, model_validator

from fedmq_core.privacy.periods import DAY, DEVICE, READING, Period
from fedmq_core.records import Floats, Record

DEFAULT_EPSILON = 3.0
DEFAULT_DELTA = 1e-6
DEFAULT_LIFETIME_EPSILON = 8.0
MIN_EPSILON = 0.01
LEAST_RHO = 1e-7  # that a query may spend, so that none is free
ROW = "row"  # what a job of format 1 protected, if its rows were made of several readings

Epsilon = Annotated[float, Field(ge=MIN_EPSILON, le=1000)]
Delta = Annotated[float, Field(ge=1e-15, le=0.01)]
Mechanism = Literal["gaussian", "laplace"]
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
        rho = max(self.rho - other.rho, 0)
        if math.isinf(self.pure):
            return Cost(rho=rho, pure=rho and math.inf)
        return Cost(rho=rho, pure=max(self.pure - other.pure, 0))

    def __or__(self, other: "Cost") -> "Cost":
        """The least that covers both."""
        return Cost(rho=max(self.rho, other.rho), pure=max(self.pure, other.pure))

    def __mul__(self, times: float) -> "Cost":
        return Cost(rho=self.rho * times, pure=self.pure * times) if times > 0 else Cost()

    def covers(self, other: "Cost") -> bool:
        return self.rho >= other.rho and self.pure >= other.pure


class Charge(Record):
    """What goes on each of a device's accounts."""

    rows: Cost = Field(default_factory=Cost)  # on every period that was used
    device: Cost = Field(default_factory=Cost)


class Guarantee(Record):
    """What a job promises. It spends rho on Gaussian noise, and epsilon on Laplace noise."""

    epsilon: Epsilon
    delta: Delta  # Laplace noise needs none
    mechanism: Mechanism = "gaussian"
    unit: Literal["row", "device"] = "row"  # "row" stands for any period short of the device

    @property
    def is_pure(self) -> bool:
        return self.mechanism == "laplace"

    @property
    def budget(self) -> float:
        return self.epsilon if self.is_pure else rho_allowed(self.epsilon, self.delta)

    @property
    def least_spend(self) -> float:
        return math.sqrt(2 * LEAST_RHO) if self.is_pure else LEAST_RHO

    @property
    def by_device(self) -> bool:
        return self.unit == "device"

    def charge(self, spend: float, period_reach: float) -> Charge:
        """A period can move the answer `period_reach` times as far as a whole device can."""
        if not self.by_device:
            return Charge(rows=self._cost(spend, 1))
        return Charge(rows=self._cost(spend, period_reach), device=self._cost(spend, 1))

    def _cost(self, spend: float, reach: float) -> Cost:
        if not self.is_pure:
            return Cost(rho=spend * reach**2, pure=math.inf)
        # Bun and Steinke 2016, Proposition 1.4: epsilon-DP gives (epsilon^2 / 2)-zCDP.
        return Cost(rho=(spend * reach) ** 2 / 2, pure=spend * reach)


class Protection(Record):
    """The guarantee that a job has kept so far. Every field is None with privacy off."""

    protects: str | None  # spelt as `protect` is; also None until the job has chosen its period
    epsilon: float | None
    delta: float | None
    mechanism: Mechanism | Literal["mixed"] | None
    noise: Noise | None  # "local" if each device added the whole noise in every round

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, values: Any) -> Any:
        if not (isinstance(values, dict) and "unit" in values and "protects" not in values):
            return values
        by_row = ROW if values.get("reading_epsilon") else str(READING)
        return values | {"protects": by_row if values["unit"] == "row" else values["unit"]}

    @model_validator(mode="after")
    def _names_a_period(self) -> "Protection":
        self.period  # noqa: B018 (it may be misspelt)
        return self

    @classmethod
    def of(
        cls, guarantee: Guarantee | None, spent: float, noise: Noise, protects: str | None
    ) -> "Protection":
        if guarantee is None:
            return cls(protects=None, epsilon=None, delta=None, mechanism=None, noise=None)
        is_pure = guarantee.is_pure
        return cls(
            protects=protects,
            epsilon=_rounded_up(spent) if is_pure else epsilon_spent(spent, guarantee.delta),
            delta=0.0 if is_pure else guarantee.delta,
            mechanism=guarantee.mechanism,
            noise=noise,
        )

    @property
    def period(self) -> Period | None:
        return Period.of(self.protects) if self.protects and self.protects != ROW else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def unit(self) -> Literal["row", "period", "device"] | None:
        if self.protects in (ROW, str(READING)):
            return "row"
        return None if self.epsilon is None else "device" if self.period == DEVICE else "period"

    def after(self, earlier: "Protection | None") -> "Protection":
        """For a model that this job made out of an `earlier` one, which leaks through it."""
        if earlier is None:
            return self
        both = (earlier, self)
        if any(each.epsilon is None for each in both):
            return Protection.of(None, 0, "local", None)
        epsilons, deltas = [each.epsilon or 0 for each in both], [each.delta or 0 for each in both]
        epsilon, delta = sum(epsilons), sum(deltas)
        if earlier.mechanism == self.mechanism == "gaussian":  # then their rhos add up
            delta = max(deltas)
            epsilon = epsilon_spent(sum(map(rho_allowed, epsilons, deltas)), delta)
        return Protection(
            protects=weakest(each.protects for each in both),
            epsilon=epsilon,
            delta=delta,
            mechanism=self.mechanism if self.mechanism == earlier.mechanism else "mixed",
            noise="local" if all(each.noise == "local" for each in both) else "shared",
        )


def promise(protects: str | None) -> str:
    """The guarantee in plain words. Without a period, it is of any that a job may choose."""
    period = None if protects in (None, ROW) else Period.of(protects)
    if protects == ROW:
        secret = "any one row held, though one reading may have fed many rows"
    elif period is None:
        secret = "happened at a device in any one protected period"
    elif period.is_time:
        secret = f"happened at a device {'on' if period == DAY else 'in'} any one {period.noun}"
    else:
        secret = f"any one {period.noun} {'had read' if period == DEVICE else 'held'}"
    return f"The results would look much the same whatever {secret}."


def weakest(protects: Iterable[str | None]) -> str | None:
    named = set(filter(None, protects))
    return ROW if ROW in named else min(named, key=Period.of, default=None)


class Outlook(Record):
    """Where an account stands."""

    epsilon: float = Field(ge=0)
    lifetime_epsilon: float = Field(ge=0)
    jobs_left: int = Field(ge=0)
    is_spent: bool = False  # its oldest readings may be unable to pay for the job

    @classmethod
    def tightest(cls, outlooks: Iterable["Outlook"]) -> "Outlook | None":
        return min(outlooks, key=lambda each: each._room, default=None)

    @property
    def _room(self) -> tuple[float, ...]:
        return self.jobs_left, not self.is_spent, -self.epsilon


@dataclass(frozen=True)
class Lifetime:
    """The cap on one account. Either measure of a cost may show that it holds."""

    epsilon: float
    delta: float

    @property
    def rho(self) -> float:
        return rho_allowed(self.epsilon, self.delta)

    @property
    def whole(self) -> Cost:
        return Cost(rho=self.rho, pure=math.inf)

    def allows(self, spent: Cost) -> bool:
        return spent.rho <= self.rho or spent.pure <= self.epsilon

    def epsilon_of(self, spent: Cost) -> float:
        return _rounded_up(min(epsilon_spent(spent.rho, self.delta), spent.pure))

    def outlook(self, spent: Cost, job: Cost) -> Outlook:
        """After `spent`, with the number of jobs that still fit at the cost of `job`."""
        measures = [(self.rho - spent.rho, job.rho), (self.epsilon - spent.pure, job.pure)]
        return Outlook(
            epsilon=min(self.epsilon_of(spent), self.epsilon),
            lifetime_epsilon=self.epsilon,
            jobs_left=int(max(max(left, 0) / max(cost, 1e-9) for left, cost in measures)),
            is_spent=not self.allows(spent),
        )
