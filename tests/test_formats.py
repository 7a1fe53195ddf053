"""What a release stored must open in every later one.

Never edit the samples in formats/. Their rows are simulated, and their keys guard nothing.
"""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from coordinator.fleet import Fleet
from edge_agent.budget.ledger import Ledger
from edge_agent.budget.schema import MIGRATIONS
from edge_agent.rows.permit import CALENDAR
from edge_agent.state import StateDirectory
from fedmq_core.database import new_database, open_database
from fedmq_core.learning.model import Model
from tests.support.data import accuracy
from tests.support.flats import HOUR, START, stored
from tests.support.format_sample import simulation_of
from tests.support.ledgers import GUARANTEE, Device

SAMPLES = sorted((Path(__file__).parent / "formats").iterdir())


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
def test_a_stored_fleet_resumes_its_job_on_its_stored_rows_and_budget(tmp_path, sample):
    shutil.copytree(sample, tmp_path, dirs_exist_ok=True)
    for dump in tmp_path.rglob("*.sql"):
        with closing(sqlite3.connect(dump.with_suffix(".db"))) as database:
            database.executescript(dump.read_text())
    fleet = Fleet(tmp_path / "fleet")
    simulation = simulation_of(fleet)
    for device in tmp_path.glob("*/agent.toml"):
        state = StateDirectory(device.parent)
        settings = state.settings_with({})
        agent = state.agent(state.credentials(), settings, state.readings(settings).current)
        assert agent.shelf.models["state"].number == 1
        assert [mark.value for mark in state.labels().all()] == ["idle"]
        simulation.connect(agent)
    assert fleet.jobs.report(2).round == 2
    assert fleet.jobs.model(2) == Model.load(tmp_path / "model.json")

    one_too_many = fleet.jobs.submit(fleet.jobs.task(2))
    for _ in range(100):
        simulation.step()

    assert (fleet.jobs.report(2).state, fleet.jobs.report(2).round) == ("done", 4)
    assert accuracy(fleet.jobs.model(2)) > 0.8
    assert "too little privacy budget" in fleet.jobs.report(one_too_many).note


def test_what_a_ledger_of_format_1_had_spent_stays_spent(tmp_path):
    path, spent = tmp_path / "ledger.db", GUARANTEE.budget
    with new_database(path, MIGRATIONS[:1]) as old:
        spans = [(0, START, START + HOUR + HOUR // 2, spent), (7, 0, 300, spent), (7, 300, 400, 0)]
        old.executemany("INSERT INTO spans VALUES (?, ?, ?, ?, 9e999)", spans)
        old.execute("INSERT INTO write_offs VALUES (2, FALSE)")
    device = Device()
    device.ledger = Ledger(open_database(path, MIGRATIONS, create=False), device.settings, "f")

    def log(times):
        return {"log": (times, {"n": range(len(times)), "y": [1] * len(times)})}

    assert device.ledger.balances.device().rho == 2
    assert device.train_on(stored(log([0] * 400), timing="none")) == []
    assert device.ledger.balances.of(CALENDAR)[0].spent.rho == spent  # had that log dates
    later = 10**5 * HOUR
    hours = [START, START + HOUR + HOUR * 3 // 4, START + later]
    assert device.train_on(stored(log(hours))) == [2]
