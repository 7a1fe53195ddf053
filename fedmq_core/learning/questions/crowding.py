"""Do a band's rows come from the whole fleet, or do they crowd into a few devices?"""

import math
from typing import Literal

import numpy as np
from pydantic import Field

from fedmq_core.learning.bands import Band
from fedmq_core.learning.questions.base import BaseQuestion, chunks
from fedmq_core.learning.questions.counts import FEW_COLUMNS
from fedmq_core.learning.rows import RowBlocks, Rows, Schema
from fedmq_core.records import Flags, Floats, Record

MAX_ALLOWANCE = 0.5


class Quota(Record):
    band: Band
    allowance: float = Field(gt=0, le=MAX_ALLOWANCE)  # the share of a device's rows
    stuck: bool = False  # only the band's commonest value counts

    def count(self, rows: Rows, usable: Flags) -> int:
        values = self.band.values(rows)[self.band.holds(rows) & usable]
        if self.stuck:
            return int(np.unique(values, return_counts=True)[1].max(initial=0))
        return len(values)


class Crowding(BaseQuestion):
    """Each band's rows within this device's allowance, and then those beyond it.

    Blanking a row takes up to one from a count and up to a half from its allowance. So the two
    parts move by at most one together.
    """

    kind: Literal["crowding"] = "crowding"
    quotas: list[Quota] = Field(min_length=1, max_length=FEW_COLUMNS)

    @property
    def bound(self) -> float:
        return math.sqrt(len(self.quotas))

    @property
    def bound_l1(self) -> float:
        return len(self.quotas)

    @property
    def size(self) -> int:
        return 2 * len(self.quotas)

    def _suits(self, schema: Schema) -> bool:
        return all(each.band.fits(schema) for each in self.quotas)

    def compute(self, rows: RowBlocks) -> Floats:
        counts = np.zeros(len(self.quotas))
        for chunk in chunks(rows):
            usable = self.usable(chunk)
            counts += [quota.count(chunk, usable) for quota in self.quotas]
        allowed = self.count(rows) * np.array([quota.allowance for quota in self.quotas])
        within = np.minimum(counts, allowed)
        return np.concatenate([within, counts - within])
