"""Reads noisy histograms, one for each column."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fedmq_core.privacy.door import Total
from fedmq_core.records import Floats, Integers

# Each tail loses this share of the rows, or as many as the noise could have made up. So a few
# sentinels such as -9999 do not set the scale.
MIN_TRIM, MAX_TRIM, TRIM_IN_SIGMAS = 0.02, 0.3, 3.0
FAINT_IN_SIGMAS = 2.0  # where the noise is so large that a real mode may be no clearer than this
# One stray bin taken for real would make a narrow column look wide, and so drown it.
PEAK_SHARE, CLEAR_IN_SIGMAS = 0.8, 4.0


class Bulk(NamedTuple):
    """Where each column's values lie, in bins."""

    shares: Floats
    lowest: Integers
    highest: Integers
    last_clear: Integers  # that surely holds rows; the top bin if none does
    beside_zero: Integers  # where the rest are, if most rows are in the first bin; or else 0

    @classmethod
    def of(cls, total: Total, rows: float, bins: int) -> "Bulk":
        noisy = total.values.reshape(-1, bins + 1)
        counts = _nearest_counts(noisy, rows)[:, :bins] * ~_strays(noisy, rows, total.noise)
        counts += 1e-9  # a column with no values at all is spread evenly
        present = counts.sum(axis=1, keepdims=True)
        shares = counts / present
        sigma = total.noise / present
        trim = np.minimum(TRIM_IN_SIGMAS * sigma, FAINT_IN_SIGMAS * sigma + MIN_TRIM)
        trim = np.clip(trim, MIN_TRIM, MAX_TRIM)
        below = shares.cumsum(axis=1)
        is_clear = noisy[:, :bins] > CLEAR_IN_SIGMAS * total.noise
        return cls(
            shares,
            lowest=(below > trim).argmax(axis=1),
            highest=(below >= 1 - trim).argmax(axis=1),
            last_clear=bins - 1 - is_clear[:, ::-1].argmax(axis=1),
            beside_zero=_beside_zero(noisy, rows, total.noise),
        )

    @property
    def span(self) -> Integers:
        return self.highest - self.lowest + 1

    @property
    def is_spike(self) -> NDArray[np.bool_]:
        return np.asarray(self.shares.max(axis=1) > PEAK_SHARE)

    @property
    def is_outside(self) -> NDArray[np.bool_]:
        """Nearly all in one of the outer bins, which are open."""
        return np.asarray(self.shares[:, [0, -1]].max(axis=1) > PEAK_SHARE)

    def mean_and_deviation(self) -> tuple[Floats, Floats]:
        """With the tails moved in to the bulk's ends."""
        bins = np.arange(self.shares.shape[1])
        middles = np.clip(bins, self.lowest[:, None], self.highest[:, None]) + 0.5
        mean = (self.shares * middles).sum(axis=1)
        between_bins = (self.shares * (middles - mean[:, None]) ** 2).sum(axis=1)
        within_bins = 1 / 12
        return mean, np.sqrt(between_bins + within_bins)


def is_drowned(total: Total, rows: float) -> bool:
    return TRIM_IN_SIGMAS * total.noise > MAX_TRIM * rows


def _beside_zero(noisy: Floats, rows: float, noise: float) -> Integers:
    """Such as a light that is off at night. Its other values may be too few to be clear alone."""
    pairs = noisy[:, 1:-2] + noisy[:, 2:-1]
    rest = np.minimum(rows - noisy[:, 0] - noisy[:, -1], pairs.max(axis=1))
    are_there = (rest > max(FAINT_IN_SIGMAS * noise, MIN_TRIM * rows)) & (noisy[:, 0] > rest)
    upper: Integers = (pairs.argmax(axis=1) + 2) * are_there
    return upper


def _strays(noisy: Floats, rows: float, noise: float) -> NDArray[np.bool_]:
    """In each histogram that is clearly one narrow peak, the bins that are far from it."""
    values, gaps = noisy[:, :-1], noisy[:, -1]
    far = np.abs(np.arange(values.shape[1]) - values.argmax(axis=1, keepdims=True)) > 1
    mostly_near = (values * ~far).sum(axis=1) > PEAK_SHARE * (rows - gaps)
    is_peak = mostly_near & ((values * far).max(axis=1) < CLEAR_IN_SIGMAS * noise)
    return np.asarray(far & is_peak[:, None])


def _nearest_counts(noisy: Floats, rows: float) -> Floats:
    """Projects each histogram onto the non-negative ones that hold `rows`, emptying most noise."""
    largest_first = -np.sort(-noisy, axis=1)
    levels = (largest_first.cumsum(axis=1) - rows) / np.arange(1, noisy.shape[1] + 1)
    counts: Floats = np.maximum(noisy - levels.max(axis=1, keepdims=True), 0)
    return counts
