"""What has been spent on each stretch of this device's readings.

Dated readings share one account, kept by time, so no change of source, room, name or value refills
it. The others are known by their stream and position.
"""

from collections.abc import Iterable, Sequence

from edge_agent.budget.pin import Pin
from edge_agent.budget.spans import Span, charged, overlay
from edge_agent.readings.stream import ALL
from edge_agent.rows.permit import CALENDAR, POSITIONS, Spans, merged
from fedmq_core.database import Database
from fedmq_core.privacy.accounting import Cost


class Balances:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, account: int) -> list[Span]:
        """They cover every key."""
        query = "SELECT start, stop, rho, pure FROM balances WHERE account = ?"
        rows = self._database.execute(query, (account,))
        spans = overlay(ALL, [Span(row[0], row[1], Cost(rho=row[2], pure=row[3])) for row in rows])
        if pin := self.pin():
            return charged(spans, pin.charged.get(account, ()), self._sum("pinned_spending"))
        return spans

    def total(self) -> Cost:
        """No reading has paid more. Unlike a balance, it says nothing of when there were any."""
        return self._sum("total_spending")

    def device(self) -> Cost:
        """By the jobs that protect the whole device."""
        return self._sum("device_spending")

    def pin(self) -> Pin | None:
        row = self._database.execute("SELECT digest, pin FROM pins").fetchone()
        return Pin.unpack(*row) if row else None

    def is_pinned(self, pin: Pin) -> bool:
        query = "SELECT count(*) FROM pinned_spending WHERE digest = ?"
        return bool(self._database.value(query, pin.job_digest))

    def charge(self, pin: Pin, cost: Cost) -> None:
        """A round changes a few numbers, however many spans its job has."""
        if not self.is_pinned(pin):
            self.settle()
            for table in ("pins", "pinned_spending"):
                self._database.execute(f"DELETE FROM {table}")
            self._database.execute("INSERT INTO pins VALUES (?, ?)", (pin.job_digest, pin.pack()))
            self._database.execute(
                "INSERT INTO pinned_spending VALUES (?, 0, 0)", (pin.job_digest,)
            )
        self._add("pinned_spending", cost)
        self._add("total_spending", cost)

    def charge_device(self, cost: Cost) -> None:
        self._add("device_spending", cost)

    def charge_once(self, spans: Spans, cost: Cost) -> None:
        self.settle()
        for account, keys in spans.items():
            self._store(account, charged(self.of(account), keys, cost))
        self._add("total_spending", cost)

    def level(self, positions: Iterable[range]) -> None:
        """To the most that any reading can have paid, the rest of the pinned job included."""
        self.settle()
        most = [Span(each.start, each.stop, self.total()) for each in positions]
        self._store(POSITIONS, overlay(ALL, [*self.of(POSITIONS), *most]))
        if pin := self.pin():
            wider = merged([*pin.charged[POSITIONS], *(span.keys for span in most)])
            pin = pin._replace(charged={**pin.charged, POSITIONS: wider})
            self._database.execute("UPDATE pins SET pin = ?", (pin.pack(),))

    def settle(self) -> None:
        if self._sum("pinned_spending").rho:
            for account in (CALENDAR, POSITIONS):
                self._store(account, self.of(account))
            self._database.execute("UPDATE pinned_spending SET rho = 0, pure = 0")

    def _store(self, account: int, spans: Sequence[Span]) -> None:
        self._database.execute("DELETE FROM balances WHERE account = ?", (account,))
        self._database.executemany(
            "INSERT INTO balances VALUES (?, ?, ?, ?, ?)",
            [
                (account, *span[:2], span.spent.rho, span.spent.pure)
                for span in spans
                if span.spent.rho
            ],
        )

    def _sum(self, table: str) -> Cost:
        rho, pure = self._database.execute(
            f"SELECT total(rho), total(pure) FROM {table}"
        ).fetchone()
        return Cost(rho=rho, pure=pure)

    def _add(self, table: str, cost: Cost) -> None:
        statement = f"UPDATE {table} SET rho = rho + ?, pure = pure + ?"
        self._database.execute(statement, (cost.rho, cost.pure))
