"""Finds a source's files, and notices their changes at a cost that does not grow with old logs."""

import glob
import math
import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from stat import S_ISDIR, S_ISREG

from edge_agent.sources.file_bookmarks import state_of
from edge_agent.sources.patterns import FilePattern
from edge_agent.sources.rotation import NOT_TEXT

QUIET_FILES_A_SECOND = 20
LONGEST_PAUSE_SECONDS = 60
LIVELY_SECONDS = 3600  # after a file's last change

States = dict[str, list[int]]  # by path; see `state_of`


class Lookout:
    def __init__(self, name: str) -> None:
        self.states: States = {}
        self._name, self._pattern = name, FilePattern(name)
        self._folders: States = {}
        self._changed_at: dict[str, float] = {}
        self._search_at = -math.inf

    def glance(self) -> None:
        """At the lively files and the folders. A new file shows in its folder."""
        if time.monotonic() >= self._search_at or _states(self._folders, S_ISDIR) != self._folders:
            self.search()
        else:
            self._note(_states(self._changed_at, S_ISREG))

    def search(self) -> None:
        paths, folders = [self._name], set()
        if self._pattern.has_wildcards and not os.access(self._name, os.F_OK):
            found = glob.iglob(self._pattern.glob, recursive=True)  # noqa: PTH207 (it is absolute)
            paths = [path for path in found if path.isprintable() and not path.endswith(NOT_TEXT)]
            folders = {path.rpartition("/")[0] for path in paths}
        states, now = _states(paths, S_ISREG), time.monotonic()
        if self.states:
            self._note(states)
        self._changed_at = {
            path: moment
            for path, moment in self._changed_at.items()
            if path in states and now - moment < LIVELY_SECONDS
        }
        self.states, self._folders = states, _states(folders, S_ISDIR)
        self._search_at = now + min(len(states) // QUIET_FILES_A_SECOND, LONGEST_PAUSE_SECONDS)

    def _note(self, states: States) -> None:
        for path, state in states.items():
            if self.states.get(path) != state:
                self.states[path], self._changed_at[path] = state, time.monotonic()


def _states(paths: Iterable[str], is_wanted: Callable[[int], bool]) -> States:
    states = {}
    for path in paths:
        with suppress(OSError, ValueError):  # the latter for a NUL in a name
            if is_wanted((status := os.stat(path)).st_mode):  # noqa: PTH116 (a Path costs more)
                states[path] = state_of(status)
    return states
