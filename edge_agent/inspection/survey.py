"""Reads the configured sources afresh for a command, and leaves the agent's store alone."""

import logging
import secrets
import threading
import time
from collections import Counter
from contextlib import ExitStack
from typing import NamedTuple

from edge_agent.readings.store import ReadingStore
from edge_agent.rows.feeds import Readings
from edge_agent.settings import AgentSettings
from edge_agent.sources.intake import Follower
from edge_agent.sources.sensing import Sensing
from edge_agent.sources.settings import Source
from edge_agent.sources.viewpoint import Viewpoint
from edge_agent.state import StateDirectory
from fedmq_core.errors import UserError
from fedmq_core.files import is_owned
from fedmq_core.link import Link
from fedmq_core.protocol.topics import Packet

log = logging.getLogger(__name__)

LISTEN_SECONDS = 10.0


class Survey(NamedTuple):
    readings: Readings
    followers: list[Follower]
    skipped: Counter[str]  # by the running agent, of what cannot be read again


def survey(state: StateDirectory, listen: float | None) -> Survey:
    """Topics and scripts give what the agent has stored, and are heard only if there is none."""
    settings, store = state.settings_with({}), ReadingStore(None)
    if not settings.sources:
        raise UserError(
            f"{state.settings_file} names no sources. Add a [[source]] to it, "
            "name the right directory with --state, or give a FILE."
        )
    _wait_for_first_readings(state, settings, listen or LISTEN_SECONDS)
    known = _copy_what_was_heard(state, settings, store)
    # A second copy of a script would fight the agent's for the sensor.
    busy = [source for source in settings.sources if source.command and is_owned(state.path)]
    wanted = [it for it in settings.sources if it not in busy and (listen or it not in known)]
    bell = threading.Event()
    sensing = Sensing(wanted, store, state.path, bell)
    with sensing.running():
        if any(source.is_live for source in wanted):
            _listen(sensing, settings, bell, listen or LISTEN_SECONDS)
        sensing.review()
    agents = Viewpoint.load(state.path)
    unheard = {source.name for source in settings.sources if source not in wanted}
    skipped = agents.skipped_of(unheard) if agents else Counter()
    return Survey(Readings(store, settings.sources, state.labels()), sensing.followers, skipped)


def _wait_for_first_readings(
    state: StateDirectory, settings: AgentSettings, seconds: float
) -> None:
    """Of the scripts that an agent has just started."""
    deadline, scripts = time.monotonic() + seconds, [it for it in settings.sources if it.command]
    while scripts and is_owned(state.path) and time.monotonic() < deadline:
        feeds = state.readings(settings).feeds if state.readings_file.exists() else []
        if all(any(feed.source == script for feed in feeds) for script in scripts):
            return
        time.sleep(0.5)


def _copy_what_was_heard(
    state: StateDirectory, settings: AgentSettings, copy: ReadingStore
) -> list[Source]:
    if not state.readings_file.exists():
        return []
    stored = state.readings(settings)
    stored.store.freeze()
    for warning in stored.orphans:
        log.warning("%s", warning)
    feeds = [feed for feed in stored.feeds if feed.source.is_live]
    with copy.changing():
        for stream in (stored.store.streams[feed.stream.identity] for feed in feeds):
            twin, recording = copy.stream(stream.identity), None
            for block in stream.blocks():
                copy.append(twin, stream.batch(block), new_recording=block.recording != recording)
                recording = block.recording
    return [feed.source for feed in feeds]


def _listen(
    sensing: Sensing, settings: AgentSettings, bell: threading.Event, seconds: float
) -> None:
    log.info("listening for %g s; --listen SECONDS waits for slower sensors", seconds)
    deadline, link = time.monotonic() + seconds, None
    with ExitStack() as running:
        if settings.local_broker and sensing.filters:
            link = Link(settings.local_broker, secrets.token_hex(), sensing.filters, bell=bell)
            running.enter_context(link)
        while (left := deadline - time.monotonic()) > 0:
            sensing.poll()
            bell.wait(min(left, 0.5))
            bell.clear()
            events = link.inbox.take() if link else []
            sensing.hear((event, at) for event, at in events if isinstance(event, Packet))
        if link and not link.is_connected:
            raise UserError(
                f"cannot use the local broker at {settings.local_broker}: "
                f"{link.problem or 'no reply'}. Check that it is running, and [local_broker]."
            )
