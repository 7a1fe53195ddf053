"""Models: how they scored on held-out rows, and which are live."""

from functools import lru_cache

from coordinator.catalogue import TITLE, Catalogue
from coordinator.fleet import Fleet
from coordinator.monitoring.exchange import Document

MAX_LIVE = 20
MAX_HISTORY = 24
HISTORY_REACH = 500  # jobs to look back through for those of one task


class Models:
    def __init__(self, fleet: Fleet) -> None:
        self._database = fleet.database
        self._registry = fleet.registry
        self._catalogue = catalogue = Catalogue(fleet.database)
        # A version never changes, while a running job's model does.
        self._score_of = lru_cache(512)(lambda job, _version: catalogue.headline(job).score)

    def live(self) -> list[Document]:
        return [
            {"id": job, "task": task, **self.standing(job, task)}
            for task, job in self._registry.all_live(MAX_LIVE).items()
        ]

    def standing(self, job: int, task: str) -> Document:
        return self._catalogue.standing(job, task) | {"score": self._score(job)}

    def history(self, job: int, task: str) -> list[Document]:
        """The task's scores up to `job`, of those that are in the same metric as the newest."""
        query = f"""
            SELECT id FROM (SELECT id FROM jobs WHERE id <= ? ORDER BY id DESC LIMIT ?)
                JOIN jobs USING (id)
            WHERE state = 'done' AND {TITLE} = ? ORDER BY id DESC LIMIT ?
        """
        jobs = self._database.execute(query, (job, HISTORY_REACH, task, MAX_HISTORY)).fetchall()
        live = self._registry.live(task)
        scores = [
            {"id": each, "live": each == live, **score}
            for (each,) in reversed(jobs)
            if (score := self._score(each))
        ]
        return [score for score in scores if score["metric"] == scores[-1]["metric"]]

    def detail(self, job: int) -> Document:
        model = self._catalogue.description(job)
        if evaluation := model["evaluation"]:
            evaluation["confusion"] = [
                [(round(cell["value"]), round(cell["margin"])) for cell in row]
                for row in evaluation["confusion"]
            ]
        shown = {name: model[name] for name in ("label", "classes", "epsilon", "evaluation")}
        return shown | {"features": len(model["features"])}

    def _score(self, job: int) -> Document | None:
        version = self._database.value("SELECT max(version) FROM models WHERE job = ?", job)
        return self._score_of(job, version) if version else None
