"""Keeps a reading that comes again from being stored twice. What is in doubt is kept."""

from collections.abc import Iterable, Iterator
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from edge_agent.formats.cells import feature_values
from edge_agent.formats.clock import is_clock_name
from edge_agent.formats.table import Batch, Column, distinct
from edge_agent.readings.store import ReadingStore
from edge_agent.readings.stream import ALL, Block, Stream
from fedmq_core.durations import MICROSECONDS
from fedmq_core.records import Flags

_MINUTE = 60 * MICROSECONDS
_FEWEST_CHANGES = 4  # that must agree, as two sensors that stand still agree too
_FEWEST_RECORDS = 8  # where only their values can show that they are the same
_STARTS_TRIED = 8
_ODD = np.uint64(0x9E3779B97F4A7C15)

Hashes = NDArray[np.uint64]
Pairs = Iterator[tuple[Block, Batch, Batch]]  # a block, its records, and a draft's at their keys


def settle(
    store: ReadingStore,
    draft: Stream,
    versions: Iterable[Stream],
    copies: Iterable[Stream],
    *,
    is_sure: bool,
) -> None:
    """Puts `draft` in the store, in place of what it repeats. One path keeps one stream.

    `versions` were read from the file that it has replaced, and `copies` from any other.
    `is_sure`, records of one time are known to be the same.
    """
    goes_on = False
    for other in versions:
        if draft.timing == other.timing == "calendar":
            is_split = other.identity != draft.identity  # so other rooms have its times too
            votes, superseded = _compare(_by_time(other, draft, other.names), exactly=is_split)
            agree = votes >= 0 or is_sure or is_split
        else:
            votes, superseded = max(map(_compare, _by_place(other, draft)), key=itemgetter(0))
            records = sum(int(each.sum()) for each in superseded.values())
            agree = votes >= _FEWEST_CHANGES and records >= _FEWEST_RECORDS
        goes_on |= agree and bool(other.forget(superseded, superseded.__getitem__))
        store.drop_if_empty(other)
    for other in copies:
        _forget_copied(other, draft)
        store.drop_if_empty(other)
    earlier = store.streams.setdefault(draft.identity, draft)
    store.layout_version += 1
    if earlier is not draft:
        is_apart = draft.timing != "calendar" and not goes_on
        for number, block in enumerate(draft.blocks()):
            store.append(earlier, draft.batch(block), new_recording=is_apart and not number)
        draft.forget(draft.blocks(), lambda _: True)
        store.drop_if_empty(draft)


def forget_newest(store: ReadingStore, stream: Stream, records: int) -> None:
    start = stream.positions.stop - records
    blocks = stream.blocks(range(start, ALL.stop))
    stream.forget(blocks, lambda block: np.arange(block.start, block.stop) >= start)
    store.drop_if_empty(stream)


def unseen(stream: Stream, batch: Batch) -> Batch:
    """Without the records that the stream, or the batch itself, has with that time and values."""
    blocks = stream.blocks_during(range(int(batch.times.min()), int(batch.times.max()) + 1))
    if not blocks and len(distinct(batch.times)) == len(batch):
        return batch
    names = list(dict.fromkeys([*stream.names, *batch.columns]))
    hashes = _hashes(batch, names)
    firsts = np.sort(np.unique(hashes, return_index=True)[1])
    for block in blocks:
        if np.isin(stream.times(block), batch.times).any():
            firsts = firsts[~np.isin(hashes[firsts], _hashes(stream.batch(block), names))]
    return batch[firsts]


def _forget_copied(other: Stream, draft: Stream) -> None:
    """Only if the draft has every record that `other` has of its time."""
    copied: dict[Block, Flags] = {}
    sensors = _sensors(other.names)
    for names in (sensors[:1], sensors):  # one column soon tells most files apart
        changes = 0
        for block, old, new in _by_time(other, draft, names):
            copied[block] = np.isin(_hashes(old, names), _hashes(new, names))
            during = (old.times >= draft.bounds.earliest) & (old.times <= draft.bounds.latest)
            if (during & ~copied[block]).any():
                return
            changes += len(np.diff(_hashes(old, names, timed=False)[copied[block]]).nonzero()[0])
    if changes >= _FEWEST_CHANGES:
        other.forget(copied, copied.__getitem__)


def _compare(pairs: Pairs, *, exactly: bool = False) -> tuple[int, dict[Block, Flags]]:
    """How far the two agree, and which old records the new ones repeat or correct.

    If they mostly differ, a logger has started again, or a clock has told the same times twice.
    """
    votes, superseded = 0, {}
    for block, old, new in pairs:
        sensors = _sensors(old.columns)
        ours, theirs = _hashes(old, sensors), _hashes(new, sensors)
        corrected = new.times[~np.isin(theirs, ours) & (not exactly)]
        superseded[block] = np.isin(ours, theirs) | np.isin(old.times, corrected)
        old = old[np.flatnonzero(np.isin(old.times, new.times))]
        for name in sensors:
            column = old.column(name)
            cells = _cell_hashes(column)
            changes = (np.diff(cells, prepend=np.uint64(0)) != 0) & column.filled
            agree = np.isin(_hashes(old, [name]), _hashes(new, [name]))
            # A counter would agree in any case, and so would a switch that goes to and fro.
            telling = (np.diff(column.numbers, 2) != 0) & (cells[2:] != cells[:-2])
            votes += int((changes & agree)[2:][telling].sum() - 2 * (changes & ~agree).sum())
    return votes, superseded


def _by_time(other: Stream, draft: Stream, names: list[str]) -> Pairs:
    for block in other.blocks_during(range(draft.bounds.earliest, draft.bounds.latest + _MINUTE)):
        if again := draft.blocks_during(range(block.earliest - _MINUTE, block.latest + 1)):
            old = other.batch(block, names)
            new = Batch.joined([draft.batch(each, names) for each in again])
            seconds = 0 if (new.times % _MINUTE).any() else old.times % _MINUTE
            yield block, Batch(old.times - seconds, old.columns), new  # as a spreadsheet cuts them


def _by_place(other: Stream, draft: Stream) -> Iterator[Pairs]:
    """The draft may start where the last file did, or wherever its first record is found."""

    def placed(batch: Batch, start: int) -> Batch:
        return Batch(start + np.arange(len(batch), dtype=np.int64), batch.columns)

    def pairs(shift: int) -> Pairs:
        for block in other.blocks(range(shift, shift + len(draft))):
            again = draft.blocks(range(block.start - shift, block.stop - shift))
            new = placed(Batch.joined(list(map(draft.batch, again))), again[0].start + shift)
            yield block, placed(other.batch(block), block.start), new

    def cells(batch: Batch) -> Hashes:
        return _hashes(batch, _sensors(other.names), timed=False)

    blocks = [it for it in other.blocks() if other.last and it.recording == other.last.recording]
    first, starts = cells(draft.batch(draft.blocks()[0]))[0], [blocks[0].start]
    for block in blocks:
        starts += (block.start + np.flatnonzero(cells(other.batch(block)) == first)).tolist()
        del starts[_STARTS_TRIED:]
    return map(pairs, set(starts))


def _sensors(names: Iterable[str]) -> list[str]:
    return [name for name in names if not is_clock_name(name)]


def _hashes(batch: Batch, names: Iterable[str], *, timed: bool = True) -> Hashes:
    """Of each record's time and cells."""
    hashes = _mixed((batch.times * timed).view(np.uint64))
    for name in names:
        hashes = _mixed(hashes + _cell_hashes(batch.column(name)))
    return hashes


def _cell_hashes(column: Column) -> Hashes:
    """To ten digits or so, as spreadsheets drop the last."""
    values = np.nan_to_num(feature_values(column), nan=np.inf) + 0.0  # adding 0 turns -0 into 0
    hashes = _mixed((values.view(np.uint64) + np.uint64(2**19)) >> np.uint64(20))
    if column.words:
        words = np.fromiter(map(hash, column.words), np.int64).view(np.uint64)  # of "", 0
        hashes += np.where(np.isinf(values), words, np.uint64(0))
    return hashes


def _mixed(numbers: Hashes) -> Hashes:
    hashes: Hashes = (numbers ^ (numbers >> np.uint64(32))) * _ODD
    return hashes ^ (hashes >> np.uint64(29))
