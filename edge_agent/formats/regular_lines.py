"""NumPy reads CSV three times as fast as the csv module, where lines leave nothing to decide."""

from itertools import groupby

import numpy as np

from edge_agent.formats.layout import Layout
from edge_agent.formats.numbers import is_number
from edge_agent.formats.table import Sheet
from fedmq_core.records import Floats


class RegularLines:
    """They have the header's width, no quotes, and a finite number wherever one is expected."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._fields: list[tuple[str, type, tuple[int]]] = []

    def expect_more_like(self, sheet: Sheet) -> None:
        layout = self._layout
        if layout.has_row_names or layout.style.points_group_digits:
            return
        # Under a name that is a number, a repeated header would pass for a reading.
        holds_numbers = [
            name in sheet and not (is_number(name) or np.isnan(sheet[name].numbers).any())
            for name in [*layout.names, *[""] * (len(layout.header) - len(layout.names))]
        ]
        runs = enumerate(groupby(holds_numbers) if any(holds_numbers) else ())
        self._fields = [
            (str(at), float if are_numbers else object, (len(list(run)),))
            for at, (are_numbers, run) in runs
        ]

    def columns(self, lines: list[str]) -> list[Floats | list[str]] | None:
        """The numbers or the text of each, or None if any line is not regular."""
        if not (self._fields and lines[0].strip()) or '"' in "".join(lines):
            return None
        try:
            table = np.loadtxt(lines, self._fields, None, self._layout.delimiter, ndmin=1)
        except ValueError:
            return None
        columns: list[Floats | list[str]] = []
        for name, kind, _ in self._fields:
            run = np.ascontiguousarray(table[name].T)
            if kind is float and not np.isfinite(run).all():
                return None
            columns += list(run) if kind is float else run.tolist()
        return columns
