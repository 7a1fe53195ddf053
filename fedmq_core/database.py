"""Versioned SQLite databases whose commits survive a power cut, and whose damage shows."""

import math
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from fedmq_core.damage import REMEDIES, Damaged
from fedmq_core.disk import could_not_write
from fedmq_core.errors import UserError
from fedmq_core.files import write_file
from fedmq_core.seal import is_seal_broken, keep_seal, seal, unseal
from fedmq_core.systemd.notify import systemd

WAL_VERSIONS, WAL_VERSIONS_AT = b"\2\2", slice(18, 20)  # in the header of a file that uses a WAL
SETTLE_SECONDS = 1.0
_NO_FAULT_OF_THE_FILE = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)
_FORGET_WHAT_WAS_READ = "PRAGMA writable_schema = RESET; PRAGMA shrink_memory"
_PRAGMAS = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA wal_autocheckpoint = 1;  -- so that losing the -wal file undoes no commit
    PRAGMA cache_size = -256;  -- KiB, as the kernel caches the file too
    PRAGMA cache_spill = -2000;
    PRAGMA journal_size_limit = 4000000
"""


class Database(sqlite3.Connection):
    """A statement commits by itself, unless it runs inside `transaction`."""

    path: Path | None = None
    _settled: tuple[float, int] | None = None  # when, and after how many changes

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

    def settle(self) -> None:
        """A daemon calls this often, and in return its commits are checkpointed in batches.

        Each is safe from a power cut at once, and soon after from the loss of the -wal file.
        """
        if self._settled is None:
            self.execute("PRAGMA wal_autocheckpoint = 1000")
        settled_at, changes = self._settled or (-math.inf, -1)
        if changes != self.total_changes and time.monotonic() - settled_at >= SETTLE_SECONDS:
            self._settled = time.monotonic(), self.total_changes
            with suppress(sqlite3.OperationalError):  # on a full disk, the -wal file keeps them
                self.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def verify(self) -> None:
        if self.path:
            verify(self.path)


def open_database(path: Path | None, migrations: Sequence[str], *, create: bool) -> Database:
    """Opens `path`, or a temporary database, and applies the `migrations` that it has not had yet.

    The format version is the number of migrations applied, so a released one never changes.
    Without `create`, a lost file is an error: starting afresh would forget what was spent.
    """
    if not path:
        database = _connect("")
        with database.transaction():
            _migrate(database, migrations)
        return database
    if create and not path.exists():
        with new_database(path, migrations):
            pass
    with _reading(path) as stored:
        version = _version(stored)
    if version != len(migrations):
        verify(path)
    if version > len(migrations):
        raise UserError(f"{path} was written by a newer fedmq. Upgrade this one.")
    database = _connect(_uri(path, "rw"))
    database.path = path
    database.executescript(_PRAGMAS)
    if version < len(migrations):
        with _blaming(path), database.transaction():
            unseal(database)
            _migrate(database, migrations)
            seal(database)
    return database


@contextmanager
def new_database(path: Path, migrations: Sequence[str]) -> Iterator[Database]:
    """It appears with all that the block has put in it, or not at all."""
    for suffix in ("-wal", "-shm"):  # of one that was moved away
        Path(f"{path}{suffix}").unlink(missing_ok=True)
    with closing(_connect(":memory:")) as database:
        _migrate(database, migrations)
        yield database
        seal(database)
        image = bytearray(database.serialize())
    image[WAL_VERSIONS_AT] = WAL_VERSIONS
    write_file(path, bytes(image), overwrite=False)  # another process may have been first


def verify(path: Path) -> None:
    """Reads all of it, past any open connection's cache. Raises Damaged."""
    with _reading(path) as database:
        _check(path, database)


class Verifier:
    """Verifies a database that is open elsewhere, as often as it is asked to.

    It keeps its connection: as root, each new one would write, to set the -wal file's owner.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        with _blaming(path):
            self._database = _connect(_uri(path, "rw"))
            _version(self._database)  # opens the -wal file

    def verify(self) -> None:
        with _blaming(self._path), self._database as database:
            database.executescript(_FORGET_WHAT_WAS_READ)
            _begin_reading(self._path, database)
            _check(self._path, database)


def _check(path: Path, database: Database) -> None:
    database.set_progress_handler(systemd.alive, 10_000)
    database.execute("PRAGMA cache_size = -64")  # KiB, as few pages are needed twice
    if (verdict := database.value("PRAGMA integrity_check(1)")) != "ok":
        raise Damaged(path, verdict.splitlines()[-1])
    if is_seal_broken(database):
        raise Damaged(path, "its records do not match their checksum")


def verify_all(folder: Path) -> None:
    for path in (folder / name for name in REMEDIES):
        if path.exists():
            verify(path)


@contextmanager
def _reading(path: Path) -> Iterator[Database]:
    """Leaves all files as they were."""
    if not (path.exists() and path.stat().st_size):
        raise Damaged(path, "it is missing or empty")
    # Closing "rw" would copy a -wal file into the damaged one, and "ro" would leave a new one.
    mode = "ro" if Path(f"{path}-wal").exists() else "rw"
    with _blaming(path), closing(_connect(_uri(path, mode))) as database:
        _begin_reading(path, database)
        yield database


def _begin_reading(path: Path, database: Database) -> None:
    database.execute("BEGIN")
    if _version(database) < 1:
        raise Damaged(path, "it holds nothing")


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        if could_not_write(error):
            raise
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _NO_FAULT_OF_THE_FILE:
            remedy = "Check its permissions and the free space."
            raise UserError(f"{path} cannot be opened: {error}. {remedy}") from None
        raise Damaged(path, error) from None


def _connect(uri: str) -> Database:
    database = sqlite3.connect(uri, uri=True, timeout=30, isolation_level=None, factory=Database)
    database.row_factory = sqlite3.Row
    keep_seal(database)
    return database


def _uri(path: Path, mode: str) -> str:
    return f"{path.absolute().as_uri()}?mode={mode}"


def _migrate(database: Database, migrations: Sequence[str]) -> None:
    """It reads the version anew, as another process may have been first."""
    for statement in ";".join(migrations[_version(database) :]).split(";"):
        database.execute(statement)
    database.execute(f"PRAGMA user_version = {len(migrations)}")


def _version(database: Database) -> int:
    return int(database.value("PRAGMA user_version"))
