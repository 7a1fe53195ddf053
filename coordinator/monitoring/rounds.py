"""A job's newest rounds, and running totals of all rounds."""

from collections import Counter

from coordinator.monitoring.exchange import Document
from fedmq_core.database import Database

MAX_ROUNDS = 120


def newest_rounds(database: Database, job: int) -> list[Document]:
    query = """
        SELECT number, stage, outcome, cohort, answers, round(seconds, 3) AS seconds, opened_at
        FROM rounds WHERE job = ? ORDER BY number DESC LIMIT ?
    """
    return [dict(row) for row in database.execute(query, (job, MAX_ROUNDS))][::-1]


class RoundTally:
    """A closed round never changes, so each is read only once."""

    def __init__(self) -> None:
        self.by_outcome: Counter[str] = Counter()
        self.timed = 0
        self.seconds = 0.0
        self._newest = -1

    def catch_up(self, database: Database) -> None:
        query = """
            SELECT outcome, count(*), count(seconds), total(seconds), max(number) FROM rounds
            WHERE number > ? AND outcome != 'open' GROUP BY outcome
        """
        for outcome, rounds, timed, seconds, newest in database.execute(query, (self._newest,)):
            self.by_outcome[outcome] += rounds
            self.timed += timed
            self.seconds += seconds
            self._newest = max(self._newest, newest)
