"""Rounds and what they spent, as stored."""

from coordinator.reports import RoundReport
from coordinator.strategies.purse import Spent
from fedmq_core.database import Database
from fedmq_core.privacy.accounting import Guarantee, Protection


class RoundStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def spent(self, job: int) -> Spent:
        """Every round that sent its query counts: some device may have answered it."""
        query = """
            SELECT total(spend) FILTER (WHERE stage != 'evaluation'),
                total(spend) FILTER (WHERE stage = 'evaluation')
            FROM rounds WHERE job = ?
        """
        return Spent(*self._database.execute(query, (job,)).fetchone())

    def protection(self, job: int, guarantee: Guarantee | None) -> Protection:
        spent = self.spent(job)
        shared = self._database.value("SELECT max(shared_noise) FROM rounds WHERE job = ?", job)
        apart = guarantee and guarantee.spends_apart(held_out=True)
        return Protection.of(
            guarantee, max(spent) if apart else sum(spent), "shared" if shared else "local"
        )

    def next_number(self, above: int) -> int:
        query = "SELECT max(round_floor, coalesce((SELECT max(number) FROM rounds), 0)) FROM daemon"
        return max(int(self._database.value(query)), above) + 1

    def open(self, job: int, number: int, stage: str, cohort: int) -> None:
        self._database.execute(
            "INSERT INTO rounds (number, job, stage, cohort) VALUES (?, ?, ?, ?)",
            (number, job, stage, cohort),
        )

    def charge(self, number: int, spend: float, shared_noise: bool) -> None:
        self._database.execute(
            "UPDATE rounds SET spend = ?, shared_noise = ? WHERE number = ?",
            (spend, shared_noise, number),
        )

    def close(self, report: RoundReport) -> None:
        self._database.execute(
            "UPDATE rounds SET outcome = ?, answers = ?, seconds = ? WHERE number = ?",
            (report.outcome, report.answers, report.seconds, report.number),
        )

    def interrupt_open(self) -> None:
        self._database.execute(
            """
            UPDATE rounds SET outcome = 'interrupted'
            WHERE number = (SELECT max(number) FROM rounds) AND outcome = 'open'
            """
        )

    def closed(self, job: int, after: int = 0) -> list[RoundReport]:
        rows = self._database.execute(
            """
            SELECT number, stage, outcome, cohort, answers, seconds FROM rounds
            WHERE job = ? AND number > ? AND outcome != 'open' ORDER BY number
            """,
            (job, after),
        )
        return [RoundReport(*row) for row in rows]
