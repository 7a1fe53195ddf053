"""Makes correlated features look independent, so that a few steps go far in every direction.

Noise hides the weaker directions of one matrix of second moments. So it is measured again after
whitening with the first, when those directions have grown.
"""

import math
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from fedmq_core.learning.predictor import Scaling
from fedmq_core.learning.questions.training import Curvature
from fedmq_core.learning.triangles import pack_lower, unpack_lower, unpack_symmetric
from fedmq_core.privacy.door import Total
from fedmq_core.records import Floats, Record, Vector32


class Pass(NamedTuple):
    share: float  # of the budget that is left
    clip: float  # on a row's squared length, as a part of the usual one
    floor: float  # on the eigenvalues, as a multiple of the largest that noise alone makes


PASSES = (Pass(share=0.06, clip=0.45, floor=1.4), Pass(share=0.085, clip=0.8, floor=0.7))
MAX_CONDITION = 1e4  # that one pass undoes


class Whitening(Record):
    passes: int = 0
    lower: Vector32 | None = None
    dimension: float  # a whitened row's mean squared length

    def question(self, scaling: Scaling) -> Curvature:
        clip = math.sqrt(PASSES[self.passes].clip * self.dimension)
        return Curvature(scaling=scaling, whitening=self.lower, clip=clip)

    def after(self, total: Total, rows: float) -> Self:
        strengths, directions = np.linalg.eigh(unpack_symmetric(total.values) / rows)
        size = len(strengths)
        noise_edge = math.sqrt(2 * size) * total.noise / rows
        floor = max(PASSES[self.passes].floor * noise_edge, strengths.max() / MAX_CONDITION, 1e-9)
        floored = np.maximum(strengths, floor)
        whitener = self.undo(directions / np.sqrt(floored))
        return self.replace(
            passes=self.passes + 1,
            lower=pack_lower(np.linalg.qr(whitener.T)[1].T),  # differs only by a rotation
            dimension=float(np.clip((strengths / floored).sum(), 1, size)),
        )

    def undo(self, weights: Floats) -> Floats:
        """Weights for standardised inputs, from those for whitened ones."""
        return weights if self.lower is None else self._matrix @ weights

    @cached_property
    def _matrix(self) -> Floats:
        assert self.lower is not None
        return unpack_lower(self.lower)
