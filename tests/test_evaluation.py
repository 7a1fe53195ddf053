"""Which rows are held out, what that costs, and whether the margins can be trusted."""

import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu

from coordinator.strategies.evaluation import evaluate_classes
from coordinator.strategies.headcount import Headcount
from edge_agent.budget.ledger import Overdrawn
from edge_agent.budget.spans import within
from edge_agent.rows.holdout import held_apart
from edge_agent.rows.permit import POSITIONS, positions_of
from fedmq_core.learning.predictor import Predictor, Scaling
from fedmq_core.learning.questions.evaluation import Outcomes
from fedmq_core.learning.rows import Rows
from fedmq_core.privacy.door import Total
from tests.support.data import readings, table_task, task, write_readings
from tests.support.ledgers import GUARANTEE, OLD, Device, job_of, numbers_in

FIRST_DEVICES_SHIFT = zlib.crc32(b"d0") / 2**32


def split(rows, shift=FIRST_DEVICES_SHIFT, holdout=0.1):
    return held_apart(np.arange(rows), holdout, shift)


@given(st.floats(0, 1), st.integers(5000, 200_000))
def test_held_out_rows_are_long_blocks_kept_apart_from_training(shift, rows):
    training, held_out = split(rows, shift)
    assert held_out.mean() == pytest.approx(0.1, abs=0.012)
    assert training.mean() > 0.85
    assert not (training & held_out).any()
    near = np.convolve(held_out, np.ones(7), "same")[1000:] > 0
    assert not (near & training[1000:]).any()
    assert held_out.sum() / np.count_nonzero(np.diff(held_out)) > 10
    assert (split(rows + 999, shift)[1][:rows] == held_out).all()


def test_the_evaluation_is_of_the_held_out_rows_and_training_never_sees_them(memory):
    features, labels = readings(4000, 0, classes=(0, 1))
    _, held_out = split(4000)
    labels[held_out & (features[:, 2] > 22)] ^= 1
    memory.add_table(features, labels, devices=1)
    model = memory.model_of(table_task(3, 2, private=False))

    truth, predicted = labels[held_out], model.predict(features[held_out])
    confusion = [[cell.value for cell in row] for row in model.evaluation.confusion]
    counts = np.bincount(2 * truth + predicted).reshape(2, 2)
    np.testing.assert_allclose(confusion, counts, atol=1e-3)
    metrics = {name: estimate.value for name, estimate in model.evaluation.metrics.items()}
    chances = model.predict_proba(features[held_out])[:, 1]
    auc = mannwhitneyu(chances[truth == 1], chances[truth == 0]).statistic / counts.sum(1).prod()
    assert metrics["accuracy"] == pytest.approx((truth == predicted).mean(), abs=1e-4)
    assert metrics["balanced_accuracy"] == pytest.approx((counts.diagonal() / counts.sum(1)).mean())
    assert metrics["auc"] == pytest.approx(auc, abs=0.02)

    labels[held_out] = 0
    memory.add_table(features, labels, devices=1)
    assert (
        memory.model_of(table_task(3, 2, private=False)).predict(features)
        == model.predict(features)
    ).all()


@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.99, 0.01], [0.95, 0.05], [1 / 6] * 6])
@pytest.mark.parametrize("noise", [0, 3, 10])
def test_margins_hold_the_truth_about_19_times_in_20(shares, noise):
    generator, classes = np.random.default_rng(0), len(shares)

    def sample(rows):
        labels = generator.choice(classes, rows, p=shares)
        return Rows(2 * np.eye(classes)[labels] + generator.normal(size=(rows, classes)), labels)

    def scoring(error):
        weights = np.eye(classes + 1, classes) + error * generator.normal(
            size=(classes + 1, classes)
        )
        scaling = Scaling(centre=np.zeros(classes), spread=np.ones(classes))
        return Predictor(scaling=scaling, weights=np.diff(weights) if classes == 2 else weights)

    question = Outcomes(**dict(scoring(0.1)), rival=scoring(0.3), priorities=[1.0] * classes)
    headcount = Headcount.read(Total(np.full(classes, 1e4), 0, 1), None, table_task(1, classes))

    def estimates(rows, noise):
        values = question.compute(sample(rows)) + generator.normal(0, noise, question.size)
        evaluation = evaluate_classes(question, Total(values, rows, 1, noise), headcount, 1)
        return evaluation.metrics | {"gain": evaluation.gain, "cell": evaluation.confusion[0][1]}

    truths = {name: estimate.value for name, estimate in estimates(600_000, 0).items()}
    truths["cell"] /= 1000
    trials = [estimates(600, noise) for _ in range(300)]
    for name, truth in truths.items():
        values, margins = np.array([(t[name].value, t[name].margin) for t in trials if name in t]).T
        assert (np.abs(values - truth) <= margins).mean() >= 0.9, name
        allowance = 0.03 * (name == "auc")  # for scores that are not normal
        assert np.median(margins) < 5 * values.std() + allowance or min(shares) < 0.1, name


def test_a_fault_that_missed_the_held_out_blocks_is_named(memory):
    features, labels = readings(5000, 0, classes=[0])
    _, held_out = split(5000)
    fault = np.flatnonzero(np.convolve(held_out, np.ones(200), "same") == 0)[-60:]
    features[fault, 0], labels[fault] = 1050, 1
    memory.add_table(features, labels, devices=1)
    report = memory.train(table_task(3, 2, private=False))
    assert "hardly any row of '1' was held out" in report.note
    assert set(memory.jobs.model(1).evaluation.metrics) == {"accuracy", "balanced_accuracy"}


def test_too_few_rows_are_reported_with_what_would_help(memory):
    memory.add("d0", write_readings(memory.folder / "few.csv", rows=200))
    note = memory.train(task()).note
    assert "held out to judge" in note
    assert "More readings, a higher epsilon" in note


@pytest.mark.parametrize("unit", ["row", "device"])
def test_evaluation_stays_inside_the_jobs_epsilon_on_both_ends(memory, unit):
    memory.add_several(6, lifetime_epsilon=500, lifetime_device_epsilon=500)
    job = memory.jobs.submit(task(privacy={"unit": unit, "epsilon": 500}))
    memory.run_until(lambda: memory.jobs.report(job).round == 4)
    memory.restart("d0")
    assert 480 < memory.finish(job).epsilon <= 500
    assert memory.jobs.rounds.closed(job)[-1].stage == "evaluation"
    assert memory.jobs.rounds.closed(job)[-1].answers == 6


def test_an_evaluation_that_fails_is_tried_again_and_then_done_without(memory):
    memory.add_several(3)
    memory.tamper = lambda packet: [] if b"outcomes" in packet.payload else [packet]
    report = memory.train(task())
    assert [round.stage for round in memory.jobs.rounds.closed(1)].count("evaluation") == 2
    assert (report.state, report.epsilon) == ("done", 3)
    assert not memory.sent_of("refusal")
    assert "not evaluated" in report.note
    assert report.promotion == "not live: it was not evaluated"


@pytest.mark.parametrize("mechanism", ["gaussian", "laplace"])
@given(st.lists(st.tuples(st.booleans(), st.floats(0.01, 0.5), st.booleans()), max_size=8))
def test_each_row_pays_for_all_that_was_asked_of_its_kind(tmp_path, mechanism, rounds):
    device, guarantee = Device(tmp_path), GUARANTEE.replace(mechanism=mechanism)
    job = job_of(guarantee=guarantee, reserve=guarantee.charge(guarantee.budget, 1))
    size, asked = 40, np.zeros((2, 200, 2))  # by kind, row and measure
    for held_out, share, grow in rounds:
        size += 10 * grow
        ready, spend = device.stance(job, device.read(OLD[:size])), share * guarantee.budget
        try:
            device.pay(ready, spend, "held_out" if held_out else "training")
        except Overdrawn:
            continue
        cost, used = guarantee.charge(spend, 1).rows, list(map(int, numbers_in(ready.training)))
        asked[int(held_out), used] += (cost.rho, cost.pure)
        spans = within(device.ledger.balances.of(POSITIONS), [positions_of(1, 200)])
        paid = np.array([(span.spent.rho, span.spent.pure) for span in spans for _ in span.keys])
        ((_, account),) = device.ledger.jobs
        assert account.total == pytest.approx(asked[..., int(mechanism == "laplace")].max())
        assert (paid >= asked.max(axis=0) * (1 - 1e-12)).all()
