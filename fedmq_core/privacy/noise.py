"""Integer noise, in shares, from the operating system's generator. Nothing can seed it."""

import math
import os
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from fedmq_core.records import Floats, Integers

_MOST_DRAWS = 2**14  # at once, which keeps the temporary arrays small


@dataclass(frozen=True)
class Gaussian:
    """Gives rho-zCDP for an L2 sensitivity: Canonne, Kamath and Steinke 2020, Theorem 14.

    Discrete Gaussians do not quite add up to one. With a sigma of 4 or more in each share, the gap
    is below 1e-60: Kairouz, Liu and Steinke 2021, Proposition 14.
    """

    sensitivity: float
    rho: float
    norm: ClassVar[int] = 2
    tail: ClassVar[float] = 8  # deviations that one draw in 1e15 exceeds

    @property
    def deviation(self) -> float:
        return self.sensitivity / math.sqrt(2 * self.rho)

    def share(self, sharers: int, size: int) -> Integers:
        return discrete_gaussian(self.deviation / math.sqrt(sharers), size)


@dataclass(frozen=True)
class Laplace:
    """Gives epsilon-DP for an L1 sensitivity.

    A discrete Laplace variable is the difference of two geometric ones, and a geometric one is
    exactly the sum of n Polya variables of shape 1 / n.
    """

    sensitivity: float
    epsilon: float
    norm: ClassVar[int] = 1
    tail: ClassVar[float] = 25

    @property
    def deviation(self) -> float:
        return math.sqrt(2) * self.sensitivity / self.epsilon

    def share(self, sharers: int, size: int) -> Integers:
        added, taken = polya(1 / sharers, self.sensitivity / self.epsilon, 2 * size).reshape(2, -1)
        difference: Integers = added - taken
        return difference


def discrete_gaussian(sigma: float, size: int) -> Integers:
    """Rejection sampling from a discrete Laplace: Canonne, Kamath and Steinke 2020, Algorithm 3."""
    scale = math.floor(sigma) + 1
    samples, filled = np.empty(size, np.int64), 0
    while missing := size - filled:
        draws = min(3 * missing // 2 + 16, _MOST_DRAWS)
        laplace = _geometric(scale, draws) - _geometric(scale, draws)
        chance = np.exp(-((np.abs(laplace) - sigma**2 / scale) ** 2) / (2 * sigma**2))
        accepted = laplace[_uniform(draws) <= chance][:missing]
        samples[filled : filled + len(accepted)] = accepted
        filled += len(accepted)
    return samples


def polya(shape: float, scale: float, size: int) -> Integers:
    """Negative binomial with odds p = exp(-1 / scale), as a Poisson number of log-series terms."""
    log_of_rest = math.log(-math.expm1(-1 / scale))  # ln(1 - p)
    terms = _poisson(-shape * log_of_rest, size)
    owners = np.repeat(np.arange(size), terms)
    # A log-series variable is geometric, with odds 1 - (1 - p)^U for a uniform U.
    with np.errstate(divide="ignore"):
        scales = -1 / np.log1p(-np.exp(log_of_rest * _uniform(len(owners))))
    return np.bincount(owners, 1 + _geometric(scales, len(owners)), size).astype(np.int64)


def _poisson(mean: float, size: int) -> NDArray[np.intp]:
    counts = np.arange(1, int(2 * mean) + 60)
    chances = math.exp(-mean) * np.cumprod(mean / counts)
    at_least = np.cumsum(chances[::-1])  # summed from the far end, which keeps the tail precise
    return len(counts) - np.searchsorted(at_least, _uniform(size))


def _geometric(scale: float | Floats, size: int) -> Floats:
    draws: Floats = np.floor(-scale * np.log(_uniform(size)))
    return draws


def _uniform(size: int) -> Floats:
    """On (0, 1], with all 53 bits random."""
    bits = np.frombuffer(os.urandom(8 * size), np.uint64) >> np.uint64(11)
    return (bits.astype(np.float64) + 1) / 2.0**53
