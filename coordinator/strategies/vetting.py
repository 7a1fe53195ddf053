"""Screens out the rows of stuck and wild sensors, with nothing but noisy sums to go by.

A histogram cannot tell a fault from a heavy tail or a second mode. But a fault's rows crowd into a
few devices. Suspects that do so are screened out of every later question, unless a census shows
that they were most of a class: then the odd readings are just what the model is to learn.
"""

from collections.abc import Iterable
from typing import Self

import numpy as np
from pydantic import Field

from coordinator.strategies.headcount import Headcount
from coordinator.strategies.suspects import Suspect
from fedmq_core.learning.bands import Band
from fedmq_core.learning.predictor import Scaling
from fedmq_core.learning.questions.counts import FEW_COLUMNS, Census, Histogram
from fedmq_core.learning.questions.crowding import Crowding
from fedmq_core.privacy.door import Total
from fedmq_core.records import Record

MAX_PASSES = 2  # a wild sensor can hide a stuck one
MAX_SUSPECTS, MAX_ASKED = 2000, FEW_COLUMNS  # each that a pass asks about adds to the noise
# So many of a band's rows lie beyond the allowances if under a third of the devices hold them all.
CROWDED_SHARE, CLEAR_IN_SIGMAS = 0.35, 3.5
HARMLESS_SHARE = 0.01
PINPOINT_BINS, VALUES_IN_A_BAND = 256, 3
KEPT_OF_A_CLASS, KEPT_OF_ALL = 1 / 3, 0.6


class Vetting(Record):
    """A pass takes up to three rounds: which suspects crowd, at which values, and what is left."""

    suspects: list[Suspect] = Field(default_factory=list)  # the worst first
    rough: list[Band] = Field(default_factory=list)  # around stuck values, with healthy ones
    found: list[Band] = Field(default_factory=list)  # until the census has judged them
    distorted: list[int] = Field(default_factory=list)  # columns whose scale those may have set
    screen: list[Band] = Field(default_factory=list)
    passes: int = 0

    def suspecting(self, suspects: Iterable[Suspect]) -> Self:
        worst_first = sorted(
            [*self.suspects, *suspects], key=lambda it: (not it.distorts, -it.share)
        )
        return self.replace(suspects=worst_first[:MAX_SUSPECTS])

    def question(self, classes: int) -> Crowding | Histogram | Census | None:
        if self.rough:
            low, high = np.array([(band.low, band.high) for band in self.rough]).T
            window = Scaling(centre=low / 2 + high / 2, spread=high / 2 - low / 2)
            return Histogram.across([band.column for band in self.rough], window, PINPOINT_BINS)
        if self.found:
            return Census(classes=classes, screen=self.screen + self.found)
        if self.suspects and self.passes < MAX_PASSES:
            return Crowding(quotas=[*self.suspects[:MAX_ASKED]])
        return None

    def after_crowding(self, total: Total, rows: float) -> Self:
        within, beyond = total.values.reshape(2, -1)
        clear = max(CLEAR_IN_SIGMAS * total.noise, HARMLESS_SHARE * rows)
        needed = np.maximum(CROWDED_SHARE * (within + beyond), clear)
        guilty = [self.suspects[each] for each in np.flatnonzero(beyond > needed)]
        # A device with one bad sensor may well have more.
        doubtful = [self.suspects[each] for each in np.flatnonzero(beyond > needed / 2) if guilty]
        unasked = self.suspects[MAX_ASKED:] if guilty else []
        rough = [each.band for each in guilty if each.stuck and not each.band.outside]
        return self.replace(
            suspects=[each for each in unasked if not each.distorts],
            rough=rough,
            found=[each.band for each in guilty if each.band not in rough],
            distorted=sorted({each.band.column for each in doubtful + unasked if each.distorts}),
            passes=self.passes + 1,
        )

    def after_pinpointing(self, asked: Histogram, total: Total) -> Self:
        found = list(self.found)
        inner_bins = total.values.reshape(len(self.rough), -1)[:, 1:-2]
        for band, counts, edges in zip(self.rough, inner_bins, asked.edges[:, 1:], strict=True):
            clear = max(counts.max() / 3, CLEAR_IN_SIGMAS * total.noise)
            fullest = np.argsort(-counts)[:VALUES_IN_A_BAND]
            margin = (edges[1] - edges[0]) / 2  # a round value tends to lie right on an edge
            found += [
                band.replace(low=edges[each] - margin, high=edges[each + 1] + margin)
                for each in fullest
                if counts[each] >= min(clear, counts.max())
            ]
        return self.replace(rough=[], found=found)

    def upheld(self) -> Self:
        return self.replace(found=[], screen=self.screen + self.found)

    def dismissed(self) -> Self:
        return self.replace(found=[], distorted=[], suspects=[])


def leaves_enough(before: Headcount, after: Headcount) -> bool:
    expected = before.by_class * after.devices / before.devices
    is_lost = after.by_class < KEPT_OF_A_CLASS * expected
    is_lost[before.faint_classes] = False
    return not is_lost.any() and after.rows > KEPT_OF_ALL * expected.sum()
