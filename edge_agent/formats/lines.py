"""The lines of a stretch of a file, which a logger may be adding to."""

import io
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any, BinaryIO, TextIO

from fedmq_core.errors import UserError

MAX_LINE_CHARACTERS = 2**17  # the csv module's own limit for a cell
_CHARACTERS_AT_ONCE = 2**15
_PADDING = re.compile(r"(?<=[^\0\d])\0{1,32}(?=[,;|\t])")  # of text, to a fixed width
UNDECODED = re.compile("[\udc80-\udcff]")
UNREADABLE = "\N{REPLACEMENT CHARACTER}\n"  # stands for such a line
DAMAGED = "lines that are damaged, too long, or not in the source's `encoding`"


def lines_of(
    file: BinaryIO, start: int, stop: int, codec: str, *, forgiving: bool
) -> Iterator[str]:
    """Each ends in \\n, unless it is cut off."""
    return chain.from_iterable(_runs_of_lines(file, start, stop, codec, forgiving))


def not_text(source: object, codec: str) -> UserError:
    return UserError(
        f"{source} is not {codec.upper().removesuffix('-SIG')} text. Name its `encoding` "
        "(--encoding), such as cp1252 or utf-16, or unpack it if it is compressed."
    )


def _runs_of_lines(
    file: BinaryIO, start: int, stop: int, codec: str, forgiving: bool
) -> Iterator[list[str]]:
    stretch = io.BufferedReader(_Stretch(file, start, stop))
    text = io.TextIOWrapper(stretch, codec, errors="surrogateescape" if forgiving else "strict")
    try:
        while run := text.read(_CHARACTERS_AT_ONCE):
            lines = io.StringIO(run).readlines()
            if not run.endswith("\n"):
                lines[-1] += text.readline(MAX_LINE_CHARACTERS - len(lines[-1]))
            if len(lines[-1]) == MAX_LINE_CHARACTERS:
                if not (forgiving or lines[-1].endswith("\0")):
                    raise UserError(
                        f"{file.name} has a line of over {MAX_LINE_CHARACTERS} characters. "
                        "Give a file with one record on each line."
                    )
                lines[-1] = _past_a_long_line(lines[-1], text)
            if "\0" in run or "\0" in lines[-1]:
                lines = [_after_a_power_cut(line) if "\0" in line else line for line in lines]
            if not (run.isascii() and lines[-1].isascii()):
                lines = [UNREADABLE if UNDECODED.search(line) else line for line in lines]
            yield lines
    except UnicodeDecodeError:
        raise not_text(file.name, codec) from None


def _past_a_long_line(line: str, text: TextIO) -> str:
    after_nuls = False
    while line and not line.endswith("\n"):
        after_nuls, line = line.endswith("\0"), text.readline(MAX_LINE_CHARACTERS)
    return line if after_nuls else UNREADABLE


def _after_a_power_cut(line: str) -> str:
    """NULs stand where the rest of a line was lost, and the logger goes on right after them."""
    before, _, after = _PADDING.sub("", line).rpartition("\0")
    return after if after.strip() or not before.strip("\0") else UNREADABLE


class _Stretch(io.RawIOBase):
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
