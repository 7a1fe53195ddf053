"""A device's life apart from its fleet: readings come in, and predictions go out."""

import logging
import math
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

from edge_agent.predictions.home_assistant import HomeAssistant
from edge_agent.predictions.outlets import Appender, Outlet, Printer, Publisher
from edge_agent.predictions.trails import Moment
from edge_agent.predictions.watch import Watch
from edge_agent.readings.upkeep import Upkeep
from edge_agent.rows.feeds import Readings
from edge_agent.settings import AgentSettings, Membership
from edge_agent.sources.intake import LOG_PAUSE_SECONDS, POLL_SECONDS
from edge_agent.sources.sensing import Sensing
from edge_agent.sources.viewpoint import Viewpoint
from fedmq_core.command_line import uninterrupted
from fedmq_core.damage import Damaged
from fedmq_core.disk import could_not_write, is_full
from fedmq_core.durations import seconds
from fedmq_core.link import Link
from fedmq_core.pace import Pace
from fedmq_core.protocol.live_models import LiveModel
from fedmq_core.protocol.topics import Packet

log = logging.getLogger(__name__)

VIEW_SECONDS = 5
SHORTEST_PAUSE_SECONDS = 0.2
DISK_REST_SECONDS = 30  # or a file that does not fit would be read over and over


class Station:
    """Runs for as long as its `with` block, and rings `bell` when `tick` has something to do."""

    def __init__(
        self, settings: AgentSettings, membership: Membership, readings: Readings, folder: Path
    ) -> None:
        self.bell = threading.Event()
        self.readings = readings
        self._sensing = Sensing(settings.sources, readings.store, folder, self.bell)
        self._upkeep = Upkeep(readings.store, settings.store, settings.limits)
        self._folder = folder
        self._viewpoint: Viewpoint | None = None
        self._warnings, self._views = Pace(LOG_PAUSE_SECONDS), Pace(VIEW_SECONDS)
        self._has_failed = False  # to write, since the disk last had room
        self._watches: dict[str, Watch] = {}

        wanted = settings.predictions
        self._stale_after = seconds(wanted.stale_after) if wanted.stale_after else None
        root = settings.predictions_topic(membership.device)
        self._link = self._publisher = None
        if settings.local_broker and (root or self._sensing.filters):
            identity = f"local {membership.fleet} {membership.device}"
            will = Publisher.will(root) if root else None
            own = [f"{root}/#"] if root else []
            self._link = Link(
                settings.local_broker, identity, [*self._sensing.filters, *own], will, self.bell
            )
        if self._link and root:
            discovery = HomeAssistant(
                wanted.discovery_prefix, root, membership.fleet, membership.device
            )
            self._publisher = Publisher(
                self._link, root, discovery if wanted.home_assistant else None
            )
        outlets = (
            self._publisher,
            wanted.file and Appender(wanted.file),
            wanted.stdout and Printer(),
        )
        self._outlets: list[Outlet] = [outlet for outlet in outlets if outlet]

    def __enter__(self) -> Self:
        for warning in self.readings.orphans:
            log.warning("%s", warning)
        self._running = ExitStack()
        self._running.enter_context(self._sensing.running())
        if self._link:
            self._running.enter_context(self._link)
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        with self._running, uninterrupted(), self.riding_out_a_full_disk():
            if not isinstance(error, Damaged):
                self._listen()
                self.readings.store.save()

    def current_readings(self) -> Readings:
        """It fails on a full disk, as a job must not take a part of them for all."""
        self._listen()
        self._sensing.review()
        return self.readings

    def tick(self, models: Mapping[str, LiveModel]) -> float:
        """Says how long it can wait for the next."""
        has_no_room = is_full(self._folder)
        self._has_failed &= has_no_room
        if self._has_failed:
            self._sensing.rest(DISK_REST_SECONDS)
        with self.riding_out_a_full_disk():
            self._listen()
            self._sensing.poll()
        with self.riding_out_a_full_disk():
            if not has_no_room:  # a save that failed would lose what memory holds
                self._upkeep.tick()
        if has_viewed := self._views.take_turn(time.monotonic()):
            self._tell_of_problems()
        now = Moment(time.monotonic(), time.time())
        if self._outlets:
            self._predict(models, now)
        pauses = [
            self._sensing.pause,
            POLL_SECONDS if has_no_room else self._upkeep.pause,
            math.inf if has_viewed else VIEW_SECONDS,
            *(watch.pause(now) for watch in self._watches.values()),
        ]
        return max(min(pauses), SHORTEST_PAUSE_SECONDS)

    def _tell_of_problems(self) -> None:
        for follower in self._sensing.followers:
            follower.log_omissions()
        before, self._viewpoint = self._viewpoint, Viewpoint.of(self._sensing.followers)
        if self._viewpoint != before:
            self._viewpoint.save(self._folder)

    def _listen(self) -> None:
        if not (self._link and (events := self._link.inbox.take())):
            return
        if self._publisher:
            for event, _ in events:
                self._publisher.hear(event)
        with uninterrupted():  # a broker will not send these again
            self._sensing.hear(
                (event, arrived)
                for event, arrived in events
                if isinstance(event, Packet)
                and not (self._publisher and self._publisher.owns(event))
            )

    def _predict(self, models: Mapping[str, LiveModel], now: Moment) -> None:
        before, self._watches = self._watches, {}
        for task, model in models.items():
            watch = before.get(task)
            if not (watch and watch.model is model):
                watch = Watch(model, self.readings, self._stale_after, watch.rooms if watch else ())
            self._watches[task] = watch
            if predictions := list(watch.predictions(now)):
                for outlet in self._outlets:
                    outlet.send(predictions)

    @contextmanager
    def riding_out_a_full_disk(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            if not could_not_write(error):
                raise
            self._has_failed = True
            self._sensing.rest(DISK_REST_SECONDS)
            if self._warnings.take_turn(time.monotonic()):
                log.warning("cannot store readings: %s. Free some space on the disk.", error)
