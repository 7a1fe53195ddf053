"""A job's newest rounds."""

from coordinator.monitoring.exchange import Document
from fedmq_core.database import Database

MAX_ROUNDS = 120


def newest_rounds(database: Database, job: int) -> list[Document]:
    query = """
        SELECT number, stage, outcome, cohort, answers, round(seconds, 3) AS seconds, opened_at
        FROM rounds WHERE job = ? ORDER BY number DESC LIMIT ?
    """
    return [dict(row) for row in database.execute(query, (job, MAX_ROUNDS))][::-1]
