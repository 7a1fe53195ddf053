"""A ledger by itself, and files to spend it on."""

from edge_agent.budget.ledger import Ledger, Overdrawn
from edge_agent.budget.schema import MIGRATIONS
from edge_agent.rows.making import row_makers
from edge_agent.rows.selection import chosen_rows
from edge_agent.settings import AgentSettings
from fedmq_core.database import open_database
from fedmq_core.learning.rows import Schema
from fedmq_core.privacy.accounting import Guarantee
from fedmq_core.protocol.messages import Job
from tests.support.data import CLASSES, readings, task
from tests.support.sources import Following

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


def makers_for(readings):
    schema = Schema(label="none", classes=[], features=readings.names[-1:])
    return row_makers(readings, schema, labelled=False)


class Device:
    def __init__(self, folder, **settings):
        self.folder = folder
        self.database = open_database(None, MIGRATIONS, create=True)
        self.ledger = Ledger(self.database, AgentSettings(lifetime_epsilon=3.1, **settings), "f")
        self.jobs = 0

    def makers(self, rows, write=",".join):
        self.jobs += 1
        path = self.folder / f"{self.jobs}.csv"
        header = [f"Column {self.jobs}{letter}" for letter in "abcdefghijk"[: len(rows[0])]]
        path.write_text("".join(write(row) + "\n" for row in [header, *rows]))
        return makers_for(Following(file=path).poll())

    def train(self, rows, write=",".join, most_rows=10**6, guarantee=GUARANTEE):
        """The positions that a whole job uses and pays for."""
        return self.train_on(self.makers(rows, write), most_rows, guarantee)

    def train_on(self, makers, most_rows=10**6, guarantee=GUARANTEE):
        self.jobs, spend = self.jobs + 1, guarantee.budget
        charge = guarantee.charge(spend, 1)
        terms = {"columns": task().columns, "guarantee": guarantee, "reserve": charge}
        job = Job(id=self.jobs, uid=b"", max_rows=most_rows, **terms)
        try:
            allotment = self.ledger.allot(job, makers, most_rows)
        except Overdrawn:
            return []
        self.ledger.charge(allotment, spend, False, "shared", charge)
        return [
            at for _, numbers in chosen_rows(makers, allotment.choice) for at in numbers.tolist()
        ]
