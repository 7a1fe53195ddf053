"""`fedmq install` and `uninstall`."""

import logging
from argparse import Namespace

from coordinator.fleet import SETTINGS_FILE, Fleet
from fedmq_core.systemd.system import System
from fedmq_core.systemd.unit import Unit

log = logging.getLogger(__name__)

USER, COORDINATOR, BROKER = "fedmq", "fedmq-coordinator", "fedmq-broker"


def install(options: Namespace) -> None:
    system, directory = System(options.root), options.fleet.absolute()
    is_there = (system / directory / SETTINGS_FILE).exists()
    settings = Fleet(system / directory if is_there else directory).settings
    outside = [file for file in settings.broker.files if not file.is_relative_to(directory)]

    def unit(name: str, command: str, *lines: str) -> Unit:
        return Unit(
            name=name,
            description=f"fedmq {command} of fleet {settings.name}",
            user=USER,
            module="fedmq",
            arguments=[command, "--fleet", str(directory)],
            directory=directory,
            reads=[file.parent for file in outside],
            lines=["PrivateDevices=yes", *lines],
        )

    units = [unit(COORDINATOR, "coordinator")]
    if settings.runs_broker:
        is_low = settings.access.addresses[0].port < 1024
        binds = [
            f"{it}=CAP_NET_BIND_SERVICE" for it in ("CapabilityBoundingSet", "AmbientCapabilities")
        ]
        units.append(unit(BROKER, "broker", "LimitNOFILE=65536", *binds * is_low))
    user = system.add_user(USER)
    system.check_access(units[0], user, [(file, "-r") for file in outside])
    if is_there:
        system.give(directory, user)
    else:
        log.warning(
            "the image has no fleet at %s yet. Put one there with `fedmq restore`", directory
        )
    system.uninstall([] if settings.runs_broker else [BROKER])
    system.install(units)


def uninstall(options: Namespace) -> None:
    System(options.root).uninstall([COORDINATOR, BROKER])
    log.info("removed the services. The keys and the database stay in the fleet's directory")
