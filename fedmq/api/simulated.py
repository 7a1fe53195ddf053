"""`fedmq simulate` as a function."""

import logging
from argparse import Namespace
from pathlib import Path
from typing import Literal

from edge_agent.arguments import reading_options
from fedmq.api.trained import AnyPath, TrainedModel
from fedmq.results import Result, result_of
from fedmq.simulation import simulate_job
from fedmq.trial import prepare_trial
from fedmq_core.errors import UserError

# Without these, Python prints the warnings of a library whose caller has set up no logging.
for package in ("coordinator", "edge_agent", "fedmq"):
    logging.getLogger(package).addHandler(logging.NullHandler())


class SimulatedModel(TrainedModel):
    def __init__(self, result: Result) -> None:
        super().__init__(result.model)
        self.report = result.report
        self.test_scores = result.scores


def simulate(
    folder: AnyPath,
    label: str | None = None,
    *,
    task: AnyPath | None = None,
    model: Literal["logistic", "linear"] | None = None,
    test: AnyPath | None = None,
    start: AnyPath | None = None,
    epsilon: float | None = None,
    protect: str | None = None,
    no_privacy: bool = False,
    strategy: str | None = None,
    rounds: int | None = None,
    **reading: object,
) -> SimulatedModel:
    """Trains on `folder`, which has a file for each device, to predict `label` or follow `task`.

    The options are those of `fedmq simulate`, with `start` for --from; `reading` takes those on
    how to read files, such as time_column. A mistake in them, or a job that ends with no model,
    raises UserError.
    """
    if (label is None) == (task is None):
        raise UserError("give either label, the column to predict, or task, a task file.")
    if no_privacy and epsilon is not None:
        raise UserError("epsilon and no_privacy contradict each other. Keep one of them.")
    if model not in (None, "logistic", "linear"):
        raise UserError(f'model should be "logistic" or "linear", not {model!r}.')
    for name in reading.keys() - reading_options(Namespace(**dict.fromkeys(reading, True))):
        raise TypeError(f"simulate() got an unexpected keyword argument {name!r}")
    options = Namespace(
        **reading,
        folder=Path(folder),
        label=label,
        task=task and Path(task),
        model=model,
        test=test and Path(test),
        start=start and Path(start),
        epsilon=epsilon,
        protect=protect,
        no_privacy=no_privacy,
        strategy=strategy,
        rounds=rounds,
        round_timeout=None,
    )
    trial = prepare_trial(options)
    jobs, job = simulate_job(trial.task, trial.devices, trial.start)
    return SimulatedModel(result_of(jobs, job, trial.test))
