"""One live model, predicting for each room as its rows come."""

import json
import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from edge_agent.formats.dates import shown
from edge_agent.predictions.rooms import Room
from edge_agent.predictions.trails import Moment, NewRows, trail_of
from edge_agent.rows.feeds import Readings
from edge_agent.rows.scenes import Casting
from edge_agent.rows.succession import in_succession
from fedmq_core.durations import microseconds
from fedmq_core.pace import Pace
from fedmq_core.protocol.live_models import LiveModel

log = logging.getLogger(__name__)

REVIEW_SECONDS = 30  # as one sensor may have taken over from another


class Prediction(NamedTuple):
    model: LiveModel
    room: str
    time: int
    outcome: str | float | None = None  # None while it is unavailable
    probabilities: dict[str, float] | None = None

    def json(self) -> str:
        document = {
            "format": 1,
            "task": self.model.task,
            "room": self.room or None,
            "time": shown(self.time),
            "available": self.outcome is not None,
            "prediction": self.outcome,
            "probabilities": self.probabilities,
            "model": self.model.number,
        }
        return json.dumps(document, ensure_ascii=False)


class Watch:
    """`rooms` are those that an earlier model served. Each is told if this one cannot."""

    def __init__(
        self,
        model: LiveModel,
        readings: Readings,
        stale_after: float | None,
        rooms: Iterable[str] = (),
    ) -> None:
        self.model = model
        self.rooms = defaultdict(Room, {name: Room() for name in rooms})
        self._readings = readings
        self._stale_after = stale_after
        self._layout_version: int | None = None
        self._reviews, self._reviewed_version = Pace(REVIEW_SECONDS), -1
        self._newest_stream = math.inf  # at the last casting
        self._complaints: set[str] = set()

    def predictions(self, now: Moment) -> Iterator[Prediction]:
        """Those that are new. That a room has none is said once, until it has one again."""
        store = self._readings.store
        if store.version != self._reviewed_version and self._reviews.take_turn(now.steady):
            self._reviewed_version = store.version
            self._complain(self._cast(now))
        elif self._layout_version != store.layout_version:
            self._cast(now)
        for name, room in self.rooms.items():
            found = [each for rows in room.new_rows(now) for each in self._decided(name, rows)]
            if not found and (room.is_available is None or room.is_silent):
                found = [Prediction(self.model, name, microseconds(now.calendar))]
            for prediction in found:
                is_available = prediction.outcome is not None
                if is_available or room.is_available is not False:
                    yield prediction
                room.is_available = is_available

    def pause(self, now: Moment) -> float:
        """For how long `predictions` can wait, unless a reading comes."""
        return min((room.pause(now) for room in self.rooms.values()), default=math.inf)

    def _decided(self, room: str, rows: NewRows) -> Iterator[Prediction]:
        model, classes = self.model, self.model.columns.classes
        outcomes, chances = model.predictor.decide(rows.features, model.priorities)
        columns = rows.times, rows.complete, outcomes, chances.round(6)
        for time, is_complete, outcome, odds in zip(*(it.tolist() for it in columns), strict=True):
            if not (is_complete and math.isfinite(outcome)):
                yield Prediction(model, room, time)
            elif classes:
                probabilities = dict(zip(classes, odds, strict=True))
                yield Prediction(model, room, time, classes[outcome], probabilities)
            else:
                yield Prediction(model, room, time, outcome)

    def _cast(self, now: Moment) -> Casting:
        schema = self.model.columns
        casting = Casting(self._readings, schema, labelled=False)
        before = {
            lead: trail for room in self.rooms.values() for lead, trail in room.trails.items()
        }
        for room in self.rooms.values():
            room.trails = {}
        for scene in sorted(casting.scenes, key=lambda scene: scene.lead.stream.id):
            stream = scene.lead.stream
            if not (trail := before.get(stream.identity)):
                trail = trail_of(scene, schema, self._stale_after)
                trail.begin(now, is_newcomer=stream.id > self._newest_stream)
            trail.scene, self.rooms[scene.lead.room].trails[stream.identity] = scene, trail
        self._newest_stream = max((feed.stream.id for feed in self._readings.feeds), default=0)
        self._layout_version = self._readings.store.layout_version
        return casting

    def _complain(self, casting: Casting) -> None:
        complaints = {f"no predictions: {unfit}" for unfit in casting.unfit.values()}
        for room in self.rooms.values():
            leads = [trail.scene.lead for trail in room.trails.values()]
            leads = [lead for lead in leads if lead.stream.timing == "calendar"]
            if rivals := set(leads) - set(in_succession(leads)):
                complaints.add(
                    f"only one of the feeds in the room of {min(map(str, rivals))} is predicted "
                    "for. Tell them apart with {room}."
                )
        for complaint in sorted(complaints - self._complaints)[:5]:
            log.warning("%r: %s", self.model.task, complaint)
        self._complaints = complaints
