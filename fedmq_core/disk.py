"""Tells a disk that is full, which is worth waiting for, from other failures."""

import errno
import os
import shutil
import sqlite3
import tempfile
from pathlib import Path

FULL_BELOW_BYTES = 10**6
ROOM_BYTES = 20 * 10**6  # for a round of the largest model

_NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_READ_FAILED = (sqlite3.SQLITE_IOERR_READ, sqlite3.SQLITE_IOERR_SHORT_READ)


def could_not_write(error: BaseException) -> bool:
    """To SQLite, a quota, a limit or a file that it cannot extend is an I/O error."""
    if isinstance(error, OSError):
        return error.errno in _NO_SPACE
    code = getattr(error, "sqlite_errorcode", 0)
    return code & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR) and code not in _READ_FAILED


def is_full(folder: Path) -> bool:
    """Writes nothing, so it can be asked often. It knows of no quota."""
    return shutil.disk_usage(folder).free < FULL_BELOW_BYTES


def has_room(folder: Path) -> bool:
    """By claiming it for a moment."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            os.posix_fallocate(file.fileno(), 0, ROOM_BYTES)
    except OSError:
        return False
    return True
