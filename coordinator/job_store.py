"""Jobs and their models, as stored."""

from contextlib import AbstractContextManager
from datetime import UTC, datetime
from typing import Any

from coordinator.curve_store import CurveStore
from coordinator.device_store import DeviceStore
from coordinator.forecast import Forecast
from coordinator.reports import ENDED, UNENDED, JobReport, State
from coordinator.round_store import RoundStore
from coordinator.schedules import check_schedule
from coordinator.strategies.progress import Progress
from coordinator.strategies.strategy import strategy_for
from fedmq_core.database import Database
from fedmq_core.durations import EARLIEST_TIME, seconds
from fedmq_core.errors import UserError
from fedmq_core.learning.model import Model
from fedmq_core.records import unpack
from fedmq_core.tasks.schedule import Schedule
from fedmq_core.tasks.task import Task

RECENT_JOBS = 10  # that have ended, and are still kept whole
ARCHIVED_ROUNDS = 10  # of each older job
LISTED_JOBS = 100


class JobStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.rounds = RoundStore(database)
        self.curves = CurveStore(database)

    def transaction(self) -> AbstractContextManager[None]:
        return self._database.transaction()

    def submit(self, task: Task, start: Model | None = None, *, dry_run: bool = False) -> int:
        if start:
            task.check_start(start)
        if task.schedule and not dry_run and (series := self._series_of(task)):
            raise UserError(
                f"job {series} already repeats {task.title!r}, and two series would drain the "
                f"budget twice as fast. Stop it with `fedmq cancel {series}`, then train again."
            )
        if task.schedule:
            others = {job: self.task(job) for job in self._unended() if not self.is_dry_run(job)}
            check_schedule(task, others, DeviceStore(self._database).lifetime_epsilons())
        statement = "INSERT INTO jobs (task, start, dry_run) VALUES (?, ?, ?)"
        documents = task.model_dump_json(), start and start.model_dump_json()
        return self._database.insert(statement, *documents, dry_run)

    def repeat(self, job: int, schedule: Schedule, now: float) -> None:
        """Schedules the run after this one."""
        due_at = schedule.next_after(self._field(job, "due_at") or now, now)
        self._database.execute(
            """
            INSERT INTO jobs (task, start, dry_run, state, due_at)
            SELECT task, start, FALSE, 'scheduled', ? FROM jobs WHERE id = ?
            """,
            (due_at, job),
        )

    def queue_those_due(self, now: float) -> None:
        """No run stays more than its period ahead, where a clock that was wrong may have put it."""
        query = """
            SELECT id, due_at, json_extract(task, '$.schedule.every') FROM jobs
            WHERE state = 'scheduled'
        """
        for job, due_at, every in self._database.execute(query).fetchall():  # takes no lock
            if due_at <= now:
                statement = "UPDATE jobs SET state = 'queued' WHERE id = ? AND state = 'scheduled'"
                self._database.execute(statement, (job,))
            elif now >= EARLIEST_TIME and due_at > (latest := now + seconds(every)):
                self._database.execute("UPDATE jobs SET due_at = ? WHERE id = ?", (latest, job))

    def cancel(self, job: int) -> None:
        if not self.set_state(job, "cancelled", None):
            state, series = self.report(job).state, self._series_of(self.task(job))
            onward = f" Its task repeats as job {series}: cancel that." if series else ""
            raise UserError(f"job {job} has already ended: it is {state}.{onward}")

    def first_in_line(self) -> int | None:
        """A job that has begun keeps its place, even when an older, scheduled one comes due."""
        row = self._database.execute(
            """
            SELECT id FROM jobs WHERE state IN ('queued', 'waiting', 'running')
            ORDER BY state = 'queued', id LIMIT 1
            """
        ).fetchone()
        return int(row["id"]) if row else None

    def set_state(self, job: int, state: State, note: str | None) -> bool:
        """False if the job has already ended, which is final."""
        with self.transaction():
            changed = self._database.execute(
                f"UPDATE jobs SET state = ?, note = ? WHERE id = ? AND state NOT IN {ENDED}",
                (state, note, job),
            )
            # A command may cancel jobs while the daemon is still at work on one of them.
            if changed.rowcount and state != "cancelled":
                self._archive_old_jobs(besides=job)
        return bool(changed.rowcount)

    def task(self, job: int) -> Task:
        return Task.model_validate_json(self._field(job, "task"))

    def state(self, job: int) -> State:
        state: State = self._field(job, "state")
        return state

    def uid(self, job: int) -> bytes:
        return bytes(self._field(job, "uid"))

    def start(self, job: int) -> Model | None:
        stored = self._field(job, "start")
        return Model.model_validate_json(stored) if stored else None

    def save_promotion(self, job: int, promotion: str) -> None:
        self._database.execute("UPDATE jobs SET promotion = ? WHERE id = ?", (promotion, job))

    def is_dry_run(self, job: int) -> bool:
        return bool(self._field(job, "dry_run"))

    def forecast(self, job: int) -> Forecast | None:
        stored = self._part(job, "forecasts", "document")
        return Forecast.model_validate_json(stored) if stored else None

    def save_forecast(self, job: int, forecast: Forecast) -> None:
        outlook = forecast.after and forecast.after.model_dump_json()
        with self.transaction():
            statement = "REPLACE INTO forecasts VALUES (?, ?)"
            self._database.execute(statement, (job, forecast.model_dump_json()))
            self._database.execute("UPDATE jobs SET outlook = ? WHERE id = ?", (outlook, job))

    def progress(self, job: int) -> Progress | None:
        rows = self._database.execute("SELECT part, packed FROM progress WHERE job = ?", (job,))
        parts = {part: packed and unpack(packed) for part, packed in rows}
        return Progress.model_validate(parts) if parts else None

    def save_progress(self, job: int, progress: Progress, saved: Progress | None) -> None:
        """Only the parts that are new since the `saved` one, as a round changes few of them."""
        new = ((part, it) for part, it in progress if not saved or it is not getattr(saved, part))
        rows = [(job, part, it and it.pack()) for part, it in new]
        self._database.executemany("REPLACE INTO progress VALUES (?, ?, ?)", rows)

    def add_model(self, job: int, round: int, model: Model) -> None:
        """It takes the place of the job's last one, under a new version."""
        statement = "REPLACE INTO models (job, round, document) VALUES (?, ?, ?)"
        self._database.execute(statement, (job, round, model.model_dump_json()))

    def newest_model(self, job: int) -> Model | None:
        stored = self._part(job, "models", "document")
        return Model.model_validate_json(stored) if stored else None

    def model(self, job: int) -> Model:
        """The job's newest model."""
        if not (model := self.newest_model(job)):
            state = self.report(job).state
            raise UserError(f"job {job} has no model: it is {state}. See `fedmq status`.")
        return model

    def reports(self, newest: int = -1) -> list[JobReport]:
        """All, or only so many of the `newest`; the oldest of them first."""
        return [self.report(job) for job in sorted(self._newest(newest))]

    def current_reports(self) -> list[JobReport]:
        """The newest, and any older ones that have yet to end."""
        unended = (job for job in self._unended() if not self.is_dry_run(job))
        return [self.report(job) for job in sorted({*self._newest(LISTED_JOBS), *unended})]

    def report(self, job: int) -> JobReport:
        row = self._database.execute(
            """
            SELECT state, note, task, promotion, due_at, coalesce(rounds, 0) AS rounds,
                coalesce(trained, 0) AS trained,
                (SELECT version FROM models WHERE models.job = id) AS model_version
            FROM jobs LEFT JOIN job_totals ON job = id WHERE id = ?
            """,
            (job,),
        ).fetchone()
        if row is None:
            raise UserError(f"there is no job {job}. `fedmq status` lists the jobs.")
        task = Task.model_validate_json(row["task"])
        protection = self.rounds.protection(job, task.guarantee)
        return JobReport(
            id=job,
            task=task.title,
            label=task.label,
            strategy=task.training.strategy,
            state=row["state"],
            note=row["note"],
            round=row["trained"],
            planned_rounds=strategy_for(task).rounds,
            rounds=row["rounds"],
            model_version=row["model_version"],
            promotion=row["promotion"],
            due_at=row["due_at"] and f"{datetime.fromtimestamp(row['due_at'], UTC):%F %T}",
            **dict(protection),
        )

    def _series_of(self, task: Task) -> int | None:
        """The job that will repeat `task`, if any."""
        tasks = {job: self.task(job) for job in self._unended()}
        repeating = (
            job for job, each in tasks.items() if each.schedule and each.title == task.title
        )
        return next(repeating, None)

    def _archive_old_jobs(self, besides: int) -> None:
        """They keep their report, their model, their learning curve and their last rounds."""
        query = f"""
            SELECT id FROM jobs INDEXED BY jobs_not_archived
            WHERE NOT is_archived AND state IN {ENDED} AND id != ?
            ORDER BY id DESC LIMIT -1 OFFSET ?
        """
        for (job,) in self._database.execute(query, (besides, RECENT_JOBS)).fetchall():
            self.rounds.keep_newest(job, ARCHIVED_ROUNDS)
            for statement in (
                "DELETE FROM progress WHERE job = ?",
                "DELETE FROM forecasts WHERE job = ?",
                "DELETE FROM jobs WHERE id = ? AND dry_run",
                "UPDATE jobs SET is_archived = TRUE, start = NULL WHERE id = ?",
            ):
                self._database.execute(statement, (job,))

    def _newest(self, count: int) -> list[int]:
        query = "SELECT id FROM jobs WHERE NOT dry_run ORDER BY id DESC LIMIT ?"
        return [job for (job,) in self._database.execute(query, (count,))]

    def _unended(self) -> list[int]:
        query = f"SELECT id FROM jobs WHERE state IN {UNENDED} ORDER BY id"
        return [job for (job,) in self._database.execute(query)]

    def _part(self, job: int, table: str, column: str) -> Any:
        return self._database.value(f"SELECT (SELECT {column} FROM {table} WHERE job = ?)", job)

    def _field(self, job: int, column: str) -> Any:
        return self._database.value(f"SELECT {column} FROM jobs WHERE id = ?", job)
