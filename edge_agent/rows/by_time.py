"""Rows every so many seconds, which can join sensors that report at different times."""

from collections.abc import Iterator
from functools import cached_property
from typing import TypeVar

import numpy as np

from edge_agent.formats.table import distinct
from edge_agent.readings.stream import Block
from edge_agent.rows.grid import GridRows
from edge_agent.rows.maker import Slot
from edge_agent.rows.permit import Permit, keys_of
from edge_agent.rows.scenes import Scene, Supply
from edge_agent.rows.series import RECENT_SILENCES
from fedmq_core.durations import microseconds
from fedmq_core.learning.rows import Schema
from fedmq_core.records import Integers

_READINGS_AT_ONCE = 2**14

Time = TypeVar("Time", int, Integers)


class RowsByTime(GridRows):
    """There is a row wherever the lead has a record that is recent enough."""

    def __init__(self, scene: Scene, schema: Schema, blocks: list[Block]) -> None:
        super().__init__(scene, schema, blocks)
        self.earliest = min(block.earliest for block in blocks)
        self.latest = max(block.latest for block in blocks)
        self.first_number = self.earliest // self.every
        # Last values reach the row after the last record. A window must end by then.
        stop = self.latest // self.every + 1 if self.window else self._from(self.latest) + 1
        self.span = range(self._from(self.earliest + self.window), stop)

    @cached_property
    def newest(self) -> int:
        ends = (feed.stream.last for feed in self.scene.lenders)
        return max([self.latest, *(block.latest for block in ends if block)])

    def slots(self, permit: Permit) -> Iterator[Slot]:
        lead, supplies = self.scene.lead, self.scene.supplies
        led = [each for each in self.recipe.inputs if supplies[each.name][0].feed is lead]
        hold, done = microseconds(min(each.max_age for each in led)), self.span.start
        for times, keys in self._lead_in_order(permit):
            stops = np.clip(self._from(times + hold), done, max(self.span.stop, done))
            starts = np.minimum(np.maximum(self._from(times), np.append(done, stops[:-1])), stops)
            done, has_rows = int(stops[-1]), stops > starts
            if has_rows.any():
                span = range(int(keys.min()), int(keys.max()) + 1)
                yield Slot(starts[has_rows], (stops - starts)[has_rows], span)

    def times(self, numbers: Integers) -> Integers:
        return numbers * self.every

    def _window_starts(self, numbers: Integers) -> Integers:
        return self.times(numbers) - self.window

    def _from(self, time: Time) -> Time:
        """The first row at or after `time`."""
        return -(-time // self.every)

    def _lead_in_order(self, permit: Permit) -> Iterator[tuple[Integers, Integers]]:
        for group in _groups_apart_in_time(self.blocks):
            allowed = np.concatenate([permit.allows(self.stream, block) for block in group])
            times = np.concatenate([self.stream.times(block) for block in group])[allowed]
            keys = np.concatenate([keys_of(self.stream, block) for block in group])[allowed]
            order = np.argsort(times, kind="stable")
            for start in range(0, len(order), _READINGS_AT_ONCE):
                chosen = order[start : start + _READINGS_AT_ONCE]
                yield times[chosen], keys[chosen]

    def _blocks(self, supply: Supply, ticks: range, past: int) -> list[Block]:
        feed, name = supply
        stream = feed.stream
        is_lent = stream is not self.stream and stream.timing == "calendar"
        blocks = stream.blocks_during(range(ticks.start - past, ticks.stop))
        needed, before = [], np.zeros(0, np.int64)
        for block in sorted(blocks, key=lambda block: -block.latest):
            if (before > block.latest).sum() > RECENT_SILENCES + 1:
                break
            if is_lent or block.recording == self.recording:
                needed.append(block)
                if block.earliest < ticks.start and block is not blocks[0]:
                    times = stream.times(block)[feed.column(block, name).filled]
                    before = distinct(np.append(before, times[times < ticks.start]))
        return sorted(needed, key=lambda block: block.start)

    def _placed(self, supply: Supply, blocks: list[Block]) -> tuple[Integers, Integers]:
        stream = supply.feed.stream
        recordings = np.array([stream.id << 32 | block.recording for block in blocks], np.int64)
        times = list(map(stream.times, blocks))
        return np.concatenate(times), recordings.repeat(list(map(len, times)))


def _groups_apart_in_time(blocks: list[Block]) -> Iterator[list[Block]]:
    group: list[Block] = []
    latest = records = 0
    for block in sorted(blocks, key=lambda block: block.earliest):
        size = block.stop - block.start
        if group and records + size > _READINGS_AT_ONCE and block.earliest >= latest:
            yield group
            group, records = [], 0
        latest = max(latest, block.latest) if group else block.latest
        group.append(block)
        records += size
    yield group
