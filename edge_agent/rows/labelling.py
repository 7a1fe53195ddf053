"""A row's label: from a column or a sensor, from a person's marks, or from the future."""

from collections.abc import Sequence

import numpy as np

from edge_agent.formats.cells import class_positions, feature_values, means_missing
from edge_agent.formats.payloads import column_of
from edge_agent.formats.table import Column
from edge_agent.readings.labels import Mark
from edge_agent.rows.series import Series
from edge_agent.rows.windows import Windows
from fedmq_core.durations import microseconds
from fedmq_core.learning.recipe import Recipe, Target
from fedmq_core.learning.rows import NO_CLASS, Labels, Schema
from fedmq_core.records import Floats, Integers


def label_values(column: Column, schema: Schema) -> Floats:
    """What each reading would make of a row's label, or NaN."""
    if schema.recipe and schema.recipe.target.has_condition:
        return _condition(column, schema.recipe.target)
    return _as_stated(column, schema)


def labels_at(ticks: Integers, series: Series, recipe: Recipe) -> Floats:
    if not recipe.lookahead:
        labels = series.last(ticks)
        if recipe.window and not recipe.target.skips_blanks:  # then it must be labelled throughout
            blanks = series.count(
                np.isnan(series.values), ticks - microseconds(recipe.window), ticks
            )
            labels[blanks > 0] = np.nan
        return labels
    ends = ticks + recipe.lookahead
    labels = series.last(ends)
    if recipe.target.has_condition:
        labels[series.count(series.values == 1, ticks, ends) > 0] = 1
    is_seen = Windows(series, ends + 1, recipe.lookahead, steady=False).are_whole
    if recipe.target.steady:  # a sensor that is slower than the look ahead has said nothing of it
        is_seen &= series.up_to(ends) > series.up_to(ticks)
    return np.where(is_seen, labels, np.nan)


def with_marks(
    labels: Floats, starts: Integers, stops: Integers, marks: Sequence[Mark], schema: Schema
) -> Floats:
    """A person's word counts above a sensor's, for rows that lie wholly within the mark."""
    earliest, latest = int(starts.min()), int(stops.max())
    for mark in marks:
        if mark.start <= latest and mark.stop > earliest:
            (value,) = _as_stated(column_of([mark.value]), schema)
            labels = np.where((starts >= mark.start) & (stops < mark.stop), value, labels)
    return labels


def as_labels(values: Floats, schema: Schema) -> Labels:
    return np.nan_to_num(values, nan=NO_CLASS).astype(np.int64) if schema.classes else values


def _as_stated(column: Column, schema: Schema) -> Floats:
    if not schema.classes:
        return feature_values(column)
    positions = class_positions(column, schema.classes)
    return np.where(positions == NO_CLASS, np.nan, positions)


def _condition(column: Column, target: Target) -> Floats:
    if target.equals is not None:
        has_word = [not means_missing(word) for word in column.words] if column.words else False
        is_known = ~np.isnan(column.numbers) | has_word
        return np.where(is_known, class_positions(column, [target.equals]) == 0, np.nan)
    values = feature_values(column)
    above = -np.inf if target.above is None else target.above
    below = np.inf if target.below is None else target.below
    return np.where(np.isnan(values), np.nan, (values > above) & (values < below))
