"""How well a model does on rows that the operator holds."""

from argparse import Namespace

import numpy as np

from edge_agent.arguments import reading_options
from edge_agent.rows.feeds import Readings
from edge_agent.rows.making import labelled_rows
from edge_agent.sources.once import read_file
from fedmq_core.errors import UserError
from fedmq_core.learning.model import Model
from fedmq_core.learning.rows import Rows, Schema


def held_out_rows(readings: Readings, schema: Schema) -> Rows:
    rows = labelled_rows(readings, schema)
    if not rows:
        raise UserError(
            f"{readings.name} has no row whose {schema.label!r} is {schema.wanted_label}. "
            "Give a test file that is labelled like the devices' files."
        )
    return rows


def read_test_file(options: Namespace, schema: Schema) -> Rows | None:
    if not options.test:
        return None
    return held_out_rows(read_file(options.test, reading_options(options)), schema)


def score(model: Model, rows: Rows) -> dict[str, float]:
    predicted = model.predict(rows.features)
    if not model.classes:
        errors = predicted - rows.labels
        mean_square = float(np.mean(errors**2))
        explained = {"r2": 1 - mean_square / float(rows.labels.var())} if rows.labels.var() else {}
        return {"mae": float(np.abs(errors).mean()), "rmse": mean_square**0.5, **explained}
    right = predicted == rows.labels
    by_class = [right[rows.labels == label].mean() for label in np.unique(rows.labels)]
    return {"accuracy": float(right.mean()), "balanced_accuracy": float(np.mean(by_class))}
