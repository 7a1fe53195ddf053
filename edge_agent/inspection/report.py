"""What `fedmq-agent check` says."""

from collections import defaultdict
from dataclasses import asdict
from typing import Any

from edge_agent.formats.dates import shown, shown_as_seconds
from edge_agent.inspection.fit import Fit
from edge_agent.inspection.summary import ColumnSummary, sentinel_hint, summarise
from edge_agent.inspection.survey import Survey
from edge_agent.rows.feeds import Feed
from edge_agent.sources.settings import Source
from fedmq_core.command_line import listed, print_table, printable


class Report:
    def __init__(self, found: Survey, fit: Fit | None) -> None:
        feeds = found.readings.feeds
        self._fit = fit
        self._columns = summarise(feeds)
        self._skipped = sum((follower.skipped for follower in found.followers), found.skipped)
        problems = {each.source.name: each.problems.values() for each in found.followers}
        by_source = defaultdict(list)
        for feed in feeds:
            by_source[feed.source.name].append(feed)
        self._sources = [
            _described(source, by_source[source.name], list(problems.get(source.name, ())))
            for source in found.readings.sources
        ]
        self.rows = sum(source["rows"] for source in self._sources)

    def document(self) -> dict[str, Any]:
        columns = self._columns.items()
        return {
            "rows": self.rows,
            "skipped": self._skipped.total(),
            "skipped_because": dict(self._skipped),
            "columns": {
                name: {"count": it.count, "mean": it.mean}
                | ({"unit": it.unit, "units": it.units} if it.unit else {})
                for name, it in columns
                if it.count
            },
            "missing": {name: it.missing for name, it in columns if it.missing},
            "sources": self._sources,
            "task": self._fit and {"problem": self._fit.problem, **asdict(self._fit)},
        }

    def print(self) -> None:
        for source in self._sources:
            _print_source(source)
        for cause, count in self._skipped.most_common():
            print(f"Skipped {count}: {printable(cause)}")
        print()
        print_table(
            ["COLUMN", "NUMBERS", "MEAN", "MISSING", "TEXT", "SUCH AS"],
            [[name, *_cells(summary)] for name, summary in self._columns.items()],
        )
        for name, summary in self._columns.items():
            if summary.units.keys() - {summary.unit}:
                fate = "others count as missing" if summary.mixes_quantities else "converted"
                print(printable(f"{name!r} comes in {listed([*summary.units])}; {fate}."))
        if hint := sentinel_hint(self._columns):
            print(f"\n{hint}")
        if self._fit:
            _print_fit(self._fit)


def _described(source: Source, feeds: list[Feed], problems: list[str]) -> dict[str, Any]:
    long = {feed.stream.identity.origin for feed in feeds if feed.stream.identity.part.series}
    # What stands beside the sensors of a long table is in their rows already.
    counted = (it.stream for it in feeds if it.stream.identity.part.series or str(it) not in long)
    timings = [feed.stream.timing for feed in feeds] or ["none"]
    timing = "calendar" if "calendar" in timings else timings[-1]
    blocks = [block for it in feeds if it.stream.timing == timing for block in it.stream.blocks()]
    show = shown if timing == "calendar" else shown_as_seconds
    is_timed = timing != "none"
    return {
        "name": source.name,
        "rows": sum(map(len, counted)),
        "times": timing,
        "first": show(min(block.earliest for block in blocks)) if is_timed else None,
        "last": show(max(block.latest for block in blocks)) if is_timed else None,
        "rooms": sorted({feed.room for feed in feeds} - {""}),
        "columns": list(dict.fromkeys(name for feed in feeds for name in feed.names)),
        "problems": problems,
    }


def _print_source(source: dict[str, Any]) -> None:
    period = f"from {source['first']} to {source['last']}"
    times = {
        "none": ", without times" * bool(source["rows"]),
        "calendar": f", {period}",
        "own": f", on their own clock {period} s",
    }
    print(f"{printable(source['name'])}: {source['rows']} rows{times[source['times']]}")
    if source["rooms"]:
        print(f"  rooms: {listed(source['rooms'])}")
    for problem in source["problems"]:
        print(f"  problem: {printable(problem)}")


def _cells(summary: ColumnSummary) -> list[object]:
    mean = f"{summary.mean:.6g} {summary.unit or ''}".strip() if summary.count else None
    example = f"{summary.example_word!r:.40}" if summary.words else None
    return [summary.count, mean, summary.missing, summary.words, example]


def _print_fit(fit: Fit) -> None:
    print(f"\nThe task's columns: {len(fit.found)} found, {len(fit.missing)} missing")
    for name, near in fit.missing.items():
        hint = f"; if {near!r} is meant, add it to the source's rename" if near else ""
        print(f"  missing: {name!r}{hint}")
    if fit.unknown_labels:
        print(f"Labels that are not among its classes: {_counted(fit.unknown_labels)}")
    print()
    rooms = {name or "-": room for name, room in fit.rooms.items()}
    print_table(
        ["ROOM", "ROWS", "COMPLETE", "LABELLED", "CLASSES", "ROWS WITHOUT"],
        [
            [name, it.rows, it.complete, it.labelled, _counted(it.classes), _counted(it.stale)]
            for name, it in rooms.items()
            if it.rows or not it.problem
        ],
    )
    for room in rooms.values():
        if room.problem and len(rooms) > 1:
            print(printable(room.problem))
        for name, feed in room.taken_from.items():
            print(f"Several sensors give {name!r}; {printable(feed)} is used. Rename the others.")


def _counted(counts: dict[str, int]) -> str | None:
    return listed([f"{name} ({count})" for name, count in counts.items()]) or None
