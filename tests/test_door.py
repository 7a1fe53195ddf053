"""What leaves a device is bounded, noisy and paid for, whatever the question and the rows."""

import math
from typing import get_args
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fedmq_core.learning.bands import Band
from fedmq_core.learning.predictor import Predictor, Scaling
from fedmq_core.learning.questions import Question
from fedmq_core.learning.questions.counts import Census, Magnitudes
from fedmq_core.learning.questions.evaluation import Outcomes
from fedmq_core.learning.questions.training import (
    FEWEST_ROWS_TIMED,
    Gradient,
    LocalEpochs,
    NewtonTerms,
)
from fedmq_core.learning.rows import MAX_ROWS, NO_CLASS, Rows
from fedmq_core.privacy.door import Sharing
from fedmq_core.privacy.grid import MIN_SHARE_DEVIATION
from fedmq_core.privacy.secure_sum.graph import sharers
from tests.support.questions import SCALING, SPEND, door_for, loss, questions

NOTHING = Rows(np.empty((0, 2)), np.empty(0, np.int64))

mechanisms = pytest.mark.parametrize("mechanism", ["gaussian", "laplace"])
units = pytest.mark.parametrize("unit", ["row", "device"])


def float32s(size):
    return arrays(
        np.float32, size, elements=st.floats(allow_nan=False, allow_infinity=False, width=32)
    )


each_question = pytest.mark.parametrize("question", questions(np.zeros(9)), ids=lambda q: q.kind)


def blanked(rows, position):
    features, labels = rows.features.copy(), rows.labels.copy()
    features[position], labels[position] = np.nan, NO_CLASS if labels.dtype.kind == "i" else np.nan
    return Rows(features, labels, rows.periods)


def among(cohort, quorum):
    return Sharing(cohort, sharers(cohort, quorum))


def no_masks(size):
    return np.zeros(size, np.uint64)


def test_these_tests_cover_every_kind_of_question():
    covered = {type(each) for measured in (0, 1) for each in questions(np.zeros(3), None, measured)}
    assert set(get_args(get_args(Question)[0])) - covered == {NewtonTerms}
    with pytest.raises(ValueError, match="no bound"):
        door_for(NewtonTerms(scaling=SCALING, weights=np.zeros(3), clip=1.0))


@mechanisms
@units
@pytest.mark.parametrize("measured", [False, True])
@settings(max_examples=50)
@given(features=arrays(np.float64, (5, 2), elements=st.floats()), data=st.data())
def test_leaving_out_any_period_or_device_costs_no_more_than_was_charged(
    mechanism, unit, measured, features, data
):
    weights = data.draw(float32s(3 if measured else data.draw(st.sampled_from([3, 9, 18]))))
    whitening = data.draw(st.none() | float32s(6))
    numbers = st.floats(allow_nan=False, allow_infinity=False) if measured else st.integers(0, 1)
    labels = np.array(data.draw(st.lists(numbers, min_size=1, max_size=5)))
    periods = np.sort(data.draw(arrays(np.int64, len(labels), elements=st.integers(0, 3))))
    rows = Rows(features[: len(labels)], labels, periods * (unit == "row"))
    chosen = rows.periods == data.draw(st.sampled_from(rows.periods.tolist()))
    without = data.draw(st.sampled_from([blanked(rows, chosen), rows[~chosen]]))
    for question in questions(weights, whitening, measured):
        door, charges = door_for(question, mechanism, unit), []
        door.answer(rows, charges.append, None, whole_noise=False)
        ((_, on_rows), (_, on_device)) = charges[0]
        measure = "rho" if mechanism == "gaussian" else "pure"
        assert loss(door, mechanism, rows, without) <= getattr(on_rows, measure)
        if unit == "device":
            assert loss(door, mechanism, rows, NOTHING) <= getattr(on_device, measure) == SPEND


@pytest.mark.parametrize("size", range(1009, 1025))
def test_rounding_gives_no_row_a_say_in_how_others_count(size):
    """These weights cancel, so the order in which BLAS adds them up decides each prediction."""
    generator = np.random.default_rng(size)
    scaling = Scaling(centre=np.full(8, -1e6), spread=np.ones(8))
    rows = Rows(np.zeros((size, 8)), np.zeros(size, np.int64))
    for _ in range(10):
        weights = generator.permutation([2.0**100, -(2.0**100), *generator.normal(0, 9, 7)])
        model = {"scaling": scaling, "weights": weights}
        for question in (Gradient(**model, clip=1.0), Outcomes(**model, priorities=[1.0, 1.0])):
            assert loss(door_for(question), "gaussian", rows, blanked(rows, 0)) <= SPEND


@mechanisms
@each_question
@pytest.mark.parametrize(("cohort", "quorum", "honest"), [(3, 2, 1), (8, 6, 5), (30, 20, 17)])
def test_the_honest_part_of_the_smallest_quorum_adds_the_whole_noise(
    question, mechanism, cohort, quorum, honest
):
    door = door_for(question, mechanism, sharing=among(cohort, quorum))
    shares = [
        door.answer(NOTHING, bool, no_masks, False)
        for _ in range(40_000 // (question.size + 1) // 2)
    ]
    integers = np.array([door.ring.extract(door.decode(share)) for share in shares])
    paid_for = door.noise.sensitivity * (
        1 / math.sqrt(2 * SPEND) if mechanism == "gaussian" else math.sqrt(2) / SPEND
    )
    tolerance = 0.03 if mechanism == "gaussian" else 0.2  # Polya shares have heavy tails
    assert integers.std() * math.sqrt(honest) == pytest.approx(paid_for, rel=tolerance)


@mechanisms
@pytest.mark.parametrize(("masks", "whole_noise"), [(None, False), (no_masks, True)])
def test_without_masks_or_by_its_owners_choice_a_device_adds_the_whole_noise(
    mechanism, masks, whole_noise
):
    question = Magnitudes(columns=[0] * 400, bins=64, smallest=1.0, ratio=2.0)
    door = door_for(question, mechanism, sharing=among(1000, 1000))
    total = door.read(door.decode(door.answer(NOTHING, bool, masks, whole_noise)), 1, 1)
    assert total.values.std() == pytest.approx(total.noise, rel=0.05)
    assert total.noise > question.bound / math.sqrt(2 * SPEND)


@each_question
def test_a_share_is_never_too_fine_for_the_integers(question):
    door = door_for(question, sharing=among(10_000, 10_000), spend=700)
    assert door.noise.deviation / math.sqrt(9000) >= MIN_SHARE_DEVIATION


@mechanisms
@units
@pytest.mark.parametrize("spend", [1e-3, SPEND, 700])
@pytest.mark.parametrize("cohort", [3, 200, 10_000])
def test_the_largest_sum_does_not_wrap_and_passes_as_honest(mechanism, unit, spend, cohort):
    question, rows = Magnitudes(columns=[0], bins=2, smallest=1.0, ratio=2.0), 2000
    door = door_for(question, mechanism, unit, among(cohort, cohort), spend, rows)
    periods = np.arange(rows) * (unit == "row")
    fullest = door.integers(Rows(np.ones((rows, 2)), np.zeros(rows, np.int64), periods))
    far_tail = int(door.noise.tail * door.noise.deviation)
    for noise in (far_tail, -far_tail):
        summed = door.ring.embed(fullest + noise) * np.uint64(cohort)
        assert (door.ring.extract(summed) == (fullest + noise) * cohort).all()
    total = door.read(door.ring.embed(fullest) * np.uint64(cohort), cohort, 0)
    assert total.rows == cohort * (rows if unit == "row" else 1)
    with pytest.raises(ValueError, match="impossible"):
        door.read(door.ring.embed(fullest * 2 + 2 * far_tail) * np.uint64(cohort), cohort, 0)


@mechanisms
def test_the_largest_job_fits_the_ring(mechanism):
    scaling = Scaling(centre=np.zeros(2000), spread=np.ones(2000))
    question = Gradient(scaling=scaling, weights=np.zeros(2001 * 100), clip=1.0)
    door = door_for(question, mechanism, sharing=among(10_000, 6667), rows=MAX_ROWS)
    assert door.ring.width >= 7


@pytest.mark.parametrize("records", [1, 10, 1000])
def test_neither_labels_nor_a_screen_nor_a_few_more_rows_change_the_steps_of_local_epochs(records):
    """Or a coordinator could time a row's label or value out of a device."""
    terms = {"epochs": 2, "batch_size": 1, "learning_rate": 0.1, "shuffle_seed": 0, "full_rows": 9}
    for label, low, moves in [(1, -1, False), (1, 99, True), (NO_CLASS, 99, False)]:
        rows = Rows(np.ones((records, 2)), np.full(records, label))
        screen = [Band(column=0, low=low, high=100)]
        question = LocalEpochs(
            scaling=SCALING, weights=np.zeros(3), screen=screen, clip=1.0, **terms
        )
        with patch.object(
            Predictor, "residuals", autospec=True, side_effect=Predictor.residuals
        ) as step:
            assert question.compute(rows).any() == moves
        assert step.call_count == 2 * FEWEST_ROWS_TIMED


@mechanisms
def test_no_answer_is_nearly_free(mechanism):
    with pytest.raises(ValueError, match="less than devices accept"):
        door_for(Census(classes=2), mechanism, spend=1e-15)
