"""The one reader of users' data files. It streams, so memory does not grow with the file."""

import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import copy
from itertools import islice
from typing import Any, BinaryIO, TextIO

import numpy as np

from edge_agent.formats.csv_text import CsvText
from edge_agent.formats.json_lines import JsonLines
from edge_agent.formats.layout import lacks_header
from edge_agent.formats.options import FormatOptions
from edge_agent.formats.shape import Shape
from edge_agent.formats.table import Batch, Part, Sheet
from fedmq_core.errors import UserError

MAX_LINE_CHARACTERS = 2**17  # the csv module's own limit for a cell
SAMPLE_LINES = 120
_SAMPLES_FURTHER_ON = 8  # which show whether dates put the day or the month first
_SAMPLE_BYTES = 2048
_PADDING = re.compile(r"(?<=[^\0\d])\0{1,32}(?=[,;|\t])")  # of text, to a fixed width


class DataFile:
    """The first `size` bytes of a CSV or JSON Lines file. `last_header` serves if it has none."""

    def __init__(
        self,
        file: BinaryIO,
        size: int,
        options: FormatOptions,
        *,
        forgiving: bool,
        last_header: Sequence[str] = (),
    ) -> None:
        self._source = source = str(file.name)
        self._forgiving = forgiving
        self.skipped: Counter[str] = Counter()
        head = list(islice(self._lines(file, 0, size, forgiving), SAMPLE_LINES))
        is_json = 2 * sum(line.lstrip().startswith(("{", "[{")) for line in head) > sum(
            bool(line.strip()) for line in head
        )
        if not is_json and "".join(head).lstrip().startswith(("{\n", "[\n", "{\r", "[\r")):
            raise UserError(f"{source} is indented JSON. Save it with one record on each line.")
        columns = options.columns or list(last_header if lacks_header(head, last_header) else ())
        self._text = JsonLines(forgiving) if is_json else CsvText(head, columns, source, forgiving)
        sampler = copy(self._text)
        sampler.forgiving = True
        self.header = self._text.names
        lines = head[self._text.lines_of_header :]
        if len(head) == SAMPLE_LINES:
            for stop in np.linspace(0, size, _SAMPLES_FURTHER_ON + 1)[1:].astype(np.int64).tolist():
                start = max(stop - _SAMPLE_BYTES, 0)
                lines += list(self._lines(file, start, stop, True))[1:-1][-3:]
        sheets = list(sampler.sheets(lines, Counter()))
        self.shape = Shape(_joined(sheets), options, source)
        clock = self.shape.clock
        # Until then, more lines may change how the file is read.
        self.is_settled = len(head) == SAMPLE_LINES and not (clock and clock.is_ambiguous)

    @property
    def reading(self) -> str:
        """All that decides what a line means."""
        return f"{self._text!r} {self.shape!r}"

    def batches(self, file: BinaryIO, start: int, stop: int) -> Iterator[tuple[Part, Batch]]:
        """The records between two offsets, the first of which is the start of a line."""
        lines = self._lines(file, start, stop, self._forgiving)
        lines = islice(lines, 0 if start else self._text.lines_of_header, None)
        for sheet in self._text.sheets(lines, self.skipped):
            yield from self.shape.split(sheet, self.skipped)

    def _lines(self, file: BinaryIO, start: int, stop: int, forgiving: bool) -> Iterator[str]:
        errors = "replace" if forgiving else "strict"
        stretch = io.BufferedReader(_Stretch(file, start, stop))
        text = io.TextIOWrapper(stretch, encoding="utf-8-sig", errors=errors, newline="")
        try:
            while line := text.readline(MAX_LINE_CHARACTERS):
                if len(line) == MAX_LINE_CHARACTERS:
                    line = self._past_a_long_line(line, text, forgiving)
                yield _after_a_power_cut(line) if "\0" in line else line
        except UnicodeDecodeError:
            raise UserError(f'{self._source} is not UTF-8 text. Save it as "CSV UTF-8".') from None

    def _past_a_long_line(self, line: str, text: TextIO, forgiving: bool) -> str:
        if not (forgiving or line.endswith("\0")):
            raise UserError(
                f"{self._source} has a line of over {MAX_LINE_CHARACTERS} characters. "
                "Give a file with one record on each line."
            )
        after_nuls = False
        while line and not line.endswith(("\n", "\r")):
            after_nuls, line = line.endswith("\0"), text.readline(MAX_LINE_CHARACTERS)
        return line if after_nuls else "?\n"


def _after_a_power_cut(line: str) -> str:
    """NULs stand where the rest of a line was lost, and the logger goes on right after them."""
    before, _, after = _PADDING.sub("", line).rpartition("\0")
    return after if after.strip() or not before.strip("\0") else "?\n"


def _joined(sheets: list[Sheet]) -> Sheet:
    batches = [Batch(np.zeros(len(next(iter(each.values()))), np.int64), each) for each in sheets]
    return Batch.joined(batches).columns if batches else {}


class _Stretch(io.RawIOBase):
    """Some of a file's bytes, which a logger may be adding to."""

    def __init__(self, file: BinaryIO, start: int, stop: int) -> None:
        self._file, self._at, self._stop = file, start, stop

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._at)
        read = self._file.read(min(len(buffer), self._stop - self._at))
        buffer[: len(read)] = read
        self._at += len(read)
        return len(read)
