"""Joining a fleet, taking part in it, and what that has cost."""

import logging
import time
from argparse import Namespace
from functools import partial
from pathlib import Path

from edge_agent.budget.ledger import Ledger
from edge_agent.budget.statement import print_statement, statement
from edge_agent.commands.inputs import owners_changes, read_token
from edge_agent.enrolment import enrol
from edge_agent.sources.once import check_readable
from edge_agent.sources.patterns import FilePattern, paths_matching
from edge_agent.state import StateDirectory
from edge_agent.station import Station
from fedmq_core.broker_access import BrokerAccess
from fedmq_core.command_line import print_json, shell_line
from fedmq_core.daemon import link_for, outlast_a_full_disk, serve
from fedmq_core.errors import UserError
from fedmq_core.files import own_directory
from fedmq_core.pace import Pace
from fedmq_core.watchman import Watchman
from firmware_profiles.limits import limit_memory

log = logging.getLogger(__name__)

APPLYING_WAKE_SECONDS = 1.0
PATROL_SECONDS = 5
REJOIN_SECONDS = 30


def join(options: Namespace) -> None:
    invitation = read_token(options.token)
    broker = BrokerAccess.from_options(options, invitation.broker, invitation.ca)
    state, changes = StateDirectory(options.state), owners_changes(options)
    settings = state.settings_with(changes)
    if options.data:  # a file that cannot be read should fail now, before the token is used up
        check_readable(_first_match(options.data))
    state.path.mkdir(mode=0o700, parents=True, exist_ok=True)
    with own_directory(state.path, "an agent"):
        enrol(state.applying_with(invitation, broker), options.timeout)
        state.save_settings(changes)
    log.info("joined fleet %s as %s", invitation.fleet, invitation.device)
    if not settings.sources:
        log.info("to take part in jobs, add a [[source]] to %s", state.settings_file)
    log.info("start the agent with: %s", shell_line("fedmq-agent", "run", "--state", state.path))


def _first_match(pattern: Path) -> Path:
    """Or the pattern itself, which is then reported as missing."""
    return Path(min(paths_matching(FilePattern(str(pattern)).glob), default=pattern))


def run(options: Namespace) -> None:
    state = StateDirectory(options.state)
    state.membership()
    with own_directory(state.path, "an agent"):
        outlast_a_full_disk(state.path, partial(_take_part, state))


def _take_part(state: StateDirectory) -> None:
    _try_another_token(state)
    state.verify()
    credentials, settings = state.credentials(), state.settings_with({})
    membership = credentials.membership
    limit_memory(settings.limits)
    station = Station(settings, membership, state.readings(settings), state.path)
    agent = state.agent(credentials, settings, station.current_readings)
    log.info(
        "device %s of fleet %s, profile %s",
        membership.device,
        membership.fleet,
        settings.profile,
    )
    local = settings.local_broker
    if local and settings.predictions.uses_broker and local.overlaps(membership.broker):
        log.warning("[local_broker] is the fleet's broker, so its users can see the predictions")
    watchman, patrols = Watchman(state.databases), Pace(PATROL_SECONDS)

    def chore() -> float:
        pause = station.tick(agent.shelf.models)  # first, so that the ledger finds every reading
        if patrols.take_turn(time.monotonic()):
            watchman.tick()
            if not agent.ledger.files.positions:  # so that what they gain from now on is new
                with station.riding_out_a_full_disk():
                    agent.ledger.note_files(station.readings.feeds)
        return min(pause, APPLYING_WAKE_SECONDS) if credentials.invitation else pause

    with station:
        link = link_for(agent, membership.broker, credentials.logins, station.bell)
        serve(agent, link, chore)


def _try_another_token(state: StateDirectory) -> None:
    """A device that has joined stays what it is, unless the new token works."""
    if (invitation := state.pending()) and state.has_joined and not state.has_used(invitation):
        try:
            enrol(state.applying_with(invitation), REJOIN_SECONDS)
        except UserError as error:
            log.error("going on as before, as the token in %s failed: %s", state.token_file, error)


def budget(options: Namespace) -> None:
    state = StateDirectory(options.state)
    fleet = state.membership().fleet
    settings = state.settings_with({})
    database, readings = state.ledger_database(), state.readings(settings)
    readings.store.freeze()
    database.execute("BEGIN")  # one view of the ledger, while the agent goes on writing
    report = statement(Ledger(database, settings, fleet), readings)
    if options.json:
        print_json(report)
    else:
        print_statement(report)
