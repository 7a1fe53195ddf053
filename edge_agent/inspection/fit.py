"""Whether readings fit a task, and what rows they make for it in each room."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from edge_agent.formats.cells import class_positions
from edge_agent.formats.names import match_names
from edge_agent.formats.payloads import column_of
from edge_agent.inspection.summary import clash_of_units, spellings
from edge_agent.rows.feeds import Readings
from edge_agent.rows.grid import GridRows
from edge_agent.rows.maker import RowMaker
from edge_agent.rows.making import makers_of
from edge_agent.rows.permit import EVERYTHING
from edge_agent.rows.scenes import Casting, Scene
from fedmq_core.learning.rows import NO_CLASS, Schema
from fedmq_core.settings import nearest


@dataclass
class RoomFit:
    problem: str | None = None
    rows: int = 0
    complete: int = 0  # enough to predict for
    labelled: int = 0  # and so to train on
    classes: dict[str, int] = field(default_factory=dict)
    stale: dict[str, int] = field(default_factory=dict)  # rows at which a sensor has no value
    taken_from: dict[str, str] = field(default_factory=dict)  # where several have a sensor's name


@dataclass
class Fit:
    found: list[str]
    missing: dict[str, str | None]  # each with the nearest name that there is
    unknown_labels: dict[str, int]
    rooms: dict[str, RoomFit]
    clash_of_units: str | None

    @property
    def problem(self) -> str | None:
        rooms = self.rooms.values()
        if any(room.labelled for room in rooms):
            return self.clash_of_units
        if any(room.complete for room in rooms):
            return (
                "no row has a label, so they serve predictions but not training. "
                "Check the task's classes, and where its label comes from."
            )
        if any(room.rows for room in rooms):
            return "no row has every sensor. Raise max_age under [rows], or shorten its window."
        unfit = (room.problem for room in rooms if room.problem)
        return next(unfit, "there are too few readings for a row. Check again when more have come.")


def fit_of(readings: Readings, schema: Schema) -> Fit:
    casting, names = Casting(readings, schema, labelled=True), readings.names
    rooms: dict[str, RoomFit] = defaultdict(RoomFit)
    for maker in makers_of(casting.scenes, schema):
        _count(maker, rooms[maker.scene.lead.room])
    for room, scene in {scene.lead.room: scene for scene in casting.scenes}.items():
        _note_namesakes(scene, readings, rooms[room])
    rooms |= {room: RoomFit(problem=str(unfit)) for room, unfit in casting.unfit.items()}
    unlabelled = Casting(readings, schema, labelled=False).scenes
    for maker in makers_of([it for it in unlabelled if it.lead.room in casting.unfit], schema):
        room_fit = rooms[maker.scene.lead.room]
        for numbers in maker.numbers(EVERYTHING):
            room_fit.rows += len(numbers)
            room_fit.complete += int(maker.complete(maker.features(numbers, EVERYTHING)).sum())
    wanted = list(dict.fromkeys([*schema.sensors, schema.label_sensor]))
    found = {name for feed in readings.feeds for name in match_names(feed.names, wanted)}
    found |= {schema.label_sensor for scene in casting.scenes if scene.marks}
    others = [name for name in names if name not in found]
    return Fit(
        found=[name for name in wanted if name in found],
        missing={name: nearest(name, others) for name in wanted if name not in found},
        unknown_labels=_unknown_labels(readings, schema),
        rooms=dict(rooms),
        clash_of_units=clash_of_units([readings], schema),
    )


def _count(maker: RowMaker, fit: RoomFit) -> None:
    classes = maker.schema.classes
    for numbers in maker.numbers(EVERYTHING):
        rows = maker.rows(numbers, EVERYTHING)
        fit.rows += len(rows)
        fit.complete += int(maker.complete(rows.features).sum())
        fit.labelled += rows.labelled
        for position, name in enumerate(classes):
            fit.classes[name] = fit.classes.get(name, 0) + int((rows.labels == position).sum())
        for name, is_stale in maker.stale(numbers).items() if isinstance(maker, GridRows) else ():
            if is_stale.any():
                fit.stale[name] = fit.stale.get(name, 0) + int(is_stale.sum())


def _note_namesakes(scene: Scene, readings: Readings, fit: RoomFit) -> None:
    for name, supplies in scene.supplies.items():
        if supplies and supplies[0].feed is not scene.lead:
            used = [supply.feed for supply in supplies]
            others = (it for it in readings.feeds if it.room == used[0].room and it not in used)
            if any(match_names(feed.names, [name]) for feed in others):
                fit.taken_from[name] = str(used[0])


def _unknown_labels(readings: Readings, schema: Schema) -> dict[str, int]:
    if not schema.classes or (schema.recipe and schema.recipe.target.has_condition):
        return {}
    cells = spellings(readings.feeds, schema.label_sensor)
    cells.update(mark.value for mark in readings.marks(schema.label))
    positions = class_positions(column_of(list(cells)), schema.classes)
    unknown = (cell for cell, at in zip(cells, positions, strict=True) if at == NO_CLASS)
    return dict(Counter({cell: cells[cell] for cell in unknown}).most_common(10))
