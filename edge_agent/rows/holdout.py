"""Divides a job's rows into those that it trains on and those that it holds out."""

import math
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate
from pathlib import Path

import numpy as np

from edge_agent.readings.stream import ALL
from edge_agent.rows.maker import RowMaker
from edge_agent.rows.permit import Permit
from edge_agent.rows.selection import Choice, chosen_rows
from edge_agent.rows.spool import Spool
from fedmq_core.learning.rows import Rows
from fedmq_core.privacy.periods import DEVICE, Period
from fedmq_core.records import Flags, Integers

# Records are held out in one block in each cycle. Cycles lengthen with the root of the position,
# from about 50 to 8,000 at the millionth, so a small log has several and a fast one has long ones.
CYCLES_PER_ROOT = 0.25
GUARD = 0.15  # of a block, left unused on each side, as neighbours in time are nearly copies
_GOLDEN = (math.sqrt(5) - 1) / 2  # whose multiples spread evenly round a cycle


class Division:
    def __init__(self, holdout: float, device: str, folder: Path | None) -> None:
        """`device` shifts what is held out, as devices may go through the same routine."""
        self._holdout = holdout
        self._shift = zlib.crc32(device.encode()) / 2**32
        self.training, self.held_out = Spool(folder), Spool(folder)

    def add_periods(self, parts: Iterable[Rows]) -> None:
        """Of time. A period's number alone decides its side."""
        for rows in parts:
            assert rows.periods is not None
            is_held = (rows.periods * _GOLDEN + self._shift) % 1 < self._holdout
            self.training.add(rows[~is_held])
            self.held_out.add(rows[is_held])

    def add_chosen(self, makers: Sequence[RowMaker], choice: Choice, period: Period | None) -> None:
        """As records, runs of them or one whole device. Without a `period`, privacy is off."""
        permit = Permit(choice.spans)
        for maker, numbers in chosen_rows(makers, choice):
            rows, positions = maker.rows(numbers, permit), numbers - maker.first_number
            salt = maker.salt
            if period == DEVICE:
                rows = rows.in_periods(np.zeros(len(rows), np.int64))
            elif period and period.length > 1:
                first, last = (each // period.length for each in maker.records(numbers))
                rows = rows.in_periods(maker.stream.id << 40 | first)[first == last]
                positions = first[first == last]
                salt = maker.stream.id - 1  # as a run may lie in two recordings
            shift = self._shift + _GOLDEN * salt
            trains, is_held = held_apart(positions, self._holdout, shift)
            self.training.add(rows[trains])
            self.held_out.add(rows[is_held])
        if period and period != DEVICE:
            self.training.copies = self.held_out.copies = copies_in(makers)


def held_apart(positions: Integers, holdout: float, shift: float) -> tuple[Flags, Flags]:
    """Which rows are for training, and which are held out."""
    phase = (CYCLES_PER_ROOT * np.sqrt(positions + 16) + shift) % 1
    guard = GUARD * holdout
    return phase >= holdout + 2 * guard, (phase >= guard) & (phase < guard + holdout)


def copies_in(makers: Sequence[RowMaker]) -> int:
    """The most recordings that may hold one reading: those that no date or source tells apart."""
    extents = defaultdict(list)
    for feed in {maker.scene.lead for maker in makers}:
        stream = feed.stream
        place = feed.source.name if feed.source.topic else stream.identity.origin
        for block in stream.blocks():
            is_dated = stream.timing == "calendar"
            extent = range(block.earliest, block.latest + 1) if is_dated else ALL
            extents[place, stream.timing, block.recording].append(extent)
    changes: Counter[int] = Counter()
    for own in extents.values():
        changes[min(each.start for each in own)] += 1
        changes[max(each.stop for each in own)] -= 1
    return max(accumulate(changes[time] for time in sorted(changes)), default=1)
