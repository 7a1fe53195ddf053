"""`fedmq broker` and `fedmq login`, and what each kind of broker needs from its operator."""

import logging
import math
import os
import pwd
import time
from argparse import Namespace
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import Literal

from broker import embedded
from broker.access import device_patterns
from broker.authority import CA_CERTIFICATE, Authority
from broker.existing import Edit, Existing
from broker.mosquitto import TUNING, Listener
from broker.supervisor import POLL_SECONDS, supervise
from coordinator.fleet import DATABASE_FILE, KEY_FILE, Fleet
from fedmq_core.command_line import listed, print_json, shell_line
from fedmq_core.daemon import outlast_a_full_disk
from fedmq_core.errors import UserError
from fedmq_core.files import hand_to_owner
from fedmq_core.protocol.keys import PrivateKeys
from fedmq_core.protocol.logins import COORDINATOR, Account, hashed, reader
from fedmq_core.protocol.topics import Topics, checked_name

log = logging.getLogger(__name__)

REVIEW_SECONDS = 60  # as invitations expire, and the certificate ages
REST_SECONDS_A_LOGIN = 0.001  # at a reload, Mosquitto serves nobody while it checks every client
RENEWED_LIFETIME = timedelta(days=366)
UNATTENDED_LIFETIME = timedelta(days=3653)  # in an existing Mosquitto, where we do not run


def broker(options: Namespace) -> None:
    fleet = Fleet(options.fleet)
    settings = fleet.settings
    if settings.mosquitto and settings.mosquitto.beside:
        _serve_existing(fleet, Path(settings.mosquitto.beside), options.json)
    elif settings.mosquitto:
        listener = _listener(fleet, fleet.path / "broker", RENEWED_LIFETIME)
        hand_to_owner(listener.folder)
        outlast_a_full_disk(fleet.path, lambda: supervise(listener, _updater(fleet, listener)))
    elif not settings.embedded_broker:
        _print_lines_for_your_own(fleet)
    elif [(it.scheme, it.host) for it in settings.broker.addresses] == [("mqtt", embedded.HOST)]:
        embedded.serve(settings.broker.addresses[0].port)
    else:
        raise UserError(
            f"{fleet.settings_file}: broker.url: the embedded broker serves only "
            f"mqtt://{embedded.HOST}. For other machines, make a fleet with `fedmq init --host`."
        )


def login(options: Namespace) -> None:
    fleet = Fleet(options.fleet)
    if not fleet.settings.mosquitto:
        raise UserError("fedmq keeps the logins only of a fleet that was made with `init --host`.")
    if not options.name:
        print(*map(reader, fleet.login_store.readers()), sep="\n")
        return
    name = checked_name(options.name.removesuffix(".reader"))
    if options.remove:
        fleet.login_store.remove_reader(name)
    else:
        print(password := fleet.login_store.add_reader(name))
        time.sleep(3 * POLL_SECONDS)  # for the broker to take it up
        hub, topics = fleet.settings.mosquitto, Topics(fleet.settings.name).for_people
        address = ["-h", hub.hosts[0], "-p", hub.port, "--cafile", fleet.path / CA_CERTIFICATE]
        filters = [word for topic in topics for word in ("-t", topic)]
        command = shell_line(
            "mosquitto_sub", *address, "-u", reader(name), "-P", password, "-v", *filters
        )
        log.info("this login can only watch, as with:\n  %s", command)
    tell_broker_step(fleet)


def tell_broker_step(
    fleet: Fleet, change: Literal["invite", "revoke", None] = None, names: Sequence[str] = ()
) -> None:
    """Of a broker that fedmq does not run."""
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
            *(listed(list(names)), how, flag),
        )


def _listener(fleet: Fleet, folder: Path, lifetime: timedelta) -> Listener:
    mosquitto = fleet.settings.mosquitto
    assert mosquitto
    folder.mkdir(mode=0o700, exist_ok=True)
    hosts = list(dict.fromkeys([*mosquitto.hosts, mosquitto.own_host]))
    return Listener(fleet.settings.name, hosts, mosquitto.port, mosquitto.address, folder, lifetime)


def _updater(fleet: Fleet, listener: Listener) -> Callable[[], bool]:
    authority, hashed_once, seen = Authority(fleet.path), cache(hashed), None
    rests_until = -math.inf

    opened = (fleet.path / DATABASE_FILE).stat()

    def update() -> bool:
        nonlocal seen, rests_until
        if not os.path.samestat(opened, (fleet.path / DATABASE_FILE).stat()):
            raise UserError("the fleet's database was replaced. Start the broker again.")
        state = fleet.database.value("PRAGMA data_version"), time.monotonic() // REVIEW_SECONDS
        if state == seen or time.monotonic() < rests_until:
            return False
        seen, password = state, PrivateKeys.load(fleet.path / KEY_FILE).passwords[0]
        own = Account(COORDINATOR, hashed_once(password), "coordinator")
        accounts = [own, *fleet.login_store.accounts()]
        rests_until = time.monotonic() + len(accounts) * REST_SECONDS_A_LOGIN
        return listener.update(authority, accounts)

    return update


def _serve_existing(fleet: Fleet, path: Path, as_json: bool) -> None:
    existing = Existing(path)
    listener = _listener(fleet, path.with_name(f"fedmq-{fleet.settings.name}"), UNATTENDED_LIFETIME)
    with suppress(KeyError, PermissionError):  # then Mosquitto runs as we do
        os.chown(listener.folder, pwd.getpwnam(existing.user).pw_uid, -1, follow_symlinks=False)
    _updater(fleet, listener)()  # root hands each file that it writes to the folder's owner
    edits = existing.edits(listener)
    if as_json:
        print_json({"edits": [edit._asdict() | {"file": str(edit.file)} for edit in edits]})
    elif edits:
        print("Make these changes once, in this order. Then: sudo systemctl restart mosquitto")
        print(*map(_worded, edits), sep="\n")
    else:
        log.info("%s is up to date. Now: sudo systemctl reload mosquitto", listener.folder)


def _worded(edit: Edit) -> str:
    place = f"after line {edit.number}, add" if edit.number else "at the top, add"
    what = place if edit.action == "add" else f"put # before line {edit.number}"
    return "\n    ".join([f"\nIn {edit.file}, {what}:\n", *edit.lines])


def _print_lines_for_your_own(fleet: Fleet) -> None:
    name, username = fleet.settings.name, fleet.settings.broker.login().username
    print(f"# This fleet uses your own broker at {fleet.settings.broker}. For Mosquitto, add once")
    print("# to mosquitto.conf:", *TUNING, sep="\n")
    print("\n# If it has an acl_file, add these to its end. Each device logs in under its name.")
    print(*device_patterns(name), sep="\n")
    print(f"user {username or 'THE_COORDINATORS_LOGIN'}\ntopic readwrite fedmq/{name}/#")
    print(
        "\n# Do not add an acl_file to a broker that has none: its other clients would be shut out."
        "\n# `fedmq init --host NAME --beside mosquitto.conf` gives a fleet a listener of its own."
    )
