"""Finds a source's files, and knows of their changes without looking at them all each second."""

import math
import os
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG

from edge_agent.formats.plain_text import UNPACKERS
from edge_agent.sources.file_bookmarks import state_of
from edge_agent.sources.intake import POLL_SECONDS
from edge_agent.sources.notices import NO_WATCH, OF_A_FILE, OF_A_FOLDER, Notices
from edge_agent.sources.patterns import FilePattern, fixed_folder, paths_matching
from edge_agent.sources.rotation import NOT_TEXT, log_of, oldest_first

SEARCH_SECONDS = 15  # for what the kernel cannot report, as on a network share
SEARCHED_A_SECOND, LONGEST_SEARCH_PAUSE_SECONDS = 20, 60  # where the files are many
DISTRUST_SECONDS = 3600

States = dict[str, list[int]]  # by path; see `state_of`


class Lookout:
    """Beside the files that are named, it finds those that they were rotated to."""

    def __init__(self, name: str, notices: Notices) -> None:
        self.states: States = {}
        self.rotated: dict[str, list[str]] = {}  # the earlier files of each log, the oldest first
        self._name, self._pattern, self._notices = name, FilePattern(name), notices
        self._file_watches: dict[str, int] = {}
        self._folder_watches = {NO_WATCH}
        self._unannounced: dict[str, float] = {}  # files that changed without notice, and when
        self._search_at = -math.inf

    @property
    def pause(self) -> float:
        """Until the next `glance`, unless a notice comes."""
        return (
            POLL_SECONDS
            if self._unannounced
            else max(self._search_at - time.monotonic(), POLL_SECONDS)
        )

    def glance(self) -> None:
        recent = self._notices.recent
        announced = [path for path, watch in self._file_watches.items() if watch in recent]
        found = _states(paths := {*announced, *self._unannounced})
        were_replaced = any(it not in found or found[it][0] != self.states[it][0] for it in paths)
        folders_changed = not recent.isdisjoint([NO_WATCH, *self._folder_watches])
        if folders_changed or were_replaced or time.monotonic() >= self._search_at:
            self.search()
        else:
            self._note(found)
        for path in announced:
            self._unannounced.pop(path, None)

    def search(self) -> None:
        """It watches before it looks, so that no change falls in between."""
        watch, now = self._notices.watch, time.monotonic()
        is_pattern = self._pattern.has_wildcards and not os.access(self._name, os.F_OK)
        folders = self._folders() if is_pattern else [str(Path(self._name).parent)]
        self._folder_watches = {watch(folder, OF_A_FOLDER) for folder in folders}
        named = filter(_is_text, paths_matching(self._pattern.glob)) if is_pattern else [self._name]
        self.rotated = self._rotated(folders)
        paths = set(named).union(*self.rotated.values())
        paths -= {path + end for path in paths for end in UNPACKERS}  # which may be half packed
        watches = {path: watch(path, OF_A_FILE) for path in _states(sorted(paths))}
        self._note(states := _states(watches))
        self.states, self._file_watches = states, {path: watches[path] for path in states}
        self._unannounced = {
            path: moment
            for path, moment in self._unannounced.items()
            if path in states and now - moment < DISTRUST_SECONDS
        }
        pause = min(len(states) // SEARCHED_A_SECOND, LONGEST_SEARCH_PAUSE_SECONDS)
        self._search_at = now + max(pause, SEARCH_SECONDS * (NO_WATCH not in self._folder_watches))

    def _folders(self) -> list[str]:
        """All in which a file, or a folder on the way to one, could appear."""
        top = fixed_folder(Path(self._name))
        below = Path(self._pattern.glob).parents[: -len(top.parts)]
        return [str(top), *(folder for each in below for folder in paths_matching(f"{each}/"))]

    def _rotated(self, folders: list[str]) -> dict[str, list[str]]:
        found = defaultdict(list)
        for folder in folders:
            with suppress(OSError, ValueError), os.scandir(folder) as entries:
                for path in filter(_is_text, (entry.path for entry in entries)):
                    if (log := log_of(path)) and self._pattern.match(log):
                        found[log].append(path)
        return {log: sorted(paths, key=oldest_first) for log, paths in found.items()}

    def _note(self, states: States) -> None:
        for path, state in states.items():
            if self.states.get(path, state) != state:
                self.states[path], self._unannounced[path] = state, time.monotonic()


def _is_text(path: str) -> bool:
    return path.isprintable() and not path.endswith(NOT_TEXT)


def _states(paths: Iterable[str]) -> States:
    states = {}
    for path in paths:
        with suppress(OSError, ValueError):  # the latter for a NUL in a name
            if S_ISREG((status := os.stat(path)).st_mode):  # noqa: PTH116 (a Path costs more)
                states[path] = state_of(status)
    return states
