"""Trains every model of a sweep, and scores them all on the same rows."""

import logging
from collections.abc import Iterable, Sequence

import numpy as np

from coordinator.strategies.headcount import IMBALANCE_RATIOS
from edge_agent.rows.feeds import Readings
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
    task, readings, tests = trial.task, trial.devices, [trial.test] if trial.test else []
    if trial.start:
        task.check_start(trial.start)
    task = task.model_copy(update={"schedule": None})
    private_tasks = {
        epsilon: changed(task, {"privacy.enabled": True, "privacy.epsilon": epsilon}, "--sweep")
        for epsilon in sorted(epsilons)
    }
    if not tests:
        parts = list(map(set_aside, readings))
        readings = [earlier for earlier, _ in parts]
        tests = [labelled_rows(last, task.columns) for _, last in parts if last.feeds]
    if not (tests and any(each.feeds for each in readings)):
        raise UserError("the files have too few rows to set some aside. Give --test a file.")
    test = Rows.joined(tests)
    devices = [labelled_rows(each, task.columns) if each.feeds else test[:0] for each in readings]
    readings = [each for each in readings if each.feeds]
    pool = pooled(devices)
    _check_test_rows(task, test)
    metric = _metric(task, pool)

    def train(
        name: str, task: Task, fleets: Sequence[Sequence[Readings]], start: Model | None = None
    ) -> Runs:
        found = Runs()
        for number, fleet in enumerate(fleets, 1):
            log.info("%s: run %d of %d", name, number, len(fleets))
            if not fleet:
                found.failures.append("there are no labelled rows to train on")
                continue
            jobs, job = simulate_job(task, fleet, start)
            if (report := jobs.report(job)).state == "done":
                found.scores.append(score(jobs.model(job), test)[metric])
                found.protects.extend(filter(None, [report.protects]))
            else:
                found.failures.append(str(report.note))
        return found

    baseline = _baseline(task)

    def holding(rows: Rows) -> list[Readings]:
        return [given(rows, baseline.columns)] if len(rows) else []

    return Findings(
        label=task.label,
        metric=metric,
        devices=len(devices),
        test_rows=len(test),
        set_aside=None if trial.test else SET_ASIDE,
        private={
            epsilon: train(f"epsilon {epsilon:g}", private, [readings] * runs, trial.start)
            for epsilon, private in private_tasks.items()
        },
        pooled=train("pooled", baseline, [holding(pool)]),
        alone=train("one device alone", baseline, list(map(holding, _sample(devices)))),
    )


def _baseline(task: Task) -> Task:
    """The best that one holder of rows could do: no noise, the default strategy and every row."""
    return Task(
        **task.model_dump(include={"label", "model", "classes", "ranges"}),
        features=task.columns.features,  # of rows whose windows have been worked out already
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
