"""Versioned SQLite databases whose commits survive a power cut."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fedmq_core.errors import UserError
from fedmq_core.files import PRIVATE, hand_to_owner


class Database(sqlite3.Connection):
    """A statement commits by itself, unless it runs inside `transaction`."""

    @contextmanager
    def transaction(self) -> Iterator[None]:
        if self.in_transaction:
            yield
            return
        with self:
            self.execute("BEGIN IMMEDIATE")
            yield

    def value(self, query: str, *values: object) -> Any:
        """The first column of the first row, which must exist."""
        return self.execute(query, values).fetchone()[0]

    def insert(self, statement: str, *values: object) -> int:
        return int(self.execute(statement, values).lastrowid or 0)


def open_database(path: Path | None, migrations: Sequence[str], *, create: bool) -> Database:
    """Opens `path`, or a temporary database, and applies the `migrations` that it has not had yet.

    The format version is the number of migrations applied, so a released one never changes.
    Without `create`, a lost file is an error: starting afresh would forget what was spent.
    """
    if path and create and not path.exists():
        path.touch(PRIVATE)
        hand_to_owner(path)
    elif path and not (create or (path.exists() and path.stat().st_size)):
        raise UserError(f"{path} is missing or empty. Restore it from a backup.")
    database = sqlite3.connect(path or "", timeout=30, isolation_level=None, factory=Database)
    database.row_factory = sqlite3.Row
    try:
        database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
        if _version(database) > len(migrations):
            raise UserError(f"{path} was written by a newer fedmq. Upgrade this one.")
        if _version(database) < len(migrations):
            with database.transaction():  # read the version again: another process may have won
                for statement in ";".join(migrations[_version(database) :]).split(";"):
                    database.execute(statement)
                database.execute(f"PRAGMA user_version = {len(migrations)}")
    except sqlite3.DatabaseError as error:
        database.close()
        raise UserError(
            f"{path} cannot be opened: {error}. If it is damaged, restore it from a backup."
        ) from None
    return database


def _version(database: Database) -> int:
    return int(database.value("PRAGMA user_version"))
