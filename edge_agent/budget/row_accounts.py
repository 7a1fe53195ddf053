"""What has been spent on each reading that this device has answered from.

Dated readings share one account, kept by time, so no change of source, room or name refills it.
Each other stream has an account by position, under a fingerprint.
"""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

from edge_agent.budget.spans import Span, overlay, within
from edge_agent.readings.fingerprint import Catalogue, Fingerprint, Recogniser
from edge_agent.readings.stream import ALL, Stream
from edge_agent.rows.feeds import Feed
from edge_agent.rows.permit import CALENDAR, overlap
from fedmq_core.database import Database
from fedmq_core.privacy.accounting import Cost


class Known(NamedTuple):
    """How the ledger knows a stream."""

    fingerprint: Fingerprint
    origin: str
    split: str  # the settings that dealt its file's records out to rooms and sensors
    period: range | None  # if it has dates


class History(NamedTuple):
    """A stream's readings, with all that was spent on them under any name or in any other file."""

    known: Known
    spans: list[Span]  # for a dated stream, only what undated copies have spent
    supersedes: list[int]  # earlier files that this one holds whole


class RowAccounts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def histories(self, feeds: Iterable[Feed]) -> dict[Stream, History]:
        """Of those that are, or could be saved again, without their times."""
        earlier = {
            file: Known(
                Fingerprint.unpack(packed),
                origin,
                split,
                None if start is None else range(start, stop),
            )
            for file, packed, origin, split, start, stop in self._database.execute(
                "SELECT * FROM files"
            )
        }
        stored = sorted((it for it in feeds if not it.source.is_live), key=lambda it: it.stream.id)
        catalogue = Catalogue(known.fingerprint for known in earlier.values())
        return {feed.stream: self._history(feed, earlier, catalogue) for feed in stored}

    def calendar(self, histories: dict[Stream, History]) -> list[Span]:
        """Giving a file times that it lacked does not make its readings new."""
        inherited = [
            Span(*_period_of(stream, span.keys), span.spent)
            for stream, history in histories.items()
            for span in history.spans
            if history.known.period and span.spent.rho
        ]
        return overlay(ALL, [*self._spans(CALENDAR), *inherited])

    def open(self, history: History, cuts: Sequence[range]) -> int:
        """Stores a stream's history, cut at `cuts` too, and returns its account's number."""
        superseded = [(file,) for file in history.supersedes]
        self._database.executemany("DELETE FROM spans WHERE file = ?", superseded)
        self._database.executemany("DELETE FROM files WHERE id = ?", superseded)
        fingerprint, origin, split, period = history.known
        ends = (period.start, period.stop) if period else (None, None)
        statement = "INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?)"
        file = self._database.insert(statement, fingerprint.pack(), origin, split, *ends)
        if not period:
            self._store(file, overlay(range(fingerprint.rows), history.spans, cuts))
        return file

    def open_calendar(self, spans: Sequence[Span], cuts: Sequence[range]) -> None:
        self._database.execute("DELETE FROM spans WHERE file = ?", (CALENDAR,))
        self._store(CALENDAR, overlay(ALL, spans, cuts))

    def charge(self, file: int, keys: Iterable[range], cost: Cost) -> list[Cost]:
        """Adds `cost` to each of `keys`, and returns what has now been spent on them."""
        statement = """
            UPDATE spans SET rho = rho + ?, pure = pure + ?
            WHERE file = ? AND start = ? AND stop = ? RETURNING rho, pure
        """
        totals = set()
        for span in keys:
            values = (cost.rho, cost.pure, file, span.start, span.stop)
            ((rho, pure),) = self._database.execute(statement, values)
            totals.add((rho, pure))
        return [Cost(rho=rho, pure=pure) for rho, pure in totals]

    def _history(self, feed: Feed, earlier: dict[int, Known], catalogue: Catalogue) -> History:
        stream, origin, split = feed.stream, feed.stream.identity.origin, feed.source.split
        recogniser = Recogniser(stream, catalogue)
        rows, is_dated = len(stream), stream.timing == "calendar"
        # Dealing the records out otherwise breaks every run, so those accounts count by name.
        namesakes = [file for file in reversed(earlier) if earlier[file].origin == origin]
        dealt_otherwise = set(takewhile(lambda file: earlier[file].split != split, namesakes))
        inherited, supersedes = [], []
        for file, (fingerprint, _, _, period) in earlier.items():
            found = recogniser.overlap(fingerprint)
            found = found._replace(anywhere=True) if file in dealt_otherwise else found
            if found.whole and bool(period) == is_dated:
                supersedes.append(file)
            if (period and is_dated) or not (found.shifts or found.anywhere):
                continue
            if period:  # the copy has lost its times, so any of its rows may be the most spent
                during = within(overlay(ALL, self._spans(CALENDAR)), [period])
                spans = [Span(0, fingerprint.rows, span.spent) for span in during]
            else:
                spans = self._spans(file)
            inherited += [span.shifted(by) for span in spans for by in found.shifts]
            inherited += [Span(0, rows, span.spent) for span in spans if found.anywhere]
        period = range(*_period_of(stream, range(rows))) if is_dated else None
        known = Known(recogniser.fingerprint, origin, split, period)
        return History(known, overlay(range(rows), inherited), supersedes)

    def _spans(self, file: int) -> list[Span]:
        rows = self._database.execute(
            "SELECT start, stop, rho, pure FROM spans WHERE file = ? ORDER BY start", (file,)
        )
        return [Span(start, stop, Cost(rho=rho, pure=pure)) for start, stop, rho, pure in rows]

    def _store(self, file: int, spans: list[Span]) -> None:
        self._database.executemany(
            "INSERT INTO spans VALUES (?, ?, ?, ?, ?)",
            [(file, start, stop, spent.rho, spent.pure) for start, stop, spent in spans],
        )


def _period_of(stream: Stream, rows: range) -> tuple[int, int]:
    positions = range(stream.positions.start + rows.start, stream.positions.start + rows.stop)
    ends = []
    for block in stream.blocks(positions):
        inside = overlap(positions, range(block.start, block.stop))
        times = stream.times(block)[inside.start - block.start : inside.stop - block.start]
        ends += [int(times.min()), int(times.max())]
    return min(ends), max(ends) + 1
