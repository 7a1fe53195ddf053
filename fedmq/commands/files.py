"""Commands that work on files alone."""

import logging
import sys
from argparse import Namespace

from edge_agent.arguments import reading_options
from edge_agent.sources.once import read_file
from fedmq.exports import read_model
from fedmq.prediction_table import prediction_table

log = logging.getLogger(__name__)


def task(options: Namespace) -> None:
    from edge_agent.inspection.drafting import draft_task

    samples = [read_file(path, reading_options(options)) for path in options.samples]
    draft = draft_task(samples, options.label, options.model)
    print(draft.toml(), end="")
    if draft.task.classes:
        log.info(
            "found %d classes; add any that only other devices hold",
            len(draft.task.classes),
        )


def predict(options: Namespace) -> None:
    model = read_model(options.model)
    readings = read_file(options.file, reading_options(options), line_for_line=not model.recipe)
    sys.stdout.writelines(prediction_table(model, readings))
