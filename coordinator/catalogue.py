"""What is told of a fleet's models. SQLite skips their weights, so a list of thousands is quick."""

import json
from typing import Any, NamedTuple

from coordinator.registry import Registry
from fedmq_core.database import Database
from fedmq_core.learning.model import headline_metric
from fedmq_core.privacy.accounting import Protection

Document = dict[str, Any]

TITLE = "coalesce(json_extract(task, '$.name'), json_extract(task, '$.label'))"  # as Task.title


class Headline(NamedTuple):
    protects: str | None
    epsilon: float | None
    score: Document | None  # on held-out rows, in the metric that says the most


class Catalogue:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._registry = Registry(database)

    def finished(self) -> list[Document]:
        """An entry for each job that is done, the oldest first."""
        query = "SELECT id FROM jobs WHERE state = 'done' ORDER BY id"
        return [self.entry(job) for (job,) in self._database.execute(query)]

    def entry(self, job: int) -> Document:
        query = f"SELECT id, {TITLE} AS task, promotion, note FROM jobs WHERE id = ?"
        row = self._database.execute(query, (job,)).fetchone()
        return {**row, **self.standing(job, row["task"])}

    def standing(self, job: int, task: str) -> Document:
        is_live = self._registry.live(task) == job
        return {"live": is_live, "held": is_live and self._registry.is_held(task)}

    def description(self, job: int) -> Document:
        """All of its model's file but the scaling and the weights."""
        query = """
            SELECT json_remove(document, '$.format', '$.centre', '$.spread', '$.weights')
            FROM models WHERE job = ?
        """
        described: Document = json.loads(self._database.value(query, job))
        kept = Protection.model_validate(described).model_dump()  # in today's terms
        return {key: it for key, it in described.items() if key != "reading_epsilon"} | kept

    def headline(self, job: int) -> Headline:
        query = """
            SELECT json_extract(document, '$.evaluation.metrics', '$.priorities'),
                json_remove(document, '$.centre', '$.spread', '$.weights', '$.evaluation')
            FROM models WHERE job = ?
        """
        scored, rest = self._database.execute(query, (job,)).fetchone()
        (metrics, priorities), kept = json.loads(scored), Protection.model_validate_json(rest)
        metric = headline_metric(priorities)
        score = metrics and {"metric": metric, **metrics[metric]}
        return Headline(kept.protects, kept.epsilon, score)
