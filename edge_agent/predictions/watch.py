"""One live model, predicting for each room as its rows come."""

import json
import logging
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from edge_agent.formats.dates import shown
from edge_agent.predictions.trails import Moment, NewRows, Trail, trail_of
from edge_agent.readings.stream import Identity
from edge_agent.rows.feeds import Readings
from edge_agent.rows.scenes import Casting
from fedmq_core.durations import microseconds
from fedmq_core.protocol.live_models import LiveModel

log = logging.getLogger(__name__)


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
    def __init__(self, model: LiveModel, readings: Readings, stale_after: float | None) -> None:
        self.model = model
        self._readings = readings
        self._stale_after = stale_after
        self._layout_version: int | None = None
        self._newest_stream = math.inf  # at the last casting
        self._trails: dict[str, dict[Identity, Trail]] = {}  # by room
        self._is_available: dict[str, bool] = {}
        self._complaints: set[str] = set()

    def predictions(self, now: Moment) -> Iterator[Prediction]:
        """Those that are new. That a room has none is said once, until it has one again."""
        if self._layout_version != self._readings.store.layout_version:
            self._cast(now)
        for room, trails in self._trails.items():
            for prediction in self._of_room(room, list(trails.values()), now):
                is_available = prediction.outcome is not None
                if is_available or self._is_available.get(room, True):
                    yield prediction
                self._is_available[room] = is_available

    def _of_room(self, room: str, trails: list[Trail], now: Moment) -> Iterator[Prediction]:
        for trail in trails:
            for rows in trail.advance(now):
                for prediction in self._decided(room, rows):
                    if prediction.outcome is not None or trail is trails[-1]:
                        yield prediction
        if all(trail.is_silent(now) for trail in trails) or room not in self._is_available:
            yield Prediction(self.model, room, microseconds(now.calendar))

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

    def _cast(self, now: Moment) -> None:
        schema = self.model.columns
        casting = Casting(self._readings, schema, labelled=False)
        trails: dict[str, dict[Identity, Trail]] = defaultdict(
            dict, {it: {} for it in self._trails}
        )
        for scene in sorted(casting.scenes, key=lambda scene: scene.lead.stream.id):
            room, identity = scene.lead.room, scene.lead.stream.identity
            if not (trail := self._trails.get(room, {}).get(identity)):
                trail = trail_of(scene, schema, self._stale_after)
                trail.begin(now, is_newcomer=scene.lead.stream.id > self._newest_stream)
            trail.scene, trails[room][identity] = scene, trail
        complaints = set(map(str, casting.unfit.values()))
        for complaint in sorted(complaints - self._complaints)[:5]:
            log.warning("no predictions of %r: %s", self.model.task, complaint)
        self._trails, self._complaints = dict(trails), complaints
        self._newest_stream = max((feed.stream.id for feed in self._readings.feeds), default=0)
        self._layout_version = self._readings.store.layout_version
