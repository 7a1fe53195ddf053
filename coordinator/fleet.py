"""The directory that holds all that a fleet's operator keeps."""

import time
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Self

from coordinator.device_store import DeviceStore
from coordinator.fleet_settings import FleetSettings
from coordinator.job_store import JobStore
from coordinator.login_store import LoginStore
from coordinator.registry import Registry
from coordinator.schema import MIGRATIONS
from fedmq_core.command_line import sudo_hint
from fedmq_core.database import Database, open_database
from fedmq_core.errors import UserError
from fedmq_core.files import is_owned, write_file
from fedmq_core.protocol.invitation import Invitation
from fedmq_core.protocol.keys import PrivateKeys
from fedmq_core.protocol.logins import COORDINATOR, Login

SETTINGS_FILE = "coordinator.toml"
KEY_FILE = "coordinator.key"
DATABASE_FILE = "coordinator.db"


class Fleet:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.settings_file = path / SETTINGS_FILE
        if not self.settings_file.exists():
            raise UserError(
                f"{path} holds no fleet. Make one with `fedmq init`, "
                "or name the right directory with --fleet." + sudo_hint("fleet")
            )
        self.settings = FleetSettings.load(self.settings_file)

    @classmethod
    def create(
        cls, path: Path, settings: FleetSettings, files: Mapping[str, bytes] | None = None
    ) -> Self:
        if any((path / name).exists() for name in (SETTINGS_FILE, KEY_FILE, DATABASE_FILE)):
            raise UserError(
                f"{path} already holds a fleet, and its keys are never replaced. "
                f"Edit its {SETTINGS_FILE}, or choose another directory with --fleet."
            )
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        PrivateKeys.generate().save(path / KEY_FILE)
        open_database(path / DATABASE_FILE, MIGRATIONS, create=True).close()
        for name, content in (files or {}).items():
            write_file(path / name, content)
        settings.save(path / SETTINGS_FILE)
        return cls(path)

    @cached_property
    def keys(self) -> PrivateKeys:
        return PrivateKeys.load(self.path / KEY_FILE)

    @cached_property
    def database(self) -> Database:
        return open_database(self.path / DATABASE_FILE, MIGRATIONS, create=False)

    @property
    def devices(self) -> DeviceStore:
        return DeviceStore(self.database)

    @property
    def jobs(self) -> JobStore:
        return JobStore(self.database)

    @property
    def registry(self) -> Registry:
        return Registry(self.database)

    @property
    def is_running(self) -> bool:
        return is_owned(self.path)

    @property
    def login_store(self) -> LoginStore:
        return LoginStore(self.database)

    def logins(self) -> list[Login]:
        """The coordinator's own, to try in turn."""
        if not self.settings.mosquitto:
            return [self.settings.broker.login()]
        newest = PrivateKeys.load(self.path / KEY_FILE)  # which is what the broker goes by
        return [Login(COORDINATOR, password) for password in newest.passwords]

    def invite(self, names: list[str], lifetime_seconds: float) -> list[Invitation]:
        return invitations(self.settings, self.keys, self.devices, names, lifetime_seconds)

    def rotate_keys(self) -> list[str]:
        """Gives the names whose tokens it has made void."""
        with self.database.transaction():
            self.keys = PrivateKeys.load(self.path / KEY_FILE).successor()
            self.keys.save(self.path / KEY_FILE)
            self.devices.start_generation()
            return self.devices.void_all_invitations()


def invitations(
    settings: FleetSettings,
    keys: PrivateKeys,
    devices: DeviceStore,
    names: list[str],
    lifetime_seconds: float,
) -> list[Invitation]:
    access, holders = settings.devices_access, devices.holders(names)
    return [
        Invitation(
            fleet=settings.name,
            device=name,
            secret=secret,
            coordinator=keys.public,
            broker=access.url,
            ca=access.ca,
            has_login=bool(settings.mosquitto),
            replaces_at=time.time() if name in holders else None,
            holder=holders.get(name),
        )
        for name, secret in devices.invite(names, lifetime_seconds).items()
    ]
