"""The coordinator as a daemon."""

import logging
from argparse import Namespace
from functools import partial

from coordinator.coordinator import Coordinator, Superseded
from coordinator.fleet import DATABASE_FILE, KEY_FILE, Fleet
from coordinator.monitoring.health import Pulse
from coordinator.monitoring.server import monitoring
from fedmq_core.daemon import link_for, outlast_a_full_disk, serve
from fedmq_core.database import verify
from fedmq_core.files import own_directory
from fedmq_core.protocol.keys import PrivateKeys
from fedmq_core.watchman import Watchman

log = logging.getLogger(__name__)

JOB_POLL_SECONDS = 0.1


def coordinator(options: Namespace) -> None:
    fleet = Fleet(options.fleet)
    pulse = Pulse(fleet.settings.dashboard.stall_seconds)
    with (
        own_directory(fleet.path, "a coordinator"),
        monitoring(fleet.path, fleet.settings.dashboard, pulse),
    ):
        log.info("coordinator of fleet %s", fleet.settings.name)
        outlast_a_full_disk(fleet.path, partial(_coordinate, fleet, pulse))


def _coordinate(fleet: Fleet, pulse: Pulse) -> None:
    """From what is stored, until a command has replaced that."""
    verify(path := fleet.path / DATABASE_FILE)
    with fleet.database.transaction():  # so the keys are of this generation
        keys = PrivateKeys.load(fleet.path / KEY_FILE)
        machine = Coordinator(fleet.settings.name, keys, fleet.database)
    watchman = Watchman([path])

    def chore() -> float:
        pulse.beat()
        watchman.tick()
        fleet.database.settle()
        return JOB_POLL_SECONDS

    link = link_for(machine, fleet.settings.access, fleet.logins)
    try:
        serve(machine, link, chore)
    except Superseded:
        log.info("starting afresh, with new keys or a restored database")
