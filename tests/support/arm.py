"""Debian's Python for ARM and the agent's dependencies, under qemu. Unpacked, never installed."""

import hashlib
import shlex
import shutil
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

CHECKOUT = Path(__file__).resolve().parents[2]
CACHE = CHECKOUT / ".arm"
CONSTRAINTS = CHECKOUT / "constraints.txt"
PYTHON, GLIBC_MINOR = "3.11", 36  # Debian 12's


@dataclass(frozen=True)
class Board:
    architecture: str  # as Debian calls it
    machine: str  # as wheels and uname do
    emulator: str
    processor: str
    from_debian: dict[str, str]  # packages in place of the wheels that PyPI lacks

    @property
    def root(self):
        return CACHE / self.architecture

    @property
    def python(self):
        return self.root / "python"

    @property
    def agent(self):
        """Runs the checkout's source, so an edit needs no new build."""
        return self.root / "fedmq-agent"

    def build(self):
        stamp = self.root / "built-from"
        recipe = f"{CHECKOUT} {sorted(_dependencies())} {CONSTRAINTS.read_text()}".encode()
        digest = hashlib.sha256(recipe + Path(__file__).read_bytes()).hexdigest()
        if stamp.exists() and stamp.read_text() == digest:
            return
        shutil.rmtree(self.root, ignore_errors=True)
        self.root.mkdir(parents=True)
        packages = [f"python{PYTHON}", "libstdc++6", *self.from_debian.values()]
        _unpack(packages, self.architecture, self.root)
        self._install_wheels()
        self._write_commands()
        stamp.write_text(digest)

    def _install_wheels(self):
        # Left to resolve them, pip would fail on the wheels that Debian stands in for.
        wanted = sorted(_dependencies() - self.from_debian.keys())
        tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, GLIBC_MINOR + 1))]
        _run(
            *(sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"),
            *("--constraint", CONSTRAINTS, "--python-version", PYTHON),
            *("--target", self.root / f"usr/local/lib/python{PYTHON}/dist-packages"),
            *(f"--platform={tag}_{self.machine}" for tag in tags),
            *wanted,
        )

    def _write_commands(self):
        # Debian links these into place when it installs them, and they are only unpacked.
        libraries = [*self.root.glob("usr/lib/*/blas"), *self.root.glob("usr/lib/*/lapack")]
        _write_script(
            self.python,
            *(_emulators() / self.emulator, "-cpu", self.processor, "-L", self.root),
            *("-E", f"LD_LIBRARY_PATH={':'.join(map(str, libraries))}"),
            *("-E", f"PYTHONPATH={CHECKOUT}"),
            *("-U", "PYTHONDONTWRITEBYTECODE"),  # compiling at each start is slow under qemu
            *(self.root / f"usr/bin/python{PYTHON}", "-s"),
        )
        _write_script(self.agent, self.python, "-m", "edge_agent")


ARM64 = Board("arm64", "aarch64", "qemu-aarch64-static", "cortex-a53", from_debian={})
ARMHF = Board(
    "armhf",
    "armv7l",
    "qemu-arm-static",
    "cortex-a7",
    from_debian={
        "numpy": "python3-numpy",
        "msgpack": "python3-msgpack",
        "cffi": "python3-cffi-backend",  # older than the one that pip compiles on a device
    },
)


def _dependencies():
    """The names of all that a device installs, with the dependencies' own."""
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    return set(_names_under(project["dependencies"]))


def _names_under(requirements):
    for requirement in map(Requirement, requirements):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            yield requirement.name
            yield from _names_under(metadata.requires(requirement.name) or [])


def _emulators():
    folder = CACHE / "qemu"
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=CACHE) as unpacked:
            _unpack(["qemu-user-static"], _run("dpkg", "--print-architecture").strip(), unpacked)
            kept = Path(unpacked, "kept")
            kept.mkdir()
            for board in (ARM64, ARMHF):
                shutil.move(Path(unpacked, "usr/bin", board.emulator), kept)
            kept.rename(folder)
    return folder


def _unpack(packages, architecture, root):
    """With all that they depend on, from this machine's sources but with an apt state apart."""
    with tempfile.TemporaryDirectory() as folder:
        state = Path(folder)
        for name in ("lists", "archives"):
            (state / name / "partial").mkdir(parents=True)
        (state / "status").touch()
        (state / "apt.conf").write_text(f"""
            #clear APT::Architectures;
            #clear APT::Update;
            APT {{ Architecture "{architecture}"; Architectures "{architecture}"; }};
            Dir {{ State "{state}"; State::status "{state}/status"; Cache "{state}"; }};
        """)
        apt = ["apt-get", "--config-file", state / "apt.conf", "--yes"]
        _run(*apt, "update")
        _run(*apt, "install", "--download-only", "--no-install-recommends", *packages)
        for archive in state.glob("archives/*.deb"):
            _run("dpkg", "--extract", archive, root)


def _write_script(path, *command):
    path.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    path.chmod(0o755)


def _run(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout
