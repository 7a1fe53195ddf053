"""Follows CSV and JSON Lines files as they grow, rotate and are replaced."""

import math
import os
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from edge_agent.formats.data_file import DataFile
from edge_agent.formats.table import Part
from edge_agent.readings.repeats import forget_newest
from edge_agent.readings.store import ReadingStore
from edge_agent.readings.stream import Identity
from edge_agent.sources.file_bookmarks import (
    Bookmark,
    Taken,
    checksum,
    end_checksum,
    end_of_last_line,
    furthest_that_fits,
    has_only_grown,
    splits_a_line,
    state_of,
)
from edge_agent.sources.intake import Follower
from edge_agent.sources.lookout import Lookout, States
from edge_agent.sources.notices import Notices
from edge_agent.sources.rotation import rotated_from
from edge_agent.sources.settings import Source
from fedmq_core.errors import UserError

_SAVING_SECONDS = 5
_SPARE_BOOKMARKS = 50  # of files that are gone, and may be back
_MOST_PARTS_TAKEN_BACK = 4000


class Files(Follower):
    """It leaves alone the files that the sources `ahead` of it name."""

    def __init__(
        self, source: Source, store: ReadingStore, notices: Notices, ahead: Sequence[Source]
    ) -> None:
        super().__init__(source, store)
        self._ahead = [each for each in ahead if each.file]
        self._key = source.key
        self._lookout = Lookout(source.name, notices)
        self._replaced_at: dict[str, float] = {}
        self._rotated: dict[str, str] = {}  # where each log went last
        self._seen: States
        self._loaded_at: int
        self._load()

    @property
    def pause(self) -> float:
        return self._lookout.pause

    def poll(self) -> None:
        self._lookout.glance()
        self._catch_up(self._lookout.states)

    def review(self) -> None:
        self._lookout.search()
        self._catch_up(self._lookout.states)

    def _catch_up(self, states: States) -> None:
        if self._loaded_at != self._store.rollbacks:
            self._load()
        self._follow_rotated()
        name = self.source.name
        absent = f'{name} is not there, or not visible. For a folder, name its files: "logs/*.csv"'
        self._report("", None if states else absent)
        if states == self._seen:
            return
        changed = [path for path, state in states.items() if self._seen.get(path) != state]
        for path in sorted(changed, key=lambda path: states[path][2]):  # the oldest first
            if not self._is_ours(path) or self._try_to_follow(path, states):
                self._seen[path] = states[path]
        for gone in self._seen.keys() - states.keys():
            del self._seen[gone]

    def _try_to_follow(self, path: str, present: States) -> bool:
        """False if it should be tried again, as permissions may be mended without a change."""
        try:
            with self._store.changing():
                self._follow(path)
                self._drop_bookmarks_beyond(len(present) + _SPARE_BOOKMARKS, present)
        except (UserError, OSError) as error:
            self._report(path, error)
            seen = self._seen
            self._load()
            self._seen = seen
            return not isinstance(error, OSError)
        self._report(path, None)
        return True

    def _is_ours(self, path: str) -> bool:
        return all(source.room_of(path) is None for source in self._ahead)

    def _load(self) -> None:
        stored = self._store.bookmarks(self._key)
        self._bookmarks = {place: Bookmark.unpack(packed) for place, packed in stored.items()}
        self._seen = {place: bookmark.seen for place, bookmark in self._bookmarks.items()}
        self._readers: dict[str, DataFile] = {}
        self._loaded_at = self._store.rollbacks

    def _follow(self, path: str) -> None:
        with Path(path).open("rb") as file:
            state = state_of(os.fstat(file.fileno()))
            own = self._bookmarks.get(path)
            if own and has_only_grown(file, state, own):
                self._read(file, state, path, path)
                return
            for packed in self._store.give_up_bookmarks(path, self._key):
                old = Bookmark.unpack(packed)  # other settings may have made other streams of it
                if old.origin == path and furthest_that_fits(file, state[1], {path: old}):
                    self._take_back(old)
            room = self._room_of(path)
            ours = {
                place: bookmark
                for place, bookmark in self._bookmarks.items()
                if self._room_of(bookmark.origin) == room
            }
            self._readers.pop(path, None)
            place = furthest_that_fits(file, state[1], ours)
            if own and place != path:
                self._replaced_at[path] = time.monotonic()
                self._finish_rotated(path, own)
            self._read(file, state, path, place)

    def _finish_rotated(self, path: str, bookmark: Bookmark) -> None:
        """A log's last lines may have gone with it to its new name, before they were read."""
        for number, sibling in enumerate(rotated_from(Path(path), bookmark)):
            with sibling.open("rb") as file:
                state = state_of(os.fstat(file.fileno()))
                self._read(file, state, str(sibling), None if number else path, origin=path)
            self._rotated[path] = str(sibling)

    def _follow_rotated(self) -> None:
        """A logger may go on writing to its file for a while after that has been renamed."""
        for path in self._rotated.values():
            with suppress(OSError), Path(path).open("rb") as file:
                state, bookmark = state_of(os.fstat(file.fileno())), self._bookmarks.get(path)
                if bookmark and has_only_grown(file, state, bookmark):
                    with suppress(UserError), self._store.changing():
                        self._read(file, state, path, path)

    def _read(
        self, file: BinaryIO, state: list[int], path: str, place: str | None, origin: str = ""
    ) -> None:
        """Reads on from the bookmark at `place`, or else from the start."""
        earlier = self._bookmarks.get(place or "")
        # A last line without its end is half written, unless the file is not seen to grow.
        stop = max(end_of_last_line(file, state[1]), earlier.offset) if earlier else state[1]
        if not stop:
            return
        was_cut = earlier and splits_a_line(file, earlier.offset)
        if was_cut:
            stop = end_of_last_line(file, state[1])
        origin, taken = earlier.origin if earlier else origin or path, Counter[Part]()
        reader = self._readers.pop(path, None) or DataFile(
            file, stop, self.source, forgiving=True, last_header=self._last_header(origin, earlier)
        )
        if earlier and (was_cut or earlier.reading != reader.reading) and earlier.taken:
            self._take_back(earlier)
            earlier = None
        start = earlier.offset if earlier else 0
        reader.skipped = self.skipped
        self._note_doubts(reader.shape)
        timing = reader.shape.timing
        # A file that is being saved anew may be caught half way, and the rest is no newer.
        afresh = (
            not earlier
            or time.monotonic() - self._replaced_at.get(path, -math.inf) < _SAVING_SECONDS
        )
        taken += self._take(origin, timing, reader.batches(file, start, stop), afresh=afresh)
        for each in earlier.taken if earlier else ():
            taken[Part(each.series, each.room)] += each.records
        if reader.is_settled and earlier:
            self._readers[path] = reader
        if place:
            self._set_bookmark(place, None)
        if taken:
            counts = taken.most_common(_MOST_PARTS_TAKEN_BACK)
            bookmark = Bookmark(
                origin=origin,
                seen=state,
                offset=stop,
                checksum=checksum(file, start, stop, earlier.checksum if earlier else 0),
                end_checksum=end_checksum(file, stop),
                reading=reader.reading,
                header=reader.header,
                timing=timing,
                taken=[Taken(**part._asdict(), records=count) for part, count in counts],
            )
            self._set_bookmark(path, bookmark)

    def _last_header(self, origin: str, earlier: Bookmark | None) -> list[str]:
        theirs = (each for each in reversed(self._bookmarks.values()) if each.origin == origin)
        last = earlier or next(theirs, None)
        return last.header if last else []

    def _take_back(self, bookmark: Bookmark) -> None:
        for each in bookmark.taken:
            identity = Identity(bookmark.origin, Part(each.series, each.room), bookmark.timing)
            if stream := self._store.streams.get(identity):
                forget_newest(self._store, stream, each.records)

    def _set_bookmark(self, place: str, bookmark: Bookmark | None) -> None:
        self._bookmarks.pop(place, None)
        if bookmark:
            self._bookmarks[place] = bookmark
        self._store.set_bookmark(self._key, place, bookmark.pack() if bookmark else None)

    def _drop_bookmarks_beyond(self, most: int, present: States) -> None:
        gone = (place for place in self._bookmarks if place not in present)
        for place in list(islice(gone, max(len(self._bookmarks) - most, 0))):
            self._set_bookmark(place, None)
