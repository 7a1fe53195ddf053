"""Text with one JSON document on each line."""

from collections import Counter
from collections.abc import Iterable, Iterator

from edge_agent.formats.payloads import Fields, read_json, sheet_of
from edge_agent.formats.table import BLOCK_CELLS, Sheet


class JsonLines:
    """A line that cannot be read is a blank record if `forgiving`, and otherwise none."""

    lines_of_header = 0

    def __init__(self, forgiving: bool) -> None:
        self.forgiving = forgiving
        self.names: list[str] = []

    def __repr__(self) -> str:
        return "JsonLines()"

    def sheets(self, lines: Iterable[str], skipped: Counter[str]) -> Iterator[Sheet]:
        records: list[Fields] = []
        names: set[str] = set()
        for line in filter(str.strip, lines):
            try:
                found = read_json(line.strip().removesuffix(","))
            except ValueError:
                skipped["lines that are not JSON"] += 1
                found = [{}] * self.forgiving
            records += found
            names.update(*found)
            if len(records) * len(names) >= BLOCK_CELLS:
                yield from filter(None, [sheet_of(records)])
                records, names = [], set()
        yield from filter(None, [sheet_of(records)])
