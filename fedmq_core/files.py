"""Files that survive a power cut, and directories that one daemon owns."""

import fcntl
import io
import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from fedmq_core.errors import UserError

PRIVATE = 0o600


def write_file(
    path: Path, content: str | bytes | BinaryIO, mode: int = PRIVATE, *, overwrite: bool = True
) -> None:
    """Replaces `path` whole or not at all. It never exists with a wider mode."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        with os.fdopen(descriptor, "wb") as file:
            if isinstance(content, str | bytes):
                content = io.BytesIO(content.encode() if isinstance(content, str) else content)
            shutil.copyfileobj(content, file)
            file.flush()
            if mode == PRIVATE:
                hand_to_owner(draft)
            os.fsync(descriptor)
        if overwrite or not path.exists():
            draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)
    with _opened(path.parent) as directory:
        os.fsync(directory)


def hand_to_owner(path: Path) -> None:
    """What root makes in a service's directory must stay readable for the service."""
    if os.geteuid() == 0:
        folder = path.parent.stat()
        with suppress(PermissionError):
            os.chown(path, folder.st_uid, folder.st_gid, follow_symlinks=False)


def check_writable(path: Path) -> None:
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name a file to write.")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise UserError(f"cannot write {path}. Make its folder first, or choose another.")


@contextmanager
def own_directory(path: Path, owner: str) -> Iterator[None]:
    """Keeps any second `owner` out of `path`. The kernel lets go when the process dies."""
    with _opened(path) as directory:
        for _ in range(10):  # `is_owned` holds the lock for an instant
            if _try_lock(directory, fcntl.LOCK_EX):
                break
            time.sleep(0.02)
        else:
            raise UserError(f"{owner} is already running on {path}. Stop it first.")
        yield


def is_owned(path: Path) -> bool:
    with _opened(path) as directory:
        return not _try_lock(directory, fcntl.LOCK_SH)


def _try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def _opened(directory: Path) -> Iterator[int]:
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
