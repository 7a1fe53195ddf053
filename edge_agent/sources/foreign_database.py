"""Opens another program's SQLite database without writing in its folder."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from edge_agent.sources.file_bookmarks import state_of
from fedmq_core.database import WAL_VERSIONS, WAL_VERSIONS_AT


class Disturbed(Exception):
    """Its owner wrote while it was read without locks, so what was read may be torn."""


@contextmanager
def open_to_read(path: Path) -> Iterator[tuple[sqlite3.Connection, Callable[[], None]]]:
    """Also gives a check, to call before what was read is kept."""
    at_rest = _state_at_rest(path)

    def check_undisturbed() -> None:
        if at_rest and _state_at_rest(path) != at_rest:
            raise Disturbed

    uri = f"{path.as_uri()}?mode=ro{'&immutable=1' * bool(at_rest)}"
    with closing(sqlite3.connect(uri, uri=True, timeout=1)) as database:
        database.text_factory = lambda text: text.decode(errors="replace")
        yield database, check_undisturbed


def _state_at_rest(path: Path) -> list[int] | None:
    """Of a WAL database that nobody has open. To lock that, SQLite would have to make files."""
    with suppress(OSError):
        if not Path(f"{path}-wal").exists():
            with path.open("rb") as file:
                uses_wal = file.read(100)[WAL_VERSIONS_AT] == WAL_VERSIONS
                return state_of(path.stat()) if uses_wal else None
    return None
