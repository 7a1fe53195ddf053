"""Tells a log without dates that has grown from one that has changed in any other way.

Nothing can show that a new or rewritten one does not hold old readings, saved otherwise.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence

import numpy as np

from edge_agent.formats.table import Column
from edge_agent.readings.stream import Records
from edge_agent.rows.permit import overlap
from fedmq_core.database import Database
from fedmq_core.systemd.notify import systemd


class UndatedFiles:
    def __init__(self, database: Database) -> None:
        self._database = database

    @property
    def are_known(self) -> bool:
        """Any of them."""
        return bool(self._database.value("SELECT count(*) FROM undated_files"))

    @property
    def longest(self) -> int:
        """In records, of those that it knows and of any that has paid."""
        query = """
            SELECT max(
                (SELECT coalesce(max(records), 0) FROM undated_files),
                (SELECT coalesce(max(stop), 0) FROM balances WHERE account = 1)
            )
        """
        return int(self._database.value(query))

    def salts(self, streams: Iterable[Records]) -> bytes:
        """The same for as long as these only grow."""
        return b"".join(self._entry(stream)[-1] for stream in streams)

    def knows(self, stream: Records) -> bool:
        """Whether all of its records are where they were, or have been added at its end."""
        records, recording, digest, _ = self._entry(stream)
        return bool(
            stream.last
            and recording == stream.last.recording
            and records <= len(stream)
            and digest == _digest(stream, range(records - 1))
            and not _is_there_again(stream, records, digest)
        )

    def note(self, streams: Sequence[Records]) -> bool:
        """Whether all were known. One that is away is forgotten, as it may be read another way."""
        statement = "DELETE FROM undated_files WHERE stream NOT IN (SELECT value FROM json_each(?))"
        self._database.execute(statement, (json.dumps(list(map(_key, streams))),))
        return all([self._note(stream) for stream in streams])  # noqa: C419 (each is noted)

    def _note(self, stream: Records) -> bool:
        assert stream.last
        (records, _, _, salt), is_known = self._entry(stream), self.knows(stream)
        if not is_known or records < len(stream):
            digest = _digest(stream, range(len(stream) - 1))
            facts = len(stream), stream.last.recording, digest, salt if is_known else os.urandom(8)
            statement = "REPLACE INTO undated_files VALUES (?, ?, ?, ?, ?)"
            self._database.execute(statement, (_key(stream), *facts))
        return is_known

    def _entry(self, stream: Records) -> tuple[int, int | None, bytes, bytes]:
        query = "SELECT records, recording, digest, salt FROM undated_files WHERE stream = ?"
        return self._database.execute(query, (_key(stream),)).fetchone() or (0, None, b"", b"")


def _key(stream: Records) -> str:
    return json.dumps(stream.identity)


def _is_there_again(stream: Records, records: int, digest: bytes) -> bool:
    """As after a file was joined to itself."""
    again = range(records, 2 * records - 1)
    return records > 1 and again.stop <= len(stream) and digest == _digest(stream, again)


def _digest(stream: Records, records: range) -> bytes:
    """The same however they are cut into blocks."""
    first = stream.positions.start
    positions = range(first + records.start, first + records.stop)
    hashes = [(hashlib.sha256(), hashlib.sha256()) for _ in range(len(stream.names) + 1)]
    for block in stream.blocks(positions) if positions else ():
        systemd.alive()
        own = overlap(positions, range(block.start, block.stop))
        places = slice(own.start - block.start, own.stop - block.start)
        times = Column(stream.times(block).astype(np.float64))
        columns = [times, *stream.columns(block, stream.names)]
        for (numbers, words), column in zip(hashes, columns, strict=True):
            numbers.update(np.nan_to_num(column.numbers[places], nan=np.inf).tobytes())
            words.update("".join((column.words or [])[places]).encode(errors="replace"))
    return hashlib.sha256(b"".join(each.digest() for pair in hashes for each in pair)).digest()
