"""Holds a device's streams, and writes them to its SD card in batches."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge_agent.formats.table import Batch, Part
from edge_agent.readings.schema import MIGRATIONS
from edge_agent.readings.stream import Identity, Stream
from fedmq_core.database import open_database
from fedmq_core.errors import UserError

MAX_STREAMS = 20_000


class ReadingStore:
    """Changes can be read at once, but reach the disk only with `save`."""

    def __init__(self, path: Path | None) -> None:
        self._database = open_database(path, MIGRATIONS, create=True)
        # Copying each commit on from the log would double the day's writes to the card.
        self._database.execute("PRAGMA wal_autocheckpoint = 1000")
        self.running_time = float(self._database.value("SELECT seconds FROM running_time"))
        self.layout_version = 0  # rises whenever a stream or a column comes or goes
        self.rollbacks = -1
        self._load()

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Keeps all of a change or none, so that a source's bookmark always fits its records."""
        database = self._database
        if not database.in_transaction:
            database.execute("BEGIN IMMEDIATE")
        database.execute("SAVEPOINT change")
        try:
            yield
        except BaseException:
            if database.in_transaction:  # a full disk ends it
                database.execute("ROLLBACK TO change")
            self._load()
            raise
        finally:
            if database.in_transaction:
                database.execute("RELEASE change")

    def save(self) -> None:
        try:
            self._database.execute("UPDATE running_time SET seconds = ?", (self.running_time,))
            self._database.commit()
        except BaseException:
            self._database.rollback()
            self._load()
            raise

    def freeze(self) -> None:
        """Gives a command one view of the store, while the agent goes on writing."""
        self._database.execute("BEGIN")
        self._load()

    @property
    def has_changes(self) -> bool:
        return self._database.in_transaction

    @property
    def version(self) -> int:
        """Rises with every change."""
        return self._database.total_changes

    @property
    def size(self) -> int:
        pages, free, size = (
            self._database.value(f"PRAGMA {each}")
            for each in ("page_count", "freelist_count", "page_size")
        )
        return int((pages - free) * size)

    def stream(self, identity: Identity) -> Stream:
        if identity not in self.streams:
            self.streams[identity] = self.draft(identity)
        return self.streams[identity]

    def draft(self, identity: Identity) -> Stream:
        """A stream that nothing sees until it is put in `streams`."""
        if len(self.streams) >= MAX_STREAMS:
            raise UserError(
                f"the sources hold over {MAX_STREAMS} files, topics and sensors. "
                "Name only those that you need."
            )
        origin, part, timing = identity
        statement = "INSERT INTO streams (origin, series, room, timing) VALUES (?, ?, ?, ?)"
        number = self._database.insert(statement, origin, *part, timing)
        return Stream(self._database, number, identity, [])

    def append(self, stream: Stream, batch: Batch, *, new_recording: bool = False) -> None:
        names = stream.names if stream.last else None
        stream.append(batch, self.running_time, new_recording=new_recording)
        self.layout_version += stream.names is not names

    def overlapping(self, like: Stream, times: range, most: int) -> list[Stream]:
        """Dated ones of the same part. Only the `most` blocks that end soonest are tried."""
        query = """
            SELECT origin, earliest FROM blocks INDEXED BY blocks_of_all_by_time
            CROSS JOIN streams ON streams.id = stream
            WHERE latest >= ? AND stream != ? AND series = ? AND room = ? AND timing = 'calendar'
            ORDER BY latest LIMIT ?
        """
        found = self._database.execute(query, (times.start, like.id, *like.identity.part, most))
        origins = dict.fromkeys(origin for origin, earliest in found if earliest < times.stop)
        return [self.streams[like.identity._replace(origin=origin)] for origin in origins]

    def drop_if_empty(self, stream: Stream) -> None:
        if not len(stream):
            self._database.execute("DELETE FROM streams WHERE id = ?", (stream.id,))
            if self.streams.get(stream.identity) is stream:
                del self.streams[stream.identity]
            self.layout_version += 1

    def bookmarks(self, source: str) -> dict[str, bytes]:
        """How far a source has been read in each of its places, oldest first."""
        query = "SELECT place, bookmark FROM bookmarks WHERE source = ? ORDER BY rowid"
        return dict(map(tuple, self._database.execute(query, (source,))))

    def give_up_bookmarks(self, place: str, heir: str) -> list[bytes]:
        """Those that sources other than `heir` have left in a place."""
        statement = "DELETE FROM bookmarks WHERE place = ? AND source != ? RETURNING bookmark"
        return [bookmark for (bookmark,) in self._database.execute(statement, (place, heir))]

    def set_bookmark(self, source: str, place: str, bookmark: bytes | None) -> None:
        if bookmark is None:
            statement = "DELETE FROM bookmarks WHERE source = ? AND place = ?"
            self._database.execute(statement, (source, place))
        else:
            statement = "REPLACE INTO bookmarks VALUES (?, ?, ?)"
            self._database.execute(statement, (source, place, bookmark))

    def _load(self) -> None:
        self.streams: dict[Identity, Stream] = {}
        rows = self._database.execute("SELECT * FROM streams ORDER BY id").fetchall()
        for number, origin, series, room, timing, names in rows:
            identity = Identity(origin, Part(series, room), timing)
            self.streams[identity] = Stream(
                self._database, number, identity, list(map(sys.intern, json.loads(names)))
            )
        self.layout_version += 1
        self.rollbacks += 1
