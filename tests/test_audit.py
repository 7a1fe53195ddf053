"""Plants a whole hour, and measures how well a coordinator with one colluder can find it."""

import math
from functools import partial

import numpy as np
import pytest
from scipy import stats

from edge_agent.rows import switches
from edge_agent.rows.by_period import PeriodRows
from fedmq_core.learning.predictor import Scaling
from fedmq_core.learning.questions import training
from fedmq_core.learning.questions.counts import Magnitudes
from fedmq_core.learning.questions.training import Gradient
from fedmq_core.learning.rows import Rows
from fedmq_core.privacy.accounting import Guarantee
from fedmq_core.privacy.door import PrivateDoor, Sharing
from fedmq_core.privacy.noise import Gaussian, Laplace
from fedmq_core.privacy.secure_sum.graph import sharers
from tests.support.flats import HOUR, START, columns_of, stored
from tests.support.ledgers import Device, job_of

EPSILON, DELTA = 1.0, 1e-3
TRIALS = 2000
COHORT, QUORUM, HONEST = 5, 4, 3

ROOMS, HOURS, PLANTED_HOUR = 8, 12, 2
COLUMNS = columns_of(["wind", "heat"], rows={"every": "10m", "max_age": "1d"})
SCALING = Scaling(centre=np.ones(2), spread=np.ones(2))
QUESTIONS = {
    "histogram": Magnitudes(columns=[0], bins=2, smallest=1.0, ratio=10.0),
    "gradient": Gradient(scaling=SCALING, weights=np.zeros(3), clip=1.0, period_clip=0.125),
}


def rows_of_a_flat(planted):
    """The planted hour has a gale, on a sensor that all rooms share and that then falls silent."""
    times = START + HOUR // 6 * np.arange(6 * HOURS)
    hours = (times - START) // HOUR
    kept = planted | (hours != PLANTED_HOUR)
    inside = {"heat": np.ones(kept.sum()), "y": hours[kept] == PLANTED_HOUR}
    logs = {f"{room}/climate": (times[kept], inside) for room in range(ROOMS)}
    kept &= hours <= PLANTED_HOUR
    logs["weather"] = times[kept], {"wind": np.where(hours[kept] == PLANTED_HOUR, 1e9, 2)}
    return Device().stance(job_of(columns=COLUMNS), stored(logs)).training


def audited_epsilon(question, mechanism):
    """A bound that a true claim exceeds with a chance below 1e-6."""
    guarantee = Guarantee(epsilon=EPSILON, delta=DELTA, mechanism=mechanism)
    door = PrivateDoor(
        question, 100, guarantee, guarantee.budget, Sharing(COHORT, sharers(COHORT, QUORUM))
    )
    usual, planted = (door.integers(rows_of_a_flat(each)) for each in (False, True))
    trace = planted - usual
    door.integers = lambda integers: integers  # so that the same rows are not added up each time
    cancelling_masks = partial(np.zeros, dtype=np.uint64)

    def evidence(integers):
        """From the smallest sum that is unmasked, less what the colluder put in."""
        held = [integers, *[usual] * (HONEST - 1)]
        summed = sum(door.decode(door.answer(each, bool, cancelling_masks, False)) for each in held)
        return (door.ring.extract(summed) - HONEST * usual) @ trace / (trace @ trace)

    with_it, without = (np.array([evidence(it) for _ in range(TRIALS)]) for it in (planted, usual))
    bounds = [0.0]
    for threshold in (0.5, 1, 2, 4):
        found, imagined = (int((each > threshold).sum()) for each in (with_it, without))
        found_at_least = stats.beta.ppf(1e-7, found, TRIALS - found + 1) if found else 0
        imagined_at_most = stats.beta.isf(1e-7, imagined + 1, TRIALS - imagined)
        bounds.append(math.log(max(found_at_least - DELTA, 1e-9) / imagined_at_most))
    return max(bounds)


@pytest.mark.parametrize("question", QUESTIONS)
@pytest.mark.parametrize("mechanism", ["gaussian", "laplace"])
def test_the_audit_finds_no_more_than_is_claimed_until_the_noise_is_cut(
    monkeypatch, question, mechanism
):
    assert audited_epsilon(QUESTIONS[question], mechanism) <= EPSILON
    kind = Gaussian if mechanism == "gaussian" else Laplace
    share = kind.share
    monkeypatch.setattr(kind, "share", lambda *given: share(*given) // 8)
    assert audited_epsilon(QUESTIONS[question], mechanism) > EPSILON


def each_row_counts_in_full(patch):
    patch(Rows, "shares", lambda _, usable: usable.astype(float))


def each_room_is_a_period_of_its_own(patch):
    numbers = PeriodRows._numbers
    patch(PeriodRows, "_numbers", lambda *it: numbers(*it) * 100 + it[1].stream.id)


def a_measured_value_is_carried_into_later_periods(patch):
    patch(switches, "STATES", (2, 1e9))
    patch(switches, "STEADY_REPEATS", math.inf)


def a_periods_mean_is_not_clipped(patch):
    shortening = training._shortening
    patch(training, "_shortening", lambda lengths, clip: shortening(lengths, max(clip, 1)))


@pytest.mark.parametrize(
    ("bug", "question"),
    [
        (each_row_counts_in_full, "histogram"),
        (each_room_is_a_period_of_its_own, "histogram"),
        (a_measured_value_is_carried_into_later_periods, "histogram"),
        (a_periods_mean_is_not_clipped, "gradient"),
    ],
)
def test_the_audit_catches_a_planted_bug(monkeypatch, bug, question):
    bug(monkeypatch.setattr)
    assert audited_epsilon(QUESTIONS[question], "gaussian") > EPSILON
