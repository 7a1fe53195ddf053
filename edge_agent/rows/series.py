"""One sensor over time. Each reading stands until the next, or until it is too old."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fedmq_core.durations import MICROSECONDS
from fedmq_core.records import Flags, Floats, Integers

RECENT_SILENCES = 8
GAP_IN_SILENCES = 3  # a steady sensor has a gap after this many of its longest recent silences
_NEVER = 2**59


@dataclass(frozen=True)
class Series:
    times: Integers  # rising
    values: Floats  # NaN where the reading is missing
    recordings: Integers  # changes wherever no window may cross
    max_age: int

    def last(self, ticks: Integers) -> Floats:
        return np.where(
            self.is_fresh(ticks), np.append(np.nan, self.values)[self.up_to(ticks)], np.nan
        )

    def is_fresh(self, ticks: Integers) -> Flags:
        ages: Integers = ticks - np.append(-_NEVER, self.times)[self.up_to(ticks)]
        return ages < self.max_age

    def up_to(self, ticks: Integers) -> Integers:
        """How many readings there are up to each tick, inclusive."""
        return np.searchsorted(self.times, ticks, side="right")

    def count(self, which: Flags, after: Integers, until: Integers) -> Integers:
        so_far = np.append(0, np.cumsum(which))
        counts: Integers = so_far[self.up_to(until)] - so_far[self.up_to(after)]
        return counts

    def is_one_recording(self, starts: Integers, stops: Integers) -> Flags:
        begins = np.diff(self.recordings, prepend=self.recordings[:1]) != 0
        is_unbroken: Flags = self.count(begins, starts, stops - 1) == 0
        return is_unbroken

    def steps(self, steady: bool) -> tuple[Integers, Floats]:
        """When the standing value changes, and to what: NaN where none stands."""
        times = _spread(self.times, min(self.max_age, MICROSECONDS))
        ends = self.times + self.max_age
        if steady:
            ends = np.minimum(ends, times + patience(times))
        lapses = np.flatnonzero(ends < np.append(times[1:], _NEVER * 8))
        return np.insert(times, lapses + 1, ends[lapses]), np.insert(
            self.values, lapses + 1, np.nan
        )


def patience(times: Integers) -> Integers:
    """How long a silence after each reading may be, before it is a gap."""
    silences = np.append(np.full(RECENT_SILENCES, _NEVER), np.diff(times))
    longest = sliding_window_view(silences, RECENT_SILENCES).T.max(axis=0)
    waits: Integers = GAP_IN_SILENCES * np.maximum(longest, 1)[: len(times)]
    return waits


def _spread(times: Integers, most: int) -> Integers:
    """A fast logger may stamp whole seconds. Readings of one stamp share the time to the next."""
    if np.diff(times).all():
        return times
    stamps, firsts, counts = np.unique(times, return_index=True, return_counts=True)
    lengths = np.minimum(np.diff(stamps, append=_NEVER * 8), most)
    places = np.arange(len(times)) - firsts.repeat(counts)
    spread: Integers = times + lengths.repeat(counts) * places // counts.repeat(counts)
    return spread
