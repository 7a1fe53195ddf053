"""Opens a file so that its bytes are lines. One that holds them otherwise is first written out."""

import bz2
import gzip
import io
import json
import lzma
import math
import re
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from edge_agent.formats.lines import MAX_LINE_CHARACTERS, not_text
from edge_agent.formats.options import FormatOptions
from edge_agent.formats.payloads import read_json_at
from fedmq_core.errors import UserError

UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
MAX_UNPACKED_BYTES = 2**31
MAX_DOCUMENT_BYTES = 20 * 10**6  # of JSON that is not in lines, and so is held in memory
_AT_ONCE = 2**18
_DOCUMENT = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{(?: *[\r\n]|[^\n]{%d})" % 2**16)
_SPACE = re.compile(r"[\s,]*")


def codec_of_lines(options: FormatOptions) -> str:
    """UTF-16 and the like become UTF-8, as lines are found by their bytes."""
    return options.codec if "\n".encode(options.encoding) == b"\n" else "utf-8"


@contextmanager
def open_as_lines(path: Path, options: FormatOptions) -> Iterator[BinaryIO]:
    def written_out(runs: Iterable[bytes]) -> BinaryIO:
        copy = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        copy.raw.name = str(path)  # type: ignore[attr-defined]
        for run in runs:
            if copy.write(run) and copy.tell() > MAX_UNPACKED_BYTES:
                raise UserError(f"{path} unpacks to over 2 GB. Unpack it, and name that file.")
        copy.seek(0)
        return copy

    with ExitStack() as files:
        file: BinaryIO = files.enter_context(path.open("rb"))
        try:
            if unpacker := UNPACKERS.get(path.suffix.lower()):
                file = written_out(iter(partial(unpacker(file).read, _AT_ONCE), b""))
            if (codec := codec_of_lines(options)) != options.codec:
                text = files.enter_context(io.TextIOWrapper(file, options.codec, newline=""))
                file = written_out(map(str.encode, iter(partial(text.read, _AT_ONCE), "")))
            if _DOCUMENT.match(file.read(MAX_LINE_CHARACTERS)):
                file = written_out(_as_json_lines(file, codec))
        except UnicodeError:
            raise not_text(path, options.codec) from None
        except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
            raise UserError(f"{path} cannot be unpacked: {error}. Copy it again.") from None
        yield file


def _as_json_lines(file: BinaryIO, codec: str) -> Iterator[bytes]:
    """Of indented documents, or of one long line."""
    if file.seek(0, io.SEEK_END) > MAX_DOCUMENT_BYTES:
        raise UserError(f"{file.name} is JSON of over 20 MB. Save it with a record on each line.")
    file.seek(0)
    text, at = file.read().decode(codec), 0
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        try:
            records, at = read_json_at(text, space.end(), math.nan)
        except ValueError as error:
            raise UserError(f"{file.name} is not whole JSON: {error}. Save it again.") from None
        yield from (f"{json.dumps(record)}\n".encode() for record in records)
