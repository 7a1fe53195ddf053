"""Each database is damaged in each way, under users' commands."""

import json
import shutil
import signal
import time
from pathlib import Path

import pytest

from fedmq_core.damage import REMEDIES
from fedmq_core.database import SETTLE_SECONDS
from tests.faults.damages import DAMAGES, VITAL
from tests.faults.held_fleet import held_fleet
from tests.support.data import task
from tests.support.fleets import run
from tests.support.waiting import wait_for

KINDS = DAMAGES | {"missing": Path.unlink}
CASES = [
    (name, kind)
    for name in VITAL
    for kind in KINDS
    if kind != "missing" or name in ("ledger.db", "coordinator.db")
]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """With one device, a label and a backup. Its daemons are stopped, and its folders copied."""
    with held_fleet(tmp_path_factory.mktemp("fleet"), 1) as fleet:
        agent(fleet, "label", "mood", "calm", "--last", "1m")
        fleet.train(task(), "--wait")
        fleet.fedmq("backup", fleet.folder / "backup")
        fleet.signal(signal.SIGTERM, "d0", "coordinator")
        assert [fleet.processes[name].wait(30) for name in ("d0", "coordinator")] == [0, 0]
        for name in ("d0", "fleet"):
            shutil.copytree(fleet.folder / name, fleet.folder / "whole" / name)
        yield fleet


@pytest.fixture
def fleet(trained):
    for name in ("d0", "fleet"):
        shutil.rmtree(trained.folder / name)
        shutil.copytree(trained.folder / "whole" / name, trained.folder / name)
    yield trained
    trained.stop_all()


def agent(fleet, *words, **options):
    return run("fedmq-agent", *words, "--state", fleet.folder / "d0", **options)


def budget(fleet):
    return [span["epsilon"] for span in json.loads(agent(fleet, "budget", "--json").stdout)["rows"]]


def start(fleet):
    """By their logs, as the stored roster still says what it did when they stopped."""

    def connections():
        return sum(fleet.log(name).count("connected to") for name in ("coordinator", "d0"))

    before = connections()
    fleet.start_daemon("coordinator")
    fleet.start_agent("d0")
    wait_for(lambda: connections() >= before + 2)


def locate(fleet, name):
    return (fleet.path if name == "coordinator.db" else fleet.folder / "d0") / name


def bytes_of(path):
    return path.read_bytes() if path.exists() else None


def tells(text, path):
    return f"{path} is damaged: " in text and REMEDIES[path.name] in text


@pytest.mark.parametrize(("name", "kind"), CASES)
def test_at_the_start(fleet, name, kind):
    token, path = fleet.fedmq("invite", "d0").stdout, locate(fleet, name)
    KINDS[kind](path)
    damaged = bytes_of(path)
    if name == "coordinator.db":
        refusals = [["coordinator"], ["backup", fleet.folder / "backup"]]
        results = [fleet.fedmq(*words, fails=True) for words in refusals]
        results.append(fleet.fedmq("doctor", "--timeout", 0.2, fails=True))
        if (status := fleet.fedmq("status", fails=None)).returncode:
            results.append(status)
    else:
        refusals = [["run"], ["doctor", "--timeout", 0.2]]
        if name == "ledger.db":
            refusals += [["budget"], ["install", "--root", fleet.folder / "image"]]
            refusals += [["join", token]] * (kind != "missing")
            if not (link := Path(f"{fleet.folder}/image{path.parent}")).is_symlink():
                link.parent.mkdir(parents=True)
                link.symlink_to(path.parent)
        results = [agent(fleet, *words, fails=True) for words in refusals]
    for result in results:
        said = (result.stdout + result.stderr).replace(f"{fleet.folder}/image", "")
        assert tells(said, path), (result.args, said)
    assert bytes_of(path) == damaged


@pytest.mark.parametrize("name", VITAL)
@pytest.mark.parametrize("kind", ["missing", "cut in half", "garbage page", "flipped bit"])
def test_while_running(fleet, name, kind):
    start(fleet)
    path, daemon = locate(fleet, name), "coordinator" if name == "coordinator.db" else "d0"
    said_before = len(fleet.log(daemon))
    fleet.signal(signal.SIGSTOP, daemon)
    KINDS[kind](path)
    fleet.signal(signal.SIGCONT, daemon)
    assert fleet.processes[daemon].wait(120) == 1
    assert tells(fleet.log(daemon)[said_before:], path)


@pytest.mark.parametrize("when", ["running", "killed"])
def test_lost_wal_files_give_no_budget_back(fleet, when):
    start(fleet)
    job = fleet.train(task(), "--wait")["id"]
    if when == "killed":
        time.sleep(2 * SETTLE_SECONDS)  # as long as the manual allows for the copy
        fleet.stop_all()
    for wal in list(fleet.folder.glob("*/*.db-wal")):
        wal.unlink(missing_ok=True)
    for name in ("coordinator", "d0") if when == "running" else ():
        assert fleet.processes[name].wait(30) == 1
        assert fleet.log(name).endswith("-wal was removed while in use. Start this daemon again.\n")
    start(fleet)
    assert [each["epsilon"] for each in fleet.status()["jobs"] if each["id"] == job] == [3]
    assert budget(fleet) == [pytest.approx(4.4, abs=0.1)]  # two jobs of epsilon 3


@pytest.mark.parametrize("name", VITAL)
def test_the_remedy_works(fleet, name):
    DAMAGES["flipped bit"](path := locate(fleet, name))
    if name == "coordinator.db":
        fleet.fedmq("restore", fleet.folder / "backup")
    else:
        path.rename(fleet.folder / "damaged")
    fleet.start_daemon("coordinator")
    if name == "ledger.db":
        fleet.join("d0", fleet.fedmq("replace", "d0").stdout)
    fleet.start_agent("d0")
    wait_for(fleet.online)
    if name == "ledger.db":
        assert "too little privacy budget" in fleet.train(task(), "--wait", fails=True)["note"]
    else:
        assert fleet.train(task(), "--wait")["state"] == "done"
        assert name == "coordinator.db" or f"{path} is gone" in fleet.log("d0")
