"""What a sensor publishes or prints, and a log of that: JSON, name: value, or values alone."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from edge_agent.formats.cells import is_reading
from edge_agent.formats.clock import is_clock_name
from edge_agent.formats.headers import cells_of, is_new_header, names_in
from edge_agent.formats.layout import DELIMITERS, SERIAL_STAMP
from edge_agent.formats.lines import DAMAGED, UNDECODED, UNREADABLE
from edge_agent.formats.payloads import TIMESTAMP, Fields, read_json, sheet_of
from edge_agent.formats.table import BLOCK_CELLS, SERIES, Sheet
from edge_agent.formats.units import known_unit

_TIME = r"(?:\d[-\d/.]{5,9}[ T])?\d\d?:\d\d[\d:.]*(?:,\d{3}(?= ))?(?:Z|[+-][\d:]{2,5})?"
_SPELT_TIME = r"[A-Z][a-z]{2}[ ,\w]{2,16}\d\d:\d\d:\d\d(?: [A-Z]{3,4}\b)?(?: \d{4})?"
_STAMP = re.compile(
    rf"\[?({_TIME}|{_SPELT_TIME}|\d{{10,13}}(?:\.\d+)?)\]?(?:\s*(?:->|[-:,;|>])\s*|\s+)"
)
_ESCAPED = r"(?:\\.|[^\\ ,=])+"
_LINE_PROTOCOL = re.compile(
    rf'({_ESCAPED}(?:,{_ESCAPED}={_ESCAPED})*) ({_ESCAPED}=(?:"[^"]*"|\\.|[^\\ "])+)(?: (\d+))?'
)
_WORD = r"[^\W\d](?:\\.|[\w./%-]){0,99}"
_TOKEN = r'(?:\\.|[^\s,;&|"=])++(?!=)'
_PAIR = re.compile(
    rf"(?<![\w./%-])((?:{_WORD} (?:\d\d? )?){{0,3}}{_WORD}(?: \d\d?)?(?: ?\([^()]{{1,20}}\))?)"
    rf' ?[=:]\s{{0,9}}("[^"]*"|{_TIME}|-?\d+,\d+(?![\w=,])|{_TOKEN})'
)
_UNIT = re.compile(r" ([^\s,;&|:=]{1,9})(?![^\s,;&|])(?! ?[=:])")
_AFTER_ITS_TOPIC = re.compile(r'([^\s,;"{]+) (?=\{")')  # as mosquitto_sub -v prints it
_TYPED_NUMBER = re.compile(r"(-?\d+)[iu]")


class Printout:
    """Of one topic or script. Values alone go by `columns`, or by a header that it gave."""

    def __init__(self, columns: Sequence[str]) -> None:
        self._columns, self._are_stated = list(columns), bool(columns)
        self._names_above: list[str] = []

    def read(self, text: str, now: float) -> list[Fields]:
        """A bare value is named "value". Raises ValueError."""
        if not text.isascii() and UNDECODED.search(text):
            raise ValueError("it is not in the source's `encoding`")
        if (text := text.strip()).startswith(("{", "[")) and not _STAMP.match(text):
            return read_json(text, now)
        lines = filter(None, map(str.strip, text.splitlines()))
        return [record for line in lines for record in _named(line, now) or self._unnamed(line)]

    def _unnamed(self, line: str) -> list[Fields]:
        """A line of words is the header only if the next has as many values."""
        above, line = self._names_above, SERIAL_STAMP.sub("", line)
        self._names_above = names = names_in(line)
        if names and (not set(line).isdisjoint(DELIMITERS) or any(map(is_clock_name, names))):
            return []
        cells = cells_of(line, len(above or self._columns))
        is_news = not self._columns or is_new_header(above, self._columns)
        if len(above) == len(cells) and is_news and not (names or self._are_stated):
            self._columns = above
        if self._columns:
            if len(cells) != len(self._columns):
                raise ValueError(f"it has {len(cells)} values for {len(self._columns)} columns")
            return [dict(zip(self._columns, cells, strict=True))]
        if not is_reading(line) and sum(map(is_reading, cells)) > 1:
            raise ValueError("it has several values and no names. List them in `columns`")
        return [{"value": _unwrapped(line)}]


class PrintedLines:
    """In a file. A line that cannot be read is a blank record if `forgiving`, and else none."""

    lines_of_header = 0
    names: Sequence[str] = ()
    facts = ()

    def __init__(self, forgiving: bool) -> None:
        self.forgiving = forgiving

    @staticmethod
    def are(lines: list[str]) -> bool:
        lines = [line for line in map(str.strip, lines[:20]) if line not in ("", "[", "]")]
        return 2 * sum(map(_is_printed, lines)) > len(lines)

    def sheets(self, lines: Iterable[str], skipped: Counter[str]) -> Iterator[Sheet]:
        records: list[Fields] = []
        names: set[str] = set()
        for line in filter(str.strip, lines):
            try:
                found = _named(_out_of_its_array(line.strip()), math.nan)
            except ValueError:
                found = []
            if not (any(found) or line.strip() in "[]"):
                skipped[DAMAGED if line == UNREADABLE else "lines without named values"] += 1
                found = [{}] * self.forgiving
            records += found
            names.update(*found)
            if len(records) * len(names) >= BLOCK_CELLS:
                yield from filter(None, [sheet_of(records)])
                records, names = [], set()
        yield from filter(None, [sheet_of(records)])


def _out_of_its_array(line: str) -> str:
    """Of JSON with one item on each line."""
    line = line.removesuffix(",")
    line = line[:-2] + "}" if line.endswith(",}") else line  # as a loop of prints leaves it
    if line.startswith("[{") != line.endswith("}]"):
        return line.removeprefix("[").removesuffix("]")
    return line


def _is_printed(line: str) -> bool:
    """And not a row of a table, of which one cell has such text."""
    line = line[stamp.end() :] if (stamp := _STAMP.match(line)) else line
    if (is_json := line.startswith(("{", "[{"))) or len(line) > 10_000:
        return is_json
    if _AFTER_ITS_TOPIC.match(line):
        return True
    has_readings = any(is_reading(_unwrapped(value)) for _, value in _PAIR.findall(line))
    is_all_pairs = not re.search(r"[,;|\t] *[-+]?\d", "," + _PAIR.sub("", line))
    return has_readings and bool(is_all_pairs or _LINE_PROTOCOL.fullmatch(line))


def _named(line: str, now: float) -> list[Fields]:
    """Nothing if the line names no values. Raises ValueError."""
    if line[:1] == "{" or line[:2] == "[{":
        return read_json(line, now)
    if len(line) > 10_000:
        raise ValueError("it is over 10,000 characters long")
    if stamp := _STAMP.match(line):
        records = _named(line[stamp.end() :], now) if not _STAMP.match(line, stamp.end()) else []
        return [{TIMESTAMP: stamp[1]} | record for record in records]
    if topic := _AFTER_ITS_TOPIC.match(line):
        return [{SERIES: topic[1]} | record for record in read_json(line[topic.end() :], now)]
    if point := _LINE_PROTOCOL.fullmatch(line):
        time = {TIMESTAMP: float(point[3])} if point[3] else {}
        return [{SERIES: point[1], **_pairs(point[1]), **_pairs(point[2]), **time}]
    return [pairs] if (pairs := _pairs(line)) else []


def _pairs(text: str) -> Fields:
    pairs: Fields = {}
    names, at = Counter[str](), 0
    while pair := _PAIR.search(text, at):
        name, value, at = pair[1].replace("\\", ""), pair[2].replace("\\", ""), pair.end()
        if value[-1:].isdecimal() and (unit := _UNIT.match(text, at)) and known_unit(unit[1]):
            value, at = value + unit[0], unit.end()
        names[name] += 1
        pairs[f"{name}.{names[name]}" if names[name] > 1 else name] = _unwrapped(value)
    return pairs


def _unwrapped(value: str) -> str:
    """Without its quotes, or the i that marks an integer in InfluxDB's line protocol."""
    number = _TYPED_NUMBER.fullmatch(value)
    return number[1] if number else value.strip('"')
