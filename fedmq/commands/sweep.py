"""`fedmq simulate --sweep`."""

import logging
from argparse import Namespace

from fedmq.sweep import DEFAULT_EPSILONS, DEFAULT_RUNS
from fedmq.sweep.findings import Findings, Runs
from fedmq.sweep.plot import plot
from fedmq.sweep.training import run_sweep
from fedmq.trial import prepare_trial
from fedmq_core.command_line import print_json, print_table
from fedmq_core.errors import UserError
from fedmq_core.files import check_writable, write_file
from fedmq_core.privacy.accounting import weakest

log = logging.getLogger(__name__)


def sweep(options: Namespace) -> None:
    _check(options)
    logging.getLogger("coordinator").setLevel(logging.WARNING)  # a line a run, not a line a round
    epsilons, runs = options.sweep or DEFAULT_EPSILONS, options.runs or DEFAULT_RUNS
    findings = run_sweep(prepare_trial(options), epsilons, runs)
    if options.json:
        print_json(findings.document())
    else:
        _print(findings)
    if options.plot:
        write_file(options.plot, plot(findings), mode=0o666)
        log.info("the plot is in %s", options.plot)


def _check(options: Namespace) -> None:
    if options.epsilon is not None or options.no_privacy:
        raise UserError(
            "a sweep sets the privacy of each run. "
            "Leave out --epsilon and --no-privacy, and list the epsilons: --sweep 1,3,10"
        )
    if options.out:
        raise UserError("a sweep keeps no model. For --out, simulate again with one --epsilon.")
    if options.plot:
        if options.plot.suffix.lower() != ".svg":
            raise UserError(f"the plot is SVG, so {options.plot} will not do. Name a .svg file.")
        check_writable(options.plot)


def _print(findings: Findings) -> None:
    def line(name: str, value: float | None, runs: Runs, shows_range: bool = False) -> list[object]:
        extent = None
        if shows_range and len(runs.scores) > 1:
            extent = f"{findings.shown(runs.worst)} to {findings.shown(runs.best)}"
        failed = f"{len(runs.failures)} of {len(runs)}" if runs.failures else None
        return [name, findings.shown(value), extent, failed, weakest(runs.protects)]

    alone, pooled = findings.alone, findings.pooled
    print_table(
        ["TRAINING", findings.metric_name.upper(), "RANGE", "FAILED", "PROTECTS"],
        [
            *(
                line(f"epsilon {epsilon:g}", runs.median, runs, shows_range=True)
                for epsilon, runs in findings.private.items()
            ),
            line("pooled, privacy off", pooled.best, pooled),
            line("one device alone, mean", alone.mean, alone, shows_range=True),
            line("one device alone, best", alone.best, alone),
        ],
    )
    print(f"\n{findings.describe_runs()}")
    print(findings.describe_rows())
    if len(alone) < findings.devices:
        print(f"A sample of {len(alone)} of the {findings.devices} devices trained alone.")
    every = [*findings.private.values(), pooled, alone]
    for cause in dict.fromkeys(cause for runs in every for cause in runs.failures):
        print(f"Failed: {cause}.")
