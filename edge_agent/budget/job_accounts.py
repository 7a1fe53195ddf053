"""What each job that this device has answered has spent."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Self

from pydantic import Field

from edge_agent.budget.pin import Pin
from fedmq_core.database import Database
from fedmq_core.privacy.accounting import Charge, Cost, Guarantee, Noise, Protection
from fedmq_core.records import Record

KEPT_JOBS = 200


class JobAccount(Record):
    fleet: str
    job: int
    label: str
    guarantee: Guarantee | None = None
    rows_per_reading: int = 1
    rounds: int = 0
    noise: Noise = "local"
    spent: float = 0.0
    spent_apart: float = 0.0  # on held-out rows, which training has not touched
    rows_digest: bytes  # empty once the rows have changed, which may have moved the held-out ones
    credit: Cost = Field(default_factory=Cost)

    @property
    def total(self) -> float:
        both = self.spent, self.spent_apart
        return max(both) if self.rows_digest else sum(both)

    @property
    def protection(self) -> Protection:
        kept = Protection.of(self.guarantee, self.total, self.noise)
        return kept.with_readings_in(self.rows_per_reading)

    def on_rows(self, rows_digest: bytes) -> Self:
        if rows_digest == self.rows_digest:
            return self
        return self.replace(rows_digest=b"", credit=Cost())

    def after(
        self, spend: float, held_out: bool, noise: Noise, charge: Charge
    ) -> tuple[Self, Cost]:
        """Also gives what the rows must pay.

        Training charges whole spans, so their held-out rows have paid ahead for evaluation.
        """
        weakest = "shared" if noise == "shared" else self.noise
        counted = partial(self.replace, rounds=self.rounds + 1, noise=weakest)
        if self.rows_digest and self.guarantee and self.guarantee.spends_apart(held_out):
            apart, credit = self.spent_apart + spend, self.credit - charge.rows
            return counted(spent_apart=apart, credit=credit), charge.rows - self.credit
        return counted(spent=self.spent + spend, credit=self.credit + charge.rows), charge.rows


class JobAccounts:
    """Of the newest jobs. An older one leaves only its digest, and can spend no more."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, job_digest: bytes) -> JobAccount | None:
        query = "SELECT account FROM jobs WHERE digest = ?"
        row = self._database.execute(query, (job_digest,)).fetchone()
        return JobAccount.unpack(row["account"]) if row else None

    def is_closed(self, job_digest: bytes) -> bool:
        query = "SELECT count(*) FROM closed_jobs WHERE digest = ?"
        return bool(self._database.value(query, job_digest))

    def set(self, job_digest: bytes, account: JobAccount) -> None:
        self._database.execute(
            """
            INSERT INTO jobs (digest, account) VALUES (?, ?)
            ON CONFLICT (digest) DO UPDATE SET account = excluded.account
            """,
            (job_digest, account.pack()),
        )

    def close_the_oldest(self) -> None:
        old = f"FROM jobs WHERE rowid <= (SELECT max(rowid) FROM jobs) - {KEPT_JOBS}"
        self._database.execute(f"INSERT OR IGNORE INTO closed_jobs SELECT digest {old}")
        self._database.execute(f"DELETE {old}")

    def pinned(self, job_digest: bytes) -> Pin | None:
        query = "SELECT pin FROM pins WHERE digest = ?"
        row = self._database.execute(query, (job_digest,)).fetchone()
        return Pin.unpack(row["pin"]) if row else None

    def pin(self, job_digest: bytes, pin: Pin) -> None:
        self._database.execute("DELETE FROM pins")
        self._database.execute("INSERT INTO pins VALUES (?, ?)", (job_digest, pin.pack()))

    def __iter__(self) -> Iterator[tuple[str, JobAccount]]:
        """Each with the time at which it was opened."""
        rows = self._database.execute("SELECT started_at, account FROM jobs ORDER BY rowid")
        return ((started_at, JobAccount.unpack(packed)) for started_at, packed in rows)

    def charge_device(self, cost: Cost) -> None:
        statement = "UPDATE device_spending SET rho = rho + ?, pure = pure + ?"
        self._database.execute(statement, (cost.rho, cost.pure))

    def device_spent(self) -> Cost:
        rho, pure = self._database.execute("SELECT rho, pure FROM device_spending").fetchone()
        lost = self._database.value("SELECT total(device_rho) FROM write_offs")
        return Cost(rho=rho, pure=pure) + Cost(rho=lost, pure=lost and math.inf)
