"""A daemon's unit file."""

import site
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fedmq_core.errors import UserError

FIRST_LINE = "# Written by fedmq's install command. For changes, use `systemctl edit`."
_HIDDEN = tuple(map(Path, ("/home", "/root", "/run/user", "/tmp", "/var/tmp")))

_SUPERVISION = """\
Type=notify
TimeoutStartSec=10min
WatchdogSec=10min
Restart=always
RestartSec=5
"""

_SANDBOX = """\
UMask=0077
CapabilityBoundingSet=
NoNewPrivileges=yes
LockPersonality=yes
PrivateTmp=yes
ProtectSystem=strict
ProtectHome=tmpfs
ProtectProc=invisible
ProtectClock=yes
ProtectControlGroups=yes
ProtectHostname=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes
RemoveIPC=yes
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
SystemCallArchitectures=native
SystemCallFilter=@system-service
SystemCallFilter=~@privileged
SystemCallErrorNumber=EPERM
"""


@dataclass(frozen=True)
class Unit:
    name: str
    description: str
    user: str
    module: str  # to run with this Python
    arguments: Sequence[str]
    directory: Path  # its own
    reads: Sequence[Path] = ()
    writes: Sequence[Path] = ()
    lines: Sequence[str] = field(default_factory=lambda: ["PrivateDevices=yes"])

    @property
    def file_name(self) -> str:
        return f"{self.name}.service"

    @property
    def shown(self) -> list[Path]:
        """What the sandbox would hide, and must let in. That takes no right to their parents."""
        wanted = {path for path in (*program_folders(), *self.reads) if is_hidden(path)}
        return _outermost(wanted - {self.directory, *self.writes})

    def text(self) -> str:
        command = [sys.executable, "-P", "-m", self.module, *self.arguments]
        own = [f"BindPaths={_quoted(self.directory)}"]
        if self.directory.parent == Path("/var/lib"):
            own = [f"StateDirectory={_quoted(self.directory.name)}", "StateDirectoryMode=0700"]
        service = [
            f"ExecStart={' '.join(_quoted(word).replace('$', '$$') for word in command)}",
            f"User={self.user}",
            f"SyslogIdentifier={self.name}",
            *own,
            *(f"BindReadOnlyPaths={_quoted(f'-{path}')}" for path in self.shown),
            *(f"BindPaths={_quoted(f'-{path}')}" for path in self.writes),
        ]
        return (
            f"{FIRST_LINE}\n[Unit]\nDescription={self.description}\n"
            "# It starts without a network, and keeps trying.\n"
            "After=network.target\nStartLimitIntervalSec=0\n\n[Service]\n"
            + "".join(f"{line}\n" for line in service)
            + f"\n{_SUPERVISION}\n{_SANDBOX}"
            + "".join(f"{line}\n" for line in self.lines)
            + "\n[Install]\nWantedBy=multi-user.target\n"
        )


def program_folders() -> list[Path]:
    folders = [Path(sys.prefix), Path(sys.base_prefix), Path(__file__).parents[2]]
    if site.ENABLE_USER_SITE and Path(__file__).is_relative_to(site.getusersitepackages()):
        raise UserError("a service cannot run from `pip install --user`. Install into /opt/fedmq.")
    return _outermost(folders)


def is_hidden(path: Path) -> bool:
    return any(map(path.is_relative_to, _HIDDEN))


def _outermost(paths: Iterable[Path]) -> list[Path]:
    distinct = set(paths)
    return sorted(path for path in distinct if distinct.isdisjoint(path.parents))


def _quoted(word: object) -> str:
    text = str(word)
    if not text.isprintable():
        raise UserError(f"{text!r} cannot go into a unit file. Give it a name on one line.")
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'
