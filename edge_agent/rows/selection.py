"""Which rows a job trains on and which it holds out. Only times and positions decide."""

import hashlib
import math
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge_agent.readings.stream import ALL
from edge_agent.rows.maker import RowMaker
from edge_agent.rows.permit import CALENDAR, Permit, account_of, overlap
from edge_agent.rows.spool import Spool
from fedmq_core.records import Flags, Integers

# Rows are held out in one block in each cycle. Cycles lengthen with the root of the position, from
# about 50 rows to 8,000 at the millionth, so a small log has several and a fast one has long ones.
CYCLES_PER_ROOT = 0.25
GUARD = 0.15  # of a block, left unused on each side, as neighbours in time are nearly copies
_GOLDEN = (math.sqrt(5) - 1) / 2  # whose multiples spread evenly round a cycle

Spans = Mapping[int, Sequence[range]]  # of keys, by account


class Choice(NamedTuple):
    spans: Spans
    every: int  # of their rows, only each so many is used
    most: int
    available: int  # rows, before any were left out to keep to `most`
    ends: Mapping[tuple[int, ...], int]  # by maker: rows from this number on have come since


class Divided(NamedTuple):
    training: Spool
    held_out: Spool


def choose(makers: Sequence[RowMaker], spans: Spans, most: int, *, thin: bool) -> Choice:
    """Keeps to `most` rows by taking the newest, or with `thin`, some from all over."""
    permit, counts = Permit(spans), defaultdict(list)
    ends = {}
    for maker in makers:
        for slot in maker.slots(permit):
            ends[maker.key] = slot.end
            counts[account_of(maker.stream)].append((slot.keys.start, slot.keys.stop, slot.rows))
    available = sum(rows for slots in counts.values() for *_, rows in slots)
    if thin or available <= most:
        return Choice(spans, max(math.ceil(available / most), 1), most, available, ends)
    kept, left = dict(spans), most
    for account in sorted(counts, key=lambda each: (each != CALENDAR, -each)):
        newest = range(_start_of_newest(counts[account], left), ALL.stop) if left else range(0)
        kept[account] = list(filter(None, (overlap(span, newest) for span in spans[account])))
        left = max(left - sum(rows for *_, rows in counts[account]), 0)
    return Choice(kept, 1, most, available, ends)


def divide(
    makers: Sequence[RowMaker], choice: Choice, holdout: float, device: str, folder: Path | None
) -> Divided:
    """`device` shifts the held-out blocks, as devices may go through the same routine."""
    permit = Permit(choice.spans)
    training, held_out = Spool(folder), Spool(folder)
    for maker, numbers in chosen_rows(makers, choice):
        rows = maker.rows(numbers, permit)
        shift = zlib.crc32(device.encode()) / 2**32 + _GOLDEN * maker.salt
        trains, is_held = held_apart(numbers - maker.first_number, holdout, shift)
        training.add(rows[trains])
        held_out.add(rows[is_held])
    return Divided(training.blocks, held_out.blocks)


def layout_digest(makers: Sequence[RowMaker], choice: Choice) -> bytes:
    """Of which rows are chosen, and of all that the makers add to where `divide` puts them."""
    digest = hashlib.sha256()
    for maker, chunks in groupby(chosen_rows(makers, choice), lambda each: each[0]):
        digest.update(repr((maker.stream.identity, maker.salt, maker.first_number)).encode())
        for _, numbers in chunks:
            digest.update(np.column_stack([numbers, maker.times(numbers)]).tobytes())
    return digest.digest()


def held_apart(positions: Integers, holdout: float, shift: float) -> tuple[Flags, Flags]:
    """Which rows are for training, and which are held out."""
    phase = (CYCLES_PER_ROOT * np.sqrt(positions + 16) + shift) % 1
    guard = GUARD * holdout
    return phase >= holdout + 2 * guard, (phase >= guard) & (phase < guard + holdout)


def chosen_rows(makers: Sequence[RowMaker], choice: Choice) -> Iterator[tuple[RowMaker, Integers]]:
    permit, left, passed = Permit(choice.spans), choice.most, 0
    for maker in sorted(makers, key=lambda each: -account_of(each.stream) or -math.inf):
        end = choice.ends.get(maker.key, ALL.start)
        for slot in (each.before(end) for each in maker.slots(permit)):
            for numbers in slot.numbers(maker.at_once, choice.every, -passed % choice.every):
                yield maker, numbers[:left]
                if (left := left - len(numbers)) <= 0:
                    return
            passed += slot.rows


def _start_of_newest(slots: list[tuple[int, int, int]], rows: int) -> int:
    """The key from which there are so many rows, if each slot's lie evenly along its keys."""
    starts, stops, counts = np.array(slots, np.int64).T

    def too_few_from(key: int) -> bool:
        return bool(np.clip((stops - key) / (stops - starts), 0, 1) @ counts < rows - 1e-6)

    first, last = int(starts.min()), int(stops.max())
    if too_few_from(first):
        return ALL.start
    while last - first > 1:
        middle = (first + last) // 2
        first, last = (first, middle) if too_few_from(middle) else (middle, last)
    return first
