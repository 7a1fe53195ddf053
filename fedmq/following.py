"""Watching a job from outside the coordinator, through its database."""

import logging
import time

from coordinator.fleet import Fleet
from coordinator.forecast import Forecast
from coordinator.job_store import JobStore
from coordinator.reports import ENDED, JobReport
from fedmq.wording import describe_leavings
from fedmq_core.command_line import shell_line
from fedmq_core.errors import UserError
from fedmq_core.learning.model import Model
from fedmq_core.tasks.task import Task

log = logging.getLogger(__name__)

BAR_WIDTH = 20
POLL_SECONDS = 0.05
SEE_OFF_SECONDS = 4.0


def follow(fleet: Fleet, job: int) -> None:
    """Tells of the job until it ends."""
    last_round, last_note, was_running, told_leavings = 0, None, True, False
    trained = 0
    try:
        while True:
            report = fleet.jobs.report(job)
            rounds = fleet.jobs.rounds.closed(job, after=last_round)
            told_leavings = told_leavings or _tell_leavings(fleet.jobs, job)
            trains = [(each.stage, each.outcome) == ("training", "counted") for each in rounds]
            trained = max(trained, report.round - sum(trains))  # the oldest may have been dropped
            for round, has_trained in zip(rounds, trains, strict=True):
                trained += has_trained
                log.info("%s %s", _progress(trained, report.planned_rounds), round)
                last_round = round.number
            if report.state in ENDED:
                return
            note = _why_not_running(fleet.jobs, report)
            if note and note != last_note:
                log.info("%s", note)
            running = fleet.is_running
            if was_running and not running:
                log.warning("waiting: %s", _coordinator_is_down(fleet))
            last_note, was_running = note, running
            time.sleep(POLL_SECONDS)
    except KeyboardInterrupt:
        stop = shell_line("fedmq", "cancel", "--fleet", fleet.path, job)
        log.info("job %d goes on. To stop it: %s", job, stop)
        raise


def see_off(fleet: Fleet, job: int) -> None:
    """Stays a moment, in case the devices say at once what the job will leave them."""
    if not fleet.is_running:
        log.warning("waiting: %s", _coordinator_is_down(fleet))
        return
    deadline = time.monotonic() + SEE_OFF_SECONDS
    while True:
        is_next = fleet.jobs.first_in_line() == job
        if _tell_leavings(fleet.jobs, job) or not is_next or time.monotonic() > deadline:
            return
        time.sleep(POLL_SECONDS)


def ask_around(fleet: Fleet, task: Task, start: Model | None) -> Forecast:
    """Has the coordinator offer `task` to the devices, without opening a round."""
    if ahead := fleet.jobs.first_in_line():
        raise UserError(
            f"job {ahead} has not ended, so what it leaves is not known. "
            "Try again after it, or stop it with `fedmq cancel`."
        )
    job = fleet.jobs.submit(task, start, dry_run=True)
    try:
        while True:
            report = fleet.jobs.report(job)
            if forecast := fleet.jobs.forecast(job):
                return forecast
            if not fleet.is_running:
                raise UserError(_coordinator_is_down(fleet))
            if report.note or report.state in ENDED:
                raise UserError(
                    f"the dry run is {report.note or report.state}. See `fedmq status`."
                )
            time.sleep(POLL_SECONDS)
    finally:
        fleet.jobs.set_state(job, "cancelled", None)


def _progress(done: int, planned: int) -> str:
    bar = "#" * (BAR_WIDTH * min(done, planned) // planned)
    return f"[{bar:.<{BAR_WIDTH}}] {done:{len(str(planned))}}/{planned}"


def _tell_leavings(jobs: JobStore, job: int) -> bool:
    forecast = jobs.forecast(job)
    if forecast and (leavings := describe_leavings(forecast)):
        log.info("%s", leavings)
    return forecast is not None


def _why_not_running(jobs: JobStore, report: JobReport) -> str | None:
    ahead = jobs.first_in_line()
    return f"waiting for job {ahead} to end" if ahead and ahead < report.id else report.note


def _coordinator_is_down(fleet: Fleet) -> str:
    start = shell_line("fedmq", "coordinator", "--fleet", fleet.path)
    return f"the coordinator is not running. Start it with: {start}"
