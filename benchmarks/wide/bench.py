"""What the measures share: a folder, the logs in it, and a way to time a command."""

import subprocess
import sys
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp

from benchmarks.versus.measures import make_environment
from tests.support.fleets import command_line

# A child starts with its parent's peak memory, so a small process starts the command.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - started, usage.ru_maxrss / 1024, file=sys.stderr)
sys.exit(bool(status))
"""
_SHORT_SECONDS, _TURNS_IF_SHORT = 0.5, 3


class Bench:
    def __init__(self, folder, peer_environment):
        self._folder, self._peer_environment = folder, peer_environment
        self._logs = {}
        self.output = folder / "output"  # of the last command

    def folder(self):
        return Path(mkdtemp(dir=self._folder))

    def file(self, log):
        if log not in self._logs:
            self._logs[log] = log.write(self.folder() / "log")
        return self._logs[log]

    @cached_property
    def peer_python(self):
        if not self._peer_environment.exists():
            make_environment(self._peer_environment, "pandas", "scikit-learn")
        return self._peer_environment / "bin/python"

    def cost(self, *words):
        """A command's seconds and peak memory. A short one gets the best of a few turns."""
        turns = [self._run(words)]
        if turns[0][0] < _SHORT_SECONDS:
            turns += [self._run(words) for _ in range(_TURNS_IF_SHORT - 1)]
        return dict(zip(["s", "MiB"], min(turns), strict=True))

    def _run(self, words):
        command = [sys.executable, "-S", "-c", _LAUNCHER, *command_line(*words)]
        with self.output.open("wb") as output:
            result = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True)
        assert result.returncode == 0, result.stderr
        return tuple(map(float, result.stderr.split()[-2:]))


def titled(prefix, figures):
    return {f"{prefix} {name}": figure for name, figure in figures.items()}
