"""The directory that holds all that a device keeps."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

from edge_agent.agent import Agent
from edge_agent.budget.ledger import Ledger
from edge_agent.budget.schema import MIGRATIONS
from edge_agent.credentials import KEY_FILE, MEMBERSHIP_FILE, TOKEN_FILE, Credentials
from edge_agent.readings.labels import LabelBook
from edge_agent.readings.store import ReadingStore
from edge_agent.rows.feeds import Readings
from edge_agent.settings import AGENT_TOML, AgentSettings, Membership
from fedmq_core.broker_access import BrokerAccess
from fedmq_core.database import Database, open_database
from fedmq_core.errors import UserError
from fedmq_core.files import write_file
from fedmq_core.learning.rows import Schema
from fedmq_core.protocol.invitation import Invitation
from fedmq_core.protocol.keys import PrivateKeys
from fedmq_core.protocol.messages import Job
from fedmq_core.records import Record
from fedmq_core.settings import read_toml
from firmware_profiles.health import ailment


class Offer(Record):
    """What a job needed, for `doctor` to hold the readings against."""

    format: Literal[1]
    job: int
    columns: Schema


class StateDirectory:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.settings_file = path / "agent.toml"
        self.membership_file = path / MEMBERSHIP_FILE
        self.token_file = path / TOKEN_FILE
        self.readings_file = path / "readings.db"
        self._key_file = path / KEY_FILE
        self._next_key_file = path / "joining.key"
        self._ledger_file = path / "ledger.db"

    def membership(self) -> Membership:
        if not self.membership_file.exists():
            raise UserError(
                f"{self.path} has not joined a fleet. Run `fedmq-agent join TOKEN` first, "
                "or name the right directory with --state."
            )
        return Membership.load(self.membership_file)

    def settings_with(self, changes: Mapping[str, object]) -> AgentSettings:
        stored = read_toml(self.settings_file) if self.settings_file.exists() else {}
        AgentSettings.check(stored, source := str(self.settings_file))
        settings = AgentSettings.check({**stored, **changes}, source="the options")
        return AgentSettings.check(settings.starting_from(self.path.absolute()), source)

    def save_settings(self, changes: Mapping[str, object]) -> None:
        """Keeps the owner's other settings and comments."""
        import tomlkit  # only commands write, so the daemon does not pay for this

        exists = self.settings_file.exists()
        document = tomlkit.parse(
            self.settings_file.read_text("utf-8-sig") if exists else AGENT_TOML
        )
        document.update(changes)
        write_file(self.settings_file, tomlkit.dumps(document))

    def keys_for(self, invitation: Invitation) -> PrivateKeys:
        """Each token gets new keys, so a copied card that joins is a device of its own."""
        if self.has_used(invitation) and not self._next_key_file.exists():
            return PrivateKeys.load(self._key_file)
        if not self._key_file.exists():  # this is the one ledger that it will have
            open_database(self._ledger_file, MIGRATIONS, create=True).close()
        if not self._next_key_file.exists():
            PrivateKeys.generate().save(self._next_key_file)
        return PrivateKeys.load(self._next_key_file)

    def has_used(self, invitation: Invitation) -> bool:
        return self.membership_file.exists() and self.membership().invitation == invitation.id

    def adopt(self, invitation: Invitation, broker: BrokerAccess) -> None:
        """Becomes the device that `invitation` names, with the keys from `keys_for`."""
        before = self.membership() if self.membership_file.exists() else None
        is_heir = not before or (before.fleet, before.device) != (
            invitation.fleet,
            invitation.device,
        )
        if invitation.replaces_at and is_heir:
            ledger = Ledger(self.ledger_database(), self.settings_with({}), invitation.fleet)
            ledger.write_off(max(invitation.replaces_at, time.time()))
        membership = Membership.offered_by(invitation, broker)
        if before and before.invitation == invitation.id:  # the coordinator's keys may be newer
            membership = membership.model_copy(update=Membership.pinning(before.coordinator))
        membership.save(self.membership_file)
        if self._next_key_file.exists():
            self._next_key_file.replace(self._key_file)

    def credentials(self) -> Credentials:
        """A token that was left for the first boot is taken up here, and redeemed by the agent."""
        invitation = None
        if self.token_file.exists():
            invitation = Invitation.from_token(self.token_file.read_text())
            if not self.has_used(invitation) or self._next_key_file.exists():
                self.keys_for(invitation)
                self.adopt(invitation, BrokerAccess(url=invitation.broker, ca=invitation.ca))
        return Credentials(self.membership(), self.keys(), self.path, invitation)

    def keys(self) -> PrivateKeys:
        return PrivateKeys.load(self._key_file)

    def agent(
        self, credentials: Credentials, settings: AgentSettings, readings: Callable[[], Readings]
    ) -> Agent:
        return Agent(
            settings, credentials, readings, self.ledger_database(), ailment, self.note_offer
        )

    def readings(self, settings: AgentSettings) -> Readings:
        return Readings(ReadingStore(self.readings_file), settings.sources, self.labels())

    def last_offer(self) -> Offer | None:
        with suppress(OSError, ValueError):
            return Offer.unpack((self.path / "offer").read_bytes())
        return None

    def note_offer(self, job: Job) -> None:
        with suppress(OSError):
            write_file(self.path / "offer", Offer(format=1, job=job.id, columns=job.columns).pack())

    def labels(self) -> LabelBook:
        return LabelBook(self.path / "labels.db")

    def ledger_database(self) -> Database:
        return open_database(self._ledger_file, MIGRATIONS, create=False)
