"""A model's predictions for a file, as CSV."""

import csv
import io
from collections.abc import Iterator

import numpy as np

from edge_agent.formats.dates import shown, shown_as_seconds
from edge_agent.formats.numbers import is_number
from edge_agent.rows.feeds import Readings
from edge_agent.rows.maker import RowMaker
from edge_agent.rows.making import row_makers
from edge_agent.rows.permit import EVERYTHING
from fedmq_core.learning.model import Model
from fedmq_core.records import Integers


def prediction_table(model: Model, readings: Readings) -> Iterator[str]:
    """A line for each row. One that lacks the readings for a prediction gets empty cells."""
    makers = row_makers(readings, model, labelled=False)
    has_rooms = any(maker.scene.lead.room for maker in makers)
    # Unless the lines match the file's one for one, each says which row it is for.
    is_placed = bool(model.recipe or len(makers) > 1 or has_rooms)
    place = "record" if makers[0].stream.timing == "none" else "time"
    heading = ["room"] * has_rooms + [place] * is_placed
    yield _csv_line([*heading, "prediction", *(f"p_{name}" for name in model.classes)]) + "\n"
    # One template for each outcome, as formatting is much faster than csv.writer on floats.
    templates = [_template(name) + ",%.6f" * len(model.classes) + "\n" for name in model.classes]
    templates = [*(templates or ["%.9g\n"]), ("," * len(model.classes) or '""') + "\n"]
    for maker in makers:
        room = f"{_template(maker.scene.lead.room)}," * has_rooms
        for numbers in maker.numbers(EVERYTHING):
            features = maker.features(numbers, EVERYTHING)
            complete = maker.complete(features)
            outcomes, chances = model.calibrated.decide(features, model.priorities)
            kinds = np.where(complete, outcomes if model.classes else 0, -1).tolist()
            lines = [templates[kind] for kind in kinds]
            if is_placed:
                places = zip(_places(maker, numbers), lines, strict=True)
                lines = [f"{room}{place},{line}" for place, line in places]
            values = (chances if model.classes else outcomes)[complete]
            yield "".join(lines) % tuple(values.ravel().tolist())


def _places(maker: RowMaker, numbers: Integers) -> Iterator[str]:
    if maker.stream.timing == "none":
        recipe = maker.schema.recipe
        return map(str, (numbers * int(recipe.every) if recipe else numbers + 1).tolist())
    show = shown if maker.stream.timing == "calendar" else shown_as_seconds
    return map(show, maker.times(numbers).tolist())


def _template(cell: str) -> str:
    return _csv_line([_as_text(cell)]).replace("%", "%%")


def _csv_line(cells: list[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue().removesuffix("\r\n")


def _as_text(cell: str) -> str:
    """Keeps a spreadsheet from running a name as a formula."""
    formula = cell.lstrip().startswith(("=", "+", "-", "@")) and not is_number(cell)
    return f"'{cell}" if formula else cell
