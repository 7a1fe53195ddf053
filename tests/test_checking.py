"""`fedmq-agent check` and `fedmq-agent label`, and models with a recipe on files."""

import csv
import json
import sys
import tomllib

import numpy as np
import pytest

from edge_agent.state import StateDirectory
from tests.support.fleets import run
from tests.support.format_sample import enrol
from tests.support.sources import NOON
from tests.support.waiting import wait_for

TASK = """
label = "state"
classes = ["idle", "running"]
features = ["temperature", "power"]
rows.every = "1m"
"""


@pytest.fixture
def state(tmp_path, memory):
    state = StateDirectory(tmp_path)
    enrol(memory, state, "pi", {})
    (tmp_path / "task.toml").write_text(TASK)
    for room in ("hall", "lab"):
        lines = (f"{NOON + 60 * n},{n * n % 7},{n % 5}\n" for n in range(100))
        (tmp_path / f"{room}.csv").write_text("time,temp,power\n" + "".join(lines) + "1,2,3,4\n")
    configure(state, '[[source]]\nfile = "{room}.csv"')
    return state


def configure(state, text):
    with state.settings_file.open("a") as file:
        print(text, file=file)


def agent(state, *words, **options):
    return run("fedmq-agent", *words, "--state", state.path, cwd=state.path, **options)


def test_check_leads_from_a_misfit_to_labelled_rows(state):
    misfit = agent(state, "check", "--task", "task.toml", fails=True)
    assert "missing: 'temperature'; if 'temp' is meant" in misfit.stdout
    assert "Skipped 2: lines with more cells" in misfit.stdout
    configure(state, 'rename.temp = "temperature"')
    for value, start, room in [("idle", "12:00", "--all-rooms"), ("On", "12:30", "--room=lab")]:
        agent(
            state, "label", "state", value, "--from", f"2027-01-15 {start}Z", "--for", "20m", room
        )
    agent(
        state,
        "label",
        "state",
        "Running",
        "--from",
        "2027-01-15T13:00Z",
        "--to",
        "2027-01-15T13:10Z",
    )

    fit = json.loads(agent(state, "check", "--task", "task.toml", "--json").stdout)["task"]
    assert (fit["problem"], fit["missing"], fit["unknown_labels"]) == (None, {}, {"On": 1})
    assert fit["rooms"]["hall"]["classes"] == {"idle": 20, "running": 10}
    listed = json.loads(agent(state, "label", "--remove", 2, "--json").stdout)
    assert [mark["id"] for mark in listed["marks"]] == [1, 3]
    assert tomllib.loads(agent(state, "check", "--label", "state").stdout)["classes"] == [
        "idle",
        "Running",
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("state on", "give --last, or --from"),
        ("state --last 5m", "name and its value"),
        ("state on --last soon", "should be a time"),
        ("state on --from 01/02/2027 --for 1h", "day or its month first"),
        ("state on --from 23:00 --to 01:00", "crosses midnight"),
        ("--remove 9", "no mark 9"),
    ],
)
def test_a_mistake_in_a_mark_gets_a_message(state, words, message):
    assert message in agent(state, "label", *words.split(), fails=True).stderr


def test_a_task_is_drafted_from_a_script_that_is_heard_for_a_moment(tmp_path):
    program = "for n in range(30): print(f'lux={n * n % 11} motion={n % 2}')"
    (tmp_path / "agent.toml").write_text(
        f"[[source]]\ncommand = {json.dumps([sys.executable, '-c', program])}"
    )
    draft = agent(StateDirectory(tmp_path), "check", "--label", "motion", "--listen", 1.5).stdout
    assert tomllib.loads(draft)["features"] == ["lux"]


def test_a_recipe_goes_from_the_task_through_the_model_file_to_predict(tmp_path):
    (tmp_path / "devices").mkdir()
    generator, states = np.random.default_rng(0), np.arange(8000) // 400 % 2
    for name in ("devices/a.csv", "devices/b.csv", "test.csv"):
        swings = np.where(generator.random(8000) < 0.001, -200, generator.normal(0, 1 + 2 * states))
        np.savetxt(tmp_path / name, np.c_[swings, states], "%g", ",", header="x,y", comments="")
    task = 'label = "y"\nclasses = [0, 1]\nfeatures = ["x"]\nmissing = [-200]\n'
    task += "rows = {every = 20, window = 40}"
    (tmp_path / "task.toml").write_text(task)
    command = [
        "fedmq",
        "simulate",
        "devices",
        "--task",
        "task.toml",
        "--test",
        "test.csv",
        "--json",
    ]
    report = json.loads(run(*command, "--epsilon", 10, "--out", "m.json", cwd=tmp_path).stdout)
    assert report["accuracy"] > 0.9
    assert report["protects"] == "80 records"
    sweep = json.loads(run(*command, "--sweep", 10, "--runs", 1, cwd=tmp_path).stdout)
    assert sweep["pooled"]["best"] > 0.9

    rows = list(
        csv.DictReader(
            run("fedmq", "predict", "m.json", "test.csv", cwd=tmp_path).stdout.splitlines()
        )
    )
    assert [int(row["record"]) for row in rows] == list(range(40, 8001, 20))
    right = [
        row["prediction"] == str(states[int(row["record"]) - 1])
        for row in rows
        if row["prediction"]
    ]
    assert len(right) < len(rows)
    assert np.mean(right) == report["accuracy"]


def test_check_shows_at_once_what_a_running_agent_has_heard_and_skipped(fleet):
    fleet.fedmq("init")
    fleet.start_broker()
    fleet.start_daemon("coordinator")
    fleet.join("pi", fleet.fedmq("invite", "pi").stdout.strip())
    state = StateDirectory(fleet.folder / "pi")
    script = "import time; time.sleep(1); print('t=21.5'); print('1,2,3'); time.sleep(99)"
    state.save_settings({"source": [{"command": [sys.executable, "-c", script]}]})
    fleet.start_agent("pi")
    wait_for(lambda: "connected" in fleet.log("pi"))

    def report():
        return json.loads(agent(state, "check", "--json").stdout)

    assert report()["columns"]["t"] == {"count": 1, "mean": 21.5}
    assert "`columns`" in next(iter(wait_for(lambda: report()["skipped_because"])))
