"""The stored streams under the names and rooms that the owner now gives them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from edge_agent.formats.cells import without_sentinels
from edge_agent.formats.names import match_names
from edge_agent.formats.table import Column
from edge_agent.formats.units import in_unit
from edge_agent.readings.labels import LabelBook, Mark
from edge_agent.readings.store import ReadingStore
from edge_agent.readings.stream import Block, Records
from edge_agent.sources.settings import Source
from fedmq_core.learning.rows import Schema, fold


@dataclass(frozen=True, eq=False)
class Feed:
    stream: Records
    source: Source
    room: str
    names: dict[str, str]  # the owner's name for each column -> the name that it came with

    def __str__(self) -> str:
        origin, part, _ = self.stream.identity
        return f"{origin} ({part.series})" if part.series else origin

    def column(self, block: Block, name: str, schema: Schema | None = None) -> Column:
        return self.columns(block, [name], schema)[0]

    def columns(
        self, block: Block, names: Iterable[str], schema: Schema | None = None
    ) -> list[Column]:
        """Under a `schema`, without its sentinels and in its units."""
        sentinels, names = [*self.source.missing, *(schema.missing if schema else ())], list(names)
        stored = self.stream.columns(block, [self.names[name] for name in names])
        columns = [without_sentinels(column, sentinels) for column in stored]
        for at, name in enumerate(names):
            if schema and columns[at].words and fold(name) in schema.measured:
                columns[at] = in_unit(columns[at], name, schema.measured[fold(name)])
        return columns


class Readings:
    """Names, rooms and sentinels apply on the way out, so a change to them covers the past too."""

    def __init__(
        self,
        store: ReadingStore,
        sources: Sequence[Source],
        labels: LabelBook | None = None,
        name: str = "this device",
    ) -> None:
        self.store = store
        self._labels = labels
        self.name = name
        self.sources = sources
        self._feeds: tuple[int, list[Feed]] = (-1, [])

    @property
    def feeds(self) -> list[Feed]:
        """In the order of their sources. What no source claims any longer is left out."""
        if self._feeds[0] != self.store.layout_version:
            self._feeds = self.store.layout_version, self._claimed()
        return self._feeds[1]

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for feed in self.feeds for name in feed.names))

    @property
    def orphans(self) -> list[str]:
        """A warning for each of the first few places whose readings no source claims."""
        claimed = {feed.stream.identity.origin for feed in self.feeds}
        origins = sorted({identity.origin for identity in self.store.streams} - claimed)
        return [
            f"stored readings of {origin!r} belong to no source, and are not used. "
            "To use them, name it again, or give the command or table that as its known_as."
            for origin in origins[:3]
        ]

    def current(self) -> "Readings":
        """For an agent whose readings no source adds to."""
        return self

    def marks(self, label: str) -> list[Mark]:
        return self._labels.of(label) if self._labels else []

    def _claimed(self) -> list[Feed]:
        feeds: dict[Records, Feed] = {}
        for source in self.sources:
            for (origin, part, _), stream in self.store.streams.items():
                room = source.room_of(origin) if len(stream) and stream not in feeds else None
                if room is not None:
                    room = f"{room} {part.room}".strip()
                    feeds[stream] = Feed(stream, source, room, _renamed(stream.names, source))
        return list(feeds.values())


def _renamed(names: list[str], source: Source) -> dict[str, str]:
    new = {stored: source.rename[old] for old, stored in match_names(names, source.rename).items()}
    taken = set(new.values())
    return {new.get(name, name): name for name in names if name in new or name not in taken}
