"""`fedmq.load_model` and `fedmq.simulate`."""

import json
import subprocess
import sys

import numpy as np
import pytest

import fedmq
from tests.support.data import (
    CLASSES,
    FEATURES,
    readings,
    table_task,
    task,
    write_readings,
    write_table,
)
from tests.support.fleets import run

X, POSITIONS = readings(200, seed=7)
Y = [CLASSES[position] for position in POSITIONS]
COLUMNS = dict(zip(FEATURES, X.T, strict=True))


class Frame:
    """What data frames have in common."""

    def __init__(self, columns):
        self._columns = columns
        self.columns = list(columns)

    def __getitem__(self, name):
        return self._columns[name]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("devices")
    for seed, name in enumerate(["a.csv", "b.csv", "c.csv", "test.csv"]):
        write_readings(folder / name, seed=seed)
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return fedmq.simulate(str(folder), label="state", test=folder / "test.csv")


def with_classes(model, path, classes):
    model.save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"classes": classes}))
    return fedmq.load_model(path)


def in_fresh_python(script, *arguments):
    command = [sys.executable, "-c", script, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_a_simulation_is_private_by_default_and_predicts_like_an_estimator(model):
    assert (model.guarantee.epsilon, model.guarantee.unit) == (3, "row")
    assert (model.report.state, model.report.round) == ("done", 20)
    assert model.test_scores["accuracy"] > 0.9
    assert model.evaluation.metrics["accuracy"].margin > 0
    assert (list(model.classes_), list(model.feature_names_in_)) == (CLASSES, FEATURES)
    assert model.n_features_in_ == 3
    assert model.score(X, Y) == (model.predict(X) == Y).mean() > 0.9
    assert (model.classes_[model.predict_proba(X).argmax(axis=1)] == Y).mean() > 0.9
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_options_override_the_task(folder, tmp_path, model):
    task(rounds=9).save(path := tmp_path / "task.toml")
    plain = fedmq.simulate(folder, task=path, no_privacy=True, strategy="fedprox", rounds=2)
    assert (plain.report.strategy, plain.report.round) == ("fedprox", 2)
    assert (plain.guarantee, plain.test_scores) == (None, {})
    model.save(tmp_path / "start.json")
    later = fedmq.simulate(folder, task=path, epsilon=np.int64(2), start=tmp_path / "start.json")
    assert later.report.epsilon == 2 < later.guarantee.epsilon


def test_a_saved_model_loads_as_it_was(model, tmp_path):
    for name in ("m.json", "m.h", "m.onnx"):
        model.save(str(tmp_path / name))
    loaded = fedmq.load_model(str(tmp_path / "m.json"))
    assert (loaded.predict_proba(X) == model.predict_proba(X)).all()
    assert (loaded.guarantee, loaded.evaluation) == (model.guarantee, model.evaluation)
    with pytest.raises(fedmq.UserError, match="an export for other programs"):
        fedmq.load_model(tmp_path / "m.onnx")


@pytest.mark.parametrize(
    "given",
    [
        X.tolist(),
        {"note": Y, **dict(reversed(COLUMNS.items()))},
        Frame({name.upper(): column for name, column in reversed(COLUMNS.items())} | {0: Y}),
        np.rec.fromarrays(X.T[::-1], names=FEATURES[::-1]),
    ],
    ids=["lists", "mapping", "frame", "structured"],
)
def test_rows_come_in_order_or_by_name(model, given):
    assert (model.predict_proba(given) == model.predict_proba(X)).all()


def test_values_may_be_missing_and_rows_may_be_none(model):
    assert (model.predict_proba([[None, 0, 20]]) == model.predict_proba([[np.nan, 0, 20]])).all()
    assert model.predict(X[:0]).shape == (0,)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (X[0], r"For one row, give \[row\]"),
        (X[:, :1], r"\(200, 1\), not \(rows, 3\)"),
        (X[None], r"not \(rows, 3\)"),
        ([[1, 2, 3], [1, 2]], "rows of one length"),
        ([["a", 2, 3]], "not an array of numbers"),
        ({"presure": [1], "vibration": [1], "temperature": [1]}, "Did you mean 'presure'"),
        (COLUMNS | {"vibration": [1]}, "'vibration' has 1 values"),
        (dict.fromkeys(FEATURES, 1), r"as \[value\]"),
    ],
)
def test_a_wrong_shape_gets_a_message(model, given, message):
    with pytest.raises(ValueError, match=message):
        model.predict(given)


def test_integer_classes_compare_with_integers(model, tmp_path):
    numbered = with_classes(model, tmp_path / "m.json", ["-1", "0", "1.0"])
    assert numbered.classes_.dtype == np.int64
    for y in (POSITIONS - 1, POSITIONS - 1.0, (POSITIONS - 1).astype(str)):
        assert numbered.score(X, y) == (numbered.predict(X) == POSITIONS - 1).mean() > 0.9
    mixed = with_classes(model, tmp_path / "m.json", ["0", "1", "2.5"])
    assert list(mixed.classes_) == ["0", "1", "2.5"]


def test_score_counts_an_unknown_class_as_a_mistake_and_checks_the_length(model):
    assert model.score(X, ["other"] * len(X)) == 0
    with pytest.raises(ValueError, match="a label for each"):
        model.score(X, Y[:1])


def test_a_linear_model_predicts_numbers(tmp_path):
    y = 500 + 3 * X[:, 0] - X[:, 2]
    write_table(tmp_path / "a.csv", X, y)
    linear = fedmq.simulate(tmp_path, "y", no_privacy=True)
    assert linear.score(X, y) > 0.99
    np.testing.assert_allclose(linear.predict(X), y, rtol=1e-3)
    with pytest.raises(fedmq.UserError, match="no probabilities"):
        linear.predict_proba(X)


@pytest.mark.parametrize("stated_in", ["the task", "the options", "the options, with no task"])
def test_the_numbers_in_missing_are_gaps_as_for_the_command(tmp_path, stated_in):
    y, marked = 500 + 3 * X[:, 0] - X[:, 2], X.copy()
    marked[::5, 0] = -200
    data = write_table(tmp_path / "a.csv", marked, y)
    in_task = [-200] * (stated_in == "the task")
    table_task(3, missing=in_task).save(tmp_path / "task.toml")
    options = {"label": "y"} if "no task" in stated_in else {"task": tmp_path / "task.toml"}
    options |= {} if in_task else {"missing": [-200]}
    simulated = fedmq.simulate(tmp_path, no_privacy=True, **options)
    simulated.save(tmp_path / "m.json")
    printed = np.loadtxt(run("fedmq", "predict", tmp_path / "m.json", data).stdout.split()[1:])
    for linear in (simulated, fedmq.load_model(tmp_path / "m.json")):
        assert linear.missing == [-200]
        np.testing.assert_allclose(linear.predict(marked), printed, rtol=1e-8)
        assert linear.score(marked, y) > 0.6
    assert (marked[::5, 0] == -200).all()
    with pytest.raises(ValueError, match="y has missing"):
        simulated.score(X[:2], [-200, 3500])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either label"),
        ({"label": "stat"}, "Did you mean 'state'"),
        ({"label": "state", "epsilon": 1, "no_privacy": True}, "Keep one"),
        ({"label": "state", "epsilon": 0}, "privacy.epsilon"),
        ({"label": "state", "model": "forest"}, "logistic"),
    ],
)
def test_a_wrong_option_gets_a_message(folder, options, message):
    with pytest.raises(fedmq.UserError, match=message):
        fedmq.simulate(folder, **options)


def test_a_job_with_no_model_raises(folder, tmp_path):
    task(private=False, classes=["x", "y"]).save(tmp_path / "task.toml")
    with pytest.raises(fedmq.UserError, match="hold no rows"):
        fedmq.simulate(folder, task=tmp_path / "task.toml")


def test_the_import_is_light_and_loading_needs_only_a_device_install(model, tmp_path):
    model.save(tmp_path / "m.json")
    script = """if True:
        import sys, fedmq, fedmq.cli
        assert not {"numpy", "pydantic"} & set(sys.modules)
        fedmq.load_model(sys.argv[1]).predict([[1, 2, 3]])
        assert not {"amqtt", "coordinator", "onnx", "pandas"} & set(sys.modules)
    """
    in_fresh_python(script, tmp_path / "m.json")


def test_a_simulation_prints_nothing_even_when_it_has_warnings(folder):
    script = """if True:
        import logging, sys, fedmq
        fedmq.simulate(sys.argv[1], "state", strategy="fedavg", rounds=1)
        assert not logging.root.handlers and logging.root.level == logging.WARNING
    """
    in_fresh_python(script, folder)
