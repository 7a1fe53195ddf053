"""A whole fleet as one file, made and put back while its coordinator runs."""

import sqlite3
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from coordinator.fleet import DATABASE_FILE, KEY_FILE, SETTINGS_FILE, Fleet
from coordinator.reports import ENDED
from coordinator.schema import MIGRATIONS
from fedmq_core.database import Database, open_database, verify
from fedmq_core.errors import UserError
from fedmq_core.files import is_owned, write_file
from fedmq_core.protocol.keys import PrivateKeys

FORMAT = b"fedmq backup 1"
_FIRST_NAME_AT = 30  # in a zip file
_PLAIN_FILES = (KEY_FILE, "ca.crt", "ca.key", SETTINGS_FILE)

# Numbers that were given out after a backup are lost with the disk. So they go on from as many as
# could have been given out since the fleet was made.
JOBS_A_SECOND, ROUNDS_A_SECOND = 10, 1000


class Restored(NamedTuple):
    readmitted: list[str]  # not members a moment ago, or under another card's keys
    dropped: list[str]  # joined after the backup
    cancelled: list[int]
    readers: list[str]  # whose logins are back, if it is not known which had been removed


def back_up(fleet: Fleet, path: Path) -> None:
    if path.exists() and path.stat().st_size and not _is_a_backup(path):
        raise UserError(f"{path} is not a backup, and would be lost. Choose another name.")
    verify(fleet.path / DATABASE_FILE)  # a damaged one must not replace a good backup
    with TemporaryDirectory(dir=fleet.path) as scratch:
        snapshot, archive = Path(scratch, DATABASE_FILE), Path(scratch, "backup")
        with closing(sqlite3.connect(snapshot)) as copy:
            fleet.database.backup(copy)
        with zipfile.ZipFile(
            archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as packed:  # weights and keys hardly shrink further, and that would take twice as long
            packed.comment = FORMAT
            for file in (snapshot, *(fleet.path / name for name in _PLAIN_FILES)):
                if file.exists():
                    packed.write(file, file.name)
        with archive.open("rb") as content:
            write_file(path, content)


def _is_a_backup(path: Path) -> bool:
    """Of any version, and even if it was cut short."""
    with path.open("rb") as file:
        head = file.read(_FIRST_NAME_AT + len(DATABASE_FILE))
    return head[_FIRST_NAME_AT:] == DATABASE_FILE.encode()


def restore(path: Path, folder: Path) -> Restored:
    path.stat()  # a mistyped name should leave no empty directory behind
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder) as scratch:
        saved = _unpacked(path, Path(scratch))
        keeps_key = _has_newest_key(folder, saved)
        with _present_database(folder) as present, closing(saved.database):
            before, after = _members_in(present), _members_in(saved.database)
            readers, cancelled = _keep_readers(present, saved), _move_on(saved)
            for name in _PLAIN_FILES:
                is_kept = keeps_key if name == KEY_FILE else (folder / name).exists()
                if (saved.path / name).exists() and not is_kept:
                    _set_aside(folder / name)
                    write_file(folder / name, (saved.path / name).read_bytes())
            _replace_database(folder, present, saved)
    readmitted = [name for name, key in after.items() if before.get(name) != key]
    return Restored(readmitted, sorted(before.keys() - after.keys()), cancelled, readers)


def _unpacked(path: Path, scratch: Path) -> Fleet:
    try:
        with zipfile.ZipFile(path) as packed:
            if packed.comment != FORMAT:
                raise zipfile.BadZipFile("it is of another kind, or from a newer fedmq")
            packed.extractall(scratch, {DATABASE_FILE, *_PLAIN_FILES} & set(packed.namelist()))
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise UserError(
            f"{path} cannot be restored: {error}. Give a file that `fedmq backup` wrote."
        ) from None
    return Fleet(scratch)


def _has_newest_key(folder: Path, saved: Fleet) -> bool:
    """Devices do not go back to older keys. Raises UserError if they are another fleet's."""
    try:
        keys = PrivateKeys.load(folder / KEY_FILE)
    except (UserError, FileNotFoundError):
        return False
    if keys.descends_from(saved.keys.public.signing):
        return True
    if not saved.keys.descends_from(keys.public.signing):
        raise UserError(
            f"{folder} holds another fleet than the backup's, {saved.settings.name}. "
            "Move it away, or choose another directory with --fleet."
        )
    return False


@contextmanager
def _present_database(folder: Path) -> Iterator[Database | None]:
    """None if it is lost or damaged."""
    database = None
    with suppress(UserError, sqlite3.DatabaseError):
        verify(folder / DATABASE_FILE)
        database = open_database(folder / DATABASE_FILE, MIGRATIONS, create=False)
    if not database and is_owned(folder):
        raise UserError("the coordinator holds on to a lost database. Stop it, and restore again.")
    try:
        yield database
    finally:
        if database:
            database.close()


def _members_in(database: Database | None) -> dict[str, bytes]:
    """Each with the keys by which it joined."""
    query = "SELECT name, joined_with FROM members ORDER BY name"
    return dict(map(tuple, database.execute(query))) if database else {}


def _keep_readers(present: Database | None, saved: Fleet) -> list[str]:
    if not present:
        return saved.login_store.readers()
    saved.database.execute("DELETE FROM readers")
    saved.database.executemany(
        "INSERT INTO readers VALUES (?, ?)", present.execute("SELECT * FROM readers")
    )
    return []


def _move_on(saved: Fleet) -> list[int]:
    """Ends the jobs that may have run since, and skips the numbers that may have been used."""
    database, jobs, now = saved.database, saved.jobs, time.time()
    founded_at, newest = database.execute(
        "SELECT founded_at, max(founded_at, boot) FROM daemon"
    ).fetchone()
    if now < newest - 3600:
        raise UserError("this machine's clock is behind the backup's. Set it, and try again.")
    age = max(now - founded_at, 0) + 2
    database.execute("UPDATE daemon SET round_floor = ?", (int(age * ROUNDS_A_SECOND),))
    for table, rate in [("jobs", JOBS_A_SECOND), ("models", ROUNDS_A_SECOND)]:
        query = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = ?"
        floor = max(database.value(query, table), int(age * rate))
        database.execute("DELETE FROM sqlite_sequence WHERE name = ?", (table,))
        database.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", (table, floor))
    unended = [
        job for (job,) in database.execute(f"SELECT id FROM jobs WHERE state NOT IN {ENDED}")
    ]
    for job in unended:
        jobs.set_state(job, "cancelled", "it had not ended in the backup that was restored")
        if schedule := jobs.task(job).schedule:
            jobs.repeat(job, schedule, now)
    jobs.rounds.interrupt_open()
    saved.devices.void_all_invitations()  # they may have been used since
    saved.devices.start_generation()
    database.execute("UPDATE daemon SET boot = max(boot, ?)", (int(now) + 1,))
    return unended


def _replace_database(folder: Path, present: Database | None, saved: Fleet) -> None:
    """Through SQLite, so that a running coordinator sees all of the old or all of the new."""
    path = folder / DATABASE_FILE
    if present:
        write_file(kept := _aside(path), b"")
        with closing(sqlite3.connect(kept)) as copy:
            present.backup(copy)
    else:
        for suffix in ("", "-wal", "-shm"):
            _set_aside(Path(f"{path}{suffix}"))
        write_file(path, b"")
    with closing(sqlite3.connect(path, timeout=30)) as database:
        saved.database.backup(database)


def _set_aside(path: Path) -> None:
    if path.exists():
        path.rename(_aside(path))


def _aside(path: Path) -> Path:
    names = (path.with_name(f"{path.name}.before-restore-{number}") for number in count(1))
    return next(name for name in names if not name.exists())
