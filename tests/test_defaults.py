"""One set of defaults on simulated data of many shapes, against the best possible model."""

import numpy as np
import pytest

from fedmq_core.learning.predictor import softmax
from tests.support.data import table_task
from tests.support.memory import body

TEST_ROWS = 5000

privacy = pytest.mark.parametrize("private", [True, False])


def classes_data(rows, features, shares, distance=3.0):
    """Correlated features in awkward units, the labels, and each class's true probability."""
    generator, rank = np.random.default_rng(0), min(features, 8)
    labels = generator.choice(len(shares), rows + TEST_ROWS, p=shares)
    centres = generator.normal(size=(len(shares), rank))
    centres *= distance / np.linalg.norm(centres[0] - centres[1])
    hidden = centres[labels] + generator.normal(size=(len(labels), rank))
    chances = softmax(hidden @ centres.T - (centres**2).sum(axis=1) / 2 + np.log(shares))
    mixing = np.eye(rank, features) + 0.5 * generator.normal(size=(rank, features))
    seen = hidden @ mixing + 0.02 * generator.normal(size=(len(labels), features))
    seen = seen * 10 ** generator.uniform(-3, 3, features)
    seen[:, 0] = 101_325 + 40 * seen[:, 0] / seen[:, 0].std()
    return seen, labels, chances


def train(memory, features, labels, task, devices=4):
    memory.add_table(features[TEST_ROWS:], labels[TEST_ROWS:], devices)
    return memory.model_of(task)


@privacy
@pytest.mark.parametrize(
    ("rows", "features", "classes", "devices"),
    [(1200, 2, 2, 3), (6000, 20, 3, 40), (20_000, 12, 20, 4), (8000, 200, 4, 3)],
)
def test_accuracy_is_near_the_best_possible(memory, private, rows, features, classes, devices):
    seen, labels, chances = classes_data(rows, features, [1 / classes] * classes, distance=4)
    model = train(memory, seen, labels, table_task(features, classes, private), devices)
    best = (chances.argmax(axis=1) == labels)[:TEST_ROWS].mean()
    assert (model.predict(seen) == labels)[:TEST_ROWS].mean() > best - (0.05 if private else 0.02)
    assert memory.jobs.report(1).rounds <= (30 if private else 12)


@privacy
def test_awkward_columns_do_no_harm(memory, private):
    seen, labels, chances = classes_data(8000, 4, [0.5, 0.5])
    generator = np.random.default_rng(1)
    standard = (seen[:, 1] - seen[:, 1].mean()) / seen[:, 1].std()
    gappy = np.where(generator.random(len(seen)) < 0.6, np.nan, seen[:, 2])
    extras = [
        seen[:, 3],
        standard > 1,
        np.exp(2 * standard),
        generator.standard_cauchy(len(seen)),
        gappy,
    ]
    seen = np.column_stack([seen, *extras, np.full(len(seen), 3.3)])
    model = train(memory, seen, labels, table_task(10, 2, private))
    best = (chances.argmax(axis=1) == labels)[:TEST_ROWS].mean()
    assert (model.predict(seen) == labels)[:TEST_ROWS].mean() > best - 0.03


@pytest.mark.parametrize(
    ("private", "strategy"), [(True, "auto"), (False, "auto"), (False, "fedavg")]
)
@pytest.mark.parametrize("shares", [[0.97, 0.03], [0.6, 0.37, 0.03]])
def test_a_rare_fault_is_reported_and_its_probability_stays_true(memory, private, strategy, shares):
    seen, labels, chances = classes_data(20_000, 6, shares, distance=1.5)
    task = table_task(6, len(shares), private, training={"strategy": strategy})
    model = train(memory, seen, labels, task)
    faults = labels == len(shares) - 1
    best = ((chances / shares).argmax(axis=1) == labels)[faults].mean()
    assert (model.predict(seen) == labels)[faults].mean() > best - 0.15
    assert model.predict_proba(seen)[:, -1].mean() == pytest.approx(0.03, abs=0.02)


def test_balance_can_be_turned_off(memory):
    seen, labels, _ = classes_data(10_000, 3, [0.97, 0.03], distance=0.7)
    model = train(memory, seen, labels, table_task(3, 2, training={"balance": False}))
    assert model.predict(seen).mean() < 0.03


def test_a_class_that_no_device_holds_is_named_and_costs_nothing(memory):
    seen, labels, chances = classes_data(6000, 5, [0.5, 0.5])
    model = train(memory, seen, labels, table_task(5, 3, privacy={"epsilon": 3, "noise": "local"}))
    assert (model.predict(seen) == labels).mean() > (chances.argmax(axis=1) == labels).mean() - 0.03
    assert "too few rows of '2'" in memory.jobs.report(1).note


@privacy
@pytest.mark.parametrize("classes", [2, 5])
def test_probabilities_are_calibrated(memory, private, classes):
    seen, labels, chances = classes_data(30_000, 6, [1 / classes] * classes, distance=2)
    model = train(memory, seen, labels, table_task(6, classes, private))
    assert np.abs(model.predict_proba(seen) - chances).mean() < 0.03


@pytest.mark.parametrize(
    ("private", "strategy"), [(True, "auto"), (False, "auto"), (False, "fedavg")]
)
def test_linear_regression_is_near_least_squares(memory, private, strategy):
    seen, _, _ = classes_data(6000, 6, [0.5, 0.5])
    generator = np.random.default_rng(2)
    standard = (seen - seen.mean(axis=0)) / seen.std(axis=0)
    truth = 400 + 30 * standard @ generator.normal(size=6)
    labels = truth + generator.normal(0, 10, len(seen))
    labels[TEST_ROWS + 50 : TEST_ROWS + 53] = [1e30, np.nan, -9999]
    model = train(
        memory, seen, labels, table_task(6, None, private, training={"strategy": strategy})
    )
    assert np.sqrt(np.mean((model.predict(seen) - truth) ** 2)) < (3 if strategy == "auto" else 8)
    mae = model.evaluation.metrics["mae"]
    assert mae.value == pytest.approx(10 * np.sqrt(2 / np.pi), abs=2 * mae.margin + 2)
    assert memory.jobs.report(1).promotion.startswith("live")


def test_declared_ranges_save_rounds_and_budget_even_when_they_are_loose(memory):
    seen, labels, chances = classes_data(6000, 3, [0.5, 0.5])
    memory.add_table(seen[TEST_ROWS:], labels[TEST_ROWS:], devices=3)
    reach = 20 * seen.std(axis=0)
    ranges = {
        f"f{n}": [seen[:, n].mean() - reach[n] / 4, seen[:, n].mean() + reach[n]] for n in range(3)
    }
    blind, told = (memory.model_of(table_task(3, 2, ranges=each)) for each in ({}, ranges))
    query = "SELECT count(*), total(spend) FROM rounds WHERE stage = 'scaling' GROUP BY job"
    (blind_rounds, blind_spend), (rounds, spend) = memory.database.execute(query)
    assert rounds < blind_rounds
    assert spend < blind_spend
    best = (chances.argmax(axis=1) == labels).mean()
    assert min((model.predict(seen) == labels).mean() for model in (blind, told)) > best - 0.02


@privacy
@pytest.mark.parametrize(
    "trap", ["sentinels", "tiny values", "a huge offset", "range in another unit"]
)
def test_a_column_is_found_despite(memory, private, trap):
    seen, labels, chances = classes_data(60_000, 2, [0.5, 0.5])
    ranges = {"f0": [900, 1100]} if trap == "range in another unit" else {}
    if trap == "sentinels":
        seen[np.random.default_rng(0).random(seen.shape) < 0.005] = -9999e3
    if trap == "a huge offset":
        seen[:, 1] = 1e8 + seen[:, 1] / seen[:, 1].std()
    if trap == "tiny values":
        seen[:, 1] *= 1e-12 / seen[:, 1].std()
    model = train(memory, seen, labels, table_task(2, 2, private, ranges=ranges))
    assert (model.predict(seen) == labels).mean() > (chances.argmax(axis=1) == labels).mean() - 0.02
    vetting = sum(round.stage == "vetting" for round in memory.jobs.rounds.closed(1))
    assert vetting <= 1
    assert memory.jobs.report(1).rounds - vetting <= (30 if private else 12)


@privacy
@pytest.mark.parametrize("wet", [0.01, 0.04, 0.3])
def test_a_label_that_is_mostly_zero_gets_true_scores_or_a_remedy(memory, private, wet):
    seen = np.random.default_rng(0).normal(size=(10_000, 2))
    rain = 50 * np.maximum(seen[:, 0] - np.quantile(seen[:, 0], 1 - wet), 0)
    memory.add_table(seen, rain, devices=4)
    report = memory.train(table_task(2, None, private))
    if report.state == "failed":
        assert private
        assert "[ranges]" in report.note
        report = memory.train(table_task(2, None, private, ranges={"y": [0, 100]}))
    model = memory.jobs.model(report.id)
    mae, true_mae = model.evaluation.metrics["mae"], np.abs(model.predict(seen) - rain).mean()
    assert mae.value == pytest.approx(true_mae, abs=2 * mae.margin + 0.3 * true_mae)


def test_only_the_weights_travel_in_later_rounds(memory):
    seen, labels, _ = classes_data(3000, 60, [0.5, 0.5])
    train(memory, seen, labels, table_task(60, 2), devices=1)
    sizes = [
        len(p.payload) for p in memory.sent_of("query") if body(p)["question"]["kind"] == "again"
    ]
    assert len(sizes) == 19
    assert max(sizes) < 61 * 4 + 250
