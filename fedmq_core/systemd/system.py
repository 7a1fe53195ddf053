"""The system that services are installed on: this one, or an image under another root."""

import logging
import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

from fedmq_core.command_line import shell_line
from fedmq_core.errors import UserError
from fedmq_core.files import write_file
from fedmq_core.systemd.unit import Unit, program_folders

log = logging.getLogger(__name__)

_UNITS = Path("/etc/systemd/system")
_WANTS = _UNITS / "multi-user.target.wants"
_MOST_REMEDIES = 20
_JOURNALS = ("-wal", "-shm", "-journal")  # SQLite cannot read a database without those that it has


class User(NamedTuple):
    name: str
    uid: int
    gid: int
    groups: list[int]

    def passes(self, *test: str, **how: Any) -> bool:
        """Runs test(1) as this user."""
        done = subprocess.run(
            ["test", *test], user=self.uid, group=self.gid, extra_groups=self.groups, **how
        )
        return not done.returncode

    def may_read(self, file: IO[bytes]) -> bool:
        """It is open, as it may have no name, or lose it at any moment."""
        return self.passes("-r", "/proc/self/fd/0", stdin=file)


class System:
    def __init__(self, root: Path | None) -> None:
        self.root = root.absolute() if root else Path("/")
        self.is_image = self.root != Path("/")
        if not self.is_image and os.geteuid() != 0:
            raise UserError("only root can set up services. Run this with sudo.")

    def __truediv__(self, path: Path | str) -> Path:
        """Where a path of that system is found from here."""
        return self.root / Path(os.path.normpath(Path(path).absolute())).relative_to("/")

    def resolve(self, path: Path) -> Path:
        """Follows links, but not out of an image."""
        real, root = (self / path).resolve(), self.root.resolve()
        return "/" / real.relative_to(root) if real.is_relative_to(root) else path

    def groups(self) -> dict[str, int]:
        return {name: int(gid) for name, _, gid, *_ in self._table("group")}

    def add_user(self, name: str, groups: Iterable[str] = ()) -> User:
        description = self / f"/etc/sysusers.d/{name}.conf"
        _write(description, f'u {name} - "fedmq service" /nonexistent\n')
        if shutil.which("systemd-sysusers"):
            _run("systemd-sysusers", f"--root={self.root}", description.name)
        elif not self.is_image:
            raise UserError("this system has no systemd. Run the daemons as you do your others.")
        numbers = (map(int, row[2:4]) for row in self._table("passwd") if row[0] == name)
        uid, gid = next(numbers, (os.geteuid(), os.getegid()))
        return User(name, uid, gid, [self.groups()[group] for group in groups])

    def give(self, directory: Path, user: User) -> None:
        """Without root, systemd does this at the first start."""
        for path in (self / directory, *(self / directory).rglob("*")) if os.geteuid() == 0 else ():
            os.chown(path, user.uid, user.gid, follow_symlinks=False)

    def check_access(
        self,
        unit: Unit,
        user: User,
        needs: Iterable[tuple[Path, str]],
        databases: Iterable[Path] = (),
    ) -> None:
        """Tries each path as `user`, with a flag of test(1). Raises UserError with the remedy."""
        for folder in (*unit.shown, *unit.writes):
            if not ((self / folder).exists() or folder in program_folders()):
                log.warning("%s is not there yet. Once it is, restart %s", folder, unit.name)
        if os.geteuid() != 0:
            log.warning("only root can check that %s may read its files", user.name)
            return
        program = [] if self.is_image else [(folder, "-x") for folder in program_folders()]
        remedies: dict[str, Path | str] = {}
        for path, flag in (*program, *needs):
            entrances = (it for it in (*unit.shown, *unit.writes) if path.is_relative_to(it))
            start = next(entrances, Path("/"))
            if (self / path).exists() and not self._may(user, start, path, flag):
                commands = list(self._remedies(user, start, path, flag))
                remedies |= dict.fromkeys(commands or [shell_line("namei", "-l", path)], path)
        for database in databases:
            for remedy in self._journal_remedies(user, database):
                remedies.setdefault(remedy, f"the journals that SQLite makes beside {database}")
        if remedies:
            in_order = sorted(remedies, key=lambda it: ":x " not in it)  # a later one may widen it
            lines = "".join(f"\n  {remedy}" for remedy in in_order[:_MOST_REMEDIES])
            raise UserError(
                f"the service's user {user.name} may not use {next(iter(remedies.values()))}. "
                f"Allow it, and install again (setfacl is in the package acl):{lines}"
            )

    def install(self, units: Sequence[Unit], *, start: bool = True) -> None:
        for unit in units:
            _write(self / _UNITS / unit.file_name, unit.text())
            link = self / _WANTS / unit.file_name
            link.parent.mkdir(exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(_UNITS / unit.file_name)
        names = [unit.name for unit in units]
        if self._is_up:
            _run("systemctl", "daemon-reload")
            _run("systemctl", "restart" if start else "stop", *names)
        when = "running, and will start" if self._is_up and start else "set to start"
        log.info("%s: %s at boot. For logs: journalctl -u %s", ", ".join(names), when, names[0])

    def stop(self, names: Sequence[str]) -> None:
        if self._is_up and (present := [it for it in names if self._has(it)]):
            _run("systemctl", "stop", *present)

    def uninstall(self, names: Sequence[str]) -> None:
        """The user stays, as it owns the keys and the ledger."""
        self.stop(names)
        for name in names:
            for folder in (_WANTS, _UNITS):
                (self / folder / f"{name}.service").unlink(missing_ok=True)
        if self._is_up:
            _run("systemctl", "daemon-reload")

    @property
    def _is_up(self) -> bool:
        return not self.is_image and Path("/run/systemd/system").is_dir()  # as sd_booted(3) tells

    def _has(self, name: str) -> bool:
        return (self / _UNITS / f"{name}.service").exists()

    def _table(self, name: str) -> list[list[str]]:
        path = self / f"/etc/{name}"
        lines = path.read_text().splitlines() if path.exists() else []
        return [row for line in lines if len(row := line.split(":")) > 3 and row[2].isdecimal()]

    def _may(self, user: User, start: Path, path: Path, flag: str) -> bool:
        """From `start`, as the sandbox mounts that without its parents."""
        return user.passes(flag, f"./{path.relative_to(start)}", cwd=self / start)

    def _remedies(self, user: User, start: Path, path: Path, flag: str) -> Iterator[str]:
        for folder in reversed(path.parents):
            if folder.is_relative_to(start) and not self._may(user, folder, folder, "-x"):
                yield self._grant(user, "x", folder)
        rights, for_anyone = {"-r": ("rX", 0o4), "-w": ("rwX", 0o2), "-x": ("rx", 0o1)}[flag]
        if not (self / path).stat().st_mode & for_anyone:
            yield self._grant(user, rights, path)
            if flag == "-r" and (self / path).is_file():  # and the logger's next one
                yield self._grant(user, "rX", path.parent, "-d")

    def _journal_remedies(self, user: User, database: Path) -> Iterator[str]:
        for journal in (Path(f"{database}{end}") for end in _JOURNALS):
            with suppress(FileNotFoundError), (self / journal).open("rb") as file:
                if not user.may_read(file):
                    yield self._grant(user, "rX", journal)
        # Later ones get the database's owner and mode, but not its ACL, and seldom its group.
        with suppress(OSError), TemporaryFile(dir=self / database.parent) as later:
            original = (self / database).stat()
            os.fchmod(later.fileno(), original.st_mode & 0o777)
            os.fchown(later.fileno(), original.st_uid, -1)
            if not user.may_read(later):
                yield self._grant(user, "rX", database.parent, "-d")

    def _grant(self, user: User, rights: str, path: Path, *options: str) -> str:
        entry = f"u:{user.uid if self.is_image else user.name}:{rights}"
        return shell_line("sudo", "setfacl", *options, "-m", entry, self / path)


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_file(path, text, mode=0o644)


def _run(*command: str) -> None:
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise UserError(f"`{shell_line(*command)}` failed: {result.stderr.strip()}")
