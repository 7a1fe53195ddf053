"""Trains every model of a sweep, and scores them all on the same rows."""

import logging
from collections.abc import Iterable, Sequence

import numpy as np

from coordinator.strategies.headcount import IMBALANCE_RATIOS
from edge_agent.rows.making import labelled_rows
from fedmq.job_options import changed
from fedmq.scoring import score
from fedmq.simulation import simulate_job
from fedmq.sweep.findings import Findings, Runs
from fedmq.sweep.rows import SET_ASIDE, given, pooled, set_aside
from fedmq.trial import Trial
from fedmq_core.errors import UserError
from fedmq_core.learning.model import Model
from fedmq_core.learning.rows import MAX_ROWS, Rows
from fedmq_core.tasks.task import EvaluationRules, Privacy, Task, Training

log = logging.getLogger(__name__)

MOST_DEVICES_ALONE = 30


def run_sweep(trial: Trial, epsilons: Iterable[float], runs: int) -> Findings:
    task = _of_rows_made(trial.task)
    start = trial.start
    if start:
        trial.task.check_start(start)
        start = start.replace(recipe=None)
    private_tasks = {
        epsilon: changed(task, {"privacy.enabled": True, "privacy.epsilon": epsilon}, "--sweep")
        for epsilon in sorted(epsilons)
    }
    devices = [labelled_rows(device, trial.task.columns) for device in trial.devices]
    devices, test = (devices, trial.test) if trial.test else set_aside(devices)
    pool = pooled(devices)
    _check_test_rows(task, test)
    metric = _metric(task, pool)

    def train(
        name: str, task: Task, fleets: Sequence[Sequence[Rows]], start: Model | None = None
    ) -> Runs:
        found = Runs()
        for number, fleet in enumerate(fleets, 1):
            log.info("%s: run %d of %d", name, number, len(fleets))
            if not (readings := [given(rows, task.columns) for rows in fleet if len(rows)]):
                found.failures.append("there are no labelled rows to train on")
                continue
            jobs, job = simulate_job(task, readings, start)
            if (report := jobs.report(job)).state == "done":
                found.scores.append(score(jobs.model(job), test)[metric])
            else:
                found.failures.append(str(report.note))
        return found

    baseline = _baseline(task)
    return Findings(
        label=task.label,
        metric=metric,
        devices=len(devices),
        test_rows=len(test),
        set_aside=None if trial.test else SET_ASIDE,
        private={
            epsilon: train(f"epsilon {epsilon:g}", private, [devices] * runs, start)
            for epsilon, private in private_tasks.items()
        },
        pooled=train("pooled", baseline, [[pool]]),
        alone=train("one device alone", baseline, [[rows] for rows in _sample(devices)]),
    )


def _of_rows_made(task: Task) -> Task:
    """The same task, run once, for rows whose windows and labels have been worked out already."""
    values = task.model_dump(exclude={"rows", "labelling", "missing", "schedule"})
    return Task.check(values | {"features": task.columns.features}, source="--sweep")


def _baseline(task: Task) -> Task:
    """The best that one holder of rows could do: no noise, the default strategy and every row."""
    return Task(
        **task.model_dump(include={"label", "model", "classes", "features", "ranges"}),
        privacy=Privacy(enabled=False),
        training=Training(balance=task.training.balance, max_rows=MAX_ROWS),
        evaluation=EvaluationRules(holdout=0),
    )


def _sample(devices: Sequence[Rows]) -> list[Rows]:
    """At random, as every so many files may be of one kind; but the same ones in each sweep."""
    order = np.random.default_rng(0).permutation(len(devices))
    return [devices[position] for position in sorted(order[:MOST_DEVICES_ALONE])]


def _check_test_rows(task: Task, test: Rows) -> None:
    found = np.unique(test.labels)
    if len(found) < (1 if task.classes else 2):
        raise UserError(
            f"the {len(test)} rows to score on hold too few values of {task.label!r}. "
            "Give --test a file with more."
        )
    if absent := [name for position, name in enumerate(task.classes) if position not in found]:
        log.warning(
            "the rows to score on hold no %s; give --test a file with every class",
            ", ".join(map(repr, absent)),
        )


def _metric(task: Task, pool: Rows) -> str:
    if not task.classes:
        return "r2"
    counts = np.unique(pool.labels, return_counts=True)[1].tolist() or [0]
    has_rare_class = max(counts) > IMBALANCE_RATIOS[0] * min(counts)
    return "balanced_accuracy" if has_rare_class else "accuracy"
