"""A whole fleet as one file, made and put back while its coordinator runs."""

import shutil
import sqlite3
import time
import zipfile
import zlib
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from coordinator.fleet import DATABASE_FILE, KEY_FILE, SETTINGS_FILE, Fleet
from coordinator.reports import ENDED
from fedmq_core.errors import UserError
from fedmq_core.files import PRIVATE, write_file

FORMAT = b"fedmq backup 1"
_PLAIN_FILES = (KEY_FILE, "ca.crt", "ca.key", SETTINGS_FILE)

# Numbers that were given out after a backup are lost with the disk. So they go on from as many as
# could have been given out since the fleet was made.
JOBS_A_SECOND, ROUNDS_A_SECOND = 10, 1000


class Restored(NamedTuple):
    readmitted: list[str]  # not members a moment ago, or under another card's keys
    dropped: list[str]  # joined after the backup
    cancelled: list[int]


def back_up(fleet: Fleet, path: Path) -> None:
    with TemporaryDirectory(dir=fleet.path) as scratch:
        snapshot, archive = Path(scratch, DATABASE_FILE), Path(scratch, "backup")
        with closing(sqlite3.connect(snapshot)) as copy:
            fleet.database.backup(copy)
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as packed:
            packed.comment = FORMAT
            for file in (snapshot, *(fleet.path / name for name in _PLAIN_FILES)):
                if file.exists():
                    packed.write(file, file.name)
        with archive.open("rb") as content:
            write_file(path, content)


def restore(path: Path, folder: Path) -> Restored:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder) as scratch:
        saved = _unpacked(path, Path(scratch))
        present = Fleet(folder) if (folder / SETTINGS_FILE).exists() else None
        if present and present.settings.name != saved.settings.name:
            raise UserError(
                f"{folder} holds fleet {present.settings.name}, and the backup is of "
                f"{saved.settings.name}. Choose another directory with --fleet."
            )
        before, after, cancelled = _members_of(present), _members_of(saved), _move_on(saved)
        for name in _PLAIN_FILES:
            # Devices may have taken up newer keys than the backup's, so those that are here stay.
            if (saved.path / name).exists() and not _is_sound(folder / name, present):
                write_file(folder / name, (saved.path / name).read_bytes())
        _replace_database(folder, saved)
    readmitted = [name for name, key in after.items() if before.get(name) != key]
    return Restored(readmitted, sorted(before.keys() - after.keys()), cancelled)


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


def _members_of(fleet: Fleet | None) -> dict[str, bytes]:
    """Each with the keys by which it joined."""
    query = "SELECT name, joined_with FROM members ORDER BY name"
    with suppress(UserError, sqlite3.DatabaseError):
        return dict(map(tuple, fleet.database.execute(query))) if fleet else {}
    return {}


def _is_sound(file: Path, present: Fleet | None) -> bool:
    with suppress(UserError):
        return bool(present and file.exists() and (file.name != KEY_FILE or present.keys))
    return False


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


def _replace_database(folder: Path, saved: Fleet) -> None:
    """Through SQLite, so that a running coordinator sees all of the old or all of the new."""
    path, kept = folder / DATABASE_FILE, folder / f"{DATABASE_FILE}.before-restore"
    kept.unlink(missing_ok=True)
    if path.exists():
        kept.touch(PRIVATE)
        try:
            with closing(sqlite3.connect(path)) as old, closing(sqlite3.connect(kept)) as copy:
                old.backup(copy)
        except sqlite3.DatabaseError:
            shutil.move(path, kept)
            for suffix in ("-wal", "-shm"):
                Path(f"{path}{suffix}").unlink(missing_ok=True)
    if not path.exists():
        write_file(path, b"")
    with closing(sqlite3.connect(path, timeout=30)) as database:
        saved.database.backup(database)
    saved.database.close()
