"""Keeps a reading that comes again from being stored twice. What is in doubt is kept."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from edge_agent.formats.clock import is_clock_name
from edge_agent.formats.table import Batch, distinct
from edge_agent.readings.alignment import Hashes, cell_hashes, mixed, repeated_rows
from edge_agent.readings.store import ReadingStore
from edge_agent.readings.stream import Block, Stream
from fedmq_core.durations import MICROSECONDS
from fedmq_core.records import Flags

_MINUTE = 60 * MICROSECONDS
_FEWEST_KINDS = 3  # of record in a copy; two sensors that stand still agree too


class _Pair(NamedTuple):
    block: Block
    old: Batch  # its records
    new: Batch  # a draft's of that time


def settle(
    store: ReadingStore, draft: Stream, versions: Iterable[Stream], copies: Iterable[Stream]
) -> None:
    """Puts `draft` in the store, in place of what it repeats.

    `versions` were read from the file that it has replaced, and `copies` from any other. What
    comes from one path stays one stream.
    """
    goes_on = False
    for other in versions:
        if draft.timing == other.timing == "calendar":
            _forget_corrected(other, draft)
        else:
            goes_on |= bool(_forget_rows(other, repeated_rows(other, draft)))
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
    _forget_rows(stream, range(max(len(stream) - records, 0), len(stream)))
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


def _forget_rows(stream: Stream, rows: range) -> int:
    """`rows` count from the oldest that the stream holds."""
    start, stop = (stream.positions.start + each for each in (rows.start, rows.stop))

    def chosen(block: Block) -> Flags:
        positions = np.arange(block.start, block.stop)
        return (positions >= start) & (positions < stop)

    return stream.forget(stream.blocks(range(start, stop)), chosen) if rows else 0


def _forget_copied(other: Stream, draft: Stream) -> None:
    """Only if the draft has every record that `other` has of its time."""
    copied: dict[Block, Flags] = {}
    kinds: set[int] = set()
    for block, old, new in _pairs(other, draft):
        copied[block] = np.isin(_hashes(old, other.names), _hashes(new, other.names))
        during = (old.times >= draft.bounds.earliest) & (old.times <= draft.bounds.latest)
        if (during & ~copied[block]).any():
            return
        sensors = [name for name in other.names if not is_clock_name(name)]
        cells = _hashes(Batch(old.times * 0, old.columns), sensors)[copied[block]]
        kinds.update(distinct(cells)[:_FEWEST_KINDS].tolist())
    if len(kinds) >= _FEWEST_KINDS:
        other.forget(copied, copied.__getitem__)


def _forget_corrected(other: Stream, draft: Stream) -> None:
    """Only if they mostly agree. If not, a clock has told the same times twice."""
    superseded: dict[Block, Flags] = {}
    sensors, votes = [name for name in other.names if not is_clock_name(name)], 0
    for block, old, new in _pairs(other, draft):
        if not (new.times % _MINUTE).any():  # as a spreadsheet saves them
            old = Batch(old.times - old.times % _MINUTE, old.columns)
        ours, theirs = _hashes(old, sensors), _hashes(new, sensors)
        corrected = new.times[~np.isin(theirs, ours)]
        superseded[block] = np.isin(ours, theirs) | np.isin(old.times, corrected)
        old = old[np.flatnonzero(np.isin(old.times, new.times))]
        for name in sensors:  # a value that stands still would agree in any case
            changes = np.diff(cell_hashes(old.column(name)), prepend=np.uint64(0)) != 0
            agree = np.isin(_hashes(old, [name]), _hashes(new, [name]))
            votes += int(np.where(agree, 1, -2)[changes & old.column(name).filled].sum())
    if votes >= 0:
        other.forget(superseded, superseded.__getitem__)


def _pairs(other: Stream, draft: Stream) -> Iterator[_Pair]:
    for block in other.blocks_during(range(draft.bounds.earliest, draft.bounds.latest + _MINUTE)):
        if again := draft.blocks_during(range(block.earliest - _MINUTE, block.latest + 1)):
            yield _Pair(block, other.batch(block), Batch.joined(list(map(draft.batch, again))))


def _hashes(batch: Batch, names: Iterable[str]) -> Hashes:
    """Of each record's time and cells."""
    hashes = mixed(batch.times.view(np.uint64))
    for name in names:
        hashes = mixed(hashes + cell_hashes(batch.column(name)))
    return hashes
