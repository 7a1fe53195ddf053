"""Commands that need no running fleet."""

import csv
import json
import tomllib

import pytest

from coordinator.backup import back_up
from fedmq_core.errors import UserError
from fedmq_core.tasks.task import Task
from tests.support.dashboards import stored_fleet
from tests.support.data import CLASSES, FEATURES, task, write_readings
from tests.support.fleets import run
from tests.support.programs import PROGRAMS


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated")
    for seed, name in enumerate(["a.csv", "b room.CSV", "c.csv", "test.csv"]):
        write_readings(folder / name, seed=seed)
    (folder / "README.txt").write_text("Notes about the data.")
    options = ["--test", folder / "test.csv", "--out", folder / "model.json", "--json"]
    return folder, run("fedmq", "simulate", folder, "--label", "State", *options)


def test_simulate_is_private_by_default_and_does_not_train_on_its_test_file(simulated):
    _, result = simulated
    report = json.loads(result.stdout)
    assert (report["state"], report["epsilon"], report["delta"]) == ("done", 3, 1e-6)
    assert report["rounds"] > report["round"] == 20
    assert min(report["accuracy"], report["balanced_accuracy"]) > 0.93
    assert "simulating 3 devices" in result.stderr


def test_job_options_override_the_task(simulated):
    folder, _ = simulated
    task(rounds=9).save(folder / "task.toml")
    command = ["fedmq", "simulate", folder, "--task", folder / "task.toml", "--json"]
    plain = json.loads(run(*command, "--no-privacy", "--strategy", "FedProx", "--rounds", 2).stdout)
    assert (plain["strategy"], plain["round"], plain["epsilon"]) == ("fedprox", 2, None)
    assert json.loads(run(*command, "--epsilon", 20).stdout)["epsilon"] == 20


def test_predict_gives_the_accuracy_that_was_reported(simulated):
    folder, result = simulated
    output = run("fedmq", "predict", folder / "model.json", folder / "test.csv").stdout
    predicted = list(csv.DictReader(output.splitlines()))
    actual = csv.DictReader((folder / "test.csv").read_text().splitlines())
    right = [a["prediction"] == b["state"] for a, b in zip(predicted, actual, strict=True)]
    assert sum(right) / len(right) == json.loads(result.stdout)["accuracy"]
    assert sum(float(predicted[0][f"p_{name}"]) for name in CLASSES) == pytest.approx(1, abs=1e-5)


def test_predict_keeps_rows_in_place_and_class_names_as_text(simulated, tmp_path):
    model = json.loads((simulated[0] / "model.json").read_text())
    (tmp_path / "model.json").write_text(json.dumps(model | {"classes": ["=5%,1", "-1", "c"]}))
    (tmp_path / "new.csv").write_text(
        "temperature,vibration,pressure\n21,0.002,1026\nnan,nan,nan\n,0.003,1013\n"
    )
    output = run("fedmq", "predict", tmp_path / "model.json", tmp_path / "new.csv").stdout
    assert [row[0] for row in csv.reader(output.splitlines())] == ["prediction", "'=5%,1", "", "-1"]


def test_task_offers_only_real_features_and_quotes_any_name(tmp_path):
    sample = tmp_path / "sample.csv"
    rows = [
        [n, 1.7e9 + 5 * n, "hall", n % 3, n * n, [" On", "on", "off"][n % 3]] for n in range(20)
    ]
    with sample.open("w", newline="") as file:
        csv.writer(file).writerows([["n", "timestamp", "room", 'a"\\{b}', "°C", "fan"], *rows])
    drafted = Task.model_validate(
        tomllib.loads(run("fedmq", "task", sample, "--label", "fan").stdout)
    )
    assert drafted.features == ['a"\\{b}', "°C"]
    assert [name.lower() for name in drafted.classes] == ["off", "on"]
    assert drafted.guarantee.epsilon == 3


def test_check_shows_how_a_file_is_read(tmp_path):
    (tmp_path / "log.csv").write_text("at;t\n;°C\nMon;1,5\nTue;n/a\nWed;2,5\n")
    report = json.loads(run("fedmq-agent", "check", tmp_path / "log.csv", "--json").stdout)
    assert (report["rows"], report["skipped"], report["missing"]) == (3, 1, {"t": 1})
    assert report["columns"] == {"t": {"count": 2, "mean": 2}}
    assert "3 rows" in run("fedmq-agent", "check", tmp_path / "log.csv").stdout


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fedmq simulate . --label stat", "Did you mean 'state'"),
        (f"fedmq simulate . --label {FEATURES[0]} --model logistic", "too many for classes"),
        ("fedmq simulate . --label state --epsilon -1", "privacy.epsilon: should be greater"),
        ("fedmq simulate . --label state --out absent/model.json", "cannot write"),
        ("fedmq simulate . --task task.toml --model linear", "--model goes with --label"),
        ("fedmq simulate absent --label state", "absent: No such file"),
        ("fedmq predict a.csv a.csv", "not a fedmq model"),
        ("fedmq status --fleet absent", "fedmq init"),
        ("fedmq init --fleet new --broker localhost:1883", "should look like mqtt://"),
        ("fedmq init --fleet new --name a/b", "cannot be a name"),
        ("fedmq init --fleet new --host localhost --port 0", "port: should be greater"),
        ("fedmq init --fleet new --host localhost --key-file a.csv", "Leave out --key-file"),
        ("fedmq init --fleet new --username me", "Add --broker URL"),
        ("fedmq-agent run --state absent", "fedmq-agent join"),
        ("fedmq-agent join nonsense --state absent", "not a token"),
    ],
)
def test_a_mistake_gets_a_message(simulated, command, message):
    assert message in run(*command.split(), cwd=simulated[0], fails=True).stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fedmq stauts", "Did you mean 'status'"),
        ("fedmq join TOKEN", "under `fedmq-agent`"),
        ("fedmq-agent train", "under `fedmq`"),
        ("fedmq --fleet here status", "the command comes first"),
        ("fedmq train task.toml --label state", "--label state\nSee `fedmq train --help`"),
        ("fedmq invite pi --expires 3d", "should be a plain number"),
    ],
)
def test_a_mistyped_command_is_put_right(command, message, capsys):
    program, *words = command.split()
    with pytest.raises(SystemExit, match="2"):
        PROGRAMS[program].parse(words)
    assert message in capsys.readouterr().err


def test_a_backup_replaces_only_a_backup(tmp_path):
    fleet, file = stored_fleet(tmp_path / "fleet"), tmp_path / "file"
    file.touch()
    back_up(fleet, file)
    file.write_bytes(file.read_bytes()[:100])
    back_up(fleet, file)
    with pytest.raises(UserError, match="would be lost"):
        back_up(fleet, log := write_readings(tmp_path / "log.csv", rows=5))
    assert log.read_text().startswith(FEATURES[0])


def test_join_takes_a_pattern_for_its_data(fleet):
    fleet.fedmq("init")
    token = fleet.stored.invite(["pi"], 60)[0].token()
    options = ["--data", fleet.folder / "*.csv", "--timeout", 0.1]
    assert "*.csv: No such file" in fleet.join("pi", token, *options, fails=True).stderr
    write_readings(fleet.folder / "today.csv", rows=5)
    assert "Start the broker" in fleet.join("pi", token, *options, fails=True).stderr


def test_jobs_can_be_queued_and_cancelled_while_the_coordinator_is_down(fleet):
    fleet.fedmq("init")
    assert "never replaced" in fleet.fedmq("init", fails=True).stderr
    assert "cannot be a name" in fleet.fedmq("invite", "pi", "pi/#", fails=True).stderr
    task().save(fleet.folder / "task.toml")
    dry_run = ["train", fleet.folder / "task.toml", "--dry-run"]
    assert "fedmq task log.csv" in fleet.fedmq("train", "log.csv", fails=True).stderr
    assert fleet.train(task())["state"] == "queued"
    assert "job 1 has not ended" in fleet.fedmq(*dry_run, fails=True).stderr
    assert "coordinator not running" in fleet.fedmq("status").stdout
    fleet.fedmq("cancel", 1)
    assert [job["state"] for job in fleet.status()["jobs"]] == ["cancelled"]
    assert "no model" in fleet.fedmq("export", 1, "--out", fleet.path / "m", fails=True).stderr
    assert "not running" in fleet.fedmq(*dry_run, fails=True).stderr
    for absent in (3, 10**30):
        assert "no job" in fleet.fedmq("cancel", absent, fails=True).stderr
