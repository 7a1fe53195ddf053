"""The directory that holds all that a device keeps."""

import logging
import time
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Literal

from edge_agent.agent import Agent
from edge_agent.budget.ledger import Ledger
from edge_agent.budget.schema import MIGRATIONS
from edge_agent.credentials import KEY_FILE, MEMBERSHIP_FILE, Application, Credentials
from edge_agent.pacing import wait
from edge_agent.readings.labels import LabelBook
from edge_agent.readings.store import ReadingStore
from edge_agent.rows.feeds import Readings
from edge_agent.settings import AGENT_TOML, AGENT_TOML_SECTIONS, AgentSettings, Membership
from edge_agent.sources.viewpoint import Viewpoint
from fedmq_core.broker_access import BrokerAccess
from fedmq_core.command_line import sudo_hint
from fedmq_core.database import Database, new_database, open_database, verify
from fedmq_core.disk import is_full
from fedmq_core.errors import UserError
from fedmq_core.files import write_file
from fedmq_core.learning.rows import Schema
from fedmq_core.pace import Pace
from fedmq_core.privacy.periods import protect_for_unit
from fedmq_core.protocol.invitation import Invitation
from fedmq_core.protocol.keys import PrivateKeys
from fedmq_core.protocol.messages import Job
from fedmq_core.protocol.status import Reason
from fedmq_core.records import Record
from fedmq_core.settings import read_toml
from firmware_profiles.health import ailment

log = logging.getLogger(__name__)

HEALTH_SECONDS = 0.5  # between looks at the board and the disk; queries come much more often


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
        self.token_file = path / "token"
        self.readings_file = path / "readings.db"
        self._key_file = path / KEY_FILE
        self._ledger_file = path / "ledger.db"
        self._labels_file = path / "labels.db"
        self.databases = [self._ledger_file, self.readings_file, self._labels_file]
        self._ailing: Reason | None = None
        self._examinations = Pace(HEALTH_SECONDS)

    @property
    def has_joined(self) -> bool:
        return self.membership_file.exists() and self._key_file.exists()

    @property
    def _has_had_a_ledger(self) -> bool:
        return self.membership_file.exists() or self._key_file.exists()

    def check_ledger(self, *, may_be_gone: bool) -> None:
        """Raises Damaged."""
        if self._ledger_file.exists() or (self._has_had_a_ledger and not may_be_gone):
            verify(self._ledger_file)

    def verify(self) -> None:
        """Raises Damaged. Only the ledger is more than a device can start without."""
        self.check_ledger(may_be_gone=False)
        for path in (self.readings_file, self._labels_file):
            if path.exists():
                verify(path)
            elif Viewpoint.load(self.path):  # the agent has run before
                log.warning("%s is gone, so it starts empty", path)

    def pending(self) -> Invitation | None:
        """The token that `install` left, until it has been redeemed."""
        return (
            Invitation.from_token(self.token_file.read_text()) if self.token_file.exists() else None
        )

    def membership(self) -> Membership:
        if not self.has_joined and (invitation := self.pending()):
            return Membership.offered_by(invitation)
        if not self.has_joined:
            raise UserError(
                f"{self.path} has not joined a fleet. Run `fedmq-agent join TOKEN` first, "
                "or name the right directory with --state." + sudo_hint("state")
            )
        return Membership.load(self.membership_file)

    def settings_with(self, changes: Mapping[str, object]) -> AgentSettings:
        stored = read_toml(self.settings_file) if self.settings_file.exists() else {}
        AgentSettings.check(stored, source := str(self.settings_file))
        settings = AgentSettings.check(
            {**protect_for_unit(stored), **changes}, source="the options"
        )
        return AgentSettings.check(settings.starting_from(self.path.absolute()), source)

    def save_settings(self, changes: Mapping[str, object]) -> None:
        """Keeps the owner's other settings and comments."""
        import tomlkit  # only commands write, so the daemon does not pay for this

        exists = self.settings_file.exists()
        document = tomlkit.parse(
            self.settings_file.read_text("utf-8-sig") if exists else AGENT_TOML
        )
        if "protect" in changes:
            document.pop("unit", None)
        document.update(changes)
        write_file(self.settings_file, tomlkit.dumps(document) + AGENT_TOML_SECTIONS * (not exists))

    def applying_with(
        self, invitation: Invitation, broker: BrokerAccess | None = None
    ) -> Credentials:
        """Each token gets new keys. They replace the old only once the coordinator has agreed."""
        key_file = self.path / f"joining-{invitation.id}.key"
        self.check_ledger(may_be_gone=not self.has_used(invitation))
        if self.has_used(invitation) and not key_file.exists():
            membership, keys = self.membership(), PrivateKeys.load(self._key_file)
            membership = membership.model_copy(update={"broker": broker or membership.broker})
        else:
            if not self._ledger_file.exists():
                self._start_ledger(invitation)
            if not key_file.exists():
                PrivateKeys.generate().save(key_file)
            membership, keys = Membership.offered_by(invitation, broker), PrivateKeys.load(key_file)
        adopt = partial(self._adopt, invitation, key_file)
        return Credentials(membership, keys, self.path, Application(invitation, adopt))

    def has_used(self, invitation: Invitation) -> bool:
        return self.has_joined and self.membership().invitation == invitation.id

    def credentials(self) -> Credentials:
        """A device that has not joined yet applies with its token, for as long as that takes."""
        invitation = self.pending()
        if invitation and (not self.has_joined or self.has_used(invitation)):
            return self.applying_with(invitation)
        return Credentials(self.membership(), self.keys(), self.path)

    def keys(self) -> PrivateKeys:
        return PrivateKeys.load(self._key_file)

    def _start_ledger(self, invitation: Invitation) -> None:
        with new_database(self._ledger_file, MIGRATIONS) as database:
            if self._has_had_a_ledger:
                log.warning("the ledger is gone, so all readings so far count as spent")
                self._write_off(database, invitation)

    def _write_off(self, database: Database, invitation: Invitation) -> None:
        """Until now, by the latest of the clocks, as this one may not have been set."""
        written = (path.stat().st_mtime for path in self.databases if path.exists())
        until = max(invitation.replaces_at or 0, time.time(), *written)
        Ledger(database, self.settings_with({}), invitation.fleet).write_off(until)

    def _adopt(self, invitation: Invitation, key_file: Path, membership: Membership) -> None:
        holds_the_ledger = self._key_file.exists() and self.keys().descends_from(invitation.holder)
        if invitation.replaces_at and key_file.exists() and not holds_the_ledger:
            with closing(self.ledger_database()) as database:
                self._write_off(database, invitation)
        membership.save(self.membership_file)
        if key_file.exists():
            key_file.replace(self._key_file)
        for spent in (self.token_file, *self.path.glob("joining-*.key")):
            spent.unlink(missing_ok=True)

    def agent(
        self, credentials: Credentials, settings: AgentSettings, readings: Callable[[], Readings]
    ) -> Agent:
        ledger = self.ledger_database()
        return Agent(settings, credentials, readings, ledger, self._ailment, self.note_offer, wait)

    def _ailment(self) -> Reason | None:
        if self._examinations.take_turn(time.monotonic()):
            self._ailing = "disk_full" if is_full(self.path) else ailment()
        return self._ailing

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
        return LabelBook(self._labels_file)

    def ledger_database(self) -> Database:
        verify(self._ledger_file)
        return open_database(self._ledger_file, MIGRATIONS, create=False)
