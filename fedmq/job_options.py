"""The options that override a task."""

import logging
from argparse import Namespace
from collections.abc import Mapping

from fedmq_core.errors import UserError
from fedmq_core.tasks.task import FedAvgSettings, Task

log = logging.getLogger(__name__)


def job_changes(options: Namespace) -> dict[str, object]:
    if options.no_privacy and options.protect:
        raise UserError("with privacy off, no period is protected. Keep one of the two options.")
    is_private = options.epsilon is not None or options.protect
    enabled = False if options.no_privacy else True if is_private else None
    return {
        "privacy.enabled": enabled,
        "privacy.epsilon": options.epsilon,
        "privacy.protect": options.protect,
        "training.strategy": options.strategy,
        "training.rounds": options.rounds,
        "round.timeout": options.round_timeout,
        "schedule.every": getattr(options, "every", None),
    }


def changed(task: Task, changes: Mapping[str, object], source: str) -> Task:
    """`changes` are by "section.key". None leaves a key as it is."""
    values = task.model_dump(exclude_none=True)
    for place, value in changes.items():
        if value is not None:
            section, key = place.split(".")
            values.setdefault(section, {})[key] = value
    return Task.check(values, source)


def with_job_options(task: Task, changes: Mapping[str, object]) -> Task:
    task = changed(task, changes, source="the job options")
    if task.training.strategy != "auto" and task.guarantee:
        strategy = task.training.strategy
        log.warning("private %s needs hundreds of devices to beat its noise; try auto", strategy)
    if task.training.strategy == "auto" and task.fedavg != FedAvgSettings():
        log.warning('the [fedavg] section is unused; to use it, set strategy = "fedavg"')
    return task
