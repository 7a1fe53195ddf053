"""Follows a source's files as they grow, rotate and are replaced, and tells which is which."""

import math
import os
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from edge_agent.formats.plain_text import open_as_lines
from edge_agent.readings.store import ReadingStore
from edge_agent.sources.file_bookmarks import Bookmark, checksum, has_only_grown, state_of
from edge_agent.sources.file_intake import FileIntake, Opened
from edge_agent.sources.lookout import Lookout
from edge_agent.sources.notices import Notices
from edge_agent.sources.rotation import log_of, namesakes, oldest_first
from edge_agent.sources.settings import Source
from fedmq_core.errors import UserError

_SAVING_SECONDS = 5
_SPARE_BOOKMARKS = 50  # of files that are gone, and may be back
_SURE_COPY_BYTES = 1024  # two sensors may well start alike


class Files(FileIntake):
    """It leaves alone the files that the sources `ahead` of it name."""

    def __init__(
        self, source: Source, store: ReadingStore, notices: Notices, ahead: Sequence[Source]
    ) -> None:
        super().__init__(source, store)
        self._ahead = [each for each in ahead if each.file]
        self._lookout = Lookout(source.name, notices)
        self._replaced_at: dict[str, float] = {}
        self._seen = self._bookmarks.states
        self._loaded_at = store.rollbacks

    @property
    def pause(self) -> float:
        return self._lookout.pause

    def poll(self) -> None:
        self._lookout.glance()
        self._catch_up()

    def review(self) -> None:
        self._lookout.search()
        self._catch_up()

    def _catch_up(self) -> None:
        if self._loaded_at != self._store.rollbacks:
            self._load()
            self._seen = self._bookmarks.states
        states, name = self._lookout.states, self.source.name
        absent = f'{name} is not there, or not visible. For a folder, name its files: "logs/*.csv"'
        self._report("", None if states else absent)
        if states != self._seen:
            logs = defaultdict(list)
            changed = [path for path, state in states.items() if self._seen.get(path) != state]
            for path in sorted(changed, key=lambda path: states[path][2]):  # the oldest first
                logs[self._log_of(path)].append(path)
            for log, paths in logs.items():
                for path in sorted(paths, key=lambda path: (path == log, oldest_first(path))):
                    if not self._is_ours(log) or self._try_to_follow(path, log):
                        self._seen[path] = states[path]
            for gone in self._seen.keys() - states.keys():
                del self._seen[gone]
                self._report(gone, None)
        self._loaded_at = self._store.rollbacks

    def _log_of(self, path: str) -> str:
        """The path itself, unless it is a rotated file of another."""
        log, room = log_of(path), self._room_of(path)
        is_known = room is None or log in self._lookout.states or log in self._bookmarks.latest
        is_known |= bool(log and Path(log).suffix and path.startswith(log))  # unlike log.1.csv
        return log if log and is_known and room in (None, self._room_of(log)) else path

    def _is_ours(self, path: str) -> bool:
        return all(source.room_of(path) is None for source in self._ahead)

    def _try_to_follow(self, path: str, log: str) -> bool:
        """False if it should be tried again, as permissions may be mended without a change."""
        states, version = self._lookout.states, self._store.version
        try:
            state = state_of(os.stat(path))  # noqa: PTH116
            with open_as_lines(Path(path), self.source) as file, self._store.changing():
                is_done = self._follow(Opened(file, path, state, is_rotated=path != log), log)
                self._bookmarks.keep_at_most(len(states) + _SPARE_BOOKMARKS, states)
        except (UserError, OSError) as error:
            self._report(path, None if isinstance(error, FileNotFoundError) else error)
            if self._store.version != version:
                self._load()
            self._readers.pop(path, None)
            return not isinstance(error, OSError)
        self._report(path, None)
        return is_done

    def _follow(self, opened: Opened, log: str) -> bool:
        file, path, state, is_rotated = opened
        own = self._bookmarks.at(path)
        is_saving = time.monotonic() - self._replaced_at.get(path, -math.inf) < _SAVING_SECONDS
        if own and own.taken and has_only_grown(file, state, own):
            # A file that is being saved anew may be caught half way, and the rest is no newer.
            self._read_on(opened, path, replaces=is_saving)
            return True
        self._readers.pop(path, None)
        self._take_over_from_other_settings(path)
        if is_rotated and self._is_being_copied(opened, log):
            self._bookmarks.vacate(path)
            return False
        place, original = self._identify(opened, log)
        if own and own.taken and place != path and not is_rotated:
            self._finish_under_another_name(path)
        if own and not (place or own.taken) and checksum(file, 0, own.offset) == own.checksum:
            place = None if is_rotated else path  # so far it had only its header
        if place:
            self._read_on(opened, place, replaces=is_saving)
        elif original and original.origin != log:
            self._pass_over(opened, original, up_to=original.offset)
            self._read_on(opened, path, replaces=False)
        else:
            self._start(opened, log)
        return True

    def _start(self, opened: Opened, log: str) -> None:
        """On a file that no bookmark fits."""
        bookmarks, path = self._bookmarks, opened.path
        current, is_current = bookmarks.at(log), self._is_still_there(log, but_for=path)
        if (
            current
            and current.is_of_format_1
            and (is_current or opened.state[2] < current.seen[2])
            and opened.is_rotated
        ):
            self._pass_over(opened, current)  # it may have been read, and its bookmark lost
            return
        older = [*takewhile(path.__ne__, self._lookout.rotated.get(log, ()))]
        older = [each for each in older if each in self._lookout.states]
        places = [path] * (path == log) + older[::-1] + [bookmarks.latest.get(log, "")]
        place = next((each for each in places if each in bookmarks.packed), "")
        before = bookmarks.at(place)
        is_gone = place not in older and not self._is_still_there(place, but_for=path)
        if replaces := bool(before and before.taken and is_gone):
            self._replaced_at[path] = time.monotonic()
        if opened.is_rotated and not is_current:
            bookmarks.vacate(log)  # so that the next file follows this one
        self._read_anew(opened, log, before, replaces=replaces)

    def _identify(self, opened: Opened, log: str) -> tuple[str | None, Bookmark | None]:
        """The place of this file's bookmark, or else that of a file which it is a copy of."""
        original, room = None, self._room_of(log)
        for place in self._bookmarks.fitting(opened.file, opened.size):
            bookmark = self._bookmarks.at(place)
            # An edit that is undone brings back a file whose readings have been replaced.
            is_undone = place.startswith(f"{opened.path}\n") and not opened.is_rotated
            if bookmark and not is_undone and self._room_of(bookmark.origin) == room:
                if not self._is_still_there(place, but_for=opened.path):
                    return place, None
                is_dated = any(each.timing == "calendar" for each in bookmark.streams)
                if not (original or is_dated) and bookmark.offset >= _SURE_COPY_BYTES:
                    original = bookmark
        return None, original

    def _is_still_there(self, place: str, but_for: str) -> bool:
        """The file whose bookmark is in that place."""
        if place != but_for and (bookmark := self._bookmarks.at(place)):
            with suppress(OSError), Path(place).open("rb") as file:
                state = state_of(os.fstat(file.fileno()))
                return state == bookmark.seen or has_only_grown(file, state, bookmark)
        return False

    def _is_being_copied(self, opened: Opened, log: str) -> bool:
        """From a log that still holds all its lines, and will then be emptied."""
        file, size, current = opened.file, opened.size, self._bookmarks.at(log)
        was_renamed = current and current.seen[0] == opened.state[0]
        if was_renamed or [opened.path] != self._lookout.rotated.get(log, [])[-1:]:
            return False
        with suppress(OSError), Path(log).open("rb") as original:
            ends = [(0, min(size, 4096)), (max(size - 4096, 0), size)]
            return all(checksum(file, *each) == checksum(original, *each) for each in ends)
        return False

    def _finish_under_another_name(self, path: str) -> None:
        """A log's last lines may have gone with it, before they were read."""
        for other in namesakes(path):
            with suppress(OSError, UserError), open_as_lines(Path(other), self.source) as file:
                opened = Opened(file, other, state_of(os.stat(other)), is_rotated=True)  # noqa: PTH116
                if path in self._bookmarks.fitting(file, opened.size):
                    self._read_on(opened, path, replaces=False)
                    return
