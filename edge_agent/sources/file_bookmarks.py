"""How far each file has been read. A file is known by its bytes, whatever it is now called."""

import os
import zlib
from collections import defaultdict
from collections.abc import Container, Iterator
from itertools import islice
from typing import Any, BinaryIO

from edge_agent.formats.table import Part, Timing
from edge_agent.readings.store import ReadingStore
from edge_agent.readings.stream import Identity
from fedmq_core.records import Record

_ALWAYS_CHECKED_BYTES = 2**18  # at the end of what was read
_CHUNK_BYTES = 2**18
_OPENINGS = [2**power for power in range(17)]  # in bytes


class Taken(Record):
    series: str
    room: str
    records: int
    timing: Timing | None = None  # format 1 has the bookmark's
    stop: int | None = None  # the position after them; -1 if another file's lie between


class Bookmark(Record):
    origin: str  # the path under which the file was first read
    seen: list[int]  # see `state_of`
    offset: int
    checksum: int  # of the bytes up to the offset
    end_checksum: int  # of the last of them
    opening: int | None = None  # and of the first; see `opening_checksum`. Not in format 1
    reading: str  # see `DataFile.reading`
    header: list[str]  # for the next file at its path, as a logger may not write one again
    inherited: list[str] | None = None  # from the file before
    is_cut: bool = False  # a part of a line follows the offset
    after_a_cut: bool = False  # so it did in the file before
    timing: Timing = "none"
    taken: list[Taken]  # to take back if more lines change how the file is read

    @property
    def is_of_format_1(self) -> bool:
        return self.opening is None

    @property
    def first_header(self) -> list[str]:
        """Should its file start without one."""
        return self.header if self.inherited is None else self.inherited

    @property
    def streams(self) -> dict[Identity, Taken]:
        return {
            Identity(self.origin, Part(it.series, it.room), it.timing or self.timing): it
            for it in self.taken
        }


class Bookmarks:
    """Of one source, by their places: a file's path, or a spare name if it has gone from there."""

    def __init__(self, store: ReadingStore, source: str) -> None:
        self._store, self._source = store, source
        self.packed: dict[str, bytes] = {}  # which takes a tenth of the memory
        self.latest: dict[str, str] = {}  # the place of the file last read for each origin
        self._offsets: dict[int | None, list[int]] = defaultdict(list)  # by the opening
        self._places: dict[tuple[int, int], list[str]] = defaultdict(list)
        for place, packed in store.bookmarks(source).items():
            self._add(place, Bookmark.unpack(packed), packed)

    @property
    def states(self) -> dict[str, list[int]]:
        return {place: Bookmark.unpack(packed).seen for place, packed in self.packed.items()}

    def at(self, place: str) -> Bookmark | None:
        return Bookmark.unpack(self.packed[place]) if place in self.packed else None

    def fitting(self, file: BinaryIO, size: int) -> Iterator[str]:
        """The places of those that cover this file's start, the furthest first."""
        file.seek(0)
        start = file.read(_OPENINGS[-1])
        openings = [None, *(zlib.crc32(start[:each]) for each in _OPENINGS if each <= size)]
        offsets = set[int]().union(*(self._offsets.get(each, ()) for each in openings))
        places, at, so_far = [], 0, 0
        for offset in sorted(each for each in offsets if each <= size):
            so_far, at = checksum(file, at, offset, so_far), offset
            places += self._places.get((offset, so_far), [])[::-1]
        return reversed(places)

    def put(self, place: str, bookmark: Bookmark) -> None:
        self.vacate(place)
        self._add(place, bookmark, packed := bookmark.pack())
        self._store.set_bookmark(self._source, place, packed)

    def vacate(self, place: str) -> None:
        """Its bookmark is kept under a spare name, as the file may yet turn up."""
        if (bookmark := self.remove(place)) and bookmark.taken:
            self.remove(spare := f"{place}\n{bookmark.checksum}")
            self.put(spare, bookmark)

    def remove(self, place: str) -> Bookmark | None:
        if bookmark := self.at(place):
            del self.packed[place]
            self._store.set_bookmark(self._source, place, None)
        if bookmark and bookmark.taken:
            _discard(self._offsets, bookmark.opening, bookmark.offset)
            _discard(self._places, (bookmark.offset, bookmark.checksum), place)
        return bookmark

    def keep_at_most(self, most: int, present: Container[str]) -> None:
        gone = (place for place in self.packed if place not in present)
        for place in list(islice(gone, max(len(self.packed) - most, 0))):
            self.remove(place)

    def _add(self, place: str, bookmark: Bookmark, packed: bytes) -> None:
        self.packed[place], self.latest[bookmark.origin] = packed, place
        if bookmark.taken:  # a header alone would fit any file
            self._offsets[bookmark.opening].append(bookmark.offset)
            self._places[bookmark.offset, bookmark.checksum].append(place)


def _discard(index: dict[Any, list[Any]], key: object, item: object) -> None:
    index[key].remove(item)
    if not index[key]:
        del index[key]


def state_of(stat: os.stat_result) -> list[int]:
    return [stat.st_ino, stat.st_size, stat.st_mtime_ns]


def checksum(file: BinaryIO, start: int, stop: int, so_far: int = 0) -> int:
    file.seek(start)
    for at in range(start, stop, _CHUNK_BYTES):
        so_far = zlib.crc32(file.read(min(_CHUNK_BYTES, stop - at)), so_far)
    return so_far


def opening_checksum(file: BinaryIO, offset: int) -> int:
    """Of as many bytes as the largest power of two allows, so that few need be tried."""
    return checksum(file, 0, max((each for each in _OPENINGS if each <= offset), default=0))


def end_checksum(file: BinaryIO, offset: int) -> int:
    return checksum(file, max(offset - _ALWAYS_CHECKED_BYTES, 0), offset)


def has_only_grown(file: BinaryIO, state: list[int], bookmark: Bookmark) -> bool:
    """A quick check, so that following a long file does not mean reading all of it."""
    is_longer = state[0] == bookmark.seen[0] and state[1] > bookmark.seen[1]
    return is_longer and end_checksum(file, bookmark.offset) == bookmark.end_checksum


def end_of_last_line(file: BinaryIO, size: int) -> int:
    for stop in range(size, 0, -_CHUNK_BYTES):
        start = file.seek(max(stop - _CHUNK_BYTES, 0))
        chunk = file.read(stop - start)
        if length := max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1:
            return start + length
    return 0


def splits_a_line(file: BinaryIO, offset: int) -> bool:
    file.seek(offset - 1)
    around = file.read(2)
    return len(around) == 2 and not set(around) & set(b"\r\n")
