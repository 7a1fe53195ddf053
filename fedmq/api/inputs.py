"""Turns what Python users hold into features and labels."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from edge_agent.formats.names import Unfit, find_names
from fedmq_core.errors import UserError
from fedmq_core.learning.model import Model
from fedmq_core.learning.rows import NO_CLASS, Labels, class_key
from fedmq_core.records import Floats


class BadInput(UserError, ValueError):
    """A ValueError too, as that is what scikit-learn raises."""


def feature_matrix(given: Any, features: list[str]) -> Floats:
    names = _column_names(given)
    matrix = _by_name(given, names, features) if names else _numbers(given, "X")
    if matrix.ndim != 2 or matrix.shape[1] != len(features):
        remedy = (
            "For one row, give [row]"
            if matrix.shape == (len(features),)
            else ("Give a column for each of feature_names_in_, in that order or by name")
        )
        raise BadInput(f"X has the shape {matrix.shape}, not (rows, {len(features)}). {remedy}.")
    return matrix


def label_vector(given: Any, model: Model, rows: int) -> Labels:
    """A class is known under any spelling. No prediction equals one that the model lacks."""
    labels = np.asarray(given, object) if model.classes else _numbers(given, "y")
    if labels.shape != (rows,) or not rows:
        raise BadInput(
            f"y has the shape {labels.shape}, and X has {rows} rows. "
            "Give one row or more, and a flat list with a label for each."
        )
    if not model.classes:
        if not np.isfinite(labels).all() or np.isin(labels, model.sentinels).any():
            raise BadInput("y has missing or infinite values. Leave those rows out.")
        return labels
    positions: dict[object, int] = {class_key(name): at for at, name in enumerate(model.classes)}
    # A label is first looked up as it is, for True is both the class "true" and the class 1.
    found = {
        label: positions.get(label, positions.get(class_key(str(label)), NO_CLASS))
        for label in set(labels)
    }
    return np.array([found[label] for label in labels])


def _column_names(given: Any) -> list[str]:
    """Of a mapping, a data frame or a structured array. Columns that are numbered have none."""
    if isinstance(given, np.ndarray):
        return list(given.dtype.names or ())
    names = given if isinstance(given, Mapping) else getattr(given, "columns", ())
    return [name for name in names if isinstance(name, str)]


def _by_name(given: Any, names: list[str], features: list[str]) -> Floats:
    try:
        chosen = find_names(names, features, "X")
    except Unfit as error:
        raise BadInput(str(error)) from None
    columns = [_numbers(given[name], f"the column {name!r}") for name in chosen]
    for name, column in zip(chosen, columns, strict=True):
        if column.ndim != 1:
            raise BadInput(
                f"the column {name!r} has the shape {column.shape}. "
                "Give each column once, as a flat list; for one row, as [value]."
            )
        if len(column) != len(columns[0]):
            raise BadInput(
                f"the column {name!r} has {len(column)} values, and {chosen[0]!r} has "
                f"{len(columns[0])}. Give each one for every row, with NaN for a missing one."
            )
    return np.column_stack(columns)


def _numbers(given: Any, what: str) -> Floats:
    try:
        return np.asarray(given, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise BadInput(
            f"{what} is not an array of numbers ({error}). "
            "Give rows of one length, with NaN or None for a missing value."
        ) from None
