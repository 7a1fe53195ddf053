"""Keeps a reading that comes again from being stored twice."""

from collections.abc import Iterable, Iterator

import numpy as np

from edge_agent.formats.cells import texts
from edge_agent.formats.table import Batch, distinct
from edge_agent.readings.fingerprint import Catalogue, Fingerprint, Recogniser
from edge_agent.readings.runs import Hashes, mixed
from edge_agent.readings.store import ReadingStore
from edge_agent.readings.stream import Block, Stream
from fedmq_core.durations import MICROSECONDS
from fedmq_core.records import Flags

_MIN_SHARED_TIMES = 3  # fewer may be the end of one log and the start of the next


class Repeats:
    """Of a file that is read afresh. Its copy of a reading wins, so that corrections count."""

    def __init__(self, store: ReadingStore) -> None:
        self._store = store
        self._fingerprints: dict[int, tuple[range, Fingerprint]] = {}

    def settle(self, draft: Stream, others: Iterable[Stream]) -> None:
        """Puts `draft` in the store, in place of what it repeats of `others` of the same part.

        What comes from one path stays one stream, however often the file there is replaced.
        """
        store, continued = self._store, False
        near = list(_near(draft, others))
        # Two dated files are copies only where they agree exactly. A file may be saved otherwise.
        is_dated = draft.timing == "calendar"
        exact = {
            it
            for it in near
            if is_dated and it.timing == "calendar" and it.identity != draft.identity
        }
        prints = {other: self._fingerprint(other) for other in near if other not in exact}
        recogniser = Recogniser(draft, Catalogue(prints.values())) if prints else None
        for other in near:
            if other in exact:
                dropped = _forget_copies_in(draft, other)
            else:
                assert recogniser
                by_time = is_dated and other.timing == "calendar" and _forget_times_of(draft, other)
                dropped = by_time or _forget_rows(other, recogniser.repeated(prints[other]))
            continued |= bool(dropped)
            if dropped:
                self._fingerprints.pop(other.id, None)
                store.drop_if_empty(other)
        earlier = store.streams.setdefault(draft.identity, draft)
        store.layout_version += 1
        if earlier is not draft:
            is_apart = draft.timing != "calendar" and not continued
            for number, block in enumerate(draft.blocks()):
                store.append(earlier, draft.batch(block), new_recording=is_apart and not number)
            draft.forget(draft.blocks(), lambda _: True)
            store.drop_if_empty(draft)

    def _fingerprint(self, stream: Stream) -> Fingerprint:
        positions, fingerprint = self._fingerprints.get(stream.id, (None, None))
        if positions != stream.positions or fingerprint is None:
            fingerprint = Recogniser(stream, Catalogue([])).fingerprint
            self._fingerprints[stream.id] = stream.positions, fingerprint
        return fingerprint


def forget_newest(store: ReadingStore, stream: Stream, records: int) -> None:
    _forget_rows(stream, range(max(len(stream) - records, 0), len(stream)))
    store.drop_if_empty(stream)


def _forget_rows(stream: Stream, rows: range) -> int:
    """`rows` count from the oldest that the stream holds."""
    start, stop = (stream.positions.start + each for each in (rows.start, rows.stop))

    def chosen(block: Block) -> Flags:
        positions = np.arange(block.start, block.stop)
        return (positions >= start) & (positions < stop)

    return stream.forget(stream.blocks(range(start, stop)), chosen) if rows else 0


def unseen(stream: Stream, batch: Batch) -> Batch:
    """Without the records that the stream, or the batch itself, has with that time and values."""
    blocks = stream.blocks_during(range(int(batch.times.min()), int(batch.times.max()) + 1))
    if not blocks and len(distinct(batch.times)) == len(batch):
        return batch
    seen: set[object] = set()
    for stored in map(stream.batch, blocks):
        seen.update(_records(stored[np.flatnonzero(np.isin(stored.times, batch.times))]))
    firsts: dict[object, int] = {}
    for position, record in enumerate(_records(batch)):
        if record not in seen:
            firsts.setdefault(record, position)
    return batch[np.array(list(firsts.values()), np.int64)]


def _records(batch: Batch) -> Iterator[tuple[int, frozenset[tuple[str, str]]]]:
    cells = zip(*map(texts, batch.columns.values()), strict=True)
    for time, row in zip(batch.times.tolist(), cells, strict=False):
        yield time, frozenset(each for each in zip(batch.columns, row, strict=True) if each[1])


def _extent(stream: Stream, margin: int = 0) -> range:
    return range(stream.bounds.earliest - margin, stream.bounds.latest + 1 + margin)


def _near(draft: Stream, others: Iterable[Stream]) -> Iterator[Stream]:
    """Those that it may overlap, give or take a zone, or seconds cut off."""
    extent = _extent(draft, margin=15 * 3600 * MICROSECONDS * (len(draft) > 24))
    for other in others:
        are_dated = other.timing == draft.timing == "calendar"
        if other.blocks_during(extent) if are_dated else len(draft) > 2:
            yield other


def _forget_copies_in(draft: Stream, other: Stream) -> int:
    def are_copies(block: Block) -> Flags | bool:
        again = draft.blocks_during(range(block.earliest, block.latest + 1))
        theirs = [_hashes(draft, each, other.names) for each in again]
        return bool(again) and np.isin(_hashes(other, block, other.names), np.concatenate(theirs))

    return other.forget(other.blocks_during(_extent(draft)), are_copies)


def _hashes(stream: Stream, block: Block, names: list[str]) -> Hashes:
    """Of each record's time and cells."""
    hashes = mixed(stream.times(block).view(np.uint64))
    for column in stream.columns(block, names):
        hashes = mixed(hashes + np.nan_to_num(column.numbers, nan=np.inf).view(np.uint64))
        if column.words:
            hashes += np.fromiter(map(hash, column.words), np.int64).view(np.uint64)  # of "", 0
    return hashes


def _forget_times_of(draft: Stream, other: Stream) -> int:
    shared: dict[Block, Flags] = {}
    moments = 0
    for block in other.blocks_during(_extent(draft)):
        times, during = other.times(block), range(block.earliest, block.latest + 1)
        again = [draft.times(each) for each in draft.blocks_during(during)]
        shared[block] = np.isin(times, np.concatenate([times[:0], *again]))
        moments += len(distinct(times[shared[block]]))
    if 0 < moments < _MIN_SHARED_TIMES:  # then the values must agree too
        opening = set(_records(draft.batch(draft.blocks()[0])))
        for block in shared:
            shared[block] = np.array([each in opening for each in _records(other.batch(block))])
    return other.forget(shared, shared.__getitem__)
