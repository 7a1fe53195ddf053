"""Reads a file on from its bookmark, so that each line is taken once."""

import io
from typing import BinaryIO, NamedTuple

from edge_agent.formats.data_file import DataFile
from edge_agent.readings.repeats import forget_newest
from edge_agent.readings.store import ReadingStore
from edge_agent.readings.stream import ALL, Identity
from edge_agent.sources.file_bookmarks import (
    Bookmark,
    Bookmarks,
    Taken,
    checksum,
    end_checksum,
    end_of_last_line,
    opening_checksum,
    splits_a_line,
)
from edge_agent.sources.intake import Follower
from edge_agent.sources.settings import Source

_MOST_PARTS_TAKEN_BACK = 4000
_MOST_READERS = 256
_CAUGHT_UP_BYTES = 1024  # more at once may be a copy that has been brought up to date
_UNREAD: dict[str, object] = {"offset": 0, "checksum": 0, "end_checksum": 0, "opening": 0}
_UNREAD |= {"seen": [], "reading": "", "header": [], "taken": []}


class Opened(NamedTuple):
    file: BinaryIO
    path: str
    state: list[int]  # see `state_of`
    is_rotated: bool

    @property
    def size(self) -> int:
        """As it was when `state` was taken, unless the file has been written out."""
        size = self.file.seek(0, io.SEEK_END)
        return size if isinstance(self.file, io.BufferedRandom) else min(size, self.state[1])


class FileIntake(Follower):
    def __init__(self, source: Source, store: ReadingStore) -> None:
        super().__init__(source, store)
        self._key = source.key
        self._load()

    def _load(self) -> None:
        self._bookmarks = Bookmarks(self._store, self._key)
        self._readers: dict[str, DataFile] = {}

    def _read_anew(
        self, opened: Opened, origin: str, before: Bookmark | None, *, replaces: bool
    ) -> None:
        # A last line without its end is half written in a log, and usual in an export.
        is_a_log = opened.is_rotated or (before and not replaces)
        if stop := end_of_last_line(opened.file, opened.size) if is_a_log else opened.size:
            header, is_cut = (before.header, before.is_cut) if before else ([], False)
            facts = {"origin": origin, "inherited": header, "after_a_cut": is_cut}
            start = Bookmark.model_validate(_UNREAD | facts)
            self._read(opened, start, self._reader(opened, start, stop), stop, replaces)

    def _read_on(self, opened: Opened, place: str, *, replaces: bool) -> None:
        file, earlier = opened.file, self._bookmarks.remove(place)
        assert earlier
        stop = end_of_last_line(file, opened.size)
        was_cut = splits_a_line(file, earlier.offset) or (
            opened.is_rotated and stop < earlier.offset
        )
        if can_take_back := self._is_newest(earlier, place):
            if was_cut or not earlier.taken:
                earlier = self._take_back(earlier)
        elif was_cut and stop > earlier.offset:
            file.seek(earlier.offset)
            earlier = _moved_on(opened, earlier, earlier.offset + len(file.readline()))
        if not (stop := max(stop, earlier.offset)):
            return
        reader = self._reader(opened, earlier, stop)
        is_read_otherwise = reader.reading != earlier.reading and not (
            earlier.is_of_format_1 and earlier.reading
        )
        if is_read_otherwise and earlier.taken and can_take_back:
            earlier = self._take_back(earlier)
            reader = self._reader(opened, earlier, stop)
        self._read(opened, earlier, reader, stop, replaces)
        if not opened.is_rotated and stop > earlier.offset and len(self._readers) < _MOST_READERS:
            self._readers[opened.path] = reader

    def _pass_over(self, opened: Opened, like: Bookmark, up_to: int | None = None) -> None:
        """Its lines are in the store, by another file's account."""
        none = [each.replace(records=0, stop=-1) for each in like.taken[:1]]
        start = like.replace(origin=opened.path if up_to else like.origin, offset=0, checksum=0)
        bookmark = _moved_on(opened, start.replace(taken=none), up_to or opened.size)
        self._bookmarks.put(opened.path, bookmark)

    def _take_over_from_other_settings(self, path: str) -> None:
        """If they read the file otherwise, that shows in the bookmark's `reading`."""
        for old in map(Bookmark.unpack, self._store.give_up_bookmarks(path, self._key)):
            self._bookmarks.put(path, old.replace(reading="") if old.is_of_format_1 else old)

    def _reader(self, opened: Opened, bookmark: Bookmark, stop: int) -> DataFile:
        reader = self._readers.pop(opened.path, None)
        if not (reader and bookmark.offset):
            reader = DataFile(
                self.source,
                self.skipped,
                forgiving=True,
                last_header=bookmark.first_header,
                after_a_cut=bookmark.after_a_cut,
            )
        reader.seek(opened.file, bookmark.offset, stop)
        return reader

    def _read(
        self, opened: Opened, earlier: Bookmark, reader: DataFile, stop: int, replaces: bool
    ) -> None:
        taken, start = earlier.streams, earlier.offset
        is_newest = self._is_newest(earlier, opened.path)
        afresh = replaces or not start or (stop - start > _CAUGHT_UP_BYTES and self._lags(earlier))
        chunks = reader.chunks(opened.file, start, stop)
        added = self._take(earlier.origin, chunks, afresh=afresh, replaces=replaces)
        self._note_doubts(reader.shape)
        if opened.is_rotated and stop < opened.size and opened.state[1:] != earlier.seen[1:]:
            self.skipped["a last line that is cut off"] += 1
        for identity in list({**taken, **added})[:_MOST_PARTS_TAKEN_BACK]:
            records = added[identity] + (taken[identity].records if identity in taken else 0)
            end = self._stop_of(identity) if is_newest else -1
            names = identity.part._asdict()
            taken[identity] = Taken(**names, records=records, timing=identity.timing, stop=end)
        bookmark = _moved_on(opened, earlier, stop)
        changes = {"reading": reader.reading, "header": reader.header, "taken": [*taken.values()]}
        self._bookmarks.put(opened.path, bookmark.model_copy(update=changes))

    def _lags(self, bookmark: Bookmark) -> bool:
        """Whether the store has readings like the file's that are later than its last."""
        streams = [self._store.streams.get(identity) for identity in bookmark.streams]
        dated = [each for each in streams if each and each.timing == "calendar"]
        later = ((each, range(int(each.recent_times[-1]) + 1, ALL.stop)) for each in dated)
        return len(dated) == len(streams) and any(
            each.blocks_during(times) or self._like(each, times) for each, times in later
        )

    def _is_newest(self, bookmark: Bookmark, place: str) -> bool:
        """Whether its file gave the last records of its streams, which can then be taken back."""
        return all(
            place == bookmark.origin if each.stop is None else each.stop == self._stop_of(identity)
            for identity, each in bookmark.streams.items()
        )

    def _stop_of(self, identity: Identity) -> int:
        stream = self._store.streams.get(identity)
        return stream.positions.stop if stream else 0

    def _take_back(self, bookmark: Bookmark) -> Bookmark:
        for identity, each in bookmark.streams.items():
            if stream := self._store.streams.get(identity):
                forget_newest(self._store, stream, each.records)
        return bookmark.replace(inherited=bookmark.first_header, **_UNREAD)


def _moved_on(opened: Opened, bookmark: Bookmark, stop: int) -> Bookmark:
    file = opened.file
    return bookmark.replace(
        seen=opened.state,
        offset=stop,
        is_cut=stop < opened.size,
        checksum=checksum(file, bookmark.offset, stop, bookmark.checksum),
        end_checksum=end_checksum(file, stop),
        opening=opening_checksum(file, stop),
    )
