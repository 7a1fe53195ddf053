"""A model's predictions for a file, as CSV."""

import csv
import io
from collections.abc import Iterator
from operator import add

import numpy as np

from edge_agent.formats.dates import shown, shown_as_seconds
from edge_agent.formats.numbers import is_number
from edge_agent.rows.feeds import Readings
from edge_agent.rows.maker import RowMaker
from edge_agent.rows.making import row_makers
from edge_agent.rows.permit import EVERYTHING
from fedmq_core.learning.model import Model
from fedmq_core.records import Floats, Integers

_HEADS = np.array([f",{number / 1000:.3f}" for number in range(1001)])
_TAILS = np.array([f"{number:03}" for number in range(1000)])


def prediction_table(model: Model, readings: Readings) -> Iterator[str]:
    """A line for each row. One that lacks the readings for a prediction gets empty cells."""
    makers = row_makers(readings, model, labelled=False)
    has_rooms = any(maker.scene.lead.room for maker in makers)
    # Unless the lines match the file's one for one, each says which row it is for.
    is_placed = bool(model.recipe or len(makers) > 1 or has_rooms)
    place = "record" if makers[0].stream.timing == "none" else "time"
    heading = ["room"] * has_rooms + [place] * is_placed
    yield _csv_line([*heading, "prediction", *(f"p_{name}" for name in model.classes)]) + "\n"
    blank = "," * len(model.classes) or '""'
    for maker in makers:
        room = f"{_cell(maker.scene.lead.room)}," * has_rooms
        for numbers in maker.numbers(EVERYTHING):
            features = maker.features(numbers, EVERYTHING)
            lines = _predictions(model, features)
            for row in np.flatnonzero(~maker.complete(features)).tolist():
                lines[row] = blank
            if is_placed:
                places = zip(_places(maker, numbers), lines, strict=True)
                lines = [f"{room}{place},{line}" for place, line in places]
            yield "\n".join([*lines, ""])


def _predictions(model: Model, features: Floats) -> list[str]:
    outcomes, chances = model.calibrated.decide(features, model.priorities)
    if not model.classes:
        return list(map("{:.9g}".format, outcomes.tolist()))
    names = np.array(list(map(_cell, model.classes)), object)
    return list(map(add, names[outcomes].tolist(), _with_six_decimals(chances)))


def _with_six_decimals(chances: Floats) -> list[str]:
    """A comma and a probability for each class. Looking digits up beats formatting fivefold."""
    heads, tails = np.divmod(np.rint(chances * 1e6).astype(np.int32, order="C"), 1000)
    cells = np.char.add(_HEADS[heads], _TAILS[tails])
    lines: list[str] = cells.view((str, len(",0.000000") * chances.shape[1])).ravel().tolist()
    return lines


def _places(maker: RowMaker, numbers: Integers) -> Iterator[str]:
    if maker.stream.timing == "none":
        recipe = maker.schema.recipe
        return map(str, (numbers * int(recipe.every) if recipe else numbers + 1).tolist())
    show = shown if maker.stream.timing == "calendar" else shown_as_seconds
    return map(show, maker.times(numbers).tolist())


def _cell(text: str) -> str:
    """Keeps a spreadsheet from running a name as a formula."""
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not is_number(text)
    return _csv_line([f"'{text}" if is_formula else text])


def _csv_line(cells: list[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue().removesuffix("\r\n")
