import numpy as np
import pytest

from coordinator.strategies.scaling import Survey
from fedmq_core.learning.predictor import Scaling
from fedmq_core.learning.questions.training import Gradient
from fedmq_core.learning.rows import Rows
from fedmq_core.privacy.door import Total
from tests.support.data import CLASSES, accuracy, readings, task, write_readings, write_rows


def plain_loop(devices, classes, strategy, rates, by_rows, epochs, batch_size, learning_rate):
    """The papers' algorithms, sharing no code with fedmq."""
    weights = np.zeros((devices[0][0].shape[1], classes if classes > 2 else 1))
    mean, mean_square = 0, 0
    for round_index, server_rate in enumerate(rates):
        local_weights = []
        for inputs, labels in devices:
            local, shuffler = weights.copy(), np.random.default_rng(round_index)
            for _ in range(epochs):
                order = shuffler.permutation(len(labels))
                for start in range(0, len(labels), batch_size):
                    x, y = (each[order[start : start + batch_size]] for each in (inputs, labels))
                    if classes == 2:
                        error = 1 / (1 + np.exp(-x @ local)) - y[:, None]
                    else:
                        odds = np.exp(x @ local)
                        error = odds / odds.sum(axis=1, keepdims=True) - np.eye(classes)[y]
                    pull = 0.1 * (local - weights) if strategy == "fedprox" else 0
                    local -= learning_rate * (x.T @ error / len(y) + pull)
            local_weights.append(local)
        shares = [len(labels) if by_rows else 1 for _, labels in devices]
        change = np.average(local_weights, axis=0, weights=shares) - weights
        if strategy == "fedadam":
            mean, mean_square = 0.9 * mean + 0.1 * change, 0.99 * mean_square + 0.01 * change**2
            change = mean / (np.sqrt(mean_square) + 0.01)
        weights += server_rate * change
    return weights


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("weighting", ["rows", "equal"])
@pytest.mark.parametrize("strategy", ["fedavg", "fedprox", "fedadam"])
def test_fedavg_and_its_kin_match_a_plain_loop(memory, strategy, classes, weighting):
    held = [readings(rows, rows, range(classes)) for rows in (37, 150, 401)]
    held.append(readings(90, 0, classes=[1]))
    for number, rows in enumerate(held):
        memory.add(f"d{number}", write_rows(memory.folder / f"{number}.csv", *rows))
    local = {"epochs": 2, "batch_size": 16, "learning_rate": 0.2}
    schedule = [{"rate": 0.1, "rounds": 10}, {"rate": 0.01}]
    fedavg = {**local, "weighting": weighting, "server_rate": schedule}

    training = {"strategy": strategy, "rounds": 13}
    sections = {"training": training, "fedavg": fedavg, "evaluation": {"holdout": 0}}

    report = memory.train(task(False, classes=CLASSES[:classes], **sections))

    model = memory.jobs.model(report.id)
    devices = [
        (np.column_stack([(features - model.centre) / model.spread, np.ones(len(labels))]), labels)
        for features, labels in held
    ]
    rates = [0.1] * 10 + [0.01] * 3
    expected = plain_loop(devices, classes, strategy, rates, weighting == "rows", **local)
    assert np.abs(expected).max() > 0.4
    np.testing.assert_allclose(model.weights, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("private", [True, False])
def test_devices_that_each_hold_one_class_learn_all_three(memory, private):
    for label in range(3):
        memory.add(
            f"d{label}", write_readings(memory.folder / f"{label}.csv", 1500, label, [label])
        )
    report = memory.train(task(private, rounds=20))
    assert accuracy(memory.jobs.model(report.id)) > 0.93


def test_private_fedavg_learns_once_the_noise_is_small(memory):
    memory.add_several(6, lifetime_epsilon=1000)
    fedavg = task(privacy={"epsilon": 500}, training={"strategy": "fedavg", "rounds": 3})
    assert accuracy(memory.jobs.model(memory.train(fedavg).id)) > 0.8


@pytest.mark.parametrize("private", [True, False])
def test_scaling_finds_features_in_any_unit(memory, private):
    centres = np.array([101_325, 0.002, -273.0, 0, 52.1234, 1.7e9])
    spreads = np.array([40, 0.0003, 0.5, 1e6, 0.001, 3e4])
    names = [f"f{number}" for number in range(6)]
    for seed in range(3):
        generator = np.random.default_rng(seed)
        features = centres + spreads * generator.normal(size=(3000, 6))
        features[generator.random(features.shape) < 0.1] = np.nan
        features[:3] = 1e30  # a broken sensor
        labels = generator.integers(3, size=3000)
        memory.add(f"d{seed}", write_rows(memory.folder / f"{seed}.csv", features, labels, names))
    model = memory.jobs.model(memory.train(task(private, rounds=1, features=names)).id)
    if private:  # the budget buys only as much precision as whitening needs
        assert (np.abs(model.centre - centres) < model.spread).all()
        assert (np.abs(np.log(model.spread / spreads)) < np.log(4)).all()
    else:
        assert (np.abs(model.centre - centres) < 0.3 * spreads).all()
        np.testing.assert_allclose(model.spread, spreads, rtol=0.1)


@pytest.mark.parametrize("private", [True, False])
def test_constant_zero_and_empty_columns_do_no_harm(memory, private):
    names = ["pressure", "vibration", "temperature", "constant", "zero", "empty"]
    for seed in range(3):
        features, labels = readings(2000, seed)
        padded = np.hstack([features, np.tile([7.5, 0, np.nan], (2000, 1))])
        memory.add(f"d{seed}", write_rows(memory.folder / f"{seed}.csv", padded, labels, names))
    model = memory.jobs.model(memory.train(task(private, rounds=20, features=names)).id)
    features, labels = readings(1000, 9)
    padded = np.hstack([features, np.tile([7.5, 0, np.nan], (1000, 1))])
    assert (model.predict(padded) == labels).mean() > 0.93


@pytest.mark.parametrize("private", [True, False])
def test_a_task_whose_classes_match_no_label_fails_early(memory, private):
    memory.add_several(3)
    report = memory.train(task(private, classes=["open", "closed"]))
    assert (report.state, report.rounds) == ("failed", 1 + private)
    assert "no rows with one of the task's classes" in report.note


def test_stray_noise_never_makes_a_column_look_far_wider_than_it_is():
    generator = np.random.default_rng(0)
    spreads = 10 ** generator.uniform(-4, 4, 400)
    features = spreads * (generator.normal(size=(2000, 400)) + generator.choice([0, 3, 2500], 400))
    rows, survey = Rows(features, np.zeros(2000)), Survey.start(400, {}, {}, noisy=True)
    while question := survey.question():
        counts = question.compute(rows) + generator.normal(0, 40, question.size)
        survey = survey.after(question, Total(counts, 2000, 1, noise=40), rows=2050)
    assert np.mean(survey.scaling.spread > 8 * spreads) < 0.006


def test_what_is_kept_between_rounds_never_changes_an_answer():
    generator = np.random.default_rng(0)
    table = generator.normal(size=(9000, 3)), generator.integers(3, size=9000)
    kept, scaling = Rows(*table), Scaling(centre=np.zeros(3), spread=np.ones(3))
    question = Gradient(scaling=scaling, weights=np.zeros(12), clip=1.0)
    for change in [
        {},
        {"weights": np.arange(12.0)},
        {"whitening": np.arange(10.0)},
        {"whitening": np.ones(10)},
        {"scaling": scaling.replace(centre=np.ones(3))},
        {"scaling": scaling.replace(centre=np.ones(3), spread=np.full(3, 2.0))},
        {"whitening": None},
    ]:
        question = question.replace(**change)
        assert (question.compute(kept) == question.compute(Rows(*table))).all()
