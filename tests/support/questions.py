"""Every private question about two features, and what an answer to one gives away."""

import math
from functools import partial

import numpy as np

from fedmq_core.learning.bands import Band
from fedmq_core.learning.predictor import Predictor, Scaling
from fedmq_core.learning.questions.counts import Census, Histogram, Magnitudes, PeriodCount
from fedmq_core.learning.questions.crowding import Crowding, Quota
from fedmq_core.learning.questions.evaluation import Errors, Outcomes
from fedmq_core.learning.questions.training import (
    Curvature,
    Gradient,
    LocalEpochs,
)
from fedmq_core.privacy.accounting import Guarantee
from fedmq_core.privacy.door import PrivateDoor, Sharing

SCALING = Scaling(centre=np.array([0.0, 1013.0]), spread=np.array([1e-3, 4.0]))
SPEND = 0.01
ALONE = Sharing(1, 1)


def questions(weights, whitening=None, measured=False):
    """Every kind that can be private. A measured label goes with one column of weights."""
    label = {"label_scaling": SCALING.of([1])} if measured else {}
    model = {"scaling": SCALING, "weights": weights, **label}
    rival = Predictor(**model | {"weights": -weights[::-1]})
    classes = 0 if measured else max(len(weights) // 3, 2)
    training = model | {"emphasis": [1.0, *[0.3] * (classes - 1)][:classes]}
    local = {"epochs": 2, "batch_size": 300, "learning_rate": 50.0, "shuffle_seed": 0}
    judged = Errors if measured else partial(Outcomes, priorities=[5.0, *[1.0] * (classes - 1)])
    screen = [Band(column=0, low=-1e9, high=1e9, outside=True)]
    quota = partial(Quota, band=Band(column=1, low=-1.0, high=1.0, outside=True))
    quotas = [quota(allowance=0.5, stuck=True), quota(allowance=0.1)]
    return [
        PeriodCount(),
        Census(classes=classes),
        Crowding(quotas=quotas, screen=screen),
        Magnitudes(columns=[0, 1 + measured], bins=8, smallest=1e-3, ratio=5.0),
        Histogram(columns=[1, 1 + measured], bins=8, window=SCALING),
        Curvature(scaling=SCALING, whitening=whitening, clip=0.5),
        Gradient(**training, whitening=whitening, clip=0.5, screen=screen),
        Gradient(**training, whitening=whitening, clip=0.5, period_clip=0.1),
        LocalEpochs(**training, **local, proximal=0.001, full_rows=3, clip=0.5),
        judged(**model, rival=rival if measured else None),
        judged(**model, rival=rival),
    ]


def door_for(question, mechanism="gaussian", unit="row", sharing=ALONE, spend=SPEND, rows=1000):
    guarantee = Guarantee(epsilon=3, delta=1e-6, mechanism=mechanism, unit=unit)
    return PrivateDoor(question, rows, guarantee, spend, sharing)


def loss(door, mechanism, first, second):
    """What telling these rows apart costs, in the terms in which the mechanism spends."""
    moved = (door.integers(first) - door.integers(second)) / door.noise.deviation
    return np.sum(moved**2) / 2 if mechanism == "gaussian" else np.abs(moved).sum() * math.sqrt(2)
