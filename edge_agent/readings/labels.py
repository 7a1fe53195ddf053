"""Stretches of time that a person has labelled."""

from pathlib import Path
from typing import NamedTuple

from fedmq_core.database import open_database
from fedmq_core.learning.rows import fold

MIGRATIONS = [
    """
    CREATE TABLE marks (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        label TEXT NOT NULL,
        value TEXT NOT NULL,
        room TEXT,
        start INTEGER NOT NULL,
        stop INTEGER NOT NULL
    )
    """
]


class Mark(NamedTuple):
    id: int
    label: str
    value: str
    room: str | None  # None for every room
    start: int  # in microseconds since 1970
    stop: int


class LabelBook:
    """In a database of their own, as they cannot be read again and are never evicted."""

    def __init__(self, path: Path | None) -> None:
        self._database = open_database(path, MIGRATIONS, create=True)

    def add(self, label: str, value: str, room: str | None, start: int, stop: int) -> int:
        statement = "INSERT INTO marks VALUES (NULL, ?, ?, ?, ?, ?)"
        return self._database.insert(statement, label, value, room, start, stop)

    def remove(self, number: int) -> bool:
        statement = "DELETE FROM marks WHERE id = ?"
        return 0 < number < 2**63 and bool(self._database.execute(statement, (number,)).rowcount)

    def all(self) -> list[Mark]:
        """In the order in which they were made. Where two overlap, the later one counts."""
        return list(map(Mark._make, self._database.execute("SELECT * FROM marks ORDER BY id")))

    def of(self, label: str) -> list[Mark]:
        return [mark for mark in self.all() if fold(mark.label) == fold(label)]
