"""Rows every so many records of one table, which need have no clock."""

from collections.abc import Iterator

import numpy as np

from edge_agent.readings.stream import Block
from edge_agent.rows.grid import GridRows
from edge_agent.rows.maker import Slot
from edge_agent.rows.permit import Permit, keys_of
from edge_agent.rows.records import times_at
from edge_agent.rows.scenes import Supply
from edge_agent.rows.series import patience
from fedmq_core.durations import MICROSECONDS
from fedmq_core.records import Integers

RECORD = MICROSECONDS  # on this grid each record takes a second, and its tick is that second's end


class RowsByCount(GridRows):
    window_lag = RECORD

    @property
    def newest(self) -> int:
        return self.blocks[-1].stop * RECORD

    def slots(self, permit: Permit) -> Iterator[Slot]:
        step, first = self.every // RECORD, self.blocks[0].start + self.window // RECORD
        for block in self.blocks:
            ends = np.arange(block.start, block.stop, dtype=np.int64) + 1
            allowed = permit.allows(self.stream, block)
            if len(numbers := ends[allowed & (ends % step == 0) & (ends >= first)] // step):
                keys = keys_of(self.stream, block)[allowed]
                span = range(int(keys.min()), int(keys.max()) + 1)
                yield Slot(numbers, np.ones_like(numbers), span)

    def times(self, numbers: Integers) -> Integers:
        return times_at(self.stream, numbers * self.every // RECORD - 1)

    def records(self, numbers: Integers) -> tuple[Integers, Integers]:
        ends = numbers * self.every
        first, stop = ends - (self.window or RECORD), ends + self.recipe.lookahead
        return first // RECORD, stop // RECORD - 1

    def _window_starts(self, numbers: Integers) -> Integers:
        return times_at(self.stream, self.records(numbers)[0])

    def _blocks(self, supply: Supply, ticks: range, past: int) -> list[Block]:
        start, stop = (ticks.start - past) // RECORD - 1, ticks.stop // RECORD + 1
        blocks = self.stream.blocks(range(start, stop))
        return [block for block in blocks if block.recording == self.recording]

    def _placed(self, supply: Supply, blocks: list[Block]) -> tuple[Integers, Integers]:
        ticks = (np.arange(blocks[0].start, blocks[-1].stop, dtype=np.int64) + 1) * RECORD
        times = np.concatenate(list(map(self.stream.times, blocks)))
        moves = np.flatnonzero(np.diff(times, prepend=times[0] - 1))  # stamps may repeat
        gaps = np.zeros(len(times), np.int64)
        elapsed = np.cumsum(np.abs(np.diff(times[moves], prepend=times[0])))
        gaps[moves[1:]] = np.diff(elapsed) > patience(elapsed)[:-1]
        return ticks, np.cumsum(gaps)
