"""The `fedmq-agent` command."""

import sys
from argparse import ArgumentParser, BooleanOptionalAction
from pathlib import Path

from edge_agent.arguments import add_model_kind, add_reading_options
from fedmq_core.arguments import (
    CommandLine,
    add_broker_options,
    add_directory,
    add_doctor,
    add_installation,
    add_json,
    positive,
)
from fedmq_core.command_line import run

A_TOKEN = "from `fedmq invite`; or -, to read it from standard input"


def main() -> None:
    run(command_line().parse(sys.argv[1:]))


def command_line() -> CommandLine:
    commands = CommandLine(
        "fedmq-agent",
        "Takes part in a fedmq fleet from this device.",
        elsewhere="The operator's commands, such as train and status, are under `fedmq`.",
    )

    join = commands.add("join", "edge_agent.commands.fleet:join", "enrol this device in a fleet")
    join.add_argument("token", metavar="TOKEN", help=A_TOKEN)
    _add_owners_choices(join)
    join.add_argument(
        "--timeout",
        metavar="SECONDS",
        type=positive,
        default=60,
        help="how long to wait for the coordinator (default: 60)",
    )
    add_broker_options(join, "reach the broker here, not at the token's address")

    daemon = commands.add(
        "run", "edge_agent.commands.fleet:run", "read, train and predict until stopped"
    )
    daemon.set_defaults(daemon=True)

    budget = commands.add(
        "budget", "edge_agent.commands.fleet:budget", "show the privacy spent and left"
    )
    add_json(budget)

    install = add_installation(commands, "edge_agent.commands.install", "state", "the agent")
    install.add_argument("--token", help=f"the token to join with at the first start, {A_TOKEN}")
    install.add_argument(
        "--config", metavar="FILE", type=Path, help="copy this file as its agent.toml"
    )
    _add_owners_choices(install)

    doctor = add_doctor(commands, "edge_agent.commands.doctor")
    doctor.add_argument(
        "--task",
        metavar="FILE",
        type=Path,
        help="check the readings against this task (default: the last that was offered)",
    )

    for command in (join, daemon, budget, doctor, _add_check(commands), _add_label(commands)):
        add_directory(command, "state", "this device's keys, settings, readings and ledger")
    return commands


def _add_owners_choices(command: ArgumentParser) -> None:
    add = command.add_argument
    add(
        "--data",
        metavar="FILE",
        type=Path,
        help='a CSV or JSON Lines file to learn from, or several, as in "logs/*.csv"',
    )
    add("--profile", metavar="NAME", help="the class of device, such as pi-4 (default: detected)")
    add(
        "--protect",
        metavar="PERIOD",
        help="the shortest time that jobs must hide, such as 1d; or reading, or device "
        "(default: 1h)",
    )
    add(
        "--noise",
        choices=["shared", "local"],
        help="local: add the whole noise here, and trust nobody (default: shared)",
    )
    add(
        "--allow-no-privacy",
        action=BooleanOptionalAction,
        help="also answer jobs that run with privacy off",
    )


def _add_check(commands: CommandLine) -> ArgumentParser:
    check = commands.add(
        "check", "edge_agent.commands.check:check", "show how readings are understood"
    )
    check.add_argument(
        "file",
        metavar="FILE",
        type=Path,
        nargs="?",
        help="a CSV or JSON Lines file (default: the sources in agent.toml)",
    )
    aim = check.add_mutually_exclusive_group()
    aim.add_argument("--task", metavar="FILE", type=Path, help="show whether they fit this task")
    aim.add_argument("--label", metavar="COL", help="print a draft of a task that predicts this")
    add_model_kind(check)
    check.add_argument(
        "--listen",
        metavar="SECONDS",
        type=positive,
        help="how long to listen to topics and scripts (default: 10, if none of theirs is stored)",
    )
    add_json(check)
    add_reading_options(check)
    return check


def _add_label(commands: CommandLine) -> ArgumentParser:
    label = commands.add(
        "label", "edge_agent.commands.label:label", "label a stretch of time, or list the labels"
    )
    add = label.add_argument
    add("name", metavar="LABEL", nargs="?", help="the task's label, such as state")
    add("value", metavar="VALUE", nargs="?", help="its class or number, such as running")
    add(
        "--from",
        dest="start",
        metavar="TIME",
        help='its start: 09:30 or "2027-03-25 09:30" (default: now)',
    )
    add("--to", dest="stop", metavar="TIME", help="its end, written the same way")
    add("--for", dest="length", metavar="LENGTH", help="such as 20m, in place of --to")
    add("--last", metavar="LENGTH", help="such as 20m, up to now; in place of --from and --to")
    where = label.add_mutually_exclusive_group()
    where.add_argument("--room", help="which room, on a device that serves several")
    where.add_argument("--all-rooms", action="store_true", help="every room of this device")
    add("--remove", metavar="MARK", type=int, help="take back the mark with this number")
    add_json(label)
    return label
