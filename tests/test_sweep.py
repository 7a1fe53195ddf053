"""`fedmq simulate --sweep`."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest

from fedmq.sweep.findings import Findings, Runs
from fedmq.sweep.plot import BOTTOM, TOP, plot
from fedmq.sweep.rows import set_aside
from fedmq.sweep.training import MOST_DEVICES_ALONE
from tests.support.data import task, write_readings, write_table
from tests.support.flats import stored
from tests.support.fleets import run
from tests.support.sensor_logs import SensorLog
from tests.support.sources import cells


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """No device has seen every class."""
    folder = tmp_path_factory.mktemp("devices")
    for seed, classes in enumerate([(0, 1), (1, 2), (0, 2)]):
        write_readings(folder / f"{seed}.csv", seed=seed, classes=classes)
    return folder


def swept(folder, *options):
    return json.loads(run("fedmq", "simulate", folder, *options, "--json").stdout)


def drawn(svg, tag):
    return ElementTree.fromstring(svg).findall(f"{{http://www.w3.org/2000/svg}}{tag}")


def findings(private, pooled, alone, label="y", metric="accuracy"):
    return Findings(label, metric, 3, 100, None, private, pooled, alone)


def test_a_sweep_sets_privacy_beside_the_baselines(folder, tmp_path):
    test = write_readings(tmp_path / "test.csv", rows=700, seed=9)
    found = swept(folder, "--label", "state", "--sweep", "10,3,3", "--runs", 2, "--test", test)
    assert (found["metric"], found["test_rows"], found["set_aside"]) == ("accuracy", 700, None)
    assert [(each["epsilon"], len(each["scores"])) for each in found["private"]] == [
        (3, 2),
        (10, 2),
    ]
    assert min(found["pooled"]["best"], found["private"][0]["median"]) > 0.9
    assert 0.5 < found["alone"]["mean"] <= found["alone"]["best"] < 0.8


def test_plot_alone_sweeps_the_defaults_on_rows_that_it_sets_aside(folder, tmp_path):
    path = tmp_path / "sweep.svg"
    table = run("fedmq", "simulate", folder, "--label", "state", "--plot", path, "--runs", 1).stdout
    assert all(each in table for each in ("epsilon 0.1", "epsilon 10", "pooled", "alone, best"))
    assert "600 rows that were set aside: the last 20% of each device's file" in table
    texts = " ".join(each.text for each in drawn(path.read_text(), "text"))
    assert all(each in texts for each in ("log scale", "pooled", "best device", "mean device"))


@pytest.mark.parametrize(
    ("count", "earlier", "last"), [(100, range(78), range(80, 100)), (1, [], [])]
)
def test_rows_are_set_aside_from_the_end_after_a_gap(count, earlier, last):
    device = stored({"log": (np.arange(count), {"n": np.arange(count)})}, at_once=7)
    assert [list(map(int, cells(it, "n"))) for it in set_aside(device)] == [[*earlier], [*last]]


def test_a_sweep_protects_periods_as_a_job_does(tmp_path):
    for name in "abc":
        SensorLog(tmp_path / f"{name}.csv", pace=7200).add(900)
    found = swept(tmp_path, "--label", "state", "--sweep", "3,100", "--runs", 1)
    assert [each["protects"] for each in found["private"]] == [["1h"], ["1d"]]


def test_failed_runs_are_shown_and_the_sweep_goes_on(tmp_path):
    write_readings(tmp_path / "a.csv", rows=60)
    (tmp_path / "b.csv").write_text("pressure,vibration,temperature,state\n1,2,3,unheard of\n")
    task(private=False, schedule={"every": "1d"}).save(tmp_path / "task.toml")
    options = ["--task", tmp_path / "task.toml", "--sweep", "0.01,100", "--runs", 1]
    found = swept(tmp_path, *options)
    drowned, clear = found["private"]
    assert (drowned["median"], clear["failures"]) == (None, [])
    assert "through the noise" in drowned["failures"][0]
    assert (len(found["alone"]["scores"]), len(found["alone"]["failures"])) == (1, 1)
    table = run("fedmq", "simulate", tmp_path, *options).stdout
    assert all(each in table for each in ("failed", "1 of 2", "Failed: the devices hold no rows"))


@pytest.mark.parametrize("metric", ["balanced_accuracy", "r2"])
def test_the_score_suits_the_label(tmp_path, metric):
    features = np.random.default_rng(0).normal(size=(1000, 2))
    labels = features.sum(axis=1) if metric == "r2" else features[:, 0] > 1.5
    write_table(tmp_path / "a.csv", features, labels)
    found = swept(tmp_path, "--label", "y", "--sweep", 10, "--runs", 1)
    assert found["metric"] == metric
    assert found["pooled"]["best"] > 0.9


def test_only_a_sample_of_many_devices_trains_alone(tmp_path):
    for seed in range(MOST_DEVICES_ALONE + 2):
        write_readings(tmp_path / f"{seed}.csv", rows=30, seed=seed)
    options = ["--label", "state", "--sweep", 3, "--runs", 1, "--rounds", 1]
    assert "A sample of 30 of the 32 devices" in run("fedmq", "simulate", tmp_path, *options).stdout


def test_the_plot_has_a_log_axis_and_puts_higher_scores_higher():
    private = {0.1: Runs([0.5, 0.6, 0.9]), 1.0: Runs([0.7]), 10.0: Runs([0.8])}
    svg = plot(findings(private, Runs([0.8]), Runs([0.8])))
    *_, line = drawn(svg, "polyline")
    x, y = np.array([point.split(",") for point in line.get("points").split()], float).T
    assert np.diff(x, 2) == pytest.approx(0, abs=0.2) == np.diff(y, 2)
    assert y[0] > y[2]
    names = [float(each.get("y")) for each in drawn(svg, "text") if "80.0%" in each.text[1:]]
    assert np.diff(names).min() >= 13


@pytest.mark.parametrize("scores", [[], [1.0], [0.0], [-40.0], [-40.0, 0.99]])
def test_any_scores_and_any_label_can_be_drawn(scores):
    runs = Runs(scores, ["no rows"])
    svg = plot(findings({3.0: runs}, runs, runs, label="<a&b>\x01°", metric="r2"))
    assert drawn(svg, "title")[0].text.startswith("<a&b> °")
    assert "1 failed" in svg
    assert all(TOP <= float(dot.get("cy")) <= BOTTOM for dot in drawn(svg, "circle")[1:])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--sweep 1,x", "such as 0.5,1,3"),
        ("--sweep 0", "above 0"),
        ("--sweep 1,5000", "--sweep: privacy.epsilon"),
        ("--sweep --epsilon 1", "Leave out --epsilon"),
        ("--sweep --out m.json", "keeps no model"),
        ("--runs 0", "from 1 to 1000"),
        ("--plot sweep.png", "Name a .svg file"),
        ("--plot absent/sweep.svg", "cannot write"),
    ],
)
def test_a_mistake_gets_a_message_before_any_run(folder, options, message):
    command = ["fedmq", "simulate", ".", "--label", "state", *options.split()]
    errors = run(*command, cwd=folder, fails=True).stderr
    assert message in errors
    assert "run 1 of" not in errors
