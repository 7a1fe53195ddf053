"""`fedmq-agent check`."""

import logging
from argparse import Namespace
from collections import Counter

from edge_agent.arguments import reading_options
from edge_agent.inspection.drafting import draft_task
from edge_agent.inspection.fit import fit_of
from edge_agent.inspection.report import Report
from edge_agent.inspection.survey import Survey, survey
from edge_agent.sources.once import WholeFile
from edge_agent.state import StateDirectory
from fedmq_core.command_line import print_json
from fedmq_core.errors import UserError
from fedmq_core.tasks.task import Task


def check(options: Namespace) -> None:
    task, stated = Task.load(options.task) if options.task else None, reading_options(options)
    if not options.label:  # the report has the problems
        logging.getLogger("edge_agent.sources").setLevel(logging.ERROR)
    if options.file:
        file = WholeFile(options.file, stated)
        found = Survey(file.readings, [file], Counter())
    elif stated:
        raise UserError(
            "the options on how to read a file need a FILE. "
            f"For a source, set {', '.join(stated)} in its [[source]]."
        )
    else:
        found = survey(StateDirectory(options.state), options.listen)
    if options.label:
        print(draft_task([found.readings], options.label, options.model).toml(), end="")
        return
    fit = fit_of(found.readings, task.columns) if task else None
    report = Report(found, fit)
    print_json(report.document()) if options.json else report.print()
    if not (report.rows or options.file):
        raise UserError(
            "no source has given a reading. See to their problems, or listen for longer."
        )
    if fit and fit.problem:
        raise UserError(f"the readings do not fit the task: {fit.problem}")
