"""`fedmq doctor`."""

import logging
import os
from argparse import Namespace
from collections.abc import Iterator
from typing import get_args

from coordinator.fleet import DATABASE_FILE, Fleet
from coordinator.forecast import excuses
from fedmq_core.command_line import listed
from fedmq_core.database import verify
from fedmq_core.doctor.connection import (
    Examination,
    at_each_address,
    dropped_by_an_acl,
    examinations,
    size_finding,
)
from fedmq_core.doctor.findings import (
    Finding,
    check_clock,
    check_databases,
    check_disk,
    check_running,
    judged,
    report,
)
from fedmq_core.protocol.events import DoctorEvent
from fedmq_core.protocol.frames import MAX_PACKET_BYTES
from fedmq_core.protocol.status import OFFLINE
from fedmq_core.protocol.topics import DOCTOR, Channel, Packet, Topics


def doctor(options: Namespace) -> None:
    logging.disable(logging.WARNING)  # the findings say it all
    report(_findings(Fleet(options.fleet), options.timeout), options.json)


def _findings(fleet: Fleet, patience: float) -> Iterator[Finding]:
    yield check_clock()
    yield (disk := check_disk(fleet.path))
    yield check_running(fleet.path, "coordinator", "fedmq coordinator")
    yield from _broker(fleet, patience)
    if disk.ok:  # SQLite needs room even to read
        yield (stored := check_databases(lambda: verify(fleet.path / DATABASE_FILE)))
        if stored.ok:
            yield from _devices(fleet)
            yield from _last_job(fleet)


def _broker(fleet: Fleet, patience: float) -> Iterator[Finding]:
    access, topics = fleet.settings.access, Topics(fleet.settings.name)
    event = DoctorEvent(text="`fedmq doctor` is trying the topics").model_dump_json().encode()
    probes = [Packet(topics.device(DOCTOR, each), OFFLINE) for each in get_args(Channel)]
    probes.append(Packet(topics.events, event))
    subscriptions = [topics.status, *(probe.topic for probe in probes)]

    def examine(node: Examination) -> Iterator[Finding]:
        dropped = [probe.topic for probe in probes if not node.carries(probe)]
        if fleet.is_running and not node.gets(lambda it: it.topic == topics.status):
            dropped.append(topics.status)
        if dropped:
            rights = f"let the coordinator read and write fedmq/{topics.fleet}/#"
            yield dropped_by_an_acl([topic.replace(DOCTOR, "+") for topic in dropped], rights)
            return
        yield Finding("topics", True, "all pass")
        yield size_finding(node.carries(Packet(probes[0].topic, os.urandom(MAX_PACKET_BYTES))))

    with examinations(access, subscriptions, fleet.logins, patience) as nodes:
        yield from at_each_address(nodes, examine)
        yield from _cluster([node for node in nodes if node.is_connected], probes[0].topic)


def _cluster(nodes: list[Examination], topic: str) -> Iterator[Finding]:
    if len(nodes) < 2:
        return
    first, *others = nodes
    first.send(probe := Packet(topic, os.urandom(16)))
    apart = [str(node.access) for node in others if not node.gets(lambda it: it == probe)]
    fault = (
        f"what is sent to {first.access} does not reach {listed(apart)}. "
        "All addresses must be nodes of one cluster. Mend its routes, or the addresses."
    )
    yield judged("cluster", not apart, "its nodes pass messages on", fault)


def _devices(fleet: Fleet) -> Iterator[Finding]:
    devices = fleet.devices.report(fleet.is_running)["devices"]
    there = "Run `fedmq-agent doctor` there."
    faults = []
    if offline := [each["name"] for each in devices if fleet.is_running and not each["online"]]:
        faults.append(f"offline: {listed(offline)}. {there}")
    if cloned := [each["name"] for each in devices if each["cloned"]]:
        faults.append(f"running twice: {listed(cloned)}. Give each copy a token of its own.")
    sitting_out = {each["name"]: each["sits_out"] for each in devices if each["sits_out"]}
    if sitting_out:
        faults.append(f"{listed(list(sitting_out))}: {'; '.join(excuses(sitting_out))}. {there}")
    yield from (Finding("devices", False, fault) for fault in faults)
    if not faults:
        yield Finding("devices", True, f"{len(devices)} enrolled")


def _last_job(fleet: Fleet) -> Iterator[Finding]:
    for job in fleet.jobs.reports(newest=1):
        state = ": ".join(filter(None, [f"job {job.id}", job.state, job.note]))
        yield Finding("job", job.state not in ("failed", "waiting"), state)
