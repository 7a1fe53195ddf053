"""The state of an on/off sensor that reports only when it changes.

A door that stays shut all week is a fact about each hour of that week, so each period starts with
the state that it found. When that state was reported plays no part: that is another period's.
"""

import sys
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from edge_agent.formats.cells import feature_values, stray_words
from edge_agent.formats.table import Batch, Column, distinct
from edge_agent.rows.feeds import Feed
from fedmq_core.durations import microseconds
from fedmq_core.learning.recipe import Recipe
from fedmq_core.privacy.periods import HOUR
from fedmq_core.records import Integers

STATES = (0.0, 1.0)
STEADY_REPEATS = 3  # in most hours; one that reports on change may still repeat itself now and then


class Switch(NamedTuple):
    name: str
    feeds: list[Feed]  # of one room
    times: Integers
    reports: Column

    def at(self, start: int, present: Collection[Feed]) -> tuple[Feed, Batch] | None:
        """A reading to put before a period's first, and in which of its feeds, if any will do."""
        last = int(np.searchsorted(self.times, start, side="right")) - 1
        if last < 0 or self.times[last] == start:
            return None
        feed = next((each for each in self.feeds if each in present), self.feeds[0])
        cell = self.reports[np.array([last])]
        return feed, Batch(np.array([start]), {feed.names[self.name]: cell})


def switches_in(feeds: Sequence[Feed], recipe: Recipe | None) -> Iterator[Switch]:
    """Among the dated sensors whose reports the task lets stand for long."""
    if not (recipe and recipe.unit == "seconds"):
        return
    sensors = (*recipe.inputs, recipe.target)
    held = {it.name for it in sensors if not it.steady and microseconds(it.max_age) >= HOUR.length}
    by_sensor = defaultdict(list)
    for feed in feeds:
        for name in sorted(held & feed.names.keys()) if feed.stream.timing == "calendar" else ():
            by_sensor[feed.room, name].append(feed)
    yield from filter(None, (_switch(name, own) for (_, name), own in by_sensor.items()))


def _switch(name: str, feeds: list[Feed]) -> Switch | None:
    batches = [each for feed in feeds if (each := _reports(feed, name)) is not None]
    if len(batches) < len(feeds):
        return None
    if sum(_votes_for_steady(each.times, each.columns[name]) for each in batches) > 0:
        return None
    every = Batch.joined(batches)
    order = np.argsort(every.times, kind="stable")
    return Switch(name, feeds, every.times[order], every.columns[name][order])


def _reports(feed: Feed, name: str) -> Batch | None:
    """None if any is of more than on and off. "unavailable" is a state too."""
    parts = []
    for block in feed.stream.blocks():
        column = feed.column(block, name)
        values = feature_values(column)
        if stray_words(column) or not np.isin(values[~np.isnan(values)], STATES).all():
            return None
        lean = Column(column.numbers, column.words and list(map(sys.intern, column.words)))
        parts.append(Batch(feed.stream.times(block), {name: lean})[np.flatnonzero(column.filled)])
    return Batch.joined(parts)


def _votes_for_steady(times: Integers, reports: Column) -> int:
    """Less those against. Each hour has one, so that none decides it."""
    order = np.argsort(times, kind="stable")
    hours, states = HOUR.numbers(times[order]), feature_values(reports)[order]
    repeats = hours[1:][(np.diff(states) == 0) & (np.diff(hours) == 0)]
    counts = np.unique(repeats, return_counts=True)[1]
    return 2 * int((counts >= STEADY_REPEATS).sum()) - len(distinct(hours))
