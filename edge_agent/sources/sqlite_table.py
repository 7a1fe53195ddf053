"""Follows a table in another program's SQLite database, which it only reads.

Each query fetches one page whole, so the database's owner never waits for longer than that takes.
"""

import math
import os
import sqlite3
import time
import zlib
from array import array
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import Any

import msgpack
import numpy as np

from edge_agent.formats.data_file import SAMPLE_LINES
from edge_agent.formats.payloads import column_of
from edge_agent.formats.shape import Chunk, Shape
from edge_agent.formats.table import Column, Sheet, records_at_once
from edge_agent.readings.repeats import forget_newest, unseen
from edge_agent.readings.store import ReadingStore
from edge_agent.sources.foreign_database import Disturbed, ForeignTable, Place, Row, open_to_read
from edge_agent.sources.intake import POLL_SECONDS, Follower
from edge_agent.sources.lookout import Lookout
from edge_agent.sources.notices import Notices
from edge_agent.sources.settings import Source
from fedmq_core.errors import UserError
from fedmq_core.records import Record

_COMMIT_SECONDS = 3  # from a commit's first write until it shows, of which no notice comes
_NO_CELLS = frozenset([bytes, type(None)])
_OF_OUR_STORE = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE)  # as the table is only read


class Bookmark(Record):
    key: int | float | str  # of the last row that was read
    rows: int  # that were read with this key
    mark: int | None = None  # of that row, as a table that is emptied gives out its numbers again
    checksum: int | None = None  # in its place, in format 1


class SqliteTable(Follower):
    def __init__(self, source: Source, store: ReadingStore, notices: Notices) -> None:
        super().__init__(source, store)
        path = os.path.realpath(str(source.sqlite))
        self._lookouts = [Lookout(f"{path}{end}", notices) for end in ("", "-wal")]
        self._stirred_at = -math.inf
        self._shape: Shape | None = None
        self._check_undisturbed: Callable[[], None]

    @property
    def pause(self) -> float:
        if time.monotonic() - self._stirred_at < _COMMIT_SECONDS:
            return POLL_SECONDS
        return min(lookout.pause for lookout in self._lookouts)

    def poll(self) -> None:
        for lookout in self._lookouts:
            before = dict(lookout.states)
            lookout.glance()
            if lookout.states != before:
                self._stirred_at = time.monotonic()
        self._try_to_read(recheck=False)

    def review(self) -> None:
        self._try_to_read(recheck=True)

    def _try_to_read(self, *, recheck: bool) -> None:
        source = self.source
        try:
            with open_to_read(Path(str(source.sqlite))) as (database, self._check_undisturbed):
                self._read(ForeignTable(database, source), recheck)
            self._report("", None)
        except Disturbed:
            self._shape = None
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", None) in _OF_OUR_STORE:
                raise
            self._report("", f"{source.name}: {error}. Check the path and its permissions.")
        except UserError as error:
            self._report("", error)

    def _read(self, table: ForeignTable, recheck: bool) -> None:
        store, source = self._store, self.source
        packed = store.bookmarks(source.key).get(source.name)
        bookmark = Bookmark.unpack(packed) if packed else None
        if not (self._shape and bookmark and self._fits(table, bookmark)):
            if not (sample := table.page(None, SAMPLE_LINES)):
                return
            self._shape = Shape(_sheet(table.names, sample), source, source.name)
            self._note_doubts(self._shape)
            bookmark = bookmark if bookmark and self._fits(table, bookmark) else None
        start = Place(bookmark.key, bookmark.rows) if bookmark else None
        is_dated = self._shape.clock and self._shape.clock.timing == "calendar"
        is_corrected = False
        if recheck and start and is_dated and source.recheck_rows:
            since = table.before(start, source.recheck_rows)
            if is_corrected := self._has_changed(table, since, start):
                start = since
        if not table.page(start, 1):
            return
        with store.changing():
            if store.give_up_bookmarks(source.name, source.key):
                self._take_back(table)
            afresh = is_corrected or not bookmark
            chunks = self._shape.split(self._sheets(table, start), self.skipped)
            self._take(source.name, chunks, afresh=afresh, replaces=afresh, is_sure=is_corrected)
            self._check_undisturbed()

    def _sheets(self, table: ForeignTable, start: Place | None) -> Iterator[Sheet]:
        for rows, end in table.pages(start, records_at_once(len(table.names))):
            yield _sheet(table.names, rows)
            bookmark = Bookmark(key=end.key, rows=end.rows, mark=self._mark(table, rows[-1]))
            self._store.set_bookmark(self.source.key, self.source.name, bookmark.pack())

    def _fits(self, table: ForeignTable, bookmark: Bookmark) -> bool:
        for row in table.page(Place(bookmark.key, bookmark.rows - 1), 1):
            if bookmark.mark is None:
                return zlib.crc32(repr(row).encode()) == bookmark.checksum
            return self._mark(table, row) == bookmark.mark
        return False

    def _mark(self, table: ForeignTable, row: Row) -> int:
        """Of its key and its date, as its other cells may be corrected; or else of them all."""
        clock = self._shape and self._shape.clock
        names = clock.names if clock and clock.timing == "calendar" else table.names
        cells = (cell for name, cell in zip(table.names, row[1:], strict=True) if name in names)
        return zlib.crc32(msgpack.packb([row[0], *(it for it in cells if it is not None)]))

    def _has_changed(self, table: ForeignTable, start: Place | None, stop: Place) -> bool:
        for rows, _ in table.pages(start, records_at_once(len(table.names)), stop):
            for chunk in self._chunks_of(table, rows):
                for identity, batch in self._by_clock(self.source.name, chunk, Counter()):
                    stream = self._store.streams.get(identity)
                    if stream and unseen(stream, self._unfolded(batch, chunk, None)):
                        return True
        return False

    def _chunks_of(self, table: ForeignTable, rows: list[Row]) -> Iterator[Chunk]:
        assert self._shape
        return copy(self._shape).split([_sheet(table.names, rows)], Counter())

    def _take_back(self, table: ForeignTable) -> None:
        """Forgets what other settings made of the rows that the table still has."""
        chunks = [it for it in self._chunks_of(table, table.page(None, 256)) if it.batch]
        dated = (it for it in chunks if it.clock and it.clock.timing == "calendar")
        since = min((chunk.batch.times.min() for chunk in dated), default=None)
        for identity, stream in list(self._store.streams.items()):
            if identity.origin == self.source.name:
                if stream.timing == "calendar" and since is not None:
                    newest = sum((stream.times(block) >= since).sum() for block in stream.blocks())
                else:
                    newest = table.count()
                forget_newest(self._store, stream, int(newest))


def _sheet(names: list[str], rows: list[Row]) -> Sheet:
    columns = list(zip(*rows, strict=True))[1:]
    return dict(zip(names, map(_column, columns), strict=True))


def _column(values: Sequence[Any]) -> Column:
    """NULL is an empty cell, and so is a BLOB."""
    with suppress(TypeError):
        if np.isfinite(numbers := np.frombuffer(array("d", values))).all():
            return Column(numbers)
    if not _NO_CELLS.isdisjoint(map(type, values)):
        values = ["" if type(each) in _NO_CELLS else each for each in values]
    return column_of(values)
