"""Training on a folder of files, without a fleet."""

import logging
from argparse import Namespace

from fedmq.commands.outcome import conclude
from fedmq.commands.sweep import sweep
from fedmq.exports import check_savable
from fedmq.simulation import simulate_job
from fedmq.trial import prepare_trial


def simulate(options: Namespace) -> None:
    for not_news in (
        "edge_agent",
        *(f"coordinator.outbox.{it}" for it in ("joined", "model", "live")),
    ):
        logging.getLogger(not_news).setLevel(logging.WARNING)
    if options.sweep or options.plot or options.runs:
        sweep(options)
        return
    if options.out:
        check_savable(options.out)
    trial = prepare_trial(options)
    jobs, job = simulate_job(trial.task, trial.devices, trial.start)
    conclude(jobs, job, trial.test, options)
