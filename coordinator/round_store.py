"""Rounds and what they spent, as stored: a job's newest rounds, and totals of them all."""

from collections import Counter
from typing import NamedTuple

from coordinator.reports import Outcome, RoundReport
from coordinator.strategies.purse import Spent
from fedmq_core.database import Database
from fedmq_core.learning.questions.base import Side
from fedmq_core.privacy.accounting import Guarantee, Protection, weakest

KEPT_ROUNDS = 1000  # of one job


class Tally(NamedTuple):
    """Of all the rounds that the fleet has closed."""

    by_outcome: Counter[str]
    timed: int
    seconds: float


class RoundStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def spent(self, job: int) -> Spent:
        """Every round that sent its query counts: some device may have answered it."""
        query = "SELECT spent, spent_held_out FROM job_totals WHERE job = ?"
        return Spent(*self._database.execute(query, (job,)).fetchone() or ())

    def protection(self, job: int, guarantee: Guarantee | None) -> Protection:
        spent = self.spent(job)
        query = "SELECT max(shared_noise), max(protects) FROM job_totals WHERE job = ?"
        shared, protects = self._database.execute(query, (job,)).fetchone()
        total = sum(spent) if guarantee and guarantee.by_device else max(spent)
        return Protection.of(guarantee, total, "shared" if shared else "local", protects)

    def next_number(self, above: int) -> int:
        query = "SELECT max(round_floor, coalesce((SELECT max(number) FROM rounds), 0)) FROM daemon"
        return max(int(self._database.value(query)), above) + 1

    def open(self, job: int, number: int, stage: str, cohort: int) -> None:
        with self._database.transaction():
            self._database.execute(
                "INSERT INTO rounds (number, job, stage, cohort) VALUES (?, ?, ?, ?)",
                (number, job, stage, cohort),
            )
            self._database.execute(
                """
                INSERT INTO job_totals (job) VALUES (?)
                ON CONFLICT (job) DO UPDATE SET rounds = rounds + 1
                """,
                (job,),
            )
            self.keep_newest(job, KEPT_ROUNDS)

    def charge(
        self, number: int, spend: float, side: Side, shared_noise: bool, protects: str | None
    ) -> None:
        """A round is charged once, however often its query is sent."""
        statement = """
            UPDATE rounds SET spend = ?, shared_noise = ? WHERE number = ? AND spend IS NULL
            RETURNING job
        """
        with self._database.transaction():
            charged = self._database.execute(statement, (spend, shared_noise, number))
            for (job,) in charged.fetchall():
                sides = side != "held_out", side != "training"
                before = self._database.value("SELECT protects FROM job_totals WHERE job = ?", job)
                self._database.execute(
                    """
                    UPDATE job_totals SET spent = spent + ?, spent_held_out = spent_held_out + ?,
                        shared_noise = shared_noise OR ?, protects = ?
                    WHERE job = ?
                    """,
                    (*(spend * it for it in sides), shared_noise, weakest([before, protects]), job),
                )

    def close(self, report: RoundReport) -> None:
        self._close(report.number, report.outcome, report.answers, report.seconds)

    def interrupt_open(self) -> None:
        self._close(self._database.value("SELECT max(number) FROM rounds"), "interrupted")

    def keep_newest(self, job: int, count: int) -> None:
        """At least one, as the next round's number follows from the newest."""
        self._database.execute(
            """
            DELETE FROM rounds WHERE job = ?1 AND number < (
                SELECT number FROM rounds WHERE job = ?1 ORDER BY number DESC LIMIT 1 OFFSET ?2 - 1
            )
            """,
            (job, count),
        )

    def tally(self) -> Tally:
        rows = self._database.execute("SELECT * FROM outcome_totals").fetchall()
        return Tally(
            by_outcome=Counter({row["outcome"]: row["rounds"] for row in rows}),
            timed=sum(row["timed"] for row in rows),
            seconds=sum(row["seconds"] for row in rows),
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

    def _close(
        self,
        number: int | None,
        outcome: Outcome,
        answers: int | None = None,
        seconds: float | None = None,
    ) -> None:
        statement = """
            UPDATE rounds SET outcome = ?, answers = ?, seconds = ?
            WHERE number = ? AND outcome = 'open' RETURNING job, stage
        """
        with self._database.transaction():
            closed = self._database.execute(statement, (outcome, answers, seconds, number))
            for job, stage in closed.fetchall():
                self._database.execute(
                    """
                    INSERT INTO outcome_totals VALUES (?1, 1, ?2, ?3) ON CONFLICT (outcome)
                    DO UPDATE SET rounds = rounds + 1, timed = timed + ?2, seconds = seconds + ?3
                    """,
                    (outcome, seconds is not None, seconds or 0),
                )
                if (stage, outcome) == ("training", "counted"):
                    self._database.execute(
                        "UPDATE job_totals SET trained = trained + 1 WHERE job = ?", (job,)
                    )
