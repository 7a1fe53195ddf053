"""Joining a fleet, taking part in it, and what that has cost."""

import logging
import sys
from argparse import Namespace
from functools import partial

from edge_agent.budget.ledger import Ledger
from edge_agent.budget.statement import print_statement, statement
from edge_agent.enrolment import enrol
from edge_agent.settings import Membership
from edge_agent.sources.once import check_readable
from edge_agent.state import StateDirectory
from edge_agent.station import Station
from fedmq_core.broker_access import BrokerAccess
from fedmq_core.command_line import print_json, shell_line
from fedmq_core.daemon import serve
from fedmq_core.files import own_directory
from fedmq_core.protocol.invitation import MAX_TOKEN_CHARACTERS, Invitation

log = logging.getLogger(__name__)

IDLE_WAKE_SECONDS = 1.0


def join(options: Namespace) -> None:
    token = sys.stdin.read(2 * MAX_TOKEN_CHARACTERS) if options.token == "-" else options.token
    invitation = Invitation.from_token(token)
    broker = BrokerAccess.from_options(options, invitation.broker, invitation.ca)
    membership = Membership.offered_by(invitation, broker)
    given = {
        "data": options.data and str(options.data.absolute()),
        "profile": options.profile,
        "noise": options.noise,
        "allow_no_privacy": options.allow_no_privacy,
    }
    changes = {key: value for key, value in given.items() if value is not None}
    state = StateDirectory(options.state)
    settings = state.settings_with(changes)
    if options.data:  # a file that cannot be read should fail now, before the token is used up
        check_readable(options.data)
    state.path.mkdir(mode=0o700, parents=True, exist_ok=True)
    with own_directory(state.path, "an agent"):
        enrol(invitation, state.keys(), broker, options.timeout)
        state.save(membership, changes)
    log.info("joined fleet %s as %s", membership.fleet, membership.device)
    if not settings.sources:
        log.info("to take part in jobs, add a [[source]] to %s", state.settings_file)
    log.info("start the agent with: %s", shell_line("fedmq-agent", "run", "--state", state.path))


def run(options: Namespace) -> None:
    state = StateDirectory(options.state)
    membership = state.membership()
    with own_directory(state.path, "an agent"):
        settings = state.settings_with({})
        station = Station(settings, membership, state.readings(settings), state.path)
        agent = state.agent(settings, station.current_readings)
        log.info("device %s of fleet %s", membership.device, membership.fleet)
        if settings.predictions.uses_broker and str(settings.local_broker) == str(
            membership.broker
        ):
            log.warning(
                "[local_broker] is the fleet's broker, so its users can see the predictions"
            )
        with station:
            chore = partial(station.tick, agent.shelf.models)
            serve(agent, membership.broker, IDLE_WAKE_SECONDS, chore, station.bell)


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
