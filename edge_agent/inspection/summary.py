"""What each column holds, for its owner's eyes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from edge_agent.formats.cells import feature_values, gaps, means_missing, stray_words, texts
from edge_agent.formats.dates import epoch_unit
from edge_agent.formats.names import match_names
from edge_agent.formats.table import Column
from edge_agent.formats.units import are_convertible, in_unit, measure_in, usual_unit
from edge_agent.rows.feeds import Feed, Readings
from fedmq_core.learning.rows import Schema, fold
from fedmq_core.records import Floats, Integers

_MIN_STEPS = 9  # to tell a counter or a clock from a sensor
_MOST_SPELLINGS = 1000
_USUAL_SENTINELS = np.array([-127, -200, -999, -999.9, -9999, -32768, 65535])[:, None]


@dataclass
class ColumnSummary:
    count: int = 0  # of numbers
    mean: float = 0.0
    missing: int = 0  # cells that say so, sentinels among them
    words: int = 0  # cells that are neither numbers nor gaps
    example_word: str = ""
    steps: int = 0  # from one number to the next
    ticks: int = 0  # those steps that are a counter's or a clock's
    suspects: Counter[float] = field(default_factory=Counter)  # values that often mean a gap
    units: Counter[str] = field(default_factory=Counter)  # as the cells have them
    unit: str | None = None  # of the mean

    @property
    def mixes_quantities(self) -> bool:
        return not all(are_convertible(each, str(self.unit)) for each in self.units)

    @property
    def is_counter_or_clock(self) -> bool:
        return self.steps >= _MIN_STEPS and self.ticks >= 0.9 * self.steps

    def add(self, name: str, column: Column, times: Integers) -> None:
        for word, count in Counter(column.words or ()).items():
            if measure := measure_in(word):
                self.units[measure.unit] += count
                self.unit = self.unit or usual_unit(measure.unit, name)
        values = feature_values(in_unit(column, name, self.unit) if self.unit else column)
        numbers = values[is_number := ~np.isnan(values)]
        if len(numbers):
            before, self.count = self.count, self.count + len(numbers)
            self.mean = self.mean * (before / self.count) + float((numbers / self.count).sum())
            self.steps += len(numbers) - 1
            self.ticks += _ticks(numbers, times[is_number])
            self.suspects.update(numbers[(numbers == _USUAL_SENTINELS).any(axis=0)].tolist())
        stray = stray_words(column)
        self.missing += gaps(column)
        self.words += len(stray)
        self.example_word = self.example_word or next(iter(stray), "")


def summarise(feeds: Iterable[Feed]) -> dict[str, ColumnSummary]:
    summaries: dict[str, ColumnSummary] = defaultdict(ColumnSummary)
    for feed in feeds:
        for block in feed.stream.blocks():
            times = feed.stream.times(block)
            for name, column in zip(feed.names, feed.columns(block, feed.names), strict=True):
                summaries[name].add(name, column, times)
    return dict(summaries)


def sentinel_hint(summaries: Mapping[str, ColumnSummary]) -> str | None:
    for name, summary in summaries.items():
        for value, times in summary.suspects.most_common(1):
            if times >= max(summary.count / 500, 3):
                return (
                    f"{name!r} is {value:g} in {times} readings. If that stands for none, declare "
                    f"it with --missing={value:g}, or missing = [{value:g}] in a source or task."
                )
    return None


def clash_of_units(samples: Sequence[Readings], schema: Schema) -> str | None:
    """If a column would reach the task in two units."""
    found: dict[str, dict[str, str]] = defaultdict(dict)  # where each unit is first seen
    for sample, feed in ((each, feed) for each in samples for feed in each.feeds):
        names = [name for name in feed.names if schema.measured.get(fold(name), "") is None]
        for block in feed.stream.blocks():
            for name, column in zip(names, feed.columns(block, names, schema), strict=True):
                for measure in filter(None, map(measure_in, dict.fromkeys(column.words or ()))):
                    found[fold(name)].setdefault(measure.unit, sample.name)
    for name, places in found.items():
        if len(places) > 1:
            (one, here), (other, there), *_ = places.items()
            return (
                f"{name!r} is in {one} in {here}, and in {other} in {there}. To convert it, or to "
                f'use only one, add to the task: units = {{"{name}" = "{one}"}}'
            )
    return None


def spellings(feeds: Iterable[Feed], name: str) -> Counter[str]:
    """How often each value stands in a column, or in enough of it to see that there are many."""
    found: Counter[str] = Counter()
    for feed in feeds:
        for spelt in match_names(feed.names, [name]).values():
            for block in feed.stream.blocks():
                if len(found) <= _MOST_SPELLINGS:
                    found.update(texts(feed.column(block, spelt)))
    return Counter({cell: count for cell, count in found.items() if not means_missing(cell)})


def _ticks(numbers: Floats, times: Integers) -> int:
    with np.errstate(all="ignore"):
        steps, elapsed = np.diff(numbers), np.diff(times)
        span = numbers[-1] - numbers[0]
        rate = span / (times[-1] - times[0])
        with_the_clock = _count_near(steps, elapsed * rate, 1e-4) if span else 0
        is_epoch = span > 0 and epoch_unit(numbers[0]) and span < numbers[0] / 3
        usual = np.sort(steps)[len(steps) // 2] if len(steps) else 0
        even = _count_near(steps, usual, 1e-6) if usual > 0 or usual == -1 else 0
    return max(with_the_clock, even, int((steps >= 0).sum()) if is_epoch else 0)


def _count_near(steps: Floats, expected: Floats | float, share: float) -> int:
    errors = np.abs(steps - expected)
    return int(np.count_nonzero((errors <= share * np.abs(expected)) & np.isfinite(errors)))
