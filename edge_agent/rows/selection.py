"""Which rows a job takes, where it does not go by periods of time. Only positions decide."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from edge_agent.readings.stream import ALL
from edge_agent.rows.maker import RowMaker
from edge_agent.rows.permit import Permit, Spans, account_of, overlap
from fedmq_core.records import Integers


class Choice(NamedTuple):
    spans: Spans
    every: int  # of their rows, only each so many is used
    most: int


def choose(makers: Sequence[RowMaker], spans: Spans, most: int, *, thin: bool) -> Choice:
    """Keeps to `most` rows by taking the newest, or with `thin`, some from all over."""
    permit, counts = Permit(spans), defaultdict(list)
    for maker in makers:
        for slot in maker.slots(permit):
            counts[account_of(maker.stream)].append((slot.keys.start, slot.keys.stop, slot.rows))
    available = sum(rows for slots in counts.values() for *_, rows in slots)
    if thin or available <= most:
        return Choice(spans, max(math.ceil(available / most), 1), most)
    kept, left = dict(spans), most
    for account in sorted(counts):
        newest = range(_start_of_newest(counts[account], left), ALL.stop) if left else range(0)
        kept[account] = list(filter(None, (overlap(span, newest) for span in spans[account])))
        left = max(left - sum(rows for *_, rows in counts[account]), 0)
    return Choice(kept, 1, most)


def chosen_rows(makers: Sequence[RowMaker], choice: Choice) -> Iterator[tuple[RowMaker, Integers]]:
    left, dated_first = choice.most, sorted(makers, key=lambda each: account_of(each.stream))
    for maker, numbers in every_so_many(dated_first, Permit(choice.spans), choice.every):
        yield maker, numbers[:left]
        if (left := left - len(numbers)) <= 0:
            return


def every_so_many(
    makers: Sequence[RowMaker], permit: Permit, every: int
) -> Iterator[tuple[RowMaker, Integers]]:
    passed = 0
    for maker in makers:
        for slot in maker.slots(permit):
            for numbers in slot.numbers(maker.at_once, every, -passed % every):
                yield maker, numbers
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
