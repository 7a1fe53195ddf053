"""The agent's unit: its profile's limits, and a sandbox that lets its sources in."""

import glob
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from edge_agent.settings import AgentSettings
from edge_agent.sources.patterns import FilePattern, fixed_folder
from edge_agent.sources.script import SENSOR_GROUPS
from fedmq_core.broker_access import BrokerAccess
from fedmq_core.errors import UserError
from fedmq_core.systemd.system import System
from fedmq_core.systemd.unit import Unit

NAME = "fedmq-agent"
# systemd looks a driver's name up only as the unit starts, and so would shut out any that loads
# later. Many have no fixed number either. "*" needs no looking up, and leaves disks shut out; among
# the other devices, the service's groups decide.
_SENSOR_DEVICES = ("DevicePolicy=closed", "DeviceAllow=char-* rw")
_MOST_TRIED = 200  # of one source's files


class AgentService:
    def __init__(
        self, system: System, directory: Path, settings: AgentSettings, broker: BrokerAccess | None
    ) -> None:
        self._system = system
        self._directory = directory
        self._settings = settings
        self._brokers = [each for each in (broker, settings.local_broker) if each]
        self._runs_scripts = any(source.command for source in settings.sources)
        self.groups = [it for it in SENSOR_GROUPS if self._runs_scripts and it in system.groups()]

    def unit(self) -> Unit:
        limits = self._settings.limits
        lines = [
            f"MemoryMax={limits.memory_mib}M",
            f"CPUQuota={limits.cpu_percent}%",
            f"TasksMax={limits.threads}",
            "Nice=10",
        ]
        if self._runs_scripts:
            lines += _SENSOR_DEVICES
            lines += [f"SupplementaryGroups={group}" for group in self.groups]
        else:
            lines += ["PrivateDevices=yes"]
        return Unit(
            name=NAME,
            description="fedmq agent",
            user=NAME,
            module="edge_agent",
            arguments=["run", "--state", str(self._directory)],
            directory=self._directory,
            reads=[*map(self._folder_of, self._outside(self._inputs())), *self._behind_links()],
            writes=list(self._outside(self._outputs())),
            lines=lines,
        )

    def needs(self) -> Iterator[tuple[Path, str]]:
        for path in self._outside(self._inputs()):
            pattern = FilePattern(str(path))
            if pattern.has_wildcards:
                yield self._folder_of(path), "-r"
            found = glob.iglob(pattern.glob[1:], root_dir=self._system.root, recursive=True)  # noqa: PTH207
            yield from ((Path("/", each), "-r") for each in islice(found, _MOST_TRIED))
        yield from ((folder, "-w") for folder in self._outside(self._outputs()))

    def databases(self) -> list[Path]:
        """Not links to them, as SQLite keeps its journals beside the file itself."""
        paths = (Path(source.sqlite) for source in self._settings.sources if source.sqlite)
        return [self._system.resolve(path) for path in self._outside(paths)]

    def _behind_links(self) -> set[Path]:
        files = (path for path, _ in self.needs() if (self._system / path).is_file())
        return {real.parent for path in files if (real := self._system.resolve(path)) != path}

    def _inputs(self) -> Iterator[Path]:
        for source in self._settings.sources:
            yield from map(Path, filter(None, [source.file, source.sqlite]))
            words = (word for word in source.command or () if re.fullmatch(r"/[^*?{}]+", word))
            yield from (Path(word) for word in words if not word.startswith(("/dev/", "/sys/")))
        for broker in self._brokers:
            yield from broker.files

    def _outputs(self) -> Iterator[Path]:
        if written := self._settings.predictions.file:
            if (folder := Path(written).parent) == Path("/root") or folder.parent == Path("/home"):
                raise UserError(
                    f"to write {written}, the service would need the whole of {folder}. "
                    "Give the predictions a folder of their own."
                )
            yield folder

    def _outside(self, paths: Iterator[Path]) -> Iterator[Path]:
        return (path for path in paths if not path.is_relative_to(self._directory))

    def _folder_of(self, path: Path) -> Path:
        """Not the file itself, which a logger may replace."""
        fixed = fixed_folder(path)
        if fixed.name == "bin" and (self._system / fixed.parent / "pyvenv.cfg").exists():
            return fixed.parent  # a script's virtual environment
        return fixed
