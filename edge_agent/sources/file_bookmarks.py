"""How far each file has been read. A file is known by its bytes, whatever it is now called."""

import os
import zlib
from typing import BinaryIO

from edge_agent.formats.table import Timing
from fedmq_core.records import Record

_ALWAYS_CHECKED_BYTES = 2**18  # at the end of what was read
_CHUNK_BYTES = 2**18


class Taken(Record):
    series: str
    room: str
    records: int


class Bookmark(Record):
    origin: str  # the path under which the file was first read
    seen: list[int]  # see `state_of`
    offset: int
    checksum: int  # of the bytes up to the offset
    end_checksum: int  # of the last of them
    reading: str  # see `DataFile.reading`
    header: list[str]  # for the next file at its path, as a logger may not write one again
    timing: Timing
    taken: list[Taken]  # to take back if more lines change how the file is read


def state_of(stat: os.stat_result) -> list[int]:
    return [stat.st_ino, stat.st_size, stat.st_mtime_ns]


def checksum(file: BinaryIO, start: int, stop: int, so_far: int = 0) -> int:
    file.seek(start)
    for at in range(start, stop, _CHUNK_BYTES):
        so_far = zlib.crc32(file.read(min(_CHUNK_BYTES, stop - at)), so_far)
    return so_far


def end_checksum(file: BinaryIO, offset: int) -> int:
    return checksum(file, max(offset - _ALWAYS_CHECKED_BYTES, 0), offset)


def has_only_grown(file: BinaryIO, state: list[int], bookmark: Bookmark) -> bool:
    """A quick check, so that following a long file does not mean reading all of it."""
    is_longer = state[0] == bookmark.seen[0] and state[1] > bookmark.seen[1]
    return is_longer and end_checksum(file, bookmark.offset) == bookmark.end_checksum


def furthest_that_fits(file: BinaryIO, size: int, bookmarks: dict[str, Bookmark]) -> str | None:
    """The place of the bookmark that covers the most of this file's start."""
    places = {
        (it.offset, it.checksum): place for place, it in bookmarks.items() if it.offset <= size
    }
    found, at, so_far = None, 0, 0
    for offset in sorted({offset for offset, _ in places}):
        so_far, at = checksum(file, at, offset, so_far), offset
        found = places.get((offset, so_far), found)
    return found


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
