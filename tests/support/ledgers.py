"""A ledger by itself, and files to spend it on."""

from types import SimpleNamespace

import numpy as np

from edge_agent.budget.ledger import Ledger
from edge_agent.budget.schema import MIGRATIONS
from edge_agent.settings import AgentSettings
from edge_agent.stance import Ready, take_stance
from fedmq_core.database import open_database
from fedmq_core.learning.rows import Schema
from fedmq_core.privacy.accounting import Guarantee
from fedmq_core.protocol.messages import Job
from tests.support.data import CLASSES, readings
from tests.support.sources import Following

NUMBERED = Schema(label="y", classes=["off", "on"], features=["n"])
GUARANTEE = Guarantee(epsilon=3, delta=1e-6)


def logged(rows, seed=0):
    """As a logger writes them: a counter, a time, a constant, readings and a label."""
    features, labels = readings(rows, seed)
    return [
        [
            str(number),
            f"2026-05-{seed + 1:02} {number}s",
            "3.3",
            *map("{:.6g}".format, row),
            CLASSES[label],
        ]
        for number, (row, label) in enumerate(zip(features, labels, strict=True))
    ]


OLD, NEW = logged(600), logged(600, seed=1)


def job_of(number=1, columns=NUMBERED, guarantee=GUARANTEE, **terms):
    usual = {"max_rows": 10**6, "protect": "1h"}
    usual |= {"reserve": guarantee.charge(guarantee.budget, 1)} if guarantee else {}
    return Job(id=number, uid=b"", columns=columns, guarantee=guarantee, **usual | terms)


def numbers_in(rows):
    values = [block.features[block.usable, 0] for block in rows.blocks]
    return np.concatenate([np.zeros(0), *values]).tolist()


class Device:
    """Its owner allows one default job, unless `settings` say otherwise."""

    def __init__(self, folder=None, **settings):
        self.folder = folder
        self.database = open_database(None, MIGRATIONS, create=True)
        self.settings = AgentSettings(**{"lifetime_epsilon": 3.1} | settings)
        self.ledger = Ledger(self.database, self.settings, "f")
        self.jobs = 0
        self.logs = {}

    def stance(self, job, readings, name="pi"):
        credentials = SimpleNamespace(membership=SimpleNamespace(device=name), folder=None)
        return take_stance(job, credentials, self.settings, readings, self.ledger)

    def pay(self, ready, spend, side="training"):
        charge = ready.allotment.job.guarantee.charge(spend, 1)
        self.ledger.charge(ready.allotment, spend, side, "shared", charge)

    def read(self, rows, write=",".join, name="log.csv"):
        """Each line gets its number, as the feature, and a label."""
        path = self.folder / name
        header = [f"Column {letter}" for letter in "abcdefghijk"[: len(rows[0])]]
        lines = [["n", "y", *header], *([str(n), "on", *row] for n, row in enumerate(rows))]
        path.write_text("".join(write(line) + "\n" for line in lines))
        return self.logs.setdefault(name, Following(file=path)).poll()

    def train(self, rows, write=",".join, name="log.csv", **terms):
        return self.train_on(self.read(rows, write, name), **terms)

    def train_on(self, readings, **terms):
        """The numbers that a whole job uses and pays for."""
        self.jobs += 1
        ready = self.stance(job := job_of(self.jobs, **terms), readings)
        if not isinstance(ready, Ready):
            assert ready == "budget_spent"
            return []
        self.pay(ready, job.guarantee.budget)
        return numbers_in(ready.training)
