"""Models: how they scored on held-out rows, and which are live."""

import json
from functools import lru_cache
from typing import Any

from coordinator.fleet import Fleet
from coordinator.monitoring.exchange import Document
from fedmq_core.learning.model import headline_metric

MAX_LIVE = 20
MAX_HISTORY = 24
HISTORY_REACH = 500  # jobs to look back through for those of one task


class Models:
    def __init__(self, fleet: Fleet) -> None:
        self._database = fleet.database
        self._registry = fleet.registry
        self._score_of = lru_cache(512)(self._read_score)  # a stored model never changes

    def live(self) -> list[Document]:
        return [
            {"id": job, "task": task, **self.standing(job, task)}
            for task, job in self._registry.all_live(MAX_LIVE).items()
        ]

    def standing(self, job: int, task: str) -> Document:
        is_live = self._registry.live(task) == job
        is_held = is_live and self._registry.is_held(task)
        return {"live": is_live, "held": is_held, "score": self._score(job)}

    def history(self, job: int, task: str) -> list[Document]:
        """The task's scores up to `job`, of those that are in the same metric as the newest."""
        query = """
            SELECT id FROM (SELECT id FROM jobs WHERE id <= ? ORDER BY id DESC LIMIT ?)
                JOIN jobs USING (id)
            WHERE state = 'done'
                AND coalesce(json_extract(task, '$.name'), json_extract(task, '$.label')) = ?
            ORDER BY id DESC LIMIT ?
        """
        jobs = self._database.execute(query, (job, HISTORY_REACH, task, MAX_HISTORY)).fetchall()
        live = self._registry.live(task)
        scores = [
            {"id": each, "live": each == live, **score}
            for (each,) in reversed(jobs)
            if (score := self._score(each))
        ]
        return [score for score in scores if score["metric"] == scores[-1]["metric"]]

    def detail(self, version: int) -> Document:
        names = "label", "classes", "features", "epsilon", "evaluation"
        model = dict(zip(names, self._fields(version, *names), strict=True))
        if evaluation := model["evaluation"]:
            evaluation["confusion"] = [
                [(round(cell["value"]), round(cell["margin"])) for cell in row]
                for row in evaluation["confusion"]
            ]
        return model | {"features": len(model["features"])}

    def _score(self, job: int) -> Document | None:
        version = self._database.value("SELECT max(version) FROM models WHERE job = ?", job)
        return self._score_of(version) if version else None

    def _read_score(self, version: int) -> Document | None:
        """In the metric that `fedmq models` lists."""
        metrics, priorities = self._fields(version, "evaluation.metrics", "priorities")
        if not metrics:
            return None
        metric = headline_metric(priorities)
        return {"metric": metric, **metrics[metric]}

    def _fields(self, version: int, *names: str) -> Any:
        """Two or more. SQLite skips the weights without holding up the main loop's thread."""
        paths = ", ".join(f"'$.{name}'" for name in names)
        query = f"SELECT json_extract(document, {paths}) FROM models WHERE version = ?"
        return json.loads(self._database.value(query, version))
