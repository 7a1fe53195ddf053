"""`fedmq login`."""

import logging
import time
from argparse import Namespace

from broker.authority import CA_CERTIFICATE
from broker.supervisor import POLL_SECONDS
from coordinator.fleet import Fleet
from fedmq.commands.broker_step import tell_broker_step
from fedmq.wording import watching_command
from fedmq_core.errors import UserError
from fedmq_core.protocol.logins import reader
from fedmq_core.protocol.topics import checked_name

log = logging.getLogger(__name__)


def login(options: Namespace) -> None:
    fleet = Fleet(options.fleet)
    if not (hub := fleet.settings.mosquitto):
        raise UserError("fedmq keeps the logins only of a fleet that was made with `init --host`.")
    if not options.name:
        if options.remove:
            raise UserError("name the login to remove. `fedmq login` lists them.")
        _list(fleet.login_store.readers())
        return
    name = checked_name(options.name.removesuffix(".reader"))
    if options.remove:
        fleet.login_store.remove_reader(name)
    else:
        print(password := fleet.login_store.add_reader(name))
        time.sleep(3 * POLL_SECONDS)  # for the broker to take it up
        access = ["--cafile", fleet.path / CA_CERTIFICATE, "-u", reader(name), "-P", password]
        command = watching_command(fleet.settings.name, hub.hosts[0], hub.port, *access)
        log.info("this login can only watch, as with:\n  %s", command)
    tell_broker_step(fleet)


def _list(names: list[str]) -> None:
    for name in names:
        print(reader(name))
    if not names:
        log.info("there are no read-only logins. To make one: fedmq login NAME")
