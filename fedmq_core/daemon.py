"""Wires a machine to a broker and the clock, and keeps its status topic true."""

import ctypes
import logging
import math
import secrets
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from fedmq_core.broker_access import BrokerAccess
from fedmq_core.disk import ROOM_BYTES, could_not_write, has_room
from fedmq_core.link import Change, Link, Logins
from fedmq_core.machine import Machine
from fedmq_core.protocol.status import OFFLINE
from fedmq_core.protocol.topics import Packet
from fedmq_core.systemd.notify import systemd

log = logging.getLogger(__name__)
_libc = ctypes.CDLL(None)

STATUS_PAUSE_SECONDS = 0.5
CHORE_PAUSE_SECONDS = 0.1  # while messages keep coming
PAUSE_SECONDS_A_REPLY = 0.0002  # less than each takes to handle, so pausing delays little
MANY_REPLIES, LONGEST_READING_PAUSE_SECONDS = 50, 0.2
ROOM_POLL_SECONDS = 2
TRIM_PAUSE_SECONDS = 10


def outlast_a_full_disk(folder: Path, run: Callable[[], object]) -> NoReturn:
    """Calls `run` afresh when it ends, or could not write: its memory is then ahead of its disk."""
    while True:
        try:
            run()
            continue
        except Exception as error:
            if not could_not_write(error):
                raise
            news = (
                f"waiting for space, as nothing can be written in {folder}: {error}. "
                f"Free {ROOM_BYTES // 10**6} MB on its disk."
            )
        log.warning("%s", news)
        systemd.tell(f"READY=1\nSTATUS={news}")
        _wait_for_room(folder)
        log.info("there is space again")


def _wait_for_room(folder: Path) -> None:
    while True:
        time.sleep(ROOM_POLL_SECONDS)
        systemd.alive()
        if has_room(folder):
            return


def link_for(
    machine: Machine, access: BrokerAccess, logins: Logins, bell: threading.Event | None = None
) -> Link:
    """Its client id is random, so that no other client, a clone included, can push it off."""
    will = Packet(machine.status_topic, OFFLINE, retain=True)
    subscriptions = [*machine.subscriptions, machine.status_topic]
    return Link(access, secrets.token_hex(), subscriptions, will, bell, logins)


def serve(machine: Machine, link: Link, tick_seconds: float, chore: Callable[[], None]) -> NoReturn:
    """Runs until KeyboardInterrupt, which is what the commands turn SIGTERM into.

    `chore` is done at each tick, and soon after the link's bell rings.
    """
    shown: Packet | None = None
    looked_at, told = -math.inf, ""
    chore_due, owes_chore, trim_due = -math.inf, False, -math.inf
    try:
        with link:
            systemd.tell("READY=1")  # with or without a network
            while True:
                systemd.alive()
                events = link.receive(CHORE_PAUSE_SECONDS if owes_chore else tick_seconds)
                for event in machine.thinned(events):
                    now = time.monotonic()
                    if event is Change.CONNECTED:
                        shown, looked_at = None, -math.inf
                        link.send(machine.connected(now))
                    elif event is Change.DISCONNECTED:
                        machine.disconnected()
                    elif event.topic != machine.status_topic:
                        link.send(machine.receive(event, now))
                    elif event.payload == OFFLINE:  # an earlier connection's, sent late
                        shown = None
                now = time.monotonic()
                link.send(machine.tick(now))
                link.reading_pause = _reading_pause(machine.awaited)
                if now - looked_at >= STATUS_PAUSE_SECONDS:
                    status = machine.status().packet(machine.status_topic)
                    condition = link.condition
                    if status != shown:
                        link.send([status])
                    if condition != told:
                        systemd.tell(f"STATUS={condition}")
                    shown, told, looked_at = status, condition, now
                if not (owes_chore := bool(events) and now < chore_due):
                    chore()
                    chore_due = time.monotonic() + CHORE_PAUSE_SECONDS
                if now >= trim_due:
                    _give_back_free_memory()
                    trim_due = now + TRIM_PAUSE_SECONDS
    except KeyboardInterrupt:
        systemd.tell("STOPPING=1")
        log.info("stopped")
        raise


def _reading_pause(awaited: int) -> float:
    pause = min(awaited * PAUSE_SECONDS_A_REPLY, LONGEST_READING_PAUSE_SECONDS)
    return pause if awaited > MANY_REPLIES else 0


def _give_back_free_memory() -> None:
    """glibc keeps the holes that jobs leave in its heap, so a daemon would creep upwards."""
    if trim := getattr(_libc, "malloc_trim", None):
        trim(0)
