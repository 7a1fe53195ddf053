"""Fleets on disk for the dashboard to show, and a client for it."""

import json
import sqlite3
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

from coordinator.fleet import DATABASE_FILE, Fleet, FleetSettings
from coordinator.job_store import ARCHIVED_ROUNDS
from coordinator.monitoring.health import Pulse
from coordinator.monitoring.server import monitoring
from coordinator.monitoring.settings import DashboardSettings
from fedmq_core.broker_access import BrokerAccess

BROKER = BrokerAccess(url="mqtt://operator:hunter2@127.0.0.1:1883")


def stored_fleet(path, simulation=None):
    """An empty fleet, or one that holds all that `simulation` has done."""
    fleet = Fleet.create(path, FleetSettings(name="plant", broker=BROKER))
    if simulation:
        with closing(sqlite3.connect(path / DATABASE_FILE)) as copy:
            simulation.database.backup(copy)
    fleet.database.execute("PRAGMA synchronous = OFF")
    return fleet


def add_devices(fleet, count):
    """Every tenth is offline, and every twenty-fifth sits out."""
    names = [f"pump-{number:05}" for number in range(count)]
    sightings = [
        (number % 10 != 9, f"0.{number % 3}.0", None if number % 25 else "budget_spent", name)
        for number, name in enumerate(names)
    ]
    with fleet.database.transaction():
        insert = "INSERT INTO devices (name, signing_key, sealing_key, login, joined_with) "
        insert += "VALUES (?, '', '', '', '')"
        fleet.database.executemany(insert, zip(names))
        update = "UPDATE devices SET online = ?, version = ?, sits_out = ? WHERE name = ?"
        fleet.database.executemany(update, sightings)


def copy_job(fleet, job, numbers):
    """Stores `job` again under each number, with all that is kept of an old job."""
    last_round = fleet.database.value("SELECT max(number) FROM rounds")
    statements = (
        """
        INSERT INTO jobs (id, task, state, dry_run, outlook, promotion, is_archived)
        SELECT :id, task, state, dry_run, outlook, promotion, TRUE FROM jobs WHERE id = :job
        """,
        f"""
        INSERT INTO rounds (number, job, stage, spend, cohort, answers, outcome, seconds)
        SELECT :shift + number, :id, stage, spend, cohort, answers, outcome, seconds
        FROM rounds WHERE job = :job ORDER BY number DESC LIMIT {ARCHIVED_ROUNDS}
        """,
        """
        INSERT INTO job_totals
        SELECT :id, rounds, trained, spent, spent_held_out, shared_noise, protects
        FROM job_totals WHERE job = :job
        """,
        "INSERT INTO curves SELECT :id, round, change FROM curves WHERE job = :job",
        """
        INSERT INTO models (job, round, document)
        SELECT :id, :shift + round, document FROM models WHERE job = :job
        """,
    )
    copies = [{"job": job, "id": number, "shift": last_round * number} for number in numbers]
    with fleet.database.transaction():
        for statement in statements:
            fleet.database.executemany(statement, copies)


class Client:
    def __init__(self, url):
        self.url = url
        self.address = urlsplit(url).hostname, urlsplit(url).port

    def ask(self, path, method="GET", **headers):
        with closing(HTTPConnection(*self.address, timeout=20)) as connection:
            named = {name.replace("_", "-"): value for name, value in headers.items()}
            connection.request(method, path, headers=named)
            response = connection.getresponse()
            response.text = response.read().decode()
            return response

    def json(self, path):
        response = self.ask(path)
        assert response.status == 200, response.text
        return json.loads(response.text)


@contextmanager
def dashboard_of(fleet, **settings):
    (pulse := Pulse(stall_seconds=60)).beat()
    with monitoring(fleet.path, DashboardSettings(**{"port": 0, **settings}), pulse) as url:
        yield url and Client(url)
