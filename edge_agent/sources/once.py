"""Reads a whole file for a command, with the reader that an agent follows it with."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from edge_agent.formats.data_file import DataFile
from edge_agent.formats.options import FormatOptions
from edge_agent.readings.store import ReadingStore
from edge_agent.rows.feeds import Readings
from edge_agent.sources.intake import Follower
from edge_agent.sources.settings import Source
from fedmq_core.errors import UserError


class WholeFile(Follower):
    """Unlike an agent, it stops at what it cannot read. `options` are a [[source]]'s."""

    def __init__(self, path: Path, options: Mapping[str, Any] | None = None) -> None:
        source = Source.check({"file": str(path), **(options or {})}, source="the options")
        super().__init__(source, ReadingStore(None))
        self.readings = Readings(self._store, [self.source], name=str(path))
        self._path = path
        self.poll()

    def poll(self) -> None:
        if not self._path.is_file() and self._path.exists():
            raise UserError(f"{self._path} is not a file. Give a CSV or JSON Lines file.")
        with self._path.open("rb") as file, self._store.changing():
            size = self._path.stat().st_size
            reader = DataFile(file, size, self.source, forgiving=False)
            self.shape, self.skipped = reader.shape, reader.skipped
            self._note_doubts(self.shape)
            self._take(
                self.source.name, self.shape.timing, reader.batches(file, 0, size), afresh=False
            )


def read_file(path: Path, options: Mapping[str, Any] | None = None) -> Readings:
    return WholeFile(path, options).readings


def check_readable(path: Path) -> None:
    """Raises UserError unless the file starts as a table does."""
    with path.open("rb") as file:
        DataFile(file, path.stat().st_size, FormatOptions(), forgiving=False)
