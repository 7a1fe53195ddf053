"""Starting and ending a fleet's jobs."""

import logging
from argparse import Namespace

from coordinator.fleet import Fleet
from fedmq.commands.models import find_model
from fedmq.commands.outcome import check_outputs, conclude
from fedmq.following import ask_around, follow, see_off
from fedmq.job_options import job_changes, with_job_options
from fedmq.wording import describe_leavings, describe_spending
from fedmq_core.command_line import print_json, print_table, shell_line
from fedmq_core.errors import UserError
from fedmq_core.learning.model import Model
from fedmq_core.protocol.status import EXPLANATIONS
from fedmq_core.tasks.task import Task

log = logging.getLogger(__name__)


def train(options: Namespace) -> None:
    fleet = Fleet(options.fleet)
    if options.task.suffix.lower() in (".csv", ".tsv", ".jsonl", ".ndjson"):
        draft = shell_line("fedmq", "task", options.task, "--label", "COLUMN")
        raise UserError(f"train takes a task file, not readings. Draft one: {draft} > task.toml")
    task = with_job_options(Task.load(options.task), job_changes(options))
    test = check_outputs(task, options)
    start = find_model(options.start, options.fleet) if options.start else None
    if options.dry_run:
        _dry_run(fleet, task, start, options)
        return
    log.info("%s", describe_spending(task))
    job = fleet.jobs.submit(task, start)
    if options.wait or options.out or options.test:
        log.info("job %d: queued", job)
        follow(fleet, job)
        conclude(fleet.jobs, job, test, options)
        return
    see_off(fleet, job)
    report = fleet.jobs.report(job)
    if report.state == "failed":
        conclude(fleet.jobs, job, test, options)
    elif options.json:
        print_json(report.model_dump())
    else:
        status = shell_line("fedmq", "status", "--fleet", fleet.path)
        print(f"Job {job} is {report.state}. See: {status}")


def _dry_run(fleet: Fleet, task: Task, start: Model | None, options: Namespace) -> None:
    forecast = ask_around(fleet, task, start)
    ready, needed = len(forecast.ready), forecast.needed
    if options.json:
        print_json({"state": "checked", "rounds": 0, "epsilon": 0, **forecast.model_dump()})
    else:
        others = [
            *([name, EXPLANATIONS[reason]] for name, reason in forecast.sitting_out.items()),
            *([name, "it did not answer"] for name in forecast.absent),
        ]
        print(f"{ready} of {ready + len(others)} devices are ready, and the job needs {needed}.")
        print_table(["DEVICE", "NOT READY BECAUSE"], others)
        print(
            *filter(
                None, [describe_spending(task, forecast.shortest), describe_leavings(forecast)]
            ),
            sep="\n",
        )
        print("This was a dry run: nothing was spent.")
    if ready < needed:
        raise UserError("too few devices are ready. See to the others, or lower round.min_devices.")


def cancel(options: Namespace) -> None:
    jobs = Fleet(options.fleet).jobs
    jobs.cancel(options.job)
    repeats = ", and will not repeat" if jobs.task(options.job).schedule else ""
    print(f"Job {options.job} is cancelled{repeats}. What it spent stays spent.")
