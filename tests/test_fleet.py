"""Real processes on real brokers."""

import json
import signal
import stat
import subprocess
import time

import msgpack
import numpy as np
import pytest

from fedmq_core.learning.model import Model
from fedmq_core.protocol.topics import Packet
from tests.support.data import accuracy, task, write_readings, write_rows
from tests.support.fleets import command_line, run
from tests.support.waiting import wait_for

PLAIN_FEDAVG = {"training": {"strategy": "fedavg", "rounds": 2}, "evaluation": {"holdout": 0}}


def test_a_fleet_trains_in_the_open_and_stops_cleanly(running_fleet):
    fleet, names = running_fleet, ["a", "b", "c"]
    fleet.add_agents(names)
    out, test = fleet.folder / "model.json", write_readings(fleet.folder / "test.csv", seed=9)

    with fleet.watcher() as watcher:
        report = fleet.train(task(), "--wait", "--out", out, "--test", test)
        assert (report["state"], report["epsilon"]) == ("done", 3)
        assert report["accuracy"] > 0.9
        assert accuracy(Model.load(out)) > 0.9
        assert [device["online"] for device in fleet.status()["devices"]] == [True] * 3

        wait_for(lambda: watcher.latest("events").get("event") == "live")
        for packet in watcher.packets():
            for_people = packet.topic.endswith(("status", "events"))
            assert (json.loads if for_people else msgpack.unpackb)(packet.payload)

        refused = fleet.train(task(), "--wait", "--no-privacy", fails=True)
        assert "allow_no_privacy" in refused["note"]

        coordinator_status = f"{fleet.stored.settings.name}/status"
        for name, topic in [("a", "a/status"), ("coordinator", coordinator_status)]:
            assert watcher.latest(topic)["online"]
            fleet.processes[name].terminate()
            assert fleet.processes[name].wait(10) == 0
            wait_for(lambda topic=topic: not watcher.latest(topic)["online"])

    assert not any(device["online"] for device in fleet.status()["devices"])
    for path in [*fleet.path.iterdir(), *(fleet.folder / "b").rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path


def test_budgets_are_forecast_spent_shown_and_used_up(fleet):
    fleet.bring_up()
    fleet.add_agents(["a", "b", "c"])
    costly = task(privacy={"epsilon": 5})

    def budget():
        shown = run("fedmq-agent", "budget", "--state", fleet.folder / "a", "--json")
        return json.loads(shown.stdout)

    forecast = fleet.train(costly, "--dry-run")
    assert (forecast["ready"], forecast["after"]["jobs_left"]) == (["a", "b", "c"], 1)
    assert (budget()["jobs"], fleet.status()["jobs"]) == ([], [])

    told = fleet.fedmq("train", fleet.folder / "task.toml", "--wait")
    assert "spends up to epsilon 5" in told.stderr
    assert told.stderr.index("1 more job like it") < told.stderr.index("round 1 ")
    assert "whatever any one reading held. That is epsilon 5" in told.stdout
    assert budget()["rows"] == [
        {
            "source": str(fleet.folder / "a.csv"),
            "first": 1,
            "last": 1000,
            "epsilon": 5,
            "default_jobs_left": 3,
        }
    ]
    assert [(job["label"], job["epsilon"]) for job in budget()["jobs"]] == [("state", 5)]
    assert "shared gaussian" in run("fedmq-agent", "budget", "--state", fleet.folder / "a").stdout

    fleet.train(costly, "--wait")
    fleet.kill("a")
    fleet.start_agent("a")
    assert "too little privacy budget" in fleet.train(costly, "--wait", fails=True)["note"]
    assert "too little" in fleet.fedmq("train", fleet.folder / "task.toml", fails=True).stderr
    dry = fleet.fedmq("train", fleet.folder / "task.toml", "--dry-run", fails=True)
    assert "0 of 3 devices are ready" in dry.stdout


def test_models_are_listed_shown_rolled_back_and_exported(fleet):
    fleet.bring_up()
    fleet.add_agents(["a", "b", "c"])

    def models(*words, **options):
        return fleet.fedmq("models", *words, **options)

    def live():
        listed = json.loads(models("--json").stdout)["models"]
        return [(each["id"], each["held"]) for each in listed if each["live"]]

    assert "no task has a live model" in models("rollback", fails=True).stderr
    fleet.train(task(features=["pressure"]), "--wait")
    report = fleet.train(task(), "--wait", "--from", "state")
    assert report["evaluation"]["gain"]["value"] > 0.1
    assert live() == [(2, False)]
    assert "it beat model 1" in models().stdout
    assert "TRUE \\ PREDICTED" in models("show").stdout
    assert "Model 1 is live" in models("rollback").stdout
    assert live() == [(1, True)]
    fleet.fedmq("export", "state", "--out", fleet.folder / "live.json")
    assert Model.load(fleet.folder / "live.json").features == ["pressure"]
    assert "Did you mean 'state'" in models("release", "stat", fails=True).stderr
    models("release", "state")
    models("promote", 2)
    assert live() == [(2, False)]

    fleet.train(task(), "--wait", "--every", "7 days")
    assert "due at" in fleet.fedmq("status").stdout
    assert "will not repeat" in fleet.fedmq("cancel", 4).stdout


def test_bad_messages_are_counted_and_both_daemons_go_on(running_fleet):
    fleet = running_fleet
    fleet.add_agents(["a"])
    with fleet.watcher() as watcher:
        fleet.train(task(), "--wait")
        for channel in ("/up", "/down"):
            real = watcher.packets(channel)
            topic, payload, _ = real[-1]
            altered = payload[:-1] + bytes([payload[-1] ^ 1])
            junk = [Packet(topic, each) for each in (altered, b"junk", bytes(130_000))]
            watcher.send([*real, *junk])
        expected = {"forged", "misshapen", "oversized", "replayed"}
        wait_for(lambda: expected <= set(watcher.latest("a/status").get("dropped", ())))
        wait_for(lambda: expected <= set(fleet.status()["coordinator"]["dropped"]))
    assert fleet.train(task(), "--wait")["state"] == "done"


def test_a_model_larger_than_a_packet_travels_in_parts(running_fleet):
    fleet, names = running_fleet, [f"f{number}" for number in range(1000)]
    features = np.random.default_rng(0).normal(size=(60, 1000)).round(3)
    write_rows(fleet.folder / "a.csv", features, np.arange(60) % 3, names)
    fleet.add_agents(["a"], "--allow-no-privacy")
    classes = [*task().classes, *map(str, range(60))]
    with fleet.watcher() as watcher:
        wide = task(False, features=names, classes=classes, **PLAIN_FEDAVG)
        assert fleet.train(wide, "--test", fleet.folder / "a.csv")["accuracy"] == 1
        for channel in ("/up", "/down"):
            frames = [msgpack.unpackb(packet.payload) for packet in watcher.packets(channel)]
            assert max(frame.get("parts", 1) for frame in frames) == 3


def test_joining(fleet):
    fleet.fedmq("init")
    token = fleet.fedmq("invite", "a").stdout
    data = write_readings(fleet.folder / 'it\'s "data".csv')
    assert "cannot use the broker" in fleet.join("a", token, "--timeout", 1, fails=True).stderr
    fleet.start_broker()
    wait_for(lambda: "listening" in fleet.log("broker"))
    assert "did not answer" in fleet.join("a", token, "--timeout", 2, fails=True).stderr
    fleet.start_daemon("coordinator")
    assert "No such file" in fleet.join("a", token, "--data", "absent.csv", fails=True).stderr

    fleet.join("a", "-", "--data", data, "--profile", "pi-4", input=token)
    assert "already used" in fleet.join("thief", token, fails=True).stderr

    settings = fleet.folder / "a" / "agent.toml"
    edited = settings.read_text().replace("= 8.0", "= 4.0  # mine")
    settings.write_text(edited)
    fleet.join("a", fleet.fedmq("invite", "a").stdout)
    assert settings.read_text() == edited

    (fleet.folder / "a" / "ledger.db").unlink()
    assert "backup" in run("fedmq-agent", "run", "--state", fleet.folder / "a", fails=True).stderr


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_an_agent_stops_at_once_in_long_training(fleet, stop):
    fleet.bring_up()
    write_readings(fleet.folder / "a.csv", rows=20_000)
    fleet.add_agents(["a"], "--allow-no-privacy")
    jobs = fleet.stored.jobs
    job = fleet.train(task(False, fedavg={"epochs": 1000, "batch_size": 1}, **PLAIN_FEDAVG))["id"]
    training = "SELECT 1 FROM rounds WHERE stage = 'training'"
    wait_for(lambda: fleet.stored.database.execute(training).fetchone())
    fleet.processes["a"].send_signal(stop)
    assert fleet.processes["a"].wait(10) == 0
    assert jobs.report(job).round == 0


def test_a_join_that_is_cut_off_waits_afresh(fleet):
    fleet.fedmq("init")
    fleet.start_broker()
    wait_for(lambda: "listening" in fleet.log("broker"))
    token, state = fleet.fedmq("invite", "a").stdout, fleet.folder / "a"
    command = command_line("fedmq-agent", "join", token, "--state", state, "--timeout", 3)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as joining:
        assert "connected to" in joining.stderr.readline()
        time.sleep(0.3)
        cut_at = time.monotonic()
        fleet.kill_broker()
        assert "lost the link" in joining.stderr.read()
    assert time.monotonic() - cut_at >= 3
