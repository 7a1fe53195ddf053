"""The one reader of users' data files. It streams, so memory does not grow with the file."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import copy
from itertools import islice, takewhile
from typing import BinaryIO

import numpy as np

from edge_agent.formats.cells import is_a_name
from edge_agent.formats.csv_text import CsvText
from edge_agent.formats.headers import cells_of, is_new_header, names_in, wordy_lines
from edge_agent.formats.layout import DELIMITERS, Layout, find_layout, inherited_layout
from edge_agent.formats.lines import UNREADABLE, lines_of, not_text
from edge_agent.formats.options import FormatOptions
from edge_agent.formats.plain_text import codec_of_lines
from edge_agent.formats.printed_lines import PrintedLines
from edge_agent.formats.shape import Chunk, Shape
from edge_agent.formats.table import Batch, Sheet
from fedmq_core.hashing import digest

SAMPLE_LINES = 120
_SAMPLES_FURTHER_ON = 8  # which show whether dates put the day or the month first
_SAMPLE_BYTES = 2048


class DataFile:
    """Each header starts a section, which is read as a file of its own would be.

    `last_header` serves if the file starts without one. `after_a_cut`, it then starts with the
    end of a line whose start went with the last file.
    """

    def __init__(
        self,
        options: FormatOptions,
        skipped: Counter[str],
        *,
        forgiving: bool,
        last_header: Sequence[str] = (),
        after_a_cut: bool = False,
    ) -> None:
        self._options, self._codec, self._skipped = options, codec_of_lines(options), skipped
        self._forgiving, self._inherited = forgiving, (last_header, after_a_cut)
        self._begin_section(0)
        self._text: CsvText | PrintedLines
        self.shape: Shape

    @property
    def header(self) -> list[str]:
        return list(self._text.names)

    @property
    def reading(self) -> str:
        """Changes with all that decides what a line of this section means."""
        options = self._options.model_dump(
            include=set(FormatOptions.model_fields), exclude_defaults=True
        )
        return digest(json.dumps([self._text.facts, self.shape.facts, options]).encode()).hex()[:16]

    def seek(self, file: BinaryIO, start: int, stop: int) -> None:
        """To the section that has the line before `start`."""
        while self._find_end(file, stop) < stop and (self._end < start or self._is_empty):
            self._begin_section(self._end)
        if not self._is_settled:
            self._sample(file)

    def chunks(self, file: BinaryIO, start: int, stop: int) -> Iterator[Chunk]:
        """The records between the offsets of the last `seek`."""
        while True:
            start = max(start, self._start)
            lines = lines_of(file, start, self._end, self._codec, forgiving=self._forgiving)
            lines = islice(lines, self._text.lines_of_header * (start == self._start), None)
            yield from self.shape.split(self._text.sheets(lines, self._skipped), self._skipped)
            if self._end == stop:
                return
            self._begin_section(self._end)
            self.seek(file, self._start, stop)

    def _begin_section(self, offset: int) -> None:
        self._start = self._end = offset
        self._layout: Layout | None = None  # once more lines cannot change it
        self._is_settled = self._is_empty = False

    def _find_end(self, file: BinaryIO, stop: int) -> int:
        """At the next header that is new."""
        lines = () if self._options.columns else wordy_lines(file, self._end, stop)
        for offset, line in lines:
            text = line.decode(self._codec, "replace")
            if offset > self._start and (names := names_in(text)):
                layout = self._layout or self._layout_of(self._head(file, offset))
                if layout and layout.is_named and _starts_a_section(text, names, layout):
                    self._end, self._is_empty = offset, self._has_no_rows(file, offset, layout)
                    return offset
        self._end = stop
        return stop

    def _has_no_rows(self, file: BinaryIO, stop: int, layout: Layout) -> bool:
        return not "".join(self._head(file, stop)[layout.header_line :]).strip()

    def _head(self, file: BinaryIO, stop: int) -> list[str]:
        lines = lines_of(file, self._start, stop, self._codec, forgiving=self._forgiving)
        return list(islice(lines, SAMPLE_LINES))

    def _layout_of(self, head: list[str]) -> Layout | None:
        columns, (names, after_a_cut) = self._options.columns, self._inherited
        layout = None
        if not (self._start or columns):
            layout = inherited_layout(head, names, after_a_cut=after_a_cut)
        layout = layout or find_layout(head, columns)
        self._layout = layout if len(head) == SAMPLE_LINES else None
        return layout

    def _sample(self, file: BinaryIO) -> None:
        head, source = self._head(file, self._end), str(file.name)
        source += f", from its header {head[0].strip()!r:.40} on" if self._start else ""
        if _is_in_another_encoding(head):
            raise not_text(source, self._codec)
        if PrintedLines.are(head):
            self._text = PrintedLines(self._forgiving)
        else:
            self._text = CsvText(self._layout or self._layout_of(head), source, self._forgiving)
        sampler = copy(self._text)  # which shares what it learns of regular lines
        sampler.forgiving = True
        lines = head[self._text.lines_of_header :]
        if len(head) == SAMPLE_LINES:
            for stop in np.linspace(self._start, self._end, _SAMPLES_FURTHER_ON + 1)[1:].tolist():
                stretch = max(int(stop) - _SAMPLE_BYTES, self._start), int(stop)
                lines += list(lines_of(file, *stretch, self._codec, forgiving=True))[1:-1][-3:]
        self.shape = Shape(_joined(list(sampler.sheets(lines, Counter()))), self._options, source)
        # Until then, more lines may change how it is read. A clock may yet be set.
        clock = self.shape.clock
        self._is_settled = len(head) == SAMPLE_LINES and not (clock and clock.timing == "own")


def _starts_a_section(line: str, names: list[str], layout: Layout) -> bool:
    if line.startswith("#") and not set(layout.names) <= set(names):  # so it is a comment
        return layout.header[0].startswith("#") and is_new_header(names, layout.names)
    if names == layout.names:
        return layout.delimiter not in line and not layout.rewrite
    return is_new_header(
        names, layout.names, has_rows=bool(layout.sample) and line.split() != names
    )


def _is_in_another_encoding(head: list[str]) -> bool:
    """If most lines are unreadable, or one that may be the header."""
    if UNREADABLE not in head:
        return False
    above = list(takewhile(lambda line: all(map(is_a_name, cells_of(line.strip()))), head))
    has_header = any(not set(line).isdisjoint(DELIMITERS) for line in above)
    return 2 * head.count(UNREADABLE) > len(head) or (UNREADABLE in above and not has_header)


def _joined(sheets: list[Sheet]) -> Sheet:
    batches = [Batch(np.zeros(len(next(iter(each.values()))), np.int64), each) for each in sheets]
    return Batch.joined(batches).columns if batches else {}
