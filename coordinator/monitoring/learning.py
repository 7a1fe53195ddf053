"""The learning curve: how far each training round moved the model.

No loss leaves a device, and asking for one would spend privacy. The stored models are already
paid for, so what is worked out from them is free. It shows settling, and not accuracy.
"""

import json
import math
from functools import lru_cache

import numpy as np

from coordinator.monitoring.exchange import Document
from fedmq_core.database import Database
from fedmq_core.records import Floats

MIN_POINTS, MAX_POINTS = 4, 64
MAX_BYTES = 16 * 2**20  # of models, to read for one curve

# The model that an evaluation leaves is the last one rescaled, which is no step of learning.
_TRAINED = """
    FROM models JOIN rounds ON rounds.number = models.round
    WHERE models.job = :job AND stage = 'training'
"""


class Movement:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._between = lru_cache(8 * MAX_POINTS)(self._measure)  # a stored model never changes

    def curve(self, job: int) -> list[Document]:
        """From the second round on. A long job is sampled evenly, and keeps its newest round."""
        query = f"SELECT count(*), min(version) {_TRAINED}"
        rounds, first = self._database.execute(query, {"job": job}).fetchone()
        if rounds < 2:
            return []
        size = self._database.value("SELECT length(document) FROM models WHERE version = ?", first)
        points = min(max(MAX_BYTES // (2 * size), MIN_POINTS), MAX_POINTS)
        # A power of two, so that most points stay the same ones as the job grows.
        stride = 2 ** max(math.ceil(math.log2(rounds / points)), 0)
        steps = self._database.execute(
            f"""
            SELECT place, earlier, version FROM (
                SELECT row_number() OVER in_order AS place, lag(version) OVER in_order AS earlier,
                    version
                {_TRAINED} WINDOW in_order AS (ORDER BY version)
            ) WHERE place > 1 AND (place % :stride = 0 OR place IN (2, :rounds))
            """,
            {"job": job, "stride": stride, "rounds": rounds},
        ).fetchall()
        return [{"round": place, "change": self._between(*pair)} for place, *pair in steps]

    def _measure(self, earlier: int, later: int) -> float:
        """The length of the step, as a share of the longer of the two models' weights."""
        before, after = self._weights(earlier), self._weights(later)
        length = max(np.linalg.norm(before), np.linalg.norm(after))
        return float(f"{np.linalg.norm(after - before) / length:.4g}") if length else 0.0

    def _weights(self, version: int) -> Floats:
        query = "SELECT json_extract(document, '$.weights') FROM models WHERE version = ?"
        return np.array(json.loads(self._database.value(query, version)))
