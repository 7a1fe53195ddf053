"""What a broker that fedmq does not run needs from its operator, after a change of logins."""

import logging
from collections.abc import Sequence
from typing import Literal

from coordinator.fleet import Fleet
from fedmq_core.command_line import listed, shell_line

log = logging.getLogger(__name__)


def tell_broker_step(
    fleet: Fleet, change: Literal["invite", "revoke", None] = None, names: Sequence[str] = ()
) -> None:
    settings = fleet.settings
    if settings.mosquitto and settings.mosquitto.beside:
        update = shell_line("sudo", "fedmq", "broker", "--fleet", fleet.path)
        log.warning("the broker needs a step: %s && sudo systemctl reload mosquitto", update)
    elif change and not settings.runs_broker:
        how = (
            "give each a login under its name, for `join --username`"
            if change == "invite"
            else "delete their logins"
        )
        flag = "" if change == "invite" else "-D "
        log.warning(
            "if your broker has a login for each device (%s), %s. In Mosquitto: "
            "sudo mosquitto_passwd %sPASSWORD_FILE NAME && sudo systemctl reload mosquitto",
            *(listed(names), how, flag),
        )
