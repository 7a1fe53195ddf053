"""Running a command, and what it prints. Imports stay light so that --help is instant."""

import gc
import io
import json
import logging
import os
import shlex
import signal
import sqlite3
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import NoReturn

from fedmq_core.errors import UserError

SERVICE_DIRECTORIES = {"fleet": "/var/lib/fedmq", "state": "/var/lib/fedmq-agent"}

INSIST_SECONDS = 0.5

_ANY_REMEDY = "Check the path, its permissions and the free space."
_REMEDIES: dict[type[OSError], str] = {
    FileNotFoundError: "Check its spelling, and which folder you are in.",
    IsADirectoryError: "Give a file, not a folder.",
    NotADirectoryError: "Give a folder, not a file.",
    FileExistsError: "Choose another name, or move it away.",
    PermissionError: "Check who may use it. A service's files need sudo.",
}


def run(arguments: Namespace) -> None:
    is_daemon = getattr(arguments, "daemon", False)
    # Our matrices are small: more threads would only cost memory and start-up time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # imports and file reading make many objects, and few cycles
    if isinstance(sys.stdout, io.TextIOWrapper):  # tasks and predictions are UTF-8 in any locale
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    handler = logging.StreamHandler()
    handler.setFormatter(_JournalLines() if _writes_to_journal() else logging.Formatter())
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    try:
        with _explained_by_damage(arguments), _stoppable():
            command = resolve_name(arguments.function)
            gc.freeze()  # what was imported need never be searched, not even at the exit
            if is_daemon:
                _collect_garbage_promptly()
            command(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(0 if is_daemon else 130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except UserError as error:
        _fail(str(error))
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        _fail(f"{cause}. {_REMEDIES.get(type(error), _ANY_REMEDY)}")
    except sqlite3.DatabaseError as error:
        _fail(f"the database failed: {error}. Check its permissions and the free space.")


@contextmanager
def _stoppable() -> Iterator[None]:
    """A request to stop ends the block with KeyboardInterrupt, wherever it lands.

    SQLite's callbacks turn that into another error. Finalisers and some imports swallow it.
    """
    requests = []

    def stop(number: int, _: object) -> NoReturn:
        requests.append(number)
        signal.signal(signal.SIGALRM, insist)
        signal.setitimer(signal.ITIMER_REAL, INSIST_SECONDS, INSIST_SECONDS)
        raise KeyboardInterrupt

    def insist(*_: object) -> None:
        if not sys.exception():  # or the block is already tidying up
            signal.raise_signal(requests[0])

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    try:
        yield
    except Exception:
        if requests:
            raise KeyboardInterrupt from None
        raise
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _collect_garbage_promptly() -> None:
    """paho leaves a cycle behind for each message."""
    gc.collect()  # of nothing; or full collections would wait for a quarter as much as is frozen
    gc.set_threshold(2000)


@contextmanager
def _explained_by_damage(arguments: Namespace) -> Iterator[None]:
    """A damaged record can make any code fail, in any way."""
    try:
        yield
    except (UserError, OSError):
        raise
    except Exception:
        from fedmq_core.database import verify_all

        for name in SERVICE_DIRECTORIES.keys() & vars(arguments).keys():
            verify_all(getattr(arguments, name))
        raise


def _fail(message: str) -> NoReturn:
    with suppress(OSError):
        sys.stdout.flush()  # or, in a pipe, the error would come before what led to it
    logging.error("error: %s", message)
    sys.exit(1)


class _JournalLines(logging.Formatter):
    """Each line starts with its priority, which journalctl shows by colour and filters by -p."""

    def format(self, record: logging.LogRecord) -> str:
        priority = {logging.INFO: 6, logging.WARNING: 4}.get(record.levelno, 3)
        return "\n".join(f"<{priority}>{line}" for line in super().format(record).splitlines())


def _writes_to_journal() -> bool:
    stream = os.fstat(2)
    return os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Holds back a request to stop until the block is done."""
    stops = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)
    held: list[int] = []
    handlers = [signal.signal(stop, lambda number, _: held.append(number)) for stop in stops]
    try:
        yield
    finally:
        for stop, handler in zip(stops, handlers, strict=True):
            signal.signal(stop, handler)
    if held:
        signal.raise_signal(held[0])


def sudo_hint(name: str) -> str:
    """For an error about a directory that holds nothing."""
    has_service = os.geteuid() != 0 and Path(SERVICE_DIRECTORIES[name]).exists()
    return " For the service's directory, run this with sudo." * has_service


def shell_line(*words: object) -> str:
    """A command that the user can paste."""
    return shlex.join(map(str, words))


def print_json(document: object) -> None:
    """Only a terminal gets indents, which take Python five times as long."""
    print(json.dumps(document, indent=2 if sys.stdout.isatty() else None, allow_nan=False))


def print_table(header: list[str], rows: Sequence[Sequence[object]]) -> None:
    if not rows:
        return
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def listed(names: Sequence[str], most: int = 12) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(printable, names[:most])) + more


def printable(cell: object) -> str:
    text = "-" if cell is None else str(cell)
    return text if text.isprintable() else repr(text)
