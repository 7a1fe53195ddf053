"""Finds the delimiter and the header in the first lines of a file."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise

from edge_agent.formats.cells import is_a_name, is_reading
from edge_agent.formats.clock import is_clock_name
from edge_agent.formats.numbers import NumberStyle, is_number

# The comma comes last and loses a tie, since it also turns up inside numbers and names.
DELIMITERS = "\t;|,"
MAX_LINES_ABOVE_HEADER = 50
SERIAL_STAMP = re.compile(r"^\[?(\d\d:\d\d:\d\d(?:\.\d+)?)(?:\]| -?>) ")  # as a monitor adds
# Where only spaces are between cells, a date and its time may be one cell or two,
# and so may a name of two words.
WAYS_TO_SPACE: list[Callable[[str], str]] = [
    partial(re.compile(rf"(?<=\S)(?:{space})(?=\S)").sub, "\t")
    for space in (
        " +",
        r"(?!(?<=[-/.]\d\d) \d\d?:|(?<=[-/.]\d{4}) \d\d?:| [AP]M\b) +",
        r" {2,}|(?<=\d) (?=[-\d])",
    )
]


@dataclass(frozen=True)
class Layout:
    delimiter: str
    header_line: int  # counted from 1; 0 if the owner gave the names
    header: list[str]
    sample: list[list[str]]  # the first rows of numbers under the header
    rewrite: Callable[[str], str] | None = None  # puts the delimiter between a line's cells

    @cached_property
    def names(self) -> list[str]:
        names = [" ".join(cell.split()) for cell in self.header[: filled_width(self.header)]]
        names[0] = names[0].removeprefix("# ")  # as numpy.savetxt writes it
        if self.rewrite and SERIAL_STAMP.match(f"{names[0]} -> "):
            names[0] = "received"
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
    def is_named(self) -> bool:
        """Numbers may name columns, such as a spectrum's, beside a name for the clock."""
        names, below = list(filter(None, self.names)), self.sample[0] if self.sample else []
        pairs = zip(self.names, below[self.has_row_names :], strict=False)
        over_values = [name for name, cell in pairs if not is_a_name(cell) and is_a_name(name)]
        are_words = 2 * sum(map(is_a_name, names)) > len(names) and (over_values or not below)
        return bool(are_words or any(map(is_clock_name, over_values)))

    @property
    def fits(self) -> bool:
        """Whether it has several columns, and most rows have as many."""
        even = sum(len(row) == len(self.header) for row in self.sample)
        return len(self.header) > 1 and 2 * even > len(self.sample)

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


def find_layout(lines: list[str], names: Sequence[str]) -> Layout | None:
    """With `names`, the lines need have no header."""

    def of(lines: list[str]) -> Layout | None:
        return _named_layout(lines, list(names)) if names else _likeliest(lines)

    def rewritten(rewrite: Callable[[str], str]) -> Layout | None:
        layout = of(list(map(rewrite, lines)))
        return layout and replace(layout, rewrite=rewrite)

    if 2 * sum(bool(SERIAL_STAMP.match(line)) for line in lines) > len(lines):
        layout = of([SERIAL_STAMP.sub("", line) for line in lines])
        stamp = rf"\1{layout.delimiter}" if layout and not names else ""
        return rewritten(partial(SERIAL_STAMP.sub, stamp))
    layout = of(lines)
    if (
        layout
        and layout.header[1:]
        and 2 * sum(layout.delimiter in it for it in lines) > len(lines)
    ):
        return layout
    return next((it for it in map(rewritten, WAYS_TO_SPACE) if it and it.fits), layout)


def _likeliest(lines: list[str]) -> Layout | None:
    """The reading of `lines` that puts the most columns of numbers under a name."""
    text = "".join(lines)
    delimiters = [delimiter for delimiter in DELIMITERS if delimiter in text]
    layouts = filter(None, (_split_by(delimiter, lines) for delimiter in delimiters or ","))
    return max(
        layouts, key=lambda it: (it.is_named, it.numeric_columns, len(it.names)), default=None
    )


def _named_layout(lines: list[str], names: list[str]) -> Layout:
    split = {each: [split_line(line, each) for line in lines] for each in DELIMITERS}
    delimiter = max(split, key=lambda it: sum(min(len(row), len(names)) for row in split[it]))
    return Layout(delimiter, 0, names, [row for row in split[delimiter] if _has_values(row)])


def _has_values(row: list[str]) -> bool:
    return not all(map(is_a_name, row))


def inherited_layout(lines: list[str], names: Sequence[str], *, after_a_cut: bool) -> Layout | None:
    """If `lines` start right away with rows that `names` would fit, or with the end of one."""
    layout = find_layout(lines, names) if names else None
    if not layout:
        return None
    first = [(layout.rewrite or str)(line) for line in lines if line.strip()][:4]
    rows = [split_line(line, layout.delimiter) for line in first]
    rows[1:] = filter(_has_values, rows[1:])
    fit = [len(row) >= len(names) >= filled_width(row) and _has_values(row) for row in rows]
    if not (rows and all(fit[1:]) and (fit[0] or after_a_cut)) or _is_a_header(rows[0], names):
        return None
    return replace(layout, header_line=int(after_a_cut))


def _is_a_header(row: list[str], like: Sequence[str]) -> bool:
    return not _has_values(row) and len(row) >= min(len(like), 2) and bool(row[0].strip())


def _split_by(delimiter: str, lines: list[str]) -> Layout | None:
    split = enumerate((split_line(line, delimiter) for line in lines), 1)
    rows = {line: row for line, row in split if filled_width(row)}
    numeric = {line: row for line, row in rows.items() if _has_values(row)}
    widths = Counter(map(len, numeric.values() or rows.values()))
    width = max(widths, key=widths.__getitem__, default=0)

    def likeness_to_a_header(line: int) -> tuple[int, bool, bool, bool]:
        row = rows[line]
        words = {
            cell
            for cell in map(str.strip, row)
            if cell and is_a_name(cell) and not is_reading(cell)
        }
        names = sum(not re.search(r":$|[a-z]:\d", word) for word in words)
        return min(names, width), len(row) == width, not row[0].startswith("#"), line + 1 in rows

    # Of equals `max` keeps the first, which is the header rather than the units under it.
    candidates = [line for line in rows if line <= MAX_LINES_ABOVE_HEADER + 1]
    if not candidates:
        return None
    line = max(candidates, key=likeness_to_a_header)
    sample = [row for number, row in numeric.items() if number > line]
    return Layout(delimiter, line, rows[line], sample)
