"""The learning curve: how far each training round moved the model.

No loss leaves a device, and asking for one would spend privacy. The models are already paid for,
so what is worked out from them is free. It shows settling, and not accuracy.
"""

import math

import numpy as np

from fedmq_core.database import Database
from fedmq_core.learning.model import Model

MAX_POINTS = 64


class CurveStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def points(self, job: int) -> dict[int, float]:
        """By the training round, from the second. A long job's are spread evenly to its newest."""
        query = "SELECT round, change FROM curves WHERE job = ? ORDER BY round"
        return dict(map(tuple, self._database.execute(query, (job,))))

    def extend(self, job: int, before: Model, after: Model) -> None:
        query = "SELECT coalesce(max(round), 1) + 1 FROM curves WHERE job = ?"
        round = self._database.value(query, job)
        # A power of two, so that the points of a longer stride are among those that were kept.
        stride = 2 ** max(math.ceil(math.log2(round / MAX_POINTS)), 0)
        thinning = "DELETE FROM curves WHERE job = ? AND round > 2 AND round % ? != 0"
        self._database.execute(thinning, (job, stride))
        self._database.insert(
            "INSERT INTO curves VALUES (?, ?, ?)", job, round, _step(before, after)
        )


def _step(before: Model, after: Model) -> float:
    """Its length, as a share of the longer of the two models' weights."""
    start, end = np.array(before.weights), np.array(after.weights)
    length = max(np.linalg.norm(start), np.linalg.norm(end))
    return float(f"{np.linalg.norm(end - start) / length:.4g}") if length else 0.0
