"""Writes a sample for tests/formats, when a format changes.

Usage: python -m tests.support.format_sample SAMPLE_FOLDER LOG_FOLDER
The stored readings keep the path of LOG_FOLDER, so give one that says nothing of your machine.
"""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from coordinator.fleet import Fleet
from coordinator.fleet_settings import FleetSettings
from edge_agent.enrolment import join_request
from edge_agent.state import StateDirectory
from fedmq.simulation import Simulation
from fedmq_core.broker_access import BrokerAccess
from tests.support.data import task, write_readings
from tests.support.sources import Following

# SQLite's table of counters outlives the last table that needs it, and a dump does not make it.
_COUNTERS = 'DELETE FROM "sqlite_sequence";'
_MAKE_COUNTERS = "CREATE TABLE dropped (id INTEGER PRIMARY KEY AUTOINCREMENT); DROP TABLE dropped;"


def simulation_of(fleet):
    simulation = Simulation()
    simulation.settings, simulation.keys = fleet.settings, fleet.keys
    simulation.database = fleet.database
    simulation.start_coordinator()
    return simulation


def enrol(simulation, state, name, changes):
    credentials = state.applying_with(invitation := simulation.invite(name))
    simulation.deliver(join_request(invitation, credentials.keys))
    state.save_settings(changes)
    credentials.redeemed()


def write_sample(folder, logs):
    settings = FleetSettings(name="sample", broker=BrokerAccess(url="mqtt://127.0.0.1:1883"))
    fleet = Fleet.create(folder / "fleet", settings)
    simulation = simulation_of(fleet)
    for seed, name in enumerate("abc"):
        state, log = StateDirectory(folder / name), write_readings(logs / f"{name}.csv", 60, seed)
        state.path.mkdir()
        changes = {"data": str(log), "lifetime_epsilon": 110.0, "allow_no_privacy": True}
        enrol(simulation, state, name, changes)
        state.labels().add("state", "idle", None, 0, 10**6)
        following = Following(file=log, database=state.readings_file)
        following.poll().store.save()
        simulation.connect(
            state.agent(state.credentials(), state.settings_with({}), following.readings.current)
        )
        log.unlink()
    fleet.jobs.submit(task(private=False))
    while fleet.jobs.state(1) != "done":
        simulation.step()
    fleet.registry.promote(1)
    for _ in range(20):
        simulation.step()
    fleet.jobs.submit(task(rounds=4, privacy={"epsilon": 100}))
    while fleet.jobs.report(2).round < 2:
        simulation.step()
    fleet.jobs.model(2).save(folder / "model.json")
    for path in folder.rglob("*.db"):
        with closing(sqlite3.connect(path)) as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            lines = [*database.iterdump(), f"PRAGMA user_version = {version};"]
        if _COUNTERS in lines and not any("AUTOINCREMENT" in line for line in lines):
            lines.insert(lines.index(_COUNTERS), _MAKE_COUNTERS)
        path.with_suffix(".sql").write_text("\n".join(lines).replace(",Inf)", ",9e999)") + "\n")
    for path in list(folder.rglob("*.db*")):
        path.unlink()


if __name__ == "__main__":
    write_sample(*map(Path, sys.argv[1:]))
