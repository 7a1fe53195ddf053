"""Proposes a task's [rows] from how often its sensors have reported."""

from collections.abc import Sequence
from statistics import median_low
from typing import Any, NamedTuple

import numpy as np

from edge_agent.formats.cells import feature_values
from edge_agent.formats.names import match_names
from edge_agent.formats.table import distinct
from edge_agent.rows.feeds import Feed
from fedmq_core.durations import MICROSECONDS, spelled
from fedmq_core.tasks.row_rules import DEFAULT_AGE_IN_ROWS

_ROUND_TIMES = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21_600, 43_200, 86_400]
_UNSEEN_PAUSE = 300  # for a sensor that has reported only once
_SWITCH_AGE = 86_400
_RECENT_BLOCKS = 50


class Rhythm(NamedTuple):
    usual: float  # seconds between readings
    max_age: float


def proposed_rows(feeds: Sequence[Feed], features: list[str], label: str) -> dict[str, Any]:
    rhythms = {name: _rhythm(feeds, name) for name in (*features, label)}
    usual = median_low(rhythms[name].usual for name in features)
    every = min(_ROUND_TIMES, key=lambda each: abs(np.log(each / usual)))
    ages = {
        name: next((each for each in _ROUND_TIMES if each >= rhythm.max_age), _SWITCH_AGE)
        for name, rhythm in rhythms.items()
        if rhythm.max_age > DEFAULT_AGE_IN_ROWS * every
    }
    sensors = {name: {"max_age": spelled(age)} for name, age in ages.items()}
    return {"every": spelled(every), "sensors": sensors}


def _rhythm(feeds: Sequence[Feed], name: str) -> Rhythm:
    pauses, repeats, kinds = [np.zeros(0)], 0, set()
    for feed in feeds:
        for spelt in match_names(feed.names, [name]).values():
            blocks = feed.stream.blocks()[-_RECENT_BLOCKS:]
            columns = [feed.column(block, spelt) for block in blocks]
            filled = np.concatenate([column.filled for column in columns])
            times = np.concatenate(list(map(feed.stream.times, blocks)))[filled]
            values = np.concatenate(list(map(feature_values, columns)))[filled]
            pauses.append(np.diff(distinct(times)) / MICROSECONDS)
            repeats += int((values[1:] == values[:-1]).sum())
            kinds.update(distinct(np.nan_to_num(values))[:3].tolist())
    seen = np.sort(np.concatenate(pauses))
    if not kinds:  # the label comes from a person's marks
        return Rhythm(_UNSEEN_PAUSE, 0)
    usual, long = (
        seen[[len(seen) // 2, len(seen) * 99 // 100]] if len(seen) else [_UNSEEN_PAUSE] * 2
    )
    reports_changes = kinds <= {0, 1} and repeats <= len(seen) / 10
    return Rhythm(usual, _SWITCH_AGE if reports_changes else max(2 * long, 3 * usual))
