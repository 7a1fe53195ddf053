"""What `fedmq status` shows."""

import io
import shutil
import sys
import time
from contextlib import redirect_stdout
from typing import Any, NoReturn

from coordinator.fleet import Fleet
from coordinator.reports import JobReport
from fedmq.wording import counted, epsilon_or_off
from fedmq_core.command_line import print_table
from fedmq_core.doctor.findings import check_disk
from fedmq_core.protocol.status import EXPLANATIONS

WATCH_SECONDS = 1.0
WATCHED_JOBS = 5
_CLEAR = "\x1b[H\x1b[J"

Device = dict[str, Any]


def print_status(fleet: Fleet) -> None:
    report = fleet.devices.report(fleet.is_running)
    _print_coordinator(fleet, report["coordinator"])
    print_devices(report["devices"])
    print()
    _print_jobs(fleet.jobs.current_reports())


def watch_status(fleet: Fleet) -> NoReturn:
    """Fills a terminal, with the devices that need care first. A pipe gets each new state."""
    shown = ""
    while True:
        with redirect_stdout(page := io.StringIO()):
            report = fleet.devices.report(fleet.is_running)
            _print_coordinator(fleet, report["coordinator"])
            _print_jobs(fleet.jobs.reports(WATCHED_JOBS))
            print()
            print_devices(
                sorted(report["devices"], key=lambda it: it["online"] and not _trouble(it))
            )
        text = _fitted(page.getvalue()) if sys.stdout.isatty() else page.getvalue()
        if text != shown:
            print(shown := text, flush=True)
        time.sleep(WATCH_SECONDS)


def print_devices(devices: list[Device]) -> None:
    print(f"{sum(device['online'] for device in devices)} of {len(devices)} devices online")
    print_table(
        ["DEVICE", "STATE", "VERSION", "PROFILE", "LAST SEEN (UTC)", "NOTE"],
        [
            [
                device["name"],
                "online" if device["online"] else "offline",
                *(device[key] for key in ("version", "profile", "last_seen")),
                _trouble(device) or ("new keys are due" if device["rekey_due"] else None),
            ]
            for device in devices
        ],
    )


def _trouble(device: Device) -> str | None:
    if device["cloned"]:
        return "cloned: two agents have its keys, and one counts"
    return device["sits_out"] and f"sits out: {EXPLANATIONS[device['sits_out']]}"


def _print_coordinator(fleet: Fleet, daemon: dict[str, Any]) -> None:
    link = f"{'connected to' if daemon['connected'] else 'cannot reach'} {fleet.settings.access}"
    print(
        f"Fleet {fleet.settings.name}: coordinator {link if daemon['running'] else 'not running'}"
    )
    if not (disk := check_disk(fleet.path)).ok:  # then the daemon could not store that it waits
        print(f"What follows may be out of date, as {disk.text}")
    if daemon["dropped"]:
        print("Dropped messages:", ", ".join(f"{n} {why}" for why, n in daemon["dropped"].items()))
    print()


def _print_jobs(jobs: list[JobReport]) -> None:
    print(counted(len(jobs), "job"))
    print_table(
        ["JOB", "TASK", "STRATEGY", "STATE", "ROUND", "PROTECTS", "EPSILON", "NOTE"],
        [
            [
                job.id,
                job.task,
                job.strategy,
                job.state,
                f"{job.round}/{job.planned_rounds}",
                job.protects,
                epsilon_or_off(job.epsilon),
                f"due at {job.due_at} UTC" if job.state == "scheduled" else job.note,
            ]
            for job in jobs
        ],
    )


def _fitted(page: str) -> str:
    columns, rows = shutil.get_terminal_size()
    lines, room = page.splitlines(), max(rows - 2, 1)
    more = [f"... and {len(lines) - room} more lines"] * (len(lines) > room)
    return _CLEAR + "\n".join(line[:columns] for line in [*lines[:room], *more])
