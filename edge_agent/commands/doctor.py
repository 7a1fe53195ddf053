"""`fedmq-agent doctor`."""

import json
import logging
import os
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from edge_agent.budget.ledger import ROLLED_BACK, Ledger
from edge_agent.credentials import Credentials
from edge_agent.inspection.fit import fit_of
from edge_agent.inspection.survey import survey
from edge_agent.line import Line
from edge_agent.sources.viewpoint import Viewpoint
from edge_agent.state import StateDirectory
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
from fedmq_core.errors import UserError
from fedmq_core.files import is_owned
from fedmq_core.protocol.frames import PART_BYTES
from fedmq_core.protocol.messages import Probe
from fedmq_core.protocol.status import EXPLANATIONS, OFFLINE
from fedmq_core.protocol.topics import Packet, Topics
from fedmq_core.tasks.task import Task
from firmware_profiles.health import ailment

ROLLBACK_NEWS_SECONDS = 86_400


def doctor(options: Namespace) -> None:
    logging.disable(logging.WARNING)  # the findings say it all
    report(_findings(StateDirectory(options.state), options), options.json)


def _findings(state: StateDirectory, options: Namespace) -> Iterator[Finding]:
    state.membership()
    yield check_clock()
    yield (disk := check_disk(state.path))
    if ailing := ailment():
        yield Finding("board", False, f"{EXPLANATIONS[ailing]}. See to its cooling and power.")
    yield check_running(state.path, "agent", "fedmq-agent run")
    echoes: list[Probe] = []
    if disk.ok or state.has_joined:  # to apply, it makes keys
        yield from _way_to_the_fleet(state.credentials(), options.timeout, echoes)
    if disk.ok:  # reading the sources needs room
        yield (databases := check_databases(state.verify))
        if databases.ok and state.has_joined:
            yield _budget(state, max((each.spent or 0 for each in echoes), default=None))
        try:
            yield from _data(state, options)
        except UserError as error:
            yield Finding("sources", False, str(error))


def _budget(state: StateDirectory, reported: float | None) -> Finding:
    """`reported` is what the coordinator has heard that this device has spent."""
    with closing(state.ledger_database()) as database:
        ledger = Ledger(database, state.settings_with({}), state.membership().fleet)
        lacking, rollbacks = ledger.lacks(reported), ledger.rollbacks()
    if lacking:
        remedy = "Put the newest copy back, or start the agent, which charges the difference."
        older = "the ledger is an older copy: this device has spent more than it shows."
        return Finding("budget", False, f"{older} {remedy}")
    if rollbacks and 0 <= time.time() - rollbacks[-1].noticed_at < ROLLBACK_NEWS_SECONDS:
        remedy = "See what is left with `fedmq-agent budget`. This notice ends after a day."
        return Finding("budget", False, f"{ROLLED_BACK}. {remedy}")
    compared = "not compared with the coordinator" if reported is None else "up to date"
    return Finding("budget", True, f"the ledger is {compared}")


def _way_to_the_fleet(
    credentials: Credentials, patience: float, echoes: list[Probe]
) -> Iterator[Finding]:
    """Adds the probes that come back to `echoes`."""
    line, fleet = Line(credentials), Topics(credentials.membership.fleet).status
    topics = [fleet, line.topic("status"), line.topic("down")]
    with examinations(credentials.membership.broker, topics, credentials.logins, patience) as nodes:
        if credentials.invitation:
            yield from at_each_address(nodes, _not_enrolled)
        else:
            yield from at_each_address(nodes, partial(_way_through, line, fleet, echoes))


def _not_enrolled(_: Examination) -> Iterator[Finding]:
    remedy = "The agent's log says if its token was refused; if not, start the coordinator."
    yield Finding("coordinator", False, f"this device has not enrolled yet. {remedy}")


def _way_through(
    line: Line, fleet: str, echoes: list[Probe], examination: Examination
) -> Iterator[Finding]:
    if not _echoes(examination, line, 16):
        yield _why_no_echo(examination, line, fleet)
        return
    yield Finding("coordinator", True, "it answers")
    echoes += (each for each in line.overhear(examination.heard) if isinstance(each, Probe))
    status = line.topic("status")
    shown = [packet.payload for packet in examination.heard if packet.topic == status]
    examination.heard.clear()
    if examination.carries(Packet(status, shown[-1] if shown else OFFLINE)):
        yield Finding("topics", True, "all pass")
    else:
        yield dropped_by_an_acl([status], "let this device read and write that")
    yield size_finding(_echoes(examination, line, PART_BYTES - 100))


def _echoes(examination: Examination, line: Line, size: int) -> bool:
    probe = Probe(padding=os.urandom(size))
    return examination.gets(lambda packet: probe.padding in packet.payload, after=line.say(probe))


def _why_no_echo(examination: Examination, line: Line, fleet: str) -> Finding:
    shown = {packet.topic: packet.payload for packet in examination.heard}
    with suppress(ValueError, TypeError, KeyError):
        if json.loads(shown[fleet])["online"]:
            dropped = dropped_by_an_acl(
                [line.topic("up"), line.topic("down")],
                "let this device write the first and read the second",
            )
            other = (
                " If the ACL is right, the coordinator does not know this device: invite it again."
            )
            return dropped._replace(text=dropped.text + other)
    start = "Start it, and run `fedmq doctor` on its machine."
    if fleet in shown:
        return Finding("coordinator", False, f"it is not connected to this broker. {start}")
    acl = f"the broker's ACL silently drops {line.topic('up')} or {line.topic('down')}"
    return Finding("coordinator", False, f"no answer: it is down, or {acl}. {start}")


def _data(state: StateDirectory, options: Namespace) -> Iterator[Finding]:
    readings, followers, skipped = survey(state, listen=None)
    problems = [problem for each in followers for problem in each.problems.values()]
    if not problems and is_owned(state.path) and (agents := Viewpoint.load(state.path)):
        problems = list(agents.faults())
    written = state.settings_with({}).predictions.file
    if written and not Path(written).parent.is_dir():
        yield Finding("predictions", False, f"the folder of {written} is not there. Make it.")
    yield from (Finding("sources", False, problem) for problem in problems)
    records = sum(len(feed.stream) for feed in readings.feeds)
    if not problems:
        silent = "none has given a reading. Check their names with `fedmq-agent check`."
        lines = skipped.total() + sum(each.skipped.total() for each in followers)
        left_out = f"; {lines:,} skipped, and `fedmq-agent check` says why" * bool(lines)
        yield judged("sources", bool(records), f"{records:,} records{left_out}", silent)
    offer = state.last_offer()
    columns = Task.load(options.task).columns if options.task else offer and offer.columns
    if columns and records:
        fit, task = fit_of(readings, columns), options.task or f"job {offer and offer.job}"
        rows = sum(room.labelled for room in fit.rooms.values())
        unfit = next((room.problem for room in fit.rooms.values() if room.problem), fit.problem)
        fault = f"the readings do not fit {task}: {unfit}"
        yield judged("data", not fit.problem, f"{rows:,} rows fit {task}", fault)
