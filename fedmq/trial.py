"""Sets up a simulation from the options that `fedmq simulate` and `fedmq.simulate` share."""

import logging
from argparse import Namespace
from typing import NamedTuple

from edge_agent.arguments import reading_options
from edge_agent.inspection.drafting import draft_task
from edge_agent.inspection.summary import clash_of_units
from edge_agent.rows.feeds import Readings
from edge_agent.sources.once import read_file
from fedmq.exports import read_model
from fedmq.job_options import job_changes, with_job_options
from fedmq.scoring import read_test_file
from fedmq.simulation import device_files
from fedmq_core.errors import UserError
from fedmq_core.learning.model import Model
from fedmq_core.learning.rows import Rows
from fedmq_core.tasks.task import Task

log = logging.getLogger(__name__)


class Trial(NamedTuple):
    task: Task
    devices: list[Readings]
    start: Model | None
    test: Rows | None


def prepare_trial(options: Namespace) -> Trial:
    if options.task and options.model:
        raise UserError("--model goes with --label. With --task, set model in the task file.")
    paths = device_files(options.folder, without=options.test)
    devices = [read_file(path, reading_options(options)) for path in paths]
    if options.task:
        task = _with_sentinels(Task.load(options.task), devices[0].sources[0].missing)
        if clash := clash_of_units(devices, task.columns):
            raise UserError(clash)
    else:
        task = draft_task(devices, options.label, options.model).task
    task = with_job_options(task, job_changes(options))
    test = read_test_file(options, task.columns)
    start = read_model(options.start) if options.start else None
    target = f"{len(task.classes)} classes" if task.classes else "a measured label"
    log.info(
        "simulating %d devices, %d features, %s", len(devices), len(task.columns.features), target
    )
    return Trial(task, devices, start, test)


def _with_sentinels(task: Task, stated: list[float]) -> Task:
    """Those that the files were read with too, as the model will be given rows like theirs."""
    if not stated:
        return task
    missing = list(dict.fromkeys([*task.missing, *stated]))
    values = task.model_dump(exclude_none=True) | {"missing": missing}
    return Task.check(values, source="the task with the option missing")
