"""What each job that this device has answered has spent."""

from collections.abc import Iterator
from typing import Any, Self

from pydantic import Field, model_validator

from fedmq_core.database import Database
from fedmq_core.learning.questions.base import Side
from fedmq_core.privacy.accounting import ROW, Cost, Guarantee, Noise, Protection, weakest
from fedmq_core.privacy.periods import DEVICE, READING
from fedmq_core.records import Record

KEPT_JOBS = 200


class JobAccount(Record):
    fleet: str
    job: int
    label: str
    guarantee: Guarantee | None = None
    protects: str | None = None  # the shortest period that any of its answers did
    rounds: int = 0
    noise: Noise = "local"
    spent: float = 0.0
    spent_apart: float = 0.0  # on held-out periods, which training has not touched
    rows_digest: bytes | None = None  # empty once a period may have changed sides
    paid: Cost = Field(default_factory=Cost)  # by each reading that it has used
    credit: Cost = Field(default_factory=Cost)  # of which the held-out ones have had no use yet

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, values: Any) -> Any:
        if not (values.get("guarantee") and "rows_per_reading" in values):
            return values
        by_row = ROW if values["rows_per_reading"] > 1 else READING
        protects = DEVICE if values["guarantee"]["unit"] == "device" else by_row
        return values | {"protects": str(protects), "paid": values["credit"]}

    @property
    def total(self) -> float:
        both = self.spent, self.spent_apart
        return sum(both) if self.rows_digest == b"" else max(both)

    @property
    def protection(self) -> Protection:
        return Protection.of(self.guarantee, self.total, self.noise, self.protects)

    def answering(self, protects: str | None, noise: Noise) -> Self:
        return self.replace(
            protects=weakest([self.protects, protects]),
            rounds=self.rounds + 1,
            noise="shared" if noise == "shared" else self.noise,
        )

    def after(self, spend: float, cost: Cost, side: Side, rows_digest: bytes) -> tuple[Self, Cost]:
        """Also gives what the readings must pay.

        Training charges whole spans, so their held-out periods have paid ahead for evaluation.
        """
        spent, apart, credit = self.spent, self.spent_apart, self.credit
        rows = self.rows_digest
        if side != "both" and rows != rows_digest:
            rows, credit = rows_digest if rows is None else b"", Cost()
        if side == "both":
            spent, apart = spent + spend, apart + spend
        elif side == "held_out" and rows and not (self.guarantee and self.guarantee.by_device):
            apart, credit, cost = apart + spend, credit - cost, cost - credit
        else:
            spent, credit = spent + spend, credit + cost
        changes = {"spent": spent, "spent_apart": apart, "credit": credit, "rows_digest": rows}
        return self.replace(**changes, paid=self.paid + cost), cost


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

    def __iter__(self) -> Iterator[tuple[str, JobAccount]]:
        """Each with the time at which it was opened."""
        rows = self._database.execute("SELECT started_at, account FROM jobs ORDER BY rowid")
        return ((started_at, JobAccount.unpack(packed)) for started_at, packed in rows)
