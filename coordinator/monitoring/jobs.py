"""Jobs and their budgets. Numbers may jump after a restore, so nothing here counts on them."""

import json

from coordinator.fleet import Fleet
from coordinator.monitoring.exchange import Document
from fedmq_core.durations import seconds
from fedmq_core.privacy.accounting import promise

PAGE_SIZE = 10
OUTLOOK_REACH = 100  # jobs to look back through for one that made a forecast


class Jobs:
    def __init__(self, fleet: Fleet) -> None:
        self._database = fleet.database
        self._store = fleet.jobs

    def exists(self, job: int) -> bool:
        query = "SELECT count(*) FROM jobs WHERE id = ? AND NOT dry_run"
        return bool(self._database.value(query, job))

    def current(self) -> int | None:
        """The one at the head of the line, or else the newest that ran, or else the newest."""
        head = self._store.first_in_line()
        if head and not self._store.is_dry_run(head):
            return head
        newest, _ = self.page(None)
        ran = (job for job in newest if self._store.state(job) in ("done", "failed"))
        return next(ran, newest[0] if newest else None)

    def page(self, before: int | None) -> tuple[list[int], int | None]:
        """The newest jobs below `before`, and the `before` of the next page if there is one."""
        query = "SELECT id FROM jobs WHERE id < ? AND NOT dry_run ORDER BY id DESC LIMIT ?"
        below = 2**63 - 1 if before is None else before
        jobs = [job for (job,) in self._database.execute(query, (below, PAGE_SIZE + 1))]
        return jobs[:PAGE_SIZE], jobs[PAGE_SIZE - 1] if len(jobs) > PAGE_SIZE else None

    def count_by_state(self) -> dict[str, int]:
        return dict(self._database.execute("SELECT state, count(*) FROM jobs GROUP BY state"))

    def entry(self, job: int) -> Document:
        guarantee, report = self._store.task(job).guarantee, self._store.report(job)
        is_time = report.period and report.period.is_time
        return {
            **report.model_dump(),
            "promise": guarantee and promise(report.protects),
            "protected_seconds": seconds(str(report.protects)) if is_time else None,
            "epsilon_cap": guarantee and guarantee.epsilon,
            "created_at": self._database.value("SELECT created_at FROM jobs WHERE id = ?", job),
        }

    def outlook(self, job: int) -> Document | None:
        after = self._database.value("SELECT outlook FROM jobs WHERE id = ?", job)
        return {"job": job, **json.loads(after)} if after else None

    def newest_outlook(self) -> Document | None:
        query = """
            SELECT id FROM (SELECT id FROM jobs ORDER BY id DESC LIMIT ?) JOIN jobs USING (id)
            WHERE NOT dry_run AND outlook IS NOT NULL ORDER BY id DESC
        """
        row = self._database.execute(query, (OUTLOOK_REACH,)).fetchone()
        return self.outlook(row["id"]) if row else None
