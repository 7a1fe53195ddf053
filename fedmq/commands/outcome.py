"""What `train` and `simulate` do with a job that has ended."""

import logging
from argparse import Namespace

from coordinator.job_store import JobStore
from fedmq.exports import check_savable, save_model
from fedmq.results import result_of
from fedmq.scoring import read_test_file
from fedmq.wording import (
    describe_evaluation,
    describe_owners_part,
    describe_privacy,
    describe_scores,
)
from fedmq_core.command_line import print_json
from fedmq_core.errors import UserError
from fedmq_core.learning.rows import Rows
from fedmq_core.tasks.task import Task

log = logging.getLogger(__name__)


def check_outputs(task: Task, options: Namespace) -> Rows | None:
    """Finds what is wrong with --out and --test before the job spends anything."""
    if options.out:
        check_savable(options.out)
    return read_test_file(options, task.columns)


def conclude(jobs: JobStore, job: int, test: Rows | None, options: Namespace) -> None:
    try:
        report, model, scores = result_of(jobs, job, test)
    except UserError:
        if options.json:
            print_json(jobs.report(job).model_dump())
        raise
    if options.out:
        save_model(model, options.out)
    if report.note:
        log.warning("note: %s.", report.note)
    if options.json:
        print_json(report.model_dump() | model.model_dump(include={"evaluation"}) | scores)
        return
    print(f"Job {job} is done: {report.round} training rounds, {report.rounds} in all.")
    print(describe_privacy(model))
    if not hasattr(options, "fleet") and (owners := describe_owners_part(report)):
        print(owners)
    if model.evaluation:
        print(describe_evaluation(model.evaluation, report.period))
    if scores:
        print(describe_scores(scores, options.test))
    if hasattr(options, "fleet"):
        print(f"Model {job} is {report.promotion}.")
    if options.out:
        print(f"The model is in {options.out}.")
