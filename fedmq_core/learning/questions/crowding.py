"""Do a band's rows come from the whole fleet, or do they crowd into a few devices?"""

import math
from typing import Literal

import numpy as np
from pydantic import Field

from fedmq_core.learning.bands import Band
from fedmq_core.learning.questions.base import BaseQuestion, chunks, tally
from fedmq_core.learning.questions.counts import FEW_COLUMNS
from fedmq_core.learning.rows import RowBlocks, Rows, Schema
from fedmq_core.records import Floats, Record

MAX_ALLOWANCE = 0.5
_BIN_BITS = 12  # values are told apart by a hash of so many bits
_ODD = np.uint64(0x9E3779B97F4A7C15)


class Quota(Record):
    band: Band
    allowance: float = Field(gt=0, le=MAX_ALLOWANCE)  # the share of a device's rows
    stuck: bool = False  # only the band's commonest value counts

    def tallies(self, rows: Rows, shares: Floats) -> Floats:
        """For each value, if `stuck`. It takes as long whichever rows are in the band."""
        bits = np.nan_to_num(self.band.values(rows) + 0.0).view(np.uint64)
        bins = ((bits ^ bits >> np.uint64(32)) * _ODD) >> np.uint64(64 - _BIN_BITS)
        return tally(bins * np.uint64(self.stuck), shares * self.band.holds(rows), 2**_BIN_BITS)


class Crowding(BaseQuestion):
    """Each band's periods within this device's allowance, and then those beyond it.

    A period adds up to one to a count and up to a half to its allowance. So the two parts move by
    at most one together.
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
        tallies = np.zeros((len(self.quotas), 2**_BIN_BITS))
        for chunk in chunks(rows):
            shares = chunk.shares(self.usable(chunk))
            tallies += [quota.tallies(chunk, shares) for quota in self.quotas]
        counts = tallies.max(axis=1)
        allowed = self.count(rows) * np.array([quota.allowance for quota in self.quotas])
        within = np.minimum(counts, allowed)
        return np.concatenate([within, counts - within])
