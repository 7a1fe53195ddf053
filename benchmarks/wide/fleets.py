"""The operator's commands and the dashboard, on simulated fleets with a long past."""

import sqlite3
import time
from contextlib import closing
from functools import cache, partial

import numpy as np

from benchmarks.wide.start_up import cost_of_failing
from broker.embedded import free_port
from coordinator.fleet import DATABASE_FILE
from coordinator.monitoring.settings import DashboardSettings
from fedmq_core.protocol.keys import PrivateKeys
from fedmq_core.protocol.logins import hashed
from tests.support.dashboards import copy_job, dashboard_of
from tests.support.data import table_task
from tests.support.fleets import RealFleet
from tests.support.memory import MemoryFleet
from tests.support.waiting import wait_for

SIZES = [(10, 10), (1000, 1000), (10_000, 5000)]  # devices, and past jobs
FEATURES, CLASSES = 54, 6
LISTINGS = ["status", "status --json", "devices", "models", "models --json", "models show"]
REQUESTS = {
    "The page": ["/"],
    "A refresh": ["/api/fleet", "/api/devices", "/api/jobs", "/api/jobs/{newest}"],
    "A search": ["/api/devices?search=pump-00007"],
    "/metrics": ["/metrics"],
    "/health": ["/health"],
}


def operate(bench):
    return _by_size(partial(_command_seconds, bench), "s")


def dashboard(bench):
    return _by_size(partial(_request_milliseconds, bench), "ms")


def _by_size(figures_at, unit):
    found = {f"{unit}: {it[0]:,} devices, {it[1]:,} jobs": figures_at(*it) for it in SIZES}
    for title in next(iter(found.values())):
        yield title, {size: figures[title] for size, figures in found.items()}


def _command_seconds(bench, devices, jobs):
    fleet, backup = _fleet(bench, devices, jobs), bench.folder() / "backup"
    commands = {
        **{listing: listing.split() for listing in LISTINGS},
        "backup": ["backup", backup],
        "restore": ["restore", backup],
        "invite one": ["invite", "new"],
        "revoke one": ["revoke", "new"],
        "rotate --all": ["rotate", "--all"],
        "invite as many again": ["invite", *(f"new-{number}" for number in range(devices))],
    }
    doctor = _doctor_seconds(bench, fleet)
    costs = (bench.cost("fedmq", *words, "--fleet", fleet.path) for words in commands.values())
    return {title: cost["s"] for title, cost in zip(commands, costs, strict=True)} | doctor


def _doctor_seconds(bench, fleet):
    """Beside a coordinator that is calling all the devices, which the doctor finds offline."""
    try:
        fleet.start_broker()
        wait_for(lambda: "broker listening" in fleet.log("broker"))
        fleet.start_daemon("coordinator")
        wait_for(lambda: "connected to" in fleet.log("coordinator"))
        cost = cost_of_failing(bench, "fedmq", "doctor", "--fleet", fleet.path)
    finally:
        fleet.stop_all()
    faults = [line for line in bench.output.read_text().splitlines() if line.startswith("FAULT")]
    assert [fault.split()[1] for fault in faults] == ["devices"], faults
    return {"doctor": cost["s"]}


def _request_milliseconds(bench, devices, jobs):
    fleet = _fleet(bench, devices, jobs).stored
    fleet.devices.record([], connected=True, dropped={})

    def milliseconds(paths):
        with dashboard_of(fleet) as client:  # a new one, which has no answers to use again
            started = time.perf_counter()
            assert all(client.ask(path.format(newest=jobs)).status == 200 for path in paths)
            return 1000 * (time.perf_counter() - started)

    return {title: min(map(milliseconds, [paths] * 3)) for title, paths in REQUESTS.items()}


def _fleet(bench, devices, jobs):
    """On its own Mosquitto. The devices have enrolled, and none is running."""
    real = RealFleet(bench.folder())
    real.fedmq("init", "--host", "localhost", "--port", free_port())
    fleet, names = real.stored, [f"pump-{number:05}" for number in range(devices)]
    settings = fleet.settings.model_copy(update={"dashboard": DashboardSettings(port=0)})
    settings.save(fleet.settings_file)
    with closing(sqlite3.connect(fleet.path / DATABASE_FILE)) as copy:
        _after_one_job(bench).backup(copy)
    with closing(fleet.database) as database, database.transaction():
        database.execute("DELETE FROM devices")
        for name, secret in fleet.devices.invite(names, 3600).items():
            fleet.devices.redeem(name, secret, PrivateKeys.generate().public, hashed(name))
        copy_job(fleet, 1, range(2, jobs + 1))
        model, generator = fleet.jobs.model(1), np.random.default_rng(0)
        for job in range(2, jobs + 1):  # with equal weights, a backup would shrink to nothing
            weights = generator.normal(size=model.weight_shape).tolist()
            document = model.model_copy(update={"weights": weights}).model_dump_json()
            database.execute("UPDATE models SET document = ? WHERE job = ?", (document, job))
    return real


@cache
def _after_one_job(bench):
    memory, generator = MemoryFleet(bench.folder()), np.random.default_rng(0)
    labels = generator.integers(CLASSES, size=6000)
    centres = generator.normal(size=(CLASSES, FEATURES))[labels]
    memory.add_table(centres + generator.normal(size=centres.shape), labels, devices=3)
    memory.train(table_task(FEATURES, CLASSES))
    return memory.database
