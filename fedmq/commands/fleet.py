"""Making a fleet, running its coordinator and looking at it."""

import logging
import secrets
from argparse import Namespace
from contextlib import suppress
from typing import Any

from coordinator.fleet import Fleet
from coordinator.fleet_settings import FleetSettings, MosquittoSettings
from fedmq.status_page import print_status, watch_status
from fedmq_core.broker_access import BrokerAccess
from fedmq_core.command_line import print_json, shell_line
from fedmq_core.errors import UserError

log = logging.getLogger(__name__)


def init(options: Namespace) -> None:
    # Fleets that share a broker must differ in name.
    name = options.name or f"fleet-{secrets.token_hex(3)}"
    broker, files = _with_mosquitto(options, name) if options.host else (_plainly(options), {})
    settings = FleetSettings.check({"name": name, **broker}, source="the options")
    fleet, access = Fleet.create(options.fleet, settings, files), settings.devices_access
    log.info("made fleet %s in %s, on the broker at %s", name, fleet.path, access)
    if access.shared_login.username:
        log.info("the login in the URL goes into every token; --username keeps one to this machine")
    if not settings.runs_broker:
        log.info(
            "for the lines to add to Mosquitto: %s",
            shell_line("fedmq", "broker", "--fleet", fleet.path),
        )
    log.info("next, run `fedmq install` as root, or start by hand:")
    for daemon in ("broker", "coordinator") if settings.runs_broker else ("coordinator",):
        log.info("  %s", shell_line("fedmq", daemon, "--fleet", fleet.path))


def _plainly(options: Namespace) -> dict[str, Any]:
    from broker import embedded

    if options.port or options.listen or options.beside:
        raise UserError("--port, --listen and --beside go with --host NAME. Add that.")
    url = options.broker or f"mqtt://{embedded.HOST}:{embedded.free_port()}"
    return {
        "embedded_broker": not options.broker,
        "broker": BrokerAccess.from_options(options, url),
    }


def _with_mosquitto(options: Namespace, name: str) -> tuple[dict[str, Any], dict[str, bytes]]:
    from broker.authority import CA_CERTIFICATE, new_authority

    if options.broker or options.username or options.ca_file or options.cert_file:
        raise UserError("--host sets up the broker, its TLS and its logins. Leave out the others.")
    beside = options.beside and str(options.beside.resolve(strict=True))
    given = {
        "hosts": options.host,
        "port": options.port,
        "listen": options.listen,
        "beside": beside,
    }
    mosquitto = MosquittoSettings.check({k: v for k, v in given.items() if v}, source="the options")
    files = new_authority(name)
    access = BrokerAccess(url=mosquitto.url(mosquitto.hosts[0]), ca=files[CA_CERTIFICATE].decode())
    return {"broker": access, "mosquitto": mosquitto}, files


def status(options: Namespace) -> None:
    fleet = Fleet(options.fleet)
    if options.json:
        identity = {"fleet": fleet.settings.name, "broker": str(fleet.settings.devices_access)}
        jobs = [job.model_dump() for job in fleet.jobs.current_reports()]
        print_json({**identity, **fleet.devices.report(fleet.is_running), "jobs": jobs})
    elif options.watch:
        with suppress(KeyboardInterrupt):
            watch_status(fleet)
    else:
        print_status(fleet)
