"""Keeps the store within its age and size. Only times and positions decide what goes."""

import heapq
import logging
from collections.abc import Iterator
from itertools import groupby

import numpy as np

from edge_agent.readings.store import ReadingStore
from edge_agent.readings.stream import Block, Stream
from fedmq_core.durations import microseconds

log = logging.getLogger(__name__)

_SLACK = 0.01  # of the age, so that the oldest block is not rewritten each time
# Of the size. Seldom and in bulk, as a log without dates counts as rewritten when its start goes.
_ROOM_MADE = 0.1
_WITNESSES = 10  # the readings that must be as late, before a date counts as the newest


def evict(store: ReadingStore, max_age: float, max_bytes: float) -> None:
    """No age is measured by the system's clock, which a Pi may have wrong by decades."""
    streams = list(store.streams.values())
    aged = sum(_drop_aged(stream, max_age, store.running_time) for stream in streams)
    crowded = 0
    target = max_bytes * (1 - _ROOM_MADE) if store.size > max_bytes else max_bytes
    for stream, block in heapq.merge(*map(_blocks_of, streams), key=_when_taken):
        if store.size <= target:
            break
        crowded += stream.forget([block], lambda _: True)
    for stream in streams:
        store.drop_if_empty(stream)
    if aged or crowded:
        log.info("dropped %d readings for their age, and %d to make room", aged, crowded)


def _drop_aged(stream: Stream, max_age: float, now: float) -> int:
    """Those taken in too long ago, and those too long before their recording's newest."""
    cutoffs: dict[Block, int] = {}
    for _, group in groupby(stream.blocks(), lambda block: block.recording):
        blocks = list(group)
        newest = max(block.latest for block in blocks)
        if newest - min(block.earliest for block in blocks) > microseconds(max_age):
            newest = _witnessed(stream, blocks)
        for block in blocks:
            if now - block.taken > max_age:
                cutoffs[block] = block.latest + 1
            elif newest - block.earliest > microseconds(max_age * (1 + _SLACK)):
                cutoffs[block] = newest - microseconds(max_age)
    return (
        stream.forget(cutoffs, lambda block: stream.times(block) < cutoffs[block]) if cutoffs else 0
    )


def _witnessed(stream: Stream, blocks: list[Block]) -> int:
    latest = heapq.nlargest(_WITNESSES, blocks, key=lambda block: block.latest)
    return int(np.sort(np.concatenate(list(map(stream.times, latest))))[-_WITNESSES:][0])


def _blocks_of(stream: Stream) -> Iterator[tuple[Stream, Block]]:
    return ((stream, block) for block in stream.blocks())


def _when_taken(found: tuple[Stream, Block]) -> tuple[float, int]:
    return found[1].taken, found[1].latest
