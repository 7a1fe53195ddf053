"""Tells a log without dates that has grown from one that has changed in any other way.

Nothing can show that a new or rewritten one does not hold old readings, saved otherwise.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from edge_agent.formats.table import Column
from edge_agent.readings.stream import RECORDINGS_A_FILE, Records
from edge_agent.rows.permit import overlap, positions_of
from fedmq_core.database import Database
from fedmq_core.systemd.notify import systemd


class _Entry(NamedTuple):
    records: int = 0
    recording: int = 0
    digest: bytes = b""
    salt: bytes = b""


class UndatedFiles:
    def __init__(self, database: Database, *, by_time: bool) -> None:
        """`by_time` if the owner protects periods of time, which a log's own clock then tells."""
        self._database = database
        self._by_time = by_time

    @property
    def positions(self) -> list[range]:
        """Of each that it knows."""
        rows = self._database.execute("SELECT stream, records FROM undated_files ORDER BY stream")
        return [positions_of(*row) for row in rows]

    def salts(self, streams: Iterable[Records]) -> bytes:
        """The same for as long as these only grow."""
        return b"".join(self._entry(stream).salt for stream in streams)

    def knows(self, stream: Records) -> bool:
        """Whether all of its records are where they were, or have been added at its end."""
        records, recording, digest, _ = self._entry(stream)
        # The store puts a file that has replaced another after it, as a new recording. A jump of
        # its clock starts one too, but one period must not decide what the others have paid.
        step = RECORDINGS_A_FILE if self._by_time and stream.timing == "own" else 1
        goes_on = stream.last and records and stream.last.recording // step == recording // step
        return bool(
            goes_on
            and records <= len(stream)
            and digest == _digest(stream, range(records - 1))
            and not _is_there_again(stream, records, digest)
        )

    def note(self, streams: Sequence[Records]) -> list[Records]:
        """Gives those that were not known. One that is away is forgotten: it may be read anew."""
        statement = "DELETE FROM undated_files WHERE stream NOT IN (SELECT value FROM json_each(?))"
        self._database.execute(statement, (json.dumps([stream.id for stream in streams]),))
        return [stream for stream in streams if not self._note(stream)]

    def _note(self, stream: Records) -> bool:
        assert stream.last
        entry, is_known = self._entry(stream), self.knows(stream)
        if not is_known or entry.records < len(stream):
            digest = _digest(stream, range(len(stream) - 1))
            salt = entry.salt if is_known else os.urandom(8)
            self._database.execute(
                "REPLACE INTO undated_files VALUES (?, ?, ?, ?, ?, ?)",
                (*_key(stream), len(stream), stream.last.recording, digest, salt),
            )
        return is_known

    def _entry(self, stream: Records) -> _Entry:
        query = """
            SELECT records, recording, digest, salt FROM undated_files
            WHERE stream = ? AND identity = ?
        """
        return _Entry(*self._database.execute(query, _key(stream)).fetchone() or ())


def _key(stream: Records) -> tuple[int, str]:
    return stream.id, json.dumps(stream.identity)


def _is_there_again(stream: Records, records: int, digest: bytes) -> bool:
    """Exactly, as after a file was joined to itself; but not as a sensor that stands still."""
    again = range(records, 2 * records - 1)
    return (
        again.stop <= len(stream)
        and digest == _digest(stream, again)
        and digest != _digest(stream, range(1, records))
    )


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
