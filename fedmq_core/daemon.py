"""Wires a machine to a broker and the clock, and keeps its status topic true."""

import ctypes
import logging
import secrets
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from fedmq_core.broker_access import BrokerAccess
from fedmq_core.database import SETTLE_SECONDS
from fedmq_core.disk import ROOM_BYTES, could_not_write, has_room
from fedmq_core.link import Link, Logins
from fedmq_core.machine import Machine
from fedmq_core.pace import Pace
from fedmq_core.protocol.status import OFFLINE
from fedmq_core.protocol.topics import Packet
from fedmq_core.session import Change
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


def serve(machine: Machine, link: Link, chore: Callable[[], float]) -> NoReturn:
    """Runs until KeyboardInterrupt, which is what the commands turn SIGTERM into.

    `chore` says how long it can wait for its next turn, unless the link's bell rings.
    """
    sign, chores, trims = _Sign(machine, link), Pace(CHORE_PAUSE_SECONDS), Pace(TRIM_PAUSE_SECONDS)
    pause, stirred_at = 0.0, time.monotonic()
    try:
        with link:
            systemd.tell("READY=1")  # with or without a network
            while True:
                systemd.alive()
                events = link.receive(min(pause, systemd.patience))
                for event in machine.thinned(events):
                    link.send(_react(machine, event, sign))
                now = time.monotonic()
                link.send(packets := machine.tick(now))
                link.reading_pause = _reading_pause(machine.awaited)
                sign.keep_true(now)
                pause = CHORE_PAUSE_SECONDS
                if chores.take_turn(now) or not events:
                    pause = chore()
                    chores.restart(time.monotonic())  # so a slow one leaves time for messages
                if events or packets or not link.is_connected:
                    stirred_at = now
                if now - stirred_at <= SETTLE_SECONDS:  # the status and the database are behind
                    pause = min(pause, SETTLE_SECONDS)
                if trims.take_turn(now):
                    _give_back_free_memory()
    except KeyboardInterrupt:
        systemd.tell("STOPPING=1")
        log.info("stopped")
        raise


class _Sign:
    """Shows the machine's status on its topic, and the link's condition to systemd."""

    def __init__(self, machine: Machine, link: Link) -> None:
        self._machine = machine
        self._link = link
        self._shown: Packet | None = None
        self._told = ""
        self._pace = Pace(STATUS_PAUSE_SECONDS)

    def forget(self, *, at_once: bool) -> None:
        """What it has shown, which the broker may no longer hold."""
        self._shown = None
        if at_once:
            self._pace.hurry()

    def keep_true(self, now: float) -> None:
        if not self._pace.take_turn(now):
            return
        status = self._machine.status().packet(self._machine.status_topic)
        if status != self._shown:
            self._link.send([status])
        if (condition := self._link.condition) != self._told:
            systemd.tell(f"STATUS={condition}")
        self._shown, self._told = status, condition


def _react(machine: Machine, event: Packet | Change, sign: _Sign) -> list[Packet]:
    if event is Change.CONNECTED:
        sign.forget(at_once=True)
        return machine.connected(time.monotonic())
    if event is Change.DISCONNECTED:
        machine.disconnected()
    elif event.topic != machine.status_topic:
        return machine.receive(event, time.monotonic())
    elif event.payload == OFFLINE:  # an earlier connection's, sent late
        sign.forget(at_once=False)
    return []


def _reading_pause(awaited: int) -> float:
    pause = min(awaited * PAUSE_SECONDS_A_REPLY, LONGEST_READING_PAUSE_SECONDS)
    return pause if awaited > MANY_REPLIES else 0


def _give_back_free_memory() -> None:
    """glibc keeps the holes that jobs leave in its heap, so a daemon would creep upwards."""
    if trim := getattr(_libc, "malloc_trim", None):
        trim(0)
