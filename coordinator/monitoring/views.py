"""All that is shown of a fleet, from a connection that cannot write."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from coordinator.fleet import Fleet
from coordinator.monitoring.devices import Devices
from coordinator.monitoring.exchange import Document
from coordinator.monitoring.jobs import Jobs
from coordinator.monitoring.models import Models
from coordinator.monitoring.recent import Recent
from coordinator.monitoring.rounds import newest_rounds
from coordinator.round_store import Tally
from fedmq_core import __version__


class Views:
    def __init__(self, fleet_path: Path) -> None:
        self._fleet = fleet = Fleet(fleet_path)
        fleet.database.execute("PRAGMA query_only = ON")
        self._recent = Recent()
        self._jobs = Jobs(fleet)
        self._models = Models(fleet)

    @contextmanager
    def one_moment(self) -> Iterator[None]:
        """Keeps a round from replacing the model that an answer is still reading."""
        with self._fleet.database as database:
            database.execute("BEGIN")
            yield

    def close(self) -> None:
        self._fleet.database.close()

    def devices(self) -> Devices:
        return self._recent.get("devices", lambda: Devices(self._fleet.devices.report(True)))

    def summary(self) -> Document:
        devices = self.devices()
        return {
            "name": self._fleet.settings.name,
            "version": __version__,
            "broker": str(self._fleet.settings.devices_access),
            "dropped": devices.dropped,
            "devices": devices.summary,
            **self._recent.get("work", self._work),
        }

    def jobs(self, before: int | None) -> Document:
        return self._recent.get(("jobs", before), lambda: self._page_of_jobs(before))

    def job(self, job: int) -> Document | None:
        return self._recent.get(("job", job), lambda: self._detail(job))

    def round_tally(self) -> Tally:
        return self._fleet.jobs.rounds.tally()

    def _work(self) -> Document:
        current = self._jobs.current()
        return {
            "job": current and self._jobs.entry(current),
            "jobs": self._jobs.count_by_state(),
            "outlook": self._jobs.newest_outlook(),
            "live": self._models.live(),
        }

    def _page_of_jobs(self, before: int | None) -> Document:
        jobs, older = self._jobs.page(before)
        return {"jobs": [self._entry(job) for job in jobs], "older": older}

    def _entry(self, job: int) -> Document:
        entry = self._jobs.entry(job)
        return entry | self._models.standing(job, entry["task"])

    def _detail(self, job: int) -> Document | None:
        if not self._jobs.exists(job):
            return None
        entry, curve = self._entry(job), self._fleet.jobs.curves.points(job)
        return entry | {
            "outlook": self._jobs.outlook(job),
            "timeline": newest_rounds(self._fleet.database, job),
            "movement": [{"round": round, "change": change} for round, change in curve.items()],
            "history": self._models.history(job, entry["task"]),
            "model": entry["model_version"] and self._models.detail(job),
        }
