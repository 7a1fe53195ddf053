"""The one reader of users' data files. It streams, so memory does not grow with the file."""

from collections import Counter
from collections.abc import Iterator, Sequence
from copy import copy
from itertools import islice
from typing import BinaryIO

import numpy as np

from edge_agent.formats.csv_text import CsvText
from edge_agent.formats.json_lines import JsonLines
from edge_agent.formats.layout import lacks_header
from edge_agent.formats.lines import lines_of
from edge_agent.formats.options import FormatOptions
from edge_agent.formats.shape import Shape
from edge_agent.formats.table import Batch, Part, Sheet
from fedmq_core.errors import UserError

SAMPLE_LINES = 120
_SAMPLES_FURTHER_ON = 8  # which show whether dates put the day or the month first
_SAMPLE_BYTES = 2048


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
        source = str(file.name)
        self.skipped: Counter[str] = Counter()
        head = list(islice(lines_of(file, 0, size, forgiving=forgiving), SAMPLE_LINES))
        is_json = 2 * sum(line.lstrip().startswith(("{", "[{")) for line in head) > sum(
            bool(line.strip()) for line in head
        )
        if not is_json and "".join(head).lstrip().startswith(("{\n", "[\n")):
            raise UserError(f"{source} is indented JSON. Save it with one record on each line.")
        columns = options.columns or list(last_header if lacks_header(head, last_header) else ())
        self._text = JsonLines(forgiving) if is_json else CsvText(head, columns, source, forgiving)
        sampler = copy(self._text)  # which shares what it learns of regular lines
        sampler.forgiving = True
        self.header = self._text.names
        lines = head[self._text.lines_of_header :]
        if len(head) == SAMPLE_LINES:
            for stop in np.linspace(0, size, _SAMPLES_FURTHER_ON + 1)[1:].astype(np.int64).tolist():
                start = max(stop - _SAMPLE_BYTES, 0)
                lines += list(lines_of(file, start, stop, forgiving=True))[1:-1][-3:]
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
        lines = lines_of(file, start, stop, forgiving=self._text.forgiving)
        lines = islice(lines, 0 if start else self._text.lines_of_header, None)
        return self.shape.split(self._text.sheets(lines, self.skipped), self.skipped)


def _joined(sheets: list[Sheet]) -> Sheet:
    batches = [Batch(np.zeros(len(next(iter(each.values()))), np.int64), each) for each in sheets]
    return Batch.joined(batches).columns if batches else {}
