"""Finds where a logger has written a new header among its lines."""

import re
from collections.abc import Iterator, Sequence
from typing import BinaryIO

from edge_agent.formats.cells import is_a_name, is_reading
from edge_agent.formats.clock import is_clock_name
from edge_agent.formats.layout import DELIMITERS, SERIAL_STAMP, WAYS_TO_SPACE, split_line
from edge_agent.formats.lines import MAX_LINE_CHARACTERS
from fedmq_core.learning.rows import fold

_BYTES_AT_ONCE = 2**18
# No cell of it is a number or a time. That is rare, and far quicker to see before it is decoded.
_WORDY_LINE = re.compile(
    rb'\n(?:\[?[\d:.]{8,12}(?:\]| -?>) )?(?!"? *[-+.]?[\d\n{\[])'
    rb'(?![^\n]*[,;|\t] *"?[-+.]?\d[-+\d.:/ ]*[,;|\t"\n])([^\n]+)'
)
_LINE_ENDS = bytes.maketrans(b"\r\0", b"\n\n")


def wordy_lines(file: BinaryIO, start: int, stop: int) -> Iterator[tuple[int, bytes]]:
    """Each with the offset at which it starts."""
    while start < stop:
        file.seek(start)
        run = file.read(min(_BYTES_AT_ONCE, stop - start))
        run += file.readline(min(MAX_LINE_CHARACTERS, stop - start - len(run)))
        lines = run.translate(_LINE_ENDS) if b"\r" in run or b"\0" in run else run
        for line in _WORDY_LINE.finditer(b"\n%b\n" % lines.rstrip(b"\n")):
            yield start + line.start(), line[1]
        start += len(run) or stop


def cells_of(line: str, expected: int = 0) -> list[str]:
    if delimiter := next((each for each in DELIMITERS if each in line), None):
        return [cell.strip() for cell in split_line(line, delimiter)]
    ways = [spaced(line).split("\t") for spaced in WAYS_TO_SPACE]
    return next((cells for cells in ways if len(cells) == expected), ways[0])


def names_in(line: str) -> list[str]:
    """Nothing unless the line could be a header."""
    cells = cells_of(SERIAL_STAMP.sub("", line).removeprefix("# ")) if "=" not in line else []
    words = [cell for cell in cells if cell and not is_reading(cell)]
    return cells if words and cells[1:] and all(map(is_a_name, cells)) else []


def is_new_header(names: Sequence[str], header: Sequence[str], *, has_rows: bool = True) -> bool:
    """As opposed to the same one again, a row of units or a note."""
    new, old = ([fold(name) for name in each if name] for each in (names, header))
    shared = len({name for name in new if not is_reading(name)}.intersection(old))
    is_timed, was_timed = (any(map(is_clock_name, each)) for each in (new, old))
    if (
        was_timed
        and not is_timed
        and all(a == b or a not in old for a, b in zip(new, old, strict=False))
    ):
        return False  # such as "read failed,temp,hum", which would move no column
    is_alike = is_timed if was_timed else 2 * shared >= min(len(new), len(old))
    return bool(new) and new != old and (shared > 1 or (has_rows and is_alike))
