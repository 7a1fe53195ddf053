"""With a recipe, rows come at even steps, and hold each sensor's last value or its windows."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from edge_agent.formats.cells import feature_values
from edge_agent.formats.names import Unfit
from edge_agent.formats.table import Column
from edge_agent.readings.stream import Block
from edge_agent.rows.labelling import label_values, labels_at
from edge_agent.rows.maker import RowMaker
from edge_agent.rows.permit import EVERYTHING, Permit
from edge_agent.rows.scenes import Scene, Supply
from edge_agent.rows.series import RECENT_SILENCES, Series
from edge_agent.rows.windows import Windows
from fedmq_core.durations import MICROSECONDS, microseconds
from fedmq_core.learning.recipe import Input, Sensor
from fedmq_core.learning.rows import Schema
from fedmq_core.records import Flags, Floats, Integers

MAX_READINGS = 10**6  # of one sensor in memory, which takes about 80 MB

Meaning = Callable[[Column], Floats]


class GridRows(RowMaker):
    """Of one recording. Row n stands at the tick n x every, and sees no reading after that."""

    window_lag = 0  # by which a reading counts earlier in a window than as the last value

    def __init__(self, scene: Scene, schema: Schema, blocks: list[Block]) -> None:
        super().__init__(scene, schema)
        assert schema.recipe
        self.recipe = schema.recipe
        self.every = microseconds(self.recipe.every)
        self.window = microseconds(self.recipe.window or 0)
        self.blocks = blocks
        self.recording = blocks[0].recording
        self.salt += self.recording

    @property
    @abstractmethod
    def newest(self) -> int:
        """The tick of the newest reading."""

    @abstractmethod
    def _blocks(self, supply: Supply, ticks: range, past: int) -> list[Block]:
        """Those during `ticks`, and enough of the `past` before them to know what stood then."""

    @abstractmethod
    def _placed(self, supply: Supply, blocks: list[Block]) -> tuple[Integers, Integers]:
        """Each record's tick, and a number that changes where no window may cross."""

    def features(self, numbers: Integers, permit: Permit) -> Floats:
        def at(ticks: Integers) -> Floats:
            inputs = self.recipe.inputs
            return np.column_stack([it for each in inputs for it in self._of(each, ticks, permit)])

        return _in_pieces(at, numbers * self.every)

    def complete(self, features: Floats) -> Flags:
        return np.logical_not(np.isnan(features).any(axis=1))

    def stale(self, numbers: Integers) -> dict[str, Flags]:
        """For each sensor, the rows at which it has no value."""

        def last(sensor: Input, ticks: Integers) -> Floats:
            during = range(int(ticks[0]), int(ticks[-1]) + 1)
            return self._series(sensor, during, EVERYTHING, feature_values).last(ticks)

        return {
            each.name: np.isnan(_in_pieces(partial(last, each), numbers * self.every))
            for each in self.recipe.inputs
        }

    def _of(self, sensor: Input, ticks: Integers, permit: Permit) -> Iterator[Floats]:
        is_windowed = sensor.statistics != ["last"]
        start = int(ticks[0]) - self.window * is_windowed
        during = range(start, int(ticks[-1]) + 1 + MICROSECONDS * is_windowed)  # see `_spread`
        series = self._series(sensor, during, permit, feature_values)
        if is_windowed:
            lagging = replace(series, times=series.times - self.window_lag)
            windows = Windows(lagging, ticks, self.window, steady=sensor.steady)
        for name in sensor.statistics:
            yield series.last(ticks) if name == "last" else windows.statistic(name)

    def _label_values(self, numbers: Integers, permit: Permit) -> Floats:
        return _in_pieces(partial(self._labels, permit), numbers * self.every)

    def _labels(self, permit: Permit, ticks: Integers) -> Floats:
        target, ahead = self.recipe.target, self.recipe.lookahead
        during = range(int(ticks[0]) - self.window, int(ticks[-1]) + ahead + 1)
        series = self._series(
            target, during, permit, lambda it: label_values(it, self.schema), target.skips_blanks
        )
        labels = labels_at(ticks, series, self.recipe)
        return np.where(ticks + ahead <= self.newest, labels, np.nan) if ahead else labels

    def _series(
        self,
        sensor: Sensor,
        during: range,
        permit: Permit,
        meaning: Meaning,
        skips_blanks: bool = True,
    ) -> Series:
        max_age = microseconds(sensor.max_age)
        # Whether a silence is a gap depends on the silences before it.
        past = max_age * (1 + RECENT_SILENCES * sensor.steady)
        parts = [(np.zeros(0, np.int64), np.zeros(0), np.zeros(0, np.int64))]
        held = 0
        for supply in self.scene.supplies[sensor.name]:
            feed, name = supply
            if blocks := self._blocks(supply, during, past):
                if (
                    held := held + sum(block.stop - block.start for block in blocks)
                ) > MAX_READINGS:
                    raise Unfit(
                        "too_large",
                        f"a row would span over {MAX_READINGS:,} readings of {sensor.name!r}. "
                        "Shorten the task's window or within.",
                    )
                columns = [feed.column(block, name, self.schema) for block in blocks]
                allowed = np.concatenate([permit.allows(feed.stream, block) for block in blocks])
                values = np.where(allowed, np.concatenate(list(map(meaning, columns))), np.nan)
                ticks, recordings = self._placed(supply, blocks)
                kept = (ticks >= during.start - past) & (ticks < during.stop)
                if skips_blanks:
                    kept &= np.concatenate([column.filled for column in columns]) | ~allowed
                parts.append((ticks[kept], values[kept], recordings[kept]))
        ticks, values, recordings = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(ticks, kind="stable")
        return Series(ticks[order], values[order], recordings[order], max_age)


def _in_pieces(compute: Callable[[Integers], Floats], ticks: Integers) -> Floats:
    """Halves the rows until their readings fit in memory."""
    try:
        return compute(ticks)
    except Unfit:
        if len(ticks) == 1:
            raise
    except MemoryError:
        if len(ticks) == 1:
            problem = (
                "one row's readings do not fit in memory. Shorten the task's window or within."
            )
            raise Unfit("too_large", problem) from None
    return np.concatenate([_in_pieces(compute, half) for half in np.array_split(ticks, 2)])
