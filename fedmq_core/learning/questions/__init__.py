"""The closed set of questions that a device answers."""

from typing import Annotated

from pydantic import Field

from fedmq_core.learning.questions.counts import Census, Histogram, Magnitudes, PeriodCount
from fedmq_core.learning.questions.crowding import Crowding
from fedmq_core.learning.questions.evaluation import Errors, Outcomes
from fedmq_core.learning.questions.training import Curvature, Gradient, LocalEpochs, NewtonTerms

Question = Annotated[
    PeriodCount
    | Census
    | Magnitudes
    | Histogram
    | Crowding
    | Curvature
    | Gradient
    | NewtonTerms
    | LocalEpochs
    | Outcomes
    | Errors,
    Field(discriminator="kind"),
]
