"""`fedmq broker`, for each kind of broker."""

import logging
import math
import os
import pwd
import time
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import cache
from pathlib import Path

from broker import embedded
from broker.access import device_patterns
from broker.authority import Authority
from broker.existing import Edit, Existing
from broker.mosquitto import TUNING, Listener
from broker.supervisor import supervise
from coordinator.fleet import DATABASE_FILE, KEY_FILE, Fleet
from fedmq_core.command_line import print_json
from fedmq_core.daemon import outlast_a_full_disk
from fedmq_core.errors import UserError
from fedmq_core.files import hand_to_owner
from fedmq_core.protocol.keys import PrivateKeys
from fedmq_core.protocol.logins import COORDINATOR, Account, hashed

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
