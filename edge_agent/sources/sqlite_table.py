"""Follows a table in another program's SQLite database, which it only reads."""

import math
import sqlite3
import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from pathlib import Path
from typing import Any

from edge_agent.formats.data_file import SAMPLE_LINES
from edge_agent.formats.payloads import column_of
from edge_agent.formats.shape import Shape
from edge_agent.formats.table import Column, Sheet, records_at_once
from edge_agent.readings.repeats import forget_newest
from edge_agent.readings.store import ReadingStore
from edge_agent.sources.foreign_database import Disturbed, open_to_read
from edge_agent.sources.intake import POLL_SECONDS, Follower
from edge_agent.sources.lookout import Lookout
from edge_agent.sources.notices import Notices
from edge_agent.sources.settings import Source
from fedmq_core.errors import UserError
from fedmq_core.records import Record
from fedmq_core.settings import suggest

Row = Sequence[Any]  # the value of `order_by`, and then the table's columns

_COMMIT_SECONDS = 3  # from a commit's first write until it shows, of which no notice comes
_NO_CELLS = frozenset([bytes, type(None)])
_OF_OUR_STORE = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE)  # as the table is only read


class Bookmark(Record):
    key: int | float | str  # of the last row that was read
    rows: int  # that were read with this key
    checksum: int  # of the last, as a table that is emptied gives out its row numbers again
    total: int  # of the checksums of all


class SqliteTable(Follower):
    def __init__(self, source: Source, store: ReadingStore, notices: Notices) -> None:
        super().__init__(source, store)
        self._lookouts = [Lookout(f"{source.sqlite}{end}", notices) for end in ("", "-wal")]
        self._stirred_at = -math.inf
        self._table, self._key = _quoted(str(source.table)), _quoted(source.order_by)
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
        self._try_to_read(whole=False)

    def review(self) -> None:
        self._try_to_read(whole=False)
        self._try_to_read(whole=True)

    def _try_to_read(self, *, whole: bool) -> None:
        try:
            with open_to_read(Path(str(self.source.sqlite))) as (database, self._check_undisturbed):
                self._check_names(database)
                self._read(database, whole)
            self._report("", None)
        except Disturbed:
            self._shape = None
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", None) in _OF_OUR_STORE:
                raise
            self._report("", f"{self.source.name}: {error}. Check the path and its permissions.")
        except UserError as error:
            self._report("", error)

    def _check_names(self, database: sqlite3.Connection) -> None:
        query = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
        tables, table = [name for (name,) in database.execute(query)], str(self.source.table)
        if table.lower() not in map(str.lower, tables):
            raise UserError(
                f"{self.source.sqlite} has no table {table!r}. {suggest(table, tables)}"
            )
        try:
            is_numbered = all(key is not None for key, *_ in self._select(database, "LIMIT 1"))
        except sqlite3.OperationalError as error:
            if "no such column" not in str(error):
                raise
            is_numbered = False
        if not is_numbered:
            raise UserError(
                f"{self.source.name} has no column {self.source.order_by!r} to follow it by. "
                "Set order_by to one that only rises, such as its time."
            )

    def _read(self, database: sqlite3.Connection, whole: bool) -> None:
        packed = self._store.bookmarks(self.source.key).get(self.source.name)
        bookmark = Bookmark.unpack(packed) if packed else None
        if whole and bookmark and sum(map(_checksum, self._select(database))) != bookmark.total:
            bookmark = None if self._is_dated else bookmark  # only times tell rows apart
        if bookmark:
            rows = self._select(
                database, "LIMIT -1 OFFSET ?", bookmark.rows - 1, since=bookmark.key
            )
            last = rows.fetchone()
            bookmark = bookmark if last and _checksum(last) == bookmark.checksum else None
        if not bookmark:
            rows = self._select(database)
        if not (first := rows.fetchmany(256)):
            return
        names = [name for name, *_ in rows.description][1:]
        if not (self._shape and bookmark):
            sample = self._select(database, "LIMIT ?", SAMPLE_LINES).fetchall()
            self._shape = Shape(_sheet(names, sample), self.source, self.source.name)
        shape = self._shape
        self._note_doubts(shape)

        def sheets(block: list[Row], end: Bookmark | None) -> Iterator[Sheet]:
            while block:
                yield _sheet(names, block)
                end = _after(block, end)
                self._store.set_bookmark(self.source.key, self.source.name, end.pack())
                block = rows.fetchmany(records_at_once(len(names)))

        with self._store.changing():
            if self._store.give_up_bookmarks(self.source.name, self.source.key):
                self._take_back(shape, _sheet(names, first), database)
            batches = shape.split(sheets(first, bookmark), self.skipped)
            self._take(self.source.name, shape.timing, batches, afresh=not bookmark)
            self._check_undisturbed()

    @property
    def _is_dated(self) -> bool:
        known = self._store.streams
        return any(it.origin == self.source.name and it.timing == "calendar" for it in known)

    def _take_back(self, shape: Shape, start: Sheet, database: sqlite3.Connection) -> None:
        """Forgets what other settings made of the rows that the table still has."""
        since = min(
            (it.times.min() for _, it in copy(shape).split([start], Counter()) if it), default=0
        )
        (rows,) = database.execute(f"SELECT count(*) FROM {self._table}").fetchone()
        for identity, stream in list(self._store.streams.items()):
            if identity.origin == self.source.name:
                newest = rows
                if stream.timing == shape.timing == "calendar":
                    newest = sum((stream.times(block) >= since).sum() for block in stream.blocks())
                forget_newest(self._store, stream, int(newest))

    def _select(
        self, database: sqlite3.Connection, limit: str = "", *values: int, since: object = None
    ) -> sqlite3.Cursor:
        key = f"{self._table}.{self._key}"  # alone, a name in quotes may be taken for text
        where, bound = (f"{key} >= ?", [since]) if since is not None else (f"{key} NOT NULL", [])
        query = f"SELECT {key}, * FROM {self._table} WHERE {where} ORDER BY {key} {limit}"
        return database.execute(query, [*bound, *values])


def _after(block: list[Row], before: Bookmark | None) -> Bookmark:
    key = block[-1][0]
    rows = sum(row[0] == key for row in block) + (
        before.rows if before and before.key == key else 0
    )
    total = sum(map(_checksum, block)) + (before.total if before else 0)
    return Bookmark(key=key, rows=rows, checksum=_checksum(block[-1]), total=total)


def _sheet(names: list[str], rows: list[Row]) -> Sheet:
    columns = list(zip(*rows, strict=True))[1:]
    return dict(zip(names, map(_column, columns), strict=True))


def _column(values: Sequence[Any]) -> Column:
    """NULL is an empty cell, and so is a BLOB."""
    if not _NO_CELLS.isdisjoint(map(type, values)):
        values = ["" if type(each) in _NO_CELLS else each for each in values]
    return column_of(values)


def _checksum(row: Row) -> int:
    return zlib.crc32(repr(row).encode())


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
