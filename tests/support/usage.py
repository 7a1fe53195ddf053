"""What a process uses, as Linux reports it."""

import os
from contextlib import suppress
from pathlib import Path


def _field(process, file, name):
    lines = Path(f"/proc/{process.pid}/{file}").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{name}:"))


def resident_mib(process):
    return _field(process, "status", "VmRSS") / 1024


def peak_mib(process):
    return _field(process, "status", "VmHWM") / 1024


def threads(process):
    return _field(process, "status", "Threads")


def descriptors(process):
    return len(list(Path(f"/proc/{process.pid}/fd").iterdir()))


def cpu_seconds(process):
    after_name = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(after_name[11]) + int(after_name[12])) / os.sysconf("SC_CLK_TCK")


def bytes_written(process):
    """To storage, in whole pages. The file system's own journal is not counted."""
    return _field(process, "io", "write_bytes")


def bytes_in(folder):
    total = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):
            total += path.stat().st_size
    return total
