"""Statistics of a sensor over the window before each row.

Each reading counts for as long as it stood, which suits a door contact as well as a steady sensor.
No sum runs beyond a window, so a wild reading spoils only the windows that hold it.
"""

from functools import cached_property

import numpy as np

from edge_agent.rows.series import Series
from fedmq_core.durations import MICROSECONDS
from fedmq_core.learning.recipe import Statistic
from fedmq_core.records import Flags, Floats, Integers


class Windows:
    """Time is cut at every window's ends into panes, and at every reading into pieces."""

    def __init__(self, series: Series, stops: Integers, length: int, *, steady: bool) -> None:
        self._series, self._stops, self._length = series, stops, length
        times, values = series.steps(steady)
        edges = _union(stops - length, stops)
        self._cuts = _union(edges, times[(times > edges[0]) & (times < edges[-1])])
        standing = np.searchsorted(times, self._cuts[:-1], side="right")
        self._values = np.append(np.nan, values)[standing]
        self._shares = np.diff(self._cuts) / length
        self._first_pieces = np.searchsorted(self._cuts, edges)
        self._first_panes = np.searchsorted(edges, stops - length)
        self._pane_counts = np.searchsorted(edges, stops) - self._first_panes

    @cached_property
    def are_whole(self) -> Flags:
        is_unbroken = self._series.is_one_recording(self._stops - self._length, self._stops)
        return is_unbroken & ~np.isnan(self.min)

    def statistic(self, name: Statistic) -> Floats:
        """NaN for a window with a gap, a missing reading or a jump of the clock in it."""
        with np.errstate(over="ignore", invalid="ignore"):
            values = getattr(self, name)
        return np.where(self.are_whole & np.isfinite(values), values, np.nan)

    @cached_property
    def min(self) -> Floats:
        return self._over_each(np.minimum, self._values)

    @cached_property
    def max(self) -> Floats:
        return self._over_each(np.maximum, self._values)

    @cached_property
    def range(self) -> Floats:
        return self.max - self.min

    @cached_property
    def mean(self) -> Floats:
        return np.clip(self._mean_of(self._values), self.min, self.max)

    @cached_property
    def rms(self) -> Floats:
        return np.sqrt(self._mean_of(self._values**2))

    @property
    def std(self) -> Floats:
        return np.sqrt(np.clip(self.rms**2 - self.mean**2, 0, self.range**2 / 4))

    @property
    def slope(self) -> Floats:
        """Of the least-squares line, per second or per record."""
        middles = (self._cuts[:-1] - self._cuts[0]) / self._length + self._shares / 2
        centres = (self._stops - self._cuts[0]) / self._length - 0.5
        rise = 12 * (self._mean_of(self._values * middles) - self.mean * centres)
        return np.where(self.range > 0, rise, 0) * (MICROSECONDS / self._length)

    @property
    def change(self) -> Floats:
        first = self._first_pieces[self._first_panes]
        last = self._first_pieces[self._first_panes + self._pane_counts] - 1
        change: Floats = self._values[last] - self._values[first]
        return change

    def _mean_of(self, terms: Floats) -> Floats:
        return self._over_each(np.add, terms * self._shares)

    def _over_each(self, combine: np.ufunc, pieces: Floats) -> Floats:
        """Runs of 1, 2, 4... panes make up each window, as bits make up its number of panes."""
        runs = combine.reduceat(pieces, self._first_pieces[:-1])
        results: Floats = runs[self._first_panes]
        at, left, width = self._first_panes + 1, self._pane_counts - 1, 1
        while left.any():
            takes = np.flatnonzero(left & width)
            results[takes] = combine(results[takes], runs[at[takes]])
            at[takes] += width
            left[takes] -= width
            runs, width = combine(runs[:-width], runs[width:]), 2 * width
        return results


def _union(first: Integers, second: Integers) -> Integers:
    """Of two sorted arrays, which a stable sort merges in one pass."""
    both = np.sort(np.concatenate([first, second]), kind="stable")
    distinct: Integers = both[np.append(True, np.diff(both) != 0)]
    return distinct
