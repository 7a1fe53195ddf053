"""Spots what a faulty sensor would leave in a histogram. Healthy ones can leave the same."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from coordinator.strategies.histograms import MAX_TRIM, MIN_TRIM, Bulk
from coordinator.strategies.scaling import BINS_IN_FOCUS
from fedmq_core.learning.bands import Band
from fedmq_core.learning.questions.counts import Histogram, Magnitudes
from fedmq_core.learning.questions.crowding import MAX_ALLOWANCE, Quota
from fedmq_core.privacy.door import Total
from fedmq_core.records import Floats

FAR_IN_MAGNITUDE = 16  # times larger or smaller than the core
APART_IN_CORES, FAR_IN_CORES = 2, 6
FAINT_IN_SIGMAS = 2.5
CLUSTER_SHARE = 0.8  # of the far rows, in three bins
MOST_IN_A_SPIKE = 0.5
COARSE_CORE_BINS, STUCK_DEVICE_SHARE = 3, 0.1
MOST_SPIKES = 5  # a column with more has few values by its nature
MOST_ON_SPEC = 12  # so few columns are all suspects, as the noise may hide enough to do harm


class Suspect(Quota):
    share: float  # of the fleet's rows
    distorts: bool  # its column's scale


def suspects_in(
    asked: Magnitudes | Histogram, total: Total, rows: float, ranges: Mapping[int, list[float]]
) -> Iterator[Suspect]:
    """A value that moves within its column's declared range is never one."""
    bulk = Bulk.of(total, rows, asked.bins)
    faint = max(FAINT_IN_SIGMAS * total.noise / rows, MIN_TRIM)
    on_spec = total.noise > 0 and len(asked.columns) <= MOST_ON_SPEC
    histograms = zip(asked.columns, asked.edges, bulk.shares, bulk.span, strict=True)
    for number, edges, shares, span in histograms:
        column, declared = _Column(number, edges, shares, faint), ranges.get(number)
        if isinstance(asked, Histogram):
            yield from column.stuck(span, on_spec)
            yield from column.out_of_range(*declared) if declared else column.scattered()
        elif not declared:
            yield from column.off_in_magnitude(on_spec)


class _Column(NamedTuple):
    number: int
    edges: Floats
    shares: Floats
    faint: float  # a share that the noise could have made up, or that does no harm

    def off_in_magnitude(self, on_spec: bool) -> Iterator[Suspect]:
        """A healthy tail fades: it has fewer rows beyond an edge than just before it."""
        (first, end), edges, shares = self._core(), self.edges, self.shares
        gap = math.ceil(math.log(FAR_IN_MAGNITUDE, edges[1] / edges[0]))
        high, low, before = end + gap, first - gap, gap // 2
        large, small = shares[high:].sum(), shares[: max(low, 0)].sum()
        is_hidden = on_spec and large <= self.faint and high < len(shares)
        if is_hidden or large > max(self.faint, shares[high - before : high].sum()):
            band = self._band(-edges[high], edges[high], outside=True)
            yield _far(band, max(large, self.faint / 2))
        if small > max(self.faint, shares[low : low + before].sum()):
            # Many a healthy value is nearly zero now and then.
            yield _far(self._band(-edges[low], edges[low]), small).replace(allowance=MAX_ALLOWANCE)

    def scattered(self) -> Iterator[Suspect]:
        """Not a tight cluster of moving values: those devices may just stand on a hill."""
        distance = self._distance_in_cores()
        far, near = self.shares * (distance > FAR_IN_CORES), distance <= FAR_IN_CORES
        tail = self.shares[near & (distance > APART_IN_CORES)].sum()
        is_cluster = np.convolve(far[1:-1], np.ones(3)).max() > CLUSTER_SHARE * far.sum()
        if far.sum() > max(self.faint, tail) and not is_cluster:
            low, high = self.edges[:-1][near][0], self.edges[1:][near][-1]
            yield _far(self._band(low, high, outside=True), far.sum())

    def out_of_range(self, low: float, high: float) -> Iterator[Suspect]:
        if self.faint < (share := self.shares[[0, -1]].sum()) < MAX_TRIM:
            yield _far(self._band(low, high, outside=True), share)

    def stuck(self, span: int, on_spec: bool) -> Iterator[Suspect]:
        shares, edges, distance = self.shares, self.edges, self._distance_in_cores()
        lowest_of_three = sliding_window_view(np.pad(shares, 2), 3).min(axis=1)
        without_spikes = sliding_window_view(lowest_of_three, 3).max(axis=1)
        is_spike, is_apart = shares - without_spikes > self.faint, distance > APART_IN_CORES
        may_be_near = span >= BINS_IN_FOCUS and is_spike.sum() <= MOST_SPIKES
        if on_spec and (distance <= 0).sum() <= COARSE_CORE_BINS:  # a flank can hide a spike
            is_spike |= (shares > STUCK_DEVICE_SHARE) & (distance > 0)
        is_suspect = is_spike & (is_apart | may_be_near) & (shares < MOST_IN_A_SPIKE)
        for spike in np.flatnonzero(is_suspect):
            is_open = spike in (0, len(shares) - 1)
            low, high = edges[[1, -2]] if is_open else edges[[spike, spike + 1]]
            yield Suspect(
                band=self._band(low, high, outside=is_open),
                allowance=_fair_allowance(shares[spike]) if is_apart[spike] else MAX_ALLOWANCE,
                stuck=True,
                share=shares[spike],
                distorts=bool(distance[spike] >= 1),
            )

    def _band(self, low: float, high: float, outside: bool = False) -> Band:
        return Band(column=self.number, low=low, high=high, outside=outside)

    def _core(self) -> tuple[int, int]:
        """The middle of the values, which a few devices cannot move: its first bin and its end."""
        first, last = np.searchsorted(self.shares.cumsum(), [MAX_TRIM, 1 - MAX_TRIM]).tolist()
        return first, last + 1

    def _distance_in_cores(self) -> Floats:
        (first, end), bins = self._core(), np.arange(len(self.shares))
        distance: Floats = np.maximum(first - bins, bins + 1 - end) / (end - first)
        return distance


def _far(band: Band, share: float) -> Suspect:
    return Suspect(band=band, allowance=_fair_allowance(share), share=share, distorts=True)


def _fair_allowance(share: float) -> float:
    return min(2 * share, MAX_ALLOWANCE)
