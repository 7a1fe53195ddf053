"""Reads another program's SQLite database, without a long lock or a write in its folder."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from edge_agent.sources.file_bookmarks import state_of
from edge_agent.sources.settings import Source
from fedmq_core.database import WAL_VERSIONS, WAL_VERSIONS_AT
from fedmq_core.errors import UserError
from fedmq_core.settings import suggest

Row = tuple[Any, ...]  # its key, and then the table's columns
_PAGES_A_SORT = 16  # where each query must sort the table


class Place(NamedTuple):
    """After so many rows with this key."""

    key: int | float | str
    rows: int


class Disturbed(Exception):
    """Its owner wrote while it was read without locks, so what was read may be torn."""


class ForeignTable:
    """Raises UserError unless the source's table is there, and can be put in order."""

    def __init__(self, database: sqlite3.Connection, source: Source) -> None:
        query = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
        tables, name = [name for (name,) in database.execute(query)], str(source.table)
        if name.lower() not in map(str.lower, tables):
            raise UserError(f"{source.sqlite} has no table {name!r}. {suggest(name, tables)}")
        self._database, self._table = database, _quoted(name)
        self.names = [it[0] for it in self._run("SELECT * FROM {table} LIMIT 0", "").description]
        if not self._has_key(source.order_by):
            raise UserError(
                f"{source.name} has no column {source.order_by!r} to follow it by. "
                "Set order_by to one that only rises, such as its time."
            )
        # A key that only rises is in the order of the rows' numbers, which need no index.
        is_slow = self._must_sort(source.order_by)
        self._key = "rowid" if is_slow and self._has_key("rowid") else source.order_by

    def page(self, start: Place | None, rows: int) -> list[Row]:
        where = "{key} >= ?" if start else "{key} NOT NULL"
        query = f"SELECT {{key}}, * FROM {{table}} WHERE {where} ORDER BY {{key}} LIMIT ? OFFSET ?"
        values = (start.key, rows, start.rows) if start else (rows, 0)
        try:
            return self._run(query, self._key, *values).fetchall()
        except sqlite3.OperationalError as error:
            if "decode" not in str(error):
                raise
            self._database.text_factory = lambda text: text.decode(errors="replace")  # is slower
            return self._run(query, self._key, *values).fetchall()

    def pages(
        self, start: Place | None, size: int, stop: Place | None = None
    ) -> Iterator[tuple[list[Row], Place]]:
        """Each with the place after it."""
        size *= _PAGES_A_SORT if self._must_sort(self._key) else 1
        while rows := [it for it in self.page(start, size) if not stop or it[0] <= stop.key]:
            key = rows[-1][0]
            alike = sum(1 for _ in takewhile(lambda row: row[0] == key, reversed(rows)))  # noqa: B023
            start = Place(key, alike + (start.rows if start and start.key == key else 0))
            yield rows, start

    def before(self, place: Place, rows: int) -> Place | None:
        query = "SELECT {key} FROM {table} WHERE {key} <= ? ORDER BY {key} DESC LIMIT 1 OFFSET ?"
        found = self._run(query, self._key, place.key, rows - 1).fetchall()
        return Place(found[0][0], 0) if found else None

    def count(self) -> int:
        return int(self._run("SELECT count(*) FROM {table}", "").fetchall()[0][0])

    def _has_key(self, key: str) -> bool:
        try:
            first = self._run("SELECT {key} FROM {table} LIMIT 1", key).fetchall()
        except sqlite3.OperationalError as error:
            if "no such column" not in str(error):
                raise
            return False
        return key != "rowid" or first != [(None,)]  # as in a view

    def _must_sort(self, key: str) -> bool:
        plan = self._run("EXPLAIN QUERY PLAN SELECT * FROM {table} ORDER BY {key}", key)
        return any("TEMP B-TREE" in step[-1] for step in plan.fetchall())

    def _run(self, query: str, key: str, *values: object) -> sqlite3.Cursor:
        column = f"{self._table}.{_quoted(key)}"  # alone, a name in quotes may be taken for text
        return self._database.execute(query.format(table=self._table, key=column), values)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@contextmanager
def open_to_read(path: Path) -> Iterator[tuple[sqlite3.Connection, Callable[[], None]]]:
    """Also gives a check, to call before what was read is kept."""
    path = path.resolve()  # its -wal file is beside the file itself, and not beside a link
    at_rest = _state_at_rest(path)

    def check_undisturbed() -> None:
        if at_rest and _state_at_rest(path) != at_rest:
            raise Disturbed

    uri = f"{path.as_uri()}?mode=ro{'&immutable=1' * bool(at_rest)}"
    with closing(sqlite3.connect(uri, uri=True, timeout=5)) as database:
        yield database, check_undisturbed


def _state_at_rest(path: Path) -> list[int] | None:
    """Of a WAL database that nobody has open. To lock that, SQLite would have to make files."""
    with suppress(OSError):
        if not Path(f"{path}-wal").exists():
            with path.open("rb") as file:
                uses_wal = file.read(100)[WAL_VERSIONS_AT] == WAL_VERSIONS
                return state_of(path.stat()) if uses_wal else None
    return None
