"""Finds the delimiter and the header in the first lines of a file."""

import csv
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from edge_agent.formats.cells import is_reading
from edge_agent.formats.numbers import NumberStyle, is_number

# The comma comes last and loses a tie, since it also turns up inside numbers and names.
DELIMITERS = "\t;|,"
MAX_LINES_ABOVE_HEADER = 50


@dataclass(frozen=True)
class Layout:
    delimiter: str
    header_line: int  # counted from 1; 0 if the owner gave the names
    header: list[str]
    sample: list[list[str]]  # the first rows of numbers under the header

    @cached_property
    def names(self) -> list[str]:
        names = [" ".join(cell.split()) for cell in self.header[: filled_width(self.header)]]
        names[0] = names[0].removeprefix("# ")  # as numpy.savetxt writes it
        return names

    @cached_property
    def style(self) -> NumberStyle:
        return NumberStyle.of(self.sample, self.delimiter)

    @cached_property
    def has_row_names(self) -> bool:
        """R starts each row with its number, and gives that column no name."""
        width = len(self.header) + 1
        rows = [row for row in self.sample if len(row) == width and row[0].isdecimal()]
        counting = all(float(a[0]) < float(b[0]) for a, b in pairwise(rows))
        filled = any(filled_width(row) == width for row in rows)
        return counting and filled and len(rows) > max(len(self.sample) // 2, 1)

    @property
    def numeric_columns(self) -> int:
        return sum(
            any(is_number(row[position]) for row in self.sample[:10] if position < len(row))
            for position, name in enumerate(self.names)
            if name
        )


def filled_width(row: list[str]) -> int:
    """The row's length without the empty cells and stray delimiters at its end."""
    width = len(row)
    while width and not row[width - 1].strip(DELIMITERS + " "):
        width -= 1
    return width


def split_line(line: str, delimiter: str) -> list[str]:
    """The cells of one line. A quote that is left open ends with the line."""
    line = line.rstrip("\r\n")
    if line and '"' not in line and delimiter + " " not in line:  # the same, and much faster
        return line.lstrip(" ").split(delimiter)
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))


def find_layout(lines: list[str]) -> Layout | None:
    """The reading of `lines` that puts the most columns of numbers under a name."""
    text = "".join(lines)
    delimiters = [delimiter for delimiter in DELIMITERS if delimiter in text]
    layouts = filter(None, (_split_by(delimiter, lines) for delimiter in delimiters or ","))
    return max(layouts, key=lambda each: (each.numeric_columns, len(each.names)), default=None)


def named_layout(lines: list[str], names: list[str]) -> Layout:
    """For lines that need have no header."""
    split = {each: [split_line(line, each) for line in lines] for each in DELIMITERS}
    delimiter = max(split, key=lambda each: sum(len(row) >= len(names) for row in split[each]))
    return Layout(
        delimiter, 0, names, [row for row in split[delimiter] if any(map(is_number, row))]
    )


def lacks_header(lines: list[str], names: Sequence[str]) -> bool:
    """Whether `lines` start right away with rows of numbers that `names` would fit."""
    first = [line for line in lines if line.strip()][:3]
    if not (names and first):
        return False
    rows = named_layout(first, list(names)).sample
    return len(first) == sum(len(row) >= len(names) >= filled_width(row) for row in rows)


def _split_by(delimiter: str, lines: list[str]) -> Layout | None:
    split = enumerate((split_line(line, delimiter) for line in lines), 1)
    rows = {line: row for line, row in split if filled_width(row)}
    numeric = {line: row for line, row in rows.items() if any(map(is_number, row))}
    widths = Counter(map(len, numeric.values() or rows.values()))
    width = max(widths, key=widths.__getitem__, default=0)

    def likeness_to_a_header(line: int) -> tuple[int, bool, bool, bool]:
        row = rows[line]
        words = {cell for cell in map(str.strip, row) if cell and not is_reading(cell)}
        names = sum(not word.endswith(":") for word in words)
        return min(names, width), len(row) == width, not row[0].startswith("#"), line + 1 in rows

    # Of equals `max` keeps the first, which is the header rather than the units under it.
    candidates = [line for line in rows if line <= MAX_LINES_ABOVE_HEADER + 1]
    if not candidates:
        return None
    line = max(candidates, key=likeness_to_a_header)
    sample = [row for number, row in numeric.items() if number > line]
    return Layout(delimiter, line, rows[line], sample)
