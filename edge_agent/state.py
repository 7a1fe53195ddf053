"""The directory that holds all that a device keeps."""

from collections.abc import Callable, Mapping
from pathlib import Path

from edge_agent.agent import Agent
from edge_agent.budget.schema import MIGRATIONS
from edge_agent.readings.labels import LabelBook
from edge_agent.readings.store import ReadingStore
from edge_agent.rows.feeds import Readings
from edge_agent.settings import AGENT_TOML, AgentSettings, Membership
from fedmq_core.database import Database, open_database
from fedmq_core.errors import UserError
from fedmq_core.files import write_file
from fedmq_core.protocol.keys import PrivateKeys
from fedmq_core.settings import read_toml


class StateDirectory:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.settings_file = path / "agent.toml"
        self.membership_file = path / "fleet.toml"
        self._key_file = path / "device.key"
        self._ledger_file = path / "ledger.db"
        self.readings_file = path / "readings.db"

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

    def keys(self) -> PrivateKeys:
        """This device's keys. The first call makes them, along with the one ledger it will have."""
        if not self._key_file.exists():
            open_database(self._ledger_file, MIGRATIONS, create=True).close()
            PrivateKeys.generate().save(self._key_file)
        return PrivateKeys.load(self._key_file)

    def save(self, membership: Membership, changes: Mapping[str, object]) -> None:
        """Keeps the owner's other settings and comments."""
        import tomlkit  # only `join` writes, so the daemon does not pay for this

        exists = self.settings_file.exists()
        document = tomlkit.parse(
            self.settings_file.read_text("utf-8-sig") if exists else AGENT_TOML
        )
        document.update(changes)
        write_file(self.settings_file, tomlkit.dumps(document))
        membership.save(self.membership_file)

    def agent(self, settings: AgentSettings, readings: Callable[[], Readings]) -> Agent:
        keys, ledger = PrivateKeys.load(self._key_file), self.ledger_database()
        return Agent(settings, self.membership(), keys, readings, ledger, self.path)

    def readings(self, settings: AgentSettings) -> Readings:
        return Readings(ReadingStore(self.readings_file), settings.sources, self.labels())

    def labels(self) -> LabelBook:
        return LabelBook(self.path / "labels.db")

    def ledger_database(self) -> Database:
        return open_database(self._ledger_file, MIGRATIONS, create=False)
