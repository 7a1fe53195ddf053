"""Reads a whole file for a command, with the reader that an agent follows it with."""

import io
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from edge_agent.formats.data_file import DataFile
from edge_agent.formats.options import FormatOptions
from edge_agent.formats.plain_text import open_as_lines
from edge_agent.readings.store import ReadingStore
from edge_agent.rows.feeds import Readings
from edge_agent.sources.intake import Follower
from edge_agent.sources.settings import Source
from fedmq_core.errors import UserError

Options = Mapping[str, Any]  # a [[source]]'s


class WholeFile(Follower):
    """Unlike an agent, it stops at what it cannot read.

    `line_for_line`, it keeps devices that it was not told of, and wrong dates, among the rest.
    """

    def __init__(
        self, path: Path, options: Options | None = None, *, line_for_line: bool = False
    ) -> None:
        source = Source.check({"file": str(path), **(options or {})}, source="the options")
        super().__init__(source, ReadingStore(None))
        self.readings = Readings(self._store, [self.source], name=str(path))
        self._path, self._sets_aside = path, not line_for_line
        self.poll()

    def poll(self) -> None:
        if not self._path.is_file() and self._path.exists():
            raise UserError(f"{self._path} is not a file. Give a CSV or JSON Lines file.")
        with open_as_lines(self._path, self.source) as file, self._store.changing():
            reader = DataFile(self.source, self.skipped, forgiving=False)
            reader.seek(file, 0, size := file.seek(0, io.SEEK_END))
            if reader.shape.roles.is_room_found and not self._sets_aside:
                reader.shape.roles = reader.shape.roles._replace(room=None)
            self._take(self.source.name, reader.chunks(file, 0, size), afresh=False)
            self._note_doubts(reader.shape)


def read_file(
    path: Path, options: Options | None = None, *, line_for_line: bool = False
) -> Readings:
    return WholeFile(path, options, line_for_line=line_for_line).readings


def check_readable(path: Path) -> None:
    """Raises UserError unless the file starts as a table does."""
    with open_as_lines(path, options := FormatOptions()) as file:
        DataFile(options, Counter(), forgiving=False).seek(file, 0, file.seek(0, io.SEEK_END))
