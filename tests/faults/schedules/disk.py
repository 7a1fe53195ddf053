"""A real database whose process may die before or after any write or commit."""

import os
import re
import sqlite3
from functools import cache

from fedmq_core.database import Database, open_database

_WRITE = re.compile(r"\s*(INSERT|REPLACE|UPDATE|DELETE)(?: OR \w+| INTO| FROM)* (\w+)")


class Crash(BaseException):
    """No handler of errors catches it."""


class Disk(Database):
    """`strikes` is told of each place where the process could die, and says whether it does."""

    foreign_commits = 0  # commands share this connection, so SQLite cannot count theirs

    @classmethod
    def fresh(cls, migrations):
        disk = sqlite3.connect(":memory:", isolation_level=None, factory=cls)
        disk.row_factory = sqlite3.Row
        disk.deserialize(_empty(tuple(migrations)))
        disk.create_function("randomblob", 1, os.urandom)  # SQLite's own cannot be seeded
        disk.recover()
        return disk

    def recover(self):
        """As after a power cut: what was not committed is gone."""
        self.rollback()
        self.strikes = lambda place: False
        self._is_dead, self._uncommitted = False, None

    def execute(self, statement, values=()):
        if statement == "PRAGMA data_version":
            return super().execute("SELECT ?", (self.foreign_commits,))
        return self._run(super().execute, statement, values)

    def executemany(self, statement, values):
        return self._run(super().executemany, statement, values)

    def __exit__(self, error, *details):
        if error or not self._uncommitted:
            self._uncommitted = None
            return super().__exit__(error, *details)
        place, self._uncommitted = f"the commit of {self._uncommitted}", None
        return self._at_risk(place, super().__exit__, error, *details)

    def _run(self, run, statement, values):
        if self._is_dead:  # so nothing is tidied up on the way out
            raise Crash
        if not (write := _WRITE.match(statement)):
            return run(statement, values)
        place = " ".join(write.groups())
        self._uncommitted = place if self.in_transaction else None
        return self._at_risk(place, run, statement, values)

    def _at_risk(self, place, action, *arguments):
        self._may_die(f"before {place}")
        result = action(*arguments)
        self._may_die(f"after {place}")
        return result

    def _may_die(self, place):
        self._is_dead = self._is_dead or self.strikes(place)
        if self._is_dead:
            raise Crash


@cache
def _empty(migrations):
    return open_database(None, migrations, create=True).serialize()
