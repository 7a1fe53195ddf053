"""The coordinator as a daemon."""

import logging
from argparse import Namespace
from contextlib import suppress

from coordinator.coordinator import Coordinator, Superseded
from coordinator.fleet import Fleet
from coordinator.monitoring.server import monitoring
from fedmq_core.daemon import link_for, serve
from fedmq_core.files import own_directory

log = logging.getLogger(__name__)

JOB_POLL_SECONDS = 0.1


def coordinator(options: Namespace) -> None:
    fleet = Fleet(options.fleet)
    with (
        own_directory(fleet.path, "a coordinator"),
        monitoring(fleet.path, fleet.settings.dashboard) as monitor,
    ):
        log.info("coordinator of fleet %s", fleet.settings.name)
        while True:
            with suppress(Superseded):
                with fleet.database.transaction():  # so the keys are of this generation
                    machine = Coordinator(fleet.settings.name, fleet.keys, fleet.database)
                link = link_for(machine, fleet.settings.access, fleet.logins)
                serve(machine, link, JOB_POLL_SECONDS, monitor.beat)
            log.info("starting afresh, with new keys or a restored database")
            del fleet.keys
