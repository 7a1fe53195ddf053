"""Delimited text, as loggers and spreadsheets save it."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from edge_agent.formats.cells import is_reading
from edge_agent.formats.layout import Layout, filled_width, split_line
from edge_agent.formats.lines import DAMAGED, UNREADABLE
from edge_agent.formats.regular_lines import RegularLines
from edge_agent.formats.table import MAX_COLUMNS, Column, Sheet, records_at_once
from fedmq_core.errors import UserError
from fedmq_core.records import Floats

_TIMESTAMP = re.compile(r"\d[-\d/. T]*:\d\d")
_REMARK = re.compile(r" *(?:(?:Totals?|TOTAL|Grand Total)$|#(?: |group|datatype|default))")
_NOTES = "notes, units, totals and repeated headers"


class CsvText:
    """Notes, units, totals and repeated headers are left out. A row with too many cells, or cut
    off at the file's end, keeps its place but is blank.

    An agent reads `forgiving`: each line is one row, and a line that cannot be read is a blank
    one. So no line can shift another, or make the device sit out where others would see it.
    """

    def __init__(self, layout: Layout | None, source: str, forgiving: bool) -> None:
        self._source = source
        self.forgiving = forgiving
        self._layout = self._checked(layout)
        self._style = self._layout.style
        self.names = self._layout.names
        self.lines_of_header = self._layout.header_line
        self._regular = RegularLines(self._layout)
        self._last_line, self._lines_read, self._has_started = "", 0, False

    @property
    def facts(self) -> list[object]:
        return [self.names, self._layout.delimiter, "," in self._style.decimal_marks]

    def sheets(self, lines: Iterable[str], skipped: Counter[str]) -> Iterator[Sheet]:
        lines = map(self._layout.rewrite, lines) if self._layout.rewrite else iter(lines)
        self._lines_read = self.lines_of_header
        self._has_started = self.forgiving  # one line must not decide how another is read
        while block := list(islice(lines, records_at_once(len(self.names)))):
            if sheet := self._sheet(block, lines, skipped):
                yield sheet

    def _sheet(self, block: list[str], later: Iterator[str], skipped: Counter[str]) -> Sheet:
        """The text takes ten times the memory of its numbers, and is let go of here."""
        columns = self._regular.columns(block)
        if columns and not (isinstance(columns[0], list) and any(map(_REMARK.match, columns[0]))):
            self._lines_read, self._has_started = self._lines_read + len(block), True
            return self._named(columns)
        sheet = self._named(zip(*self._rows(self._split(block, later), skipped), strict=True))
        self._regular.expect_more_like(sheet)
        return sheet

    def _named(self, columns: Iterable[Floats | Sequence[str]]) -> Sheet:
        return {
            name: self._column(cells) if isinstance(cells, Sequence) else Column(cells)
            for name, cells in zip(self.names, columns, strict=False)  # there may be no rows
            if name
        }

    def _column(self, cells: Sequence[str]) -> Column:
        column = self._style.column(cells)
        if not self.forgiving and (cell := self._style.ambiguous(column)):
            raise UserError(
                f"{self._source}: the comma in '{cell}' could mark decimals or thousands. "
                "Save numbers with a decimal point and no thousands separator."
            )
        return column

    def _checked(self, layout: Layout | None) -> Layout:
        if layout is None:
            raise UserError(f"{self._source} holds no table. It needs a header row, then readings.")
        names = [name for name in layout.names if name]
        place = f"{self._source}, line {layout.header_line or 1}"
        if len(names) > MAX_COLUMNS:
            raise UserError(f"{place}: over {MAX_COLUMNS} columns. Keep only those that you need.")
        if not layout.is_named:
            raise UserError(
                f"{place}: expected column names, not numbers. "
                "Add a header row, or list the names in the source's `columns` (--columns)."
            )
        if len(layout.header) == 1 and layout.sample == [] and " " in names[0]:
            raise UserError(f"{place}: found one column. Separate columns with , or ; or tabs.")
        name, uses = Counter(names).most_common(1)[0]
        if uses > 1:
            raise UserError(f"{place}: {uses} columns are named {name!r}. Give each its own name.")
        too_wide = sum(filled_width(row) > len(layout.header) for row in layout.sample)
        if 2 * too_wide > len(layout.sample) and not layout.has_row_names:
            raise UserError(
                f"{place}: the rows have more cells than the header has names. Name every column, "
                f"and put quotes around values that contain {layout.delimiter!r}."
            )
        return layout

    def _rows(self, split: Iterable[list[str]], skipped: Counter[str]) -> Iterator[list[str]]:
        header, has_row_names = self._layout.header, self._layout.has_row_names
        width = len(self.names)
        for row in filter(None, split):
            full = len(row) > 1 and row[-1].strip()  # as nearly all are, so this comes first
            empty = not (full or filled_width(row))
            if (
                empty
                or row[0] == UNREADABLE[0]
                or _REMARK.match(row[0])
                or row == header
                or (not (self._has_started and full) and _is_note(row, self._has_started))
            ):
                skipped[DAMAGED if row[0] == UNREADABLE[0] else _NOTES] += not empty
                if self.forgiving:
                    yield [""] * width
                continue
            self._has_started = True
            if has_row_names:
                del row[0]
            yield row if len(row) == width else self._fitted(row, skipped)

    def _fitted(self, row: list[str], skipped: Counter[str]) -> list[str]:
        width = len(self.names)
        if len(row) < width and not self._last_line.endswith("\n"):
            skipped["a last line that is cut off"] += 1
            row = []
        elif filled_width(row) > max(width, len(self._layout.header)):
            skipped["lines with more cells than the header (new columns need a new header)"] += 1
            row = []
        return (row + [""] * width)[:width]

    def _split(self, block: list[str], later: Iterator[str]) -> Iterator[list[str]]:
        """A cell in quotes may run on from the `block` into `later` lines."""
        delimiter, before = self._layout.delimiter, self._lines_read
        if self.forgiving:
            for self._last_line in block:
                yield split_line(self._last_line, delimiter)
            return
        lines = self._noting_the_last(chain(block, later))
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            while reader.line_num < len(block):
                yield next(reader)
                self._lines_read = before + reader.line_num
        except csv.Error as error:
            raise UserError(
                f"{self._source}, line {self._lines_read + 1}: {error}. "
                'Look for a quote (") that is not closed.'
            ) from None

    def _noting_the_last(self, lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            self._last_line = line
            yield line


def _is_note(row: list[str], started: bool) -> bool:
    """Units stand right under the header. Further down, a note fills only the first cell."""
    if started and any(row[1:]):
        return False
    is_timed = len(row) > 1 and any(map(_TIMESTAMP.match, row))
    return not (is_timed or any(map(is_reading, row)))
