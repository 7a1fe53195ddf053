"""Making a fleet, and looking at it."""

import logging
import secrets
from argparse import Namespace
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from coordinator.fleet import Fleet
from coordinator.fleet_settings import FleetSettings, MosquittoSettings
from fedmq.status_page import print_status, watch_status
from fedmq_core.broker_access import BrokerAccess
from fedmq_core.command_line import print_json, shell_line
from fedmq_core.errors import UserError

log = logging.getLogger(__name__)

_OF_MOSQUITTO = "port", "listen", "beside"
_OF_YOUR_OWN_BROKER = "broker", "username", "password_file", "ca_file", "cert_file", "key_file"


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
    install = shell_line("sudo", "fedmq", "install", "--fleet", fleet.path)
    log.info("next, set it to start at boot:\n  %s\nor start it by hand:", install)
    for daemon in ("broker", "coordinator") if settings.runs_broker else ("coordinator",):
        log.info("  %s", shell_line("fedmq", daemon, "--fleet", fleet.path))


def _plainly(options: Namespace) -> dict[str, Any]:
    from broker import embedded

    if given := _given(options, _OF_MOSQUITTO):
        raise UserError(f"{given} goes with --host NAME. Add that.")
    if not options.broker and (given := _given(options, _OF_YOUR_OWN_BROKER)):
        raise UserError(f"{given} is for a broker that you run. Add --broker URL.")
    url = options.broker or f"mqtt://{embedded.HOST}:{embedded.free_port()}"
    return {
        "embedded_broker": not options.broker,
        "broker": BrokerAccess.from_options(options, url),
    }


def _with_mosquitto(options: Namespace, name: str) -> tuple[dict[str, Any], dict[str, bytes]]:
    from broker.authority import CA_CERTIFICATE, new_authority

    if given := _given(options, _OF_YOUR_OWN_BROKER):
        raise UserError(f"--host sets up the broker, its TLS and its logins. Leave out {given}.")
    beside = options.beside and str(options.beside.resolve(strict=True))
    values = {"hosts": options.host, "listen": options.listen, "beside": beside}
    port = {} if options.port is None else {"port": options.port}
    mosquitto = MosquittoSettings.check(values | port, source="the options")
    files = new_authority(name)
    access = BrokerAccess(url=mosquitto.url(mosquitto.hosts[0]), ca=files[CA_CERTIFICATE].decode())
    return {"broker": access, "mosquitto": mosquitto}, files


def _given(options: Namespace, names: Iterable[str]) -> str | None:
    """The first of these options that was given."""
    flags = (f"--{it.replace('_', '-')}" for it in names if getattr(options, it) is not None)
    return next(flags, None)


def status(options: Namespace) -> None:
    if options.json and options.watch:
        raise UserError("--json prints one document, so it does not go with --watch. Keep one.")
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
