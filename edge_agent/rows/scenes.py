"""Which streams supply a task's columns in each room."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Protocol

from edge_agent.formats.names import Unfit, lacking, match_names
from edge_agent.readings.labels import Mark
from edge_agent.rows.feeds import Feed
from edge_agent.rows.succession import in_succession
from fedmq_core.learning.rows import Schema

Clock = tuple[str, str]  # feeds with the same one can be joined


class Supply(NamedTuple):
    feed: Feed
    name: str  # as the feed spells it


@dataclass(frozen=True)
class Scene:
    """Rows follow the records of the `lead`, and borrow from other feeds what it lacks."""

    lead: Feed
    supplies: dict[str, list[Supply]]
    marks: list[Mark]

    @property
    def feeds(self) -> set[Feed]:
        return {self.lead, *self.lenders}

    @property
    def lenders(self) -> set[Feed]:
        return {each.feed for supplies in self.supplies.values() for each in supplies} - {self.lead}


class Material(Protocol):
    """All of a device's readings, or those of one period."""

    @property
    def name(self) -> str: ...

    @property
    def feeds(self) -> list[Feed]: ...

    def marks(self, label: str) -> list[Mark]: ...


class Casting:
    """`scenes` make rows, and `unfit` says why each other room makes none."""

    def __init__(self, readings: Material, schema: Schema, *, labelled: bool) -> None:
        self._readings, self._schema = readings, schema
        self._joins = bool(schema.recipe and schema.recipe.unit == "seconds")
        self._label = schema.label_sensor if labelled else None
        self._wanted = list(dict.fromkeys([*schema.sensors, *filter(None, [self._label])]))
        self._marks = readings.marks(schema.label) if labelled else []
        self._names = {feed: match_names(feed.names, self._wanted) for feed in readings.feeds}
        self._rooms: dict[str, list[Feed]] = defaultdict(list)
        for feed in readings.feeds:
            self._rooms[feed.room].append(feed)
        self._lenders = cache(self._lent)
        self.scenes: list[Scene] = []
        self.unfit: dict[str, Unfit] = {}
        for room in self._rooms:
            if scenes := self._cast(room):
                self.scenes += scenes
            elif room or len(self._rooms) == 1:  # or those are sensors that all rooms share
                self.unfit[room] = self._why_not(room)

    def required(self) -> list[Scene]:
        if not self._rooms:
            raise Unfit("no_data", f"{self._readings.name} has no readings.")
        if not self.scenes:
            raise next(iter(self.unfit.values()))
        return self.scenes

    def _cast(self, room: str) -> list[Scene]:
        own = [feed for feed in self._rooms[room] if self._is_usable(feed)]
        sensors = self._schema.sensors
        leads = [feed for feed in own if all(name in self._names[feed] for name in sensors)]
        if leads or not self._joins:
            return self._scenes(leads)
        suppliers = sorted((self._suppliers(it, own) for it in sensors), key=_records, reverse=True)
        # The fullest sensor leads, but no count decides whether there are rows, or dated ones.
        undated: list[Scene] = []
        for scenes in map(self._scenes, suppliers):
            if any(scene.lead.stream.timing == "calendar" for scene in scenes):
                return scenes
            undated = undated or scenes
        return undated

    def _scenes(self, leads: list[Feed]) -> list[Scene]:
        return list(filter(None, map(self._scene, leads)))

    def _scene(self, lead: Feed) -> Scene | None:
        is_dated = lead.stream.timing == "calendar"
        marks = [mark for mark in self._marks if is_dated and mark.room in (None, lead.room)]
        supplies = {}
        for name in self._wanted:
            feeds = (
                [lead]
                if name in self._names[lead]
                else self._lenders(name, lead.room, _clock_of(lead))
            )
            if not (feeds or (name not in self._schema.sensors and marks)):
                return None
            supplies[name] = [Supply(feed, self._names[feed][name]) for feed in feeds]
        return Scene(lead, supplies, marks)

    def _lent(self, name: str, room: str, clock: Clock) -> list[Feed]:
        for place in dict.fromkeys([room, ""]) if self._joins else ():
            in_step = (feed for feed in self._rooms.get(place, ()) if _clock_of(feed) == clock)
            if feeds := self._suppliers(name, in_step):
                return feeds
        return []

    def _suppliers(self, name: str, feeds: Iterable[Feed]) -> list[Feed]:
        by_clock = defaultdict(list)
        for feed in feeds:
            if name in self._names[feed]:
                by_clock[_clock_of(feed)].append(feed)
        return [feed for having in by_clock.values() for feed in in_succession(having)]

    def _is_usable(self, feed: Feed) -> bool:
        return not self._joins or feed.stream.timing != "none"

    def _why_not(self, room: str) -> Unfit:
        feeds = [*self._rooms[room], *self._rooms.get("", ())]
        place = f"{self._readings.name}, in {room!r}," if room else self._readings.name
        found = {name for feed in feeds for name in self._names[feed]}
        found |= (
            {str(self._label)} if any(mark.room in (None, room) for mark in self._marks) else set()
        )
        if missing := [name for name in self._wanted if name not in found]:
            names = list(dict.fromkeys(name for feed in feeds for name in feed.names))
            return lacking(missing, [each for each in names if each not in found] or names, place)
        if not self._joins and len(set(feeds)) > 1:
            return Unfit(
                "needs_rows",
                f"{place} has the task's columns in several sensors' readings. "
                'To join them by time, give the task a [rows] section with every = "1m".',
            )
        return Unfit(
            "needs_times",
            f"{place} has readings without a date and time that places them among the others. "
            "Set the source's time_column, or its dates if day and month could be swapped. "
            "For a table with no times, count records in [rows], as in every = 64.",
        )


def _records(feeds: list[Feed]) -> int:
    return sum(len(feed.stream) for feed in feeds)


def _clock_of(feed: Feed) -> Clock:
    origin, _, timing = feed.stream.identity
    return timing, "" if timing == "calendar" else origin
