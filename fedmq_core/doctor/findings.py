"""What a doctor found, and the checks that need only this machine."""

import shutil
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from fedmq_core.command_line import print_json, printable
from fedmq_core.disk import ROOM_BYTES
from fedmq_core.durations import EARLIEST_TIME
from fedmq_core.errors import UserError
from fedmq_core.files import is_owned

SET_THE_CLOCK = "Set the clock: `sudo timedatectl set-ntp true`, or `sudo date -s 'DATE TIME'`."


class Finding(NamedTuple):
    check: str
    ok: bool
    text: str  # of a fault, its cause and its remedy


def judged(check: str, ok: bool, if_ok: str, fault: str) -> Finding:
    return Finding(check, ok, if_ok if ok else fault)


def report(findings: Iterable[Finding], as_json: bool) -> None:
    """Raises UserError if any is a fault."""
    seen = []
    for finding in findings:
        seen.append(finding)
        if not as_json:
            mark = "ok" if finding.ok else "FAULT"
            print(f"{mark:6}{finding.check:13}{printable(finding.text)}", flush=True)
    faults = sum(not finding.ok for finding in seen)
    if as_json:
        print_json({"ok": not faults, "checks": [finding._asdict() for finding in seen]})
    if faults:
        raise UserError(f"found {faults} fault{'s' * (faults > 1)}.")


def clock_reading() -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime())


def check_clock() -> Finding:
    if time.time() < EARLIEST_TIME:
        return Finding("clock", False, f"it says {clock_reading()}, which is past. {SET_THE_CLOCK}")
    return Finding("clock", True, clock_reading())


def check_running(folder: Path, daemon: str, by_hand: str) -> Finding:
    start = f"not running. Start it: `sudo systemctl start fedmq-{daemon}`, or `{by_hand}`."
    return judged(daemon, is_owned(folder), "running", start)


def check_databases(verify: Callable[[], None]) -> Finding:
    try:
        verify()
    except UserError as error:
        return Finding("databases", False, str(error))
    return Finding("databases", True, "whole")


def check_disk(folder: Path) -> Finding:
    free = shutil.disk_usage(folder).free
    if free < ROOM_BYTES:
        remedy = "Delete some files, such as old logs: `sudo journalctl --vacuum-size=50M`."
        return Finding(
            "disk", False, f"the disk of {folder} is full: {free // 1000} kB free. {remedy}"
        )
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        remedy = "Run this with sudo. If the card has turned read-only, replace it."
        return Finding("disk", False, f"cannot write in {folder}: {error.strerror}. {remedy}")
    return Finding("disk", True, f"{free // 10**6:,} MB free")
