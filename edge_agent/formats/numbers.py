"""Numbers as people and spreadsheets write them: 1234.5, 1234,5, 1,234.5 or 1.234,5."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import filterfalse
from typing import Self

import numpy as np

from edge_agent.formats.table import Column
from fedmq_core.records import Floats

_TYPOGRAPHY = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}", "--'")
_ACCOUNTANTS_MINUS = re.compile(r"\(([\d., ]+)\)|([\d., ]+)-")
_WORDY = re.compile(r"[:/A-DF-Za-df-z]")  # rules out timestamps and words at little cost
_PLAIN = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<group>[., '])\d{3}(?:(?P=group)\d{3})*(?:[.,]\d+)?")
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")


def is_number(cell: str) -> bool:
    return bool(_PLAIN.fullmatch(cell) or _plain_form(_tidy(cell)))


@dataclass(frozen=True)
class NumberStyle:
    decimal_marks: frozenset[str]  # those that the file is known to use

    @classmethod
    def of(cls, rows: Sequence[Sequence[str]], delimiter: str) -> Self:
        """A mark must show in several rows, so that one corrupt row cannot rescale the others."""
        shown = Counter(mark for row in rows for mark in _plain_marks(row))
        marks = {mark for mark, times in shown.items() if times >= min(3, len(rows) / 2)}
        return cls(frozenset(marks or (".," if delimiter == ";" else "")))

    @property
    def points_group_digits(self) -> bool:
        return self.decimal_marks == {","}

    def column(self, cells: Sequence[str]) -> Column:
        numbers = self._plain_numbers(cells)
        if np.isnan(numbers).all():
            return self._cell_by_cell(cells)
        return Column.of_numbers(
            numbers, lambda rest: self._cell_by_cell([cells[at] for at in rest])
        )

    def ambiguous(self, column: Column) -> str | None:
        """A cell such as 1,234 that was left as text, as the file does not show which is meant."""
        if self.decimal_marks or not column.words:
            return None
        return next(filter(_EITHER_WAY.fullmatch, [it for it in column.words if "," in it]), None)

    def _plain_numbers(self, cells: Sequence[str]) -> Floats:
        """What `float` makes of the cells that need no more, and NaN for the others."""
        text, ends = "".join(cells), [*cells[:1], *cells[-1:]]
        would_be_misread = "_" in text or (self.points_group_digits and "." in text)
        if would_be_misread or all(map(_WORDY.search, ends)):  # then few are likely to be numbers
            return np.full(len(cells), math.nan)
        if "," in text and "," in self.decimal_marks:
            cells = [cell.replace(",", ".") for cell in cells]
        numbers: list[float] = []
        unread = iter(cells)
        while len(numbers) < len(cells):
            try:
                numbers.extend(map(float, unread))  # keeps those before an error
            except ValueError:
                numbers.append(math.nan)
        return np.fromiter(numbers, np.float64, len(cells))

    def _cell_by_cell(self, cells: Sequence[str]) -> Column:
        distinct = {cell for cell in cells if ":" not in cell}  # times are many, and no numbers
        found = ((cell, self._number(cell)) for cell in filterfalse(_WORDY.search, distinct))
        if values := {cell: number for cell, number in found if math.isfinite(number)}:
            numbers = np.array([values.get(cell, math.nan) for cell in cells])
            cells = ["" if cell in values else cell for cell in cells]
        else:
            numbers = np.full(len(cells), math.nan)
        words = list(map(str.strip, cells))
        return Column(numbers, words if any(words) else None)

    def _number(self, cell: str) -> float:
        cell = _tidy(cell)
        if either_way := _EITHER_WAY.fullmatch(cell):
            mark = either_way[1]
            if mark == "," and not self.decimal_marks:
                return math.nan
            if self.decimal_marks and mark not in self.decimal_marks:
                cell = cell.replace(mark, "")
        return float((_plain_form(cell) or "nan").replace(",", "."))


def _plain_marks(row: Sequence[str]) -> set[str]:
    """The marks that can only be decimal ones in this row."""
    cells = list(filterfalse(_EITHER_WAY.fullmatch, row))
    return {mark for mark in ".," if any(_shows(mark, cell) for cell in cells if mark in cell)}


def _shows(mark: str, cell: str) -> bool:
    return not _EITHER_WAY.fullmatch(cell := _tidy(cell)) and mark in (_plain_form(cell) or "")


def _tidy(cell: str) -> str:
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).translate(_TYPOGRAPHY)
    negative = _ACCOUNTANTS_MINUS.fullmatch(cell := cell.strip())
    return f"-{negative[1] or negative[2]}" if negative else cell


def _plain_form(cell: str) -> str | None:
    """The number without thousands separators, if `cell` is one."""
    if _PLAIN.fullmatch(cell):
        return cell
    grouped = _GROUPED.fullmatch(cell) if len(cell) <= 64 else None
    if grouped and not re.search(rf"[{grouped['group']}](\d{{1,2}}|\d{{4,}})$", cell):
        return cell.replace(grouped["group"], "")
    return None
