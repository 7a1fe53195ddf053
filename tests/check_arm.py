"""Emulated ARM agents beside native ones. It needs apt and an index, so `make test-arm` runs it."""

import json
import re
from textwrap import dedent

import numpy as np
import pytest

from fedmq_core.learning.model import Model
from tests.support.arm import ARM64, ARMHF
from tests.support.data import CLASSES, FEATURES, accuracy, readings, task, write_readings
from tests.support.fleets import RealFleet, run
from tests.support.waiting import wait_for

AGENTS = {
    "native": "fedmq-agent",
    "arm64": ARM64.agent,
    "armhf": ARMHF.agent,
    "native-2": "fedmq-agent",
}
EMULATED = ["arm64", "armhf"]
# Only the ARM devices know "idle" and "running", so no model is good without the answers of both.
CLASS_OF = {"native": 0, "arm64": 1, "armhf": 2, "native-2": 0}
WINDOWS = {"every": "1s", "window": "2s", "statistics": ["mean", "std", "slope"]}
RATE = 5  # lines a second in a log
END_OF_32_BIT_TIME = np.datetime64("2038-01-19T04:14:08")  # in Paris


class MixedFleet(RealFleet):
    def join(self, name, token, *arguments):
        run(AGENTS[name], "join", token, "--state", self.folder / name, *arguments)
        with (self.folder / name / "agent.toml").open("a") as settings:
            settings.write("\n[predictions]\nfile = 'predictions.jsonl'\n")

    def start_agent(self, name, agent=None):
        self._start(name, agent or AGENTS[name], "run", "--state", self.folder / name)

    def data(self, name):
        return self.folder / f"{name}.csv"

    def train_with_all(self, task):
        """The model of a job in which every device answered every round."""
        out = self.folder / "model.json"
        task.save(self.folder / "task.toml")
        told = self.fedmq("train", self.folder / "task.toml", "--wait", "--json", "--out", out)
        report = json.loads(told.stdout)
        rounds = self.stored.jobs.rounds.closed(report["id"])
        assert report["state"] == "done"
        assert len(rounds) == report["rounds"] > report["round"] > 0
        assert {(each.outcome, each.answers) for each in rounds} == {("counted", len(AGENTS))}
        return report, Model.load(out)

    def budget(self, name):
        shown = run(AGENTS[name], "budget", "--state", self.folder / name, "--json").stdout
        statement = json.loads(shown.replace(str(self.data(name)), "its file"))
        for job in statement["jobs"]:
            del job["started_at"]
        return statement

    def predictions(self, name):
        path = self.folder / name / "predictions.jsonl"
        whole_lines = re.findall(".*\n", path.read_text()) if path.exists() else []
        return {it["time"]: it for it in map(json.loads, whole_lines) if it["available"]}


@pytest.fixture(scope="module", autouse=True)
def boards():
    ARM64.build()
    ARMHF.build()


@pytest.fixture(autouse=True)
def zone_with_summer_time(monkeypatch):
    monkeypatch.setenv("TZ", "Europe/Paris")


@pytest.fixture
def fleet(tmp_path, mosquitto):
    fleet = MixedFleet(tmp_path)
    fleet.bring_up(mosquitto)
    yield fleet
    fleet.stop_all()


def printed_by(board, script, folder=None):
    return run(board.python, "-c", dedent(script), cwd=folder).stdout.split()


def log_lines(start, seconds, state, seed):
    """A logger's, stamped to the microsecond on the local clock."""
    values, _ = readings(RATE * seconds, seed, classes=[state])
    times = np.datetime64(start, "us") + np.arange(len(values)) * (10**6 // RATE) + 123
    lines = zip(times.astype(str), values.tolist(), strict=True)
    return "".join(f"{at},{','.join(map(str, row))},{CLASSES[state]}\n" for at, row in lines)


def write_log(path, *lines):
    path.write_text("".join([f"time,{','.join(FEATURES)},state\n", *lines]))
    return path


def add_agents_with_tables(fleet, *join_options):
    for seed, name in enumerate(AGENTS):
        write_readings(fleet.data(name), seed=seed, classes=[CLASS_OF[name]])
    fleet.add_agents(list(AGENTS), *join_options)


@pytest.mark.parametrize(("board", "integer_bits"), [(ARM64, 64), (ARMHF, 32)], ids=EMULATED)
def test_the_emulated_python_is_the_boards(board, integer_bits):
    script = "import numpy, platform; print(platform.machine(), numpy.arange(1).dtype)"
    assert printed_by(board, script) == [board.machine, f"int{integer_bits}"]


@pytest.mark.parametrize("mechanism", ["gaussian", "laplace"])
def test_a_private_job_learns_from_masked_arm_answers_and_is_charged(fleet, mechanism):
    add_agents_with_tables(fleet)
    report, model = fleet.train_with_all(task(privacy={"mechanism": mechanism}))
    assert (report["noise"], report["mechanism"]) == ("shared", mechanism)  # shares need masks
    assert min(accuracy(model, classes=[each]) for each in range(len(CLASSES))) > 0.9

    native = fleet.budget("native")
    assert [(span["first"], span["last"]) for span in native["rows"]] == [(1, 1000)]
    assert [(job["rounds"], job["epsilon"]) for job in native["jobs"]] == [(report["rounds"], 3)]
    for name in EMULATED:
        assert fleet.budget(name) == native


def test_without_privacy_the_model_is_the_one_that_native_agents_learn(fleet):
    add_agents_with_tables(fleet, "--allow-no-privacy")
    _, mixed = fleet.train_with_all(task(private=False))
    for name in EMULATED:  # a device's state can move to another kind of machine
        fleet.kill(name)
        fleet.start_agent(name, AGENTS["native"])
    _, native = fleet.train_with_all(task(private=False))
    assert accuracy(mixed) > 0.95
    assert np.allclose(mixed.weights, native.weights, atol=1e-3)


@pytest.mark.parametrize(
    "start", ["2025-07-01T09:00", str(END_OF_32_BIT_TIME - 600)], ids=["2025", "2038"]
)
def test_windows_of_a_dated_log_are_learnt_charged_and_predicted_alike(fleet, start):
    seconds = 1500
    for seed, name in enumerate(AGENTS):
        write_log(fleet.data(name), log_lines(start, seconds, CLASS_OF[name], seed))
    fleet.add_agents(list(AGENTS))
    fleet.train_with_all(task(rows=WINDOWS))

    native = fleet.budget("native")
    assert [(span["first"][:16], span["epsilon"]) for span in native["rows"]] == [(start[:16], 3)]
    for name in EMULATED:
        assert fleet.budget(name) == native

    wait_for(lambda: all("model 1 is live" in fleet.log(name) for name in AGENTS))
    end = np.datetime64(start, "s") + seconds
    for name in AGENTS:
        with fleet.data(name).open("a") as log:
            log.write("".join(log_lines(end + 20 * it, 20, it, seed=9) for it in range(3)))
    # The first windows still hold each device's own readings.
    moments = [str(end + second) for second in range(4, 60)]

    def predicted(name):
        found = {time[:19]: it for time, it in fleet.predictions(name).items()}
        return moments[-1] in found and [found[moment] for moment in moments]

    native = wait_for(lambda: predicted("native"))
    truth = np.repeat(CLASSES, 20)[4:]
    assert np.mean([each["prediction"] for each in native] == truth) > 0.85
    for name in EMULATED:
        for theirs, ours in zip(wait_for(lambda name=name: predicted(name)), native, strict=True):
            assert theirs == ours | {
                "probabilities": pytest.approx(ours["probabilities"], abs=1e-5)
            }


@pytest.mark.parametrize("name", EMULATED)
@pytest.mark.parametrize(
    "starts",
    [
        ["2025-03-30T01:58", "2025-03-30T03:00"],  # summer time begins
        ["2025-07-01T09:00", "2040-02-29T09:00", "2099-07-01T09:00"],  # a clock gone wrong
        ["1899-12-30T00:00", "2025-07-01T09:00"],  # a spreadsheet's day zero
    ],
    ids=["summer", "future", "past"],
)
def test_check_understands_a_log_as_it_does_natively(tmp_path, name, starts):
    parts = (log_lines(start, 120, state, seed=0) for state, start in enumerate(starts))
    log = write_log(tmp_path / "log.csv", *parts)
    task(rows=WINDOWS).save(tmp_path / "task.toml")
    for options in [["--task", tmp_path / "task.toml"], ["--label", "state"]]:
        native = run("fedmq-agent", "check", log, *options).stdout
        assert "pressure" in native
        assert run(AGENTS[name], "check", log, *options).stdout == native


def test_a_file_is_sampled_beyond_2_gib_on_32_bits(tmp_path):
    with (tmp_path / "log.csv").open("wb") as log:
        log.write(b"time,x\n" + b"01/02/2025 09:00,1\n" * 200)
        log.seek(3 * 2**30)  # a hole, which takes no space
        log.write(b"01/13/2025 09:00,1\n" * 200)
    script = """
        from collections import Counter

        from edge_agent.formats.data_file import DataFile
        from edge_agent.formats.options import FormatOptions

        with open("log.csv", "rb") as log:
            reader = DataFile(FormatOptions(), Counter(), forgiving=True)
            reader.seek(log, 0, log.seek(0, 2))
            clock = reader.shape.clock
        print(clock.timing, clock.order)
    """
    assert printed_by(ARMHF, script, tmp_path) == ["calendar", "month-first"]


def test_records_are_numbered_beyond_2_to_the_31_on_32_bits(tmp_path):
    """Positions outlast eviction, so a sensor at 1 kHz gets there in 25 days."""
    (tmp_path / "log.csv").write_text("x,y\n1,a\n2,b\n3,a\n4,b\n")
    script = """
        from pathlib import Path
        from edge_agent.rows.making import row_makers
        from edge_agent.rows.permit import Permit
        from edge_agent.sources.once import read_file
        from fedmq_core.tasks.task import Task

        readings = read_file(Path("log.csv"))
        later = "UPDATE blocks SET start = start + ?1, stop = stop + ?1"
        readings.store._database.execute(later, [2**31 - 2])
        readings.feeds[0].stream._find_ends()
        (maker,) = row_makers(readings, Task(label="y", features=["x"], classes=["a", "b"]).columns)
        print(*next(maker.numbers(Permit({1: [range((1 << 32) + 2, (1 << 32) + 4)]}))))
    """
    assert list(map(int, printed_by(ARMHF, script, tmp_path))) == [2**31, 2**31 + 1]
