"""Wires a machine to a broker and the clock, and keeps its status topic true."""

import logging
import math
import threading
import time
from collections.abc import Callable
from typing import NoReturn

from fedmq_core.broker_access import BrokerAccess
from fedmq_core.link import Change, Link
from fedmq_core.machine import Machine
from fedmq_core.protocol.status import OFFLINE
from fedmq_core.protocol.topics import Packet

log = logging.getLogger(__name__)

STATUS_PAUSE_SECONDS = 0.5


def serve(
    machine: Machine,
    access: BrokerAccess,
    tick_seconds: float,
    chore: Callable[[], None] = lambda: None,
    bell: threading.Event | None = None,
) -> NoReturn:
    """Runs until KeyboardInterrupt, which is what the commands turn SIGTERM into.

    `chore` is done at each tick, and whenever `bell` rings.
    """
    will = Packet(machine.status_topic, OFFLINE, retain=True)
    subscriptions = [*machine.subscriptions, machine.status_topic]
    shown: Packet | None = None
    shown_at = -math.inf
    try:
        with Link(access, machine.keys.public.signing.hex(), subscriptions, will, bell) as link:
            while True:
                for event in link.receive(tick_seconds):
                    now = time.monotonic()
                    if event is Change.CONNECTED:
                        shown, shown_at = None, -math.inf
                        link.send(machine.connected(now))
                    elif event is Change.DISCONNECTED:
                        machine.disconnected()
                    elif event.topic != machine.status_topic:
                        link.send(machine.receive(event, now))
                    elif event.payload == OFFLINE:  # an earlier connection's, sent late
                        shown = None
                now = time.monotonic()
                link.send(machine.tick(now))
                if now - shown_at >= STATUS_PAUSE_SECONDS:
                    status = machine.status().packet(machine.status_topic)
                    if status != shown:
                        link.send([status])
                        shown, shown_at = status, now
                chore()
    except KeyboardInterrupt:
        log.info("stopped")
        raise
