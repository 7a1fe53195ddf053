"""The state of an on/off sensor that reports only when it changes.

A door that stays shut all week is a fact about each hour of that week, so each period starts with
the state that it found. When that state was reported plays no part: that is another period's.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from edge_agent.formats.cells import feature_values
from edge_agent.formats.table import Batch, Column
from edge_agent.rows.feeds import Feed
from fedmq_core.durations import microseconds
from fedmq_core.learning.recipe import Recipe
from fedmq_core.privacy.periods import HOUR
from fedmq_core.records import Floats, Integers

STATES = (0.0, 1.0)
STEADY_REPEATS = 2  # in one period, which show that a sensor reports without a change


class Switch(NamedTuple):
    name: str
    feeds: list[Feed]  # of one room
    times: Integers  # of its reports
    states: Floats
    words: dict[float, str]  # how it spells a state, if not as a number

    def at_start(self, start: int, excerpts: dict[Feed, Feed]) -> tuple[Feed, Batch] | None:
        """A reading to put first in the period, and where, unless the period has no need of it."""
        own = [feed for feed in self.feeds if feed in excerpts]
        repeats = sum(_repeats(excerpts[feed], self.name) for feed in own)
        reports = np.searchsorted(self.times, start, side="right")
        if not reports or self.times[reports - 1] == start or repeats >= STEADY_REPEATS:
            return None
        feed, state = (own or self.feeds)[0], float(self.states[reports - 1])
        word = self.words.get(state)
        cell = Column(np.array([np.nan if word else state]), [word] if word else None)
        return feed, Batch(np.array([start]), {feed.names[self.name]: cell})


def switches_in(feeds: Sequence[Feed], recipe: Recipe | None) -> Iterator[Switch]:
    """The dated sensors that read only on and off, and whose reports the task lets stand long."""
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
    times, states = [], []
    words: dict[float, str] = {}
    for feed in feeds:
        for block in feed.stream.blocks():
            column = feed.column(block, name)
            values = feature_values(column)
            if not np.isin(values[~np.isnan(values)], STATES).all():
                return None
            reports = np.flatnonzero(column.filled)  # "unavailable" is a state too
            times.append(feed.stream.times(block)[reports])
            states.append(values[reports])
            for state in set(STATES) - words.keys():
                if len(found := np.flatnonzero(values == state)):
                    words[state] = column.words[found[0]] if column.words else ""
    order = np.argsort(every_time := np.concatenate(times), kind="stable")
    return Switch(name, feeds, every_time[order], np.concatenate(states)[order], words)


def _repeats(feed: Feed, name: str) -> int:
    values = np.concatenate([feature_values(feed.column(it, name)) for it in feed.stream.blocks()])
    return int((np.diff(values[~np.isnan(values)]) == 0).sum())
