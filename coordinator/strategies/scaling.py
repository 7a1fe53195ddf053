"""Finds each column's centre and spread from noisy histograms.

The first shows how large the values are. Each later one zooms in on where the last found them,
and asks only about the columns that are not yet in focus.
"""

import math
from collections.abc import Mapping
from typing import Self

import numpy as np
from pydantic import Field

from coordinator.strategies.histograms import Bulk, is_drowned
from fedmq_core.learning.predictor import Scaling
from fedmq_core.learning.questions.counts import MAX_BINS, Histogram, Magnitudes
from fedmq_core.privacy.door import Total
from fedmq_core.records import Floats, Record, Vector64

SMALLEST, LARGEST = 1e-9, 2e13  # the magnitudes that can be told apart
NOISY_BINS, NOISY_ZOOMS = 32, 5
# Without noise, more bins cost only bytes, and save rounds. So the few columns that the first zoom
# leaves blurred share many.
EXACT_BINS, EXACT_ZOOMS, BINS_TO_SHARE = 64, 3, 8192
BINS_IN_FOCUS = 5
GLANCE_IN_SPREADS, GLANCE_BINS = 24, 128

Interval = tuple[float, float]  # a centre, and a spread or half-width


class Survey(Record):
    scaling: Scaling  # the best estimate so far
    window: Scaling  # where the bulk of the values lies
    reach: Vector64  # of all the values, from zero or from a range's middle; 0 if unknown
    unsized: list[int]  # the columns of which nothing is known
    blurred: list[int]  # those to zoom in on
    unseen: list[int] = Field(default_factory=list)  # settled by an earlier job
    spiked: list[int] = Field(default_factory=list)  # in focus, but nearly all in one bin
    noisy: bool
    zooms_left: int
    drowned: bool = False  # the noise hid much of a histogram

    @classmethod
    def start(
        cls,
        columns: int,
        settled: Mapping[int, Interval],
        ranges: Mapping[int, Interval],
        noisy: bool,
    ) -> Self:
        known = {**ranges, **settled}
        centre, spread = np.array([known.get(column, (0.0, 1.0)) for column in range(columns)]).T
        return cls(
            scaling=Scaling(centre=centre, spread=spread),
            window=Scaling(centre=centre, spread=spread),
            reach=np.array([ranges.get(column, (0.0, 0.0))[1] for column in range(columns)]),
            unsized=[column for column in range(columns) if column not in known],
            blurred=sorted(ranges.keys() - settled.keys()),
            unseen=sorted(settled),
            noisy=noisy,
            zooms_left=NOISY_ZOOMS if noisy else EXACT_ZOOMS,
        )

    def question(self) -> Magnitudes | Histogram | None:
        bins = NOISY_BINS if self.noisy else EXACT_BINS
        if self.unsized:
            ratio = math.pow(LARGEST / SMALLEST, 1 / bins)
            return Magnitudes(columns=self.unsized, bins=bins, smallest=SMALLEST, ratio=ratio)
        if not (self.blurred and self.zooms_left):
            return None
        if not self.noisy and self.zooms_left < EXACT_ZOOMS:
            bins = min(max(BINS_TO_SHARE // len(self.blurred), bins), MAX_BINS)
        return Histogram.across(self.blurred, self.window.of(self.blurred), bins)

    def after(self, asked: Magnitudes | Histogram, total: Total, rows: float) -> Self:
        bulk = Bulk.of(total, rows, asked.bins)
        found = (
            self._sized(asked, bulk) if isinstance(asked, Magnitudes) else self._zoomed(asked, bulk)
        )
        return found.replace(drowned=self.drowned or is_drowned(total, rows))

    def afresh(self, columns: list[int], start: Self) -> Self:
        """Forgets all that it has found of `columns` since the `start`."""
        again, old = set(columns), start.window.of(columns)
        reach = self.reach.copy()
        reach[columns] = start.reach[columns]
        return self.replace(
            scaling=_moved(self.scaling, columns, old.centre, old.spread),
            window=_moved(self.window, columns, old.centre, old.spread),
            reach=reach,
            unsized=sorted(again.intersection(start.unsized)),
            blurred=sorted(again.intersection(start.blurred)),
            spiked=sorted({*self.spiked, *self.blurred} - again),
            zooms_left=start.zooms_left,
        )

    def are_constant(self, columns: list[int]) -> bool:
        return not self.zooms_left and set(columns) <= set(self.blurred)

    def glance(self, columns: list[int]) -> Histogram:
        """At columns whose scale is settled, to see if a sensor has failed since."""
        settled = self.scaling.of(columns)
        window = settled.replace(spread=settled.spread * GLANCE_IN_SPREADS)
        return Histogram.across(columns, window, GLANCE_BINS)

    def with_a_zoom_less(self) -> Self:
        return self.replace(zooms_left=self.zooms_left - 1)

    @property
    def label_scaling(self) -> Scaling | None:
        """Of the last column.

        A label such as rainfall nearly always has one value. Its spread then comes from the other
        values, and there is none if those do not show.
        """
        label, last = len(self.scaling) - 1, self.scaling.of([-1])
        if label in self.spiked or (label in self.blurred and not self.zooms_left):
            return last.replace(spread=self.reach[-1:] / 4) if self.reach[-1] else None
        return last

    def _sized(self, asked: Magnitudes, bulk: Bulk) -> Self:
        edges = asked.edges[0, 1:]
        highest = np.maximum(np.minimum(bulk.highest, bulk.last_clear + 1), bulk.beside_zero)
        centre, top = np.zeros(len(asked.columns)), edges[highest]
        reach = self.reach.copy()
        is_measured = (bulk.last_clear > 0) & (bulk.last_clear < asked.bins - 1)
        reach[asked.columns] = edges[bulk.last_clear] * is_measured
        return self.replace(
            scaling=_moved(self.scaling, asked.columns, centre, top / 2),
            window=_moved(self.window, asked.columns, centre, top),
            reach=reach,
            unsized=[],
            blurred=sorted({*self.blurred, *asked.columns}),
        )

    def _zoomed(self, asked: Histogram, bulk: Bulk) -> Self:
        columns, view = np.array(asked.columns), asked.window
        width, left = view.spread / (asked.bins / 2), view.centre - view.spread
        (mean, deviation), half_span = bulk.mean_and_deviation(), bulk.span / 2
        middle, in_focus = bulk.lowest + half_span, bulk.span >= BINS_IN_FOCUS
        # Most of a column may lie outside a declared range. Finding it again takes a zoom's round.
        lost = columns[bulk.is_outside].tolist() if self.zooms_left > 2 else []
        return self.replace(
            scaling=_moved(self.scaling, asked.columns, left + mean * width, deviation * width),
            window=_moved(self.window, asked.columns, left + middle * width, half_span * width),
            blurred=columns[~in_focus].tolist(),
            spiked=[*self.spiked, *columns[in_focus & bulk.is_spike].tolist()],
            unsized=lost,
            zooms_left=self.zooms_left - 1 - bool(lost),
        )


def _moved(scaling: Scaling, columns: list[int], centre: Floats, spread: Floats) -> Scaling:
    """A constant column is zoomed in on until the last digits, which must not count as spread."""
    centres, spreads = scaling.centre.copy(), scaling.spread.copy()
    centres[columns], spreads[columns] = centre, np.maximum(spread, 1e-12 * np.abs(centre))
    return Scaling(centre=centres, spread=spreads)
