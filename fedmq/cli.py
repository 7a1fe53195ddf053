"""The `fedmq` command."""

import sys
from argparse import ArgumentParser, ArgumentTypeError
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from edge_agent.arguments import add_model_kind, add_reading_options
from fedmq.sweep import DEFAULT_EPSILONS, DEFAULT_RUNS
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

SERVER_EXTRA_MISSING = (
    "error: this command is for operators and needs fedmq[server]. "
    'In the fedmq checkout, run: pip install ".[server]"'
)
A_DEVICE = "a device, as `fedmq devices` lists it"
A_MODEL = "a model: its number, a task for its live one, or a .json file"
MODEL_ACTIONS = (
    "list them (the default); show one's scores; promote one, so that devices predict with it; "
    "rollback to the one that was live before, and hold it; release that hold"
)
OUT = "write the model here: .onnx is ONNX, .h a C header, anything else JSON"


def command_line() -> CommandLine:
    commands = CommandLine(
        "fedmq",
        "Private federated learning for fleets of devices, over MQTT.",
        elsewhere="A device's own commands, such as join and run, are under `fedmq-agent`.",
    )
    _add_trials(commands)
    _add_fleet_commands(commands)
    _add_device_commands(commands)
    _add_job_commands(commands)
    _add_model_commands(commands)
    _add_upkeep_commands(commands)
    return commands


def main() -> None:
    arguments = command_line().parse(sys.argv[1:])
    if not getattr(arguments, "for_devices_too", False) and not find_spec("amqtt"):
        sys.exit(SERVER_EXTRA_MISSING)
    run(arguments)


def _add_trials(commands: CommandLine) -> None:
    demo = commands.add("demo", "fedmq.demo.show:demo", "run a whole fleet on this machine")
    demo.add_argument("--keep", action="store_true", help="stay up afterwards, until Ctrl-C")

    simulate = commands.add(
        "simulate",
        "fedmq.commands.simulate:simulate",
        "try training on a folder of files, without a fleet",
    )
    simulate.add_argument("folder", metavar="DIR", type=Path, help="with one file for each device")
    what = simulate.add_mutually_exclusive_group(required=True)
    what.add_argument("--label", metavar="COL", help="the column to predict")
    what.add_argument("--task", metavar="FILE", type=Path, help="a task file to follow")
    add_model_kind(simulate)
    simulate.add_argument(
        "--from", dest="start", metavar="MODEL", type=Path, help="start from this model file"
    )
    _add_job_options(simulate)
    _add_sweep_options(simulate)


def _add_sweep_options(command: ArgumentParser) -> None:
    group = command.add_argument_group("sweep: each of these options starts one")
    defaults = ",".join(f"{epsilon:g}" for epsilon in DEFAULT_EPSILONS)
    group.add_argument(
        "--sweep",
        metavar="E,E,...",
        nargs="?",
        type=_epsilons,
        const=DEFAULT_EPSILONS,
        help=f"compare epsilons with pooled and single-device training (default: {defaults})",
    )
    group.add_argument("--plot", metavar="FILE.svg", type=Path, help="draw the comparison here")
    group.add_argument(
        "--runs",
        metavar="N",
        type=_run_count,
        help=f"runs at each epsilon (default: {DEFAULT_RUNS})",
    )


def _add_fleet_commands(commands: CommandLine) -> None:
    init = _add(commands, "fleet", "init", "make a fleet's keys and configuration")
    init.add_argument("--name", help="the fleet's name in topics (default: a random one)")
    mosquitto = init.add_argument_group(
        "Mosquitto, with TLS, logins and ACLs that fedmq keeps"
    ).add_argument
    mosquitto(
        "--host",
        metavar="NAME",
        action="append",
        help="the name or address by which devices reach this machine",
    )
    mosquitto("--port", type=int, help="the broker's port (default: 8883)")
    mosquitto(
        "--listen",
        metavar="ADDRESS",
        help="the address to listen on (default: all, unless --host is loopback)",
    )
    mosquitto("--beside", metavar="FILE", type=Path, help="share the Mosquitto that has this .conf")
    add_broker_options(
        init, "a broker that you run: mqtt://, mqtts:// or wss:// (default: embedded)"
    )

    broker = _add(
        commands, "broker", "broker", "run the fleet's broker, or say what an existing one needs"
    )
    add_json(broker)
    for daemon in (broker, _add(commands, "coordinator", "coordinator", "run the coordinator")):
        daemon.set_defaults(daemon=True)
    add_installation(commands, "fedmq.commands.install", "fleet", "the coordinator and the broker")

    status = _add(commands, "fleet", "status", "show the devices and jobs")
    add_json(status)
    status.add_argument("--watch", action="store_true", help="keep it up to date, until Ctrl-C")


def _add_upkeep_commands(commands: CommandLine) -> None:
    _add_fleet_option(add_doctor(commands, "fedmq.commands.doctor"))

    login = _add(
        commands, "login", "login", "print the password of a new read-only login, or list them"
    )
    login.add_argument("name", metavar="NAME", nargs="?", help="a person or a monitor")
    login.add_argument("--remove", action="store_true", help="take that login away")

    backup = _add(commands, "backups", "backup", "write the whole fleet to one file")
    restore = _add(commands, "backups", "restore", "put a backup back")
    add_json(restore)
    backup.add_argument("file", metavar="FILE", type=Path, help="a new file, or an older backup")
    restore.add_argument("file", metavar="FILE", type=Path, help="one that `fedmq backup` wrote")


def _add_device_commands(commands: CommandLine) -> None:
    add = partial(_add, commands, "devices")
    invite = add("invite", "print a one-time token for each device, one on each line")
    invite.add_argument("names", metavar="NAME", nargs="*", help="of letters, digits, - and _")
    invite.add_argument("--names-from", metavar="FILE", type=Path, help="one name on each line")
    add_json(add("devices", "list the devices: enrolled, invited and revoked"))
    revoke = add("revoke", "put devices out of the fleet")
    revoke.add_argument("names", metavar="NAME", nargs="+", help=A_DEVICE)
    replace = add("replace", "revoke a device whose card died, and print a token for the new one")
    replace.add_argument("name", metavar="NAME", help=A_DEVICE)
    for command in (invite, replace):
        command.add_argument("--out", metavar="DIR", type=Path, help="write NAME.token files here")
        command.add_argument(
            "--expires",
            metavar="HOURS",
            type=positive,
            default=72,
            help="how long a token lasts (default: 72)",
        )

    rotate = add("rotate", "renew the keys of devices, or of the coordinator")
    rotate.add_argument("names", metavar="NAME", nargs="*", help=A_DEVICE)
    rotate.add_argument("--all", action="store_true", help="renew every device's keys")
    rotate.add_argument("--coordinator", action="store_true", help="renew the coordinator's keys")


def _add_job_commands(commands: CommandLine) -> None:
    task = commands.add("task", "fedmq.commands.files:task", "print a task drafted from a sample")
    task.add_argument(
        "samples", metavar="SAMPLE", type=Path, nargs="+", help="a CSV or JSON Lines file"
    )
    task.add_argument("--label", metavar="COL", required=True, help="the column to predict")
    add_model_kind(task)
    add_reading_options(task)
    task.set_defaults(for_devices_too=True)

    train = _add(commands, "jobs", "train", "give the coordinator a job")
    train.add_argument("task", metavar="TASK", type=Path, help="a task file; see `fedmq task`")
    train.add_argument(
        "--wait", action="store_true", help="follow the job to its end, as --out and --test do"
    )
    train.add_argument(
        "--dry-run", action="store_true", help="only check who is ready; spend nothing"
    )
    train.add_argument("--from", dest="start", metavar="MODEL", help=f"start from {A_MODEL}")
    train.add_argument(
        "--every", metavar="TIME", help="repeat, as in 12h or 7d, and pace the spending"
    )
    _add_job_options(train)

    cancel = _add(commands, "jobs", "cancel", "stop a job, and its repeats")
    cancel.add_argument("job", metavar="JOB", type=_job_number, help="its number in `fedmq status`")


def _add_model_commands(commands: CommandLine) -> None:
    add = partial(_add, commands, "models")
    models = add("models", "list, show, promote and roll back models")
    actions = ["list", "show", "promote", "rollback", "release"]
    models.add_argument("action", nargs="?", choices=actions, default="list", help=MODEL_ACTIONS)
    models.add_argument(
        "name",
        metavar="NAME",
        nargs="?",
        help="a model's number, or a task (default: the only one)",
    )
    add_json(models)

    export = add("export", "write a model as JSON, ONNX or a C header")
    export.add_argument("model", metavar="MODEL", help=A_MODEL)
    export.add_argument("--out", metavar="FILE", type=Path, required=True, help=OUT)
    export.set_defaults(for_devices_too=True)

    predict = commands.add("predict", "fedmq.commands.files:predict", "predict for a file's rows")
    predict.add_argument(
        "model", metavar="MODEL", type=Path, help="a .json file, from --out or `fedmq export`"
    )
    predict.add_argument("file", metavar="FILE", type=Path, help="a CSV or JSON Lines file")
    add_reading_options(predict)
    predict.set_defaults(for_devices_too=True)


def _job_number(text: str) -> int:
    if not text.isdecimal() or len(text) > 18:
        raise ArgumentTypeError(f"there is no job {text}. `fedmq status` lists their numbers")
    return int(text)


def _epsilons(text: str) -> list[float]:
    try:
        return [positive(each) for each in text.split(",")]
    except ArgumentTypeError:
        raise ArgumentTypeError(
            f"should be epsilons above 0, such as 0.5,1,3, not {text!r}"
        ) from None


def _run_count(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 1000):
        raise ArgumentTypeError(f"should be a whole number from 1 to 1000, not {text}")
    return int(text)


def _add(commands: CommandLine, module: str, name: str, summary: str) -> ArgumentParser:
    """A command that works on a fleet."""
    _add_fleet_option(command := commands.add(name, f"fedmq.commands.{module}:{name}", summary))
    return command


def _add_fleet_option(command: ArgumentParser) -> None:
    add_directory(command, "fleet", "the fleet's keys, settings and database")


def _add_job_options(command: ArgumentParser) -> None:
    command.add_argument("--out", metavar="MODEL", type=Path, help=OUT)
    command.add_argument("--test", metavar="FILE", type=Path, help="score the model on these rows")
    add_json(command)
    group = command.add_argument_group("job options, which override the task")
    privacy = group.add_mutually_exclusive_group()
    privacy.add_argument(
        "--epsilon",
        metavar="E",
        type=float,
        help="the privacy budget; less is more private (default: 3)",
    )
    privacy.add_argument("--no-privacy", action="store_true", help="no noise; devices must opt in")
    group.add_argument(
        "--protect",
        metavar="PERIOD",
        help="what the results must hide: a time such as 1d, or reading, or device "
        "(default: the longest that the job can afford)",
    )
    group.add_argument(
        "--strategy", metavar="NAME", help="auto (the default), fedavg, fedprox or fedadam"
    )
    group.add_argument(
        "--rounds",
        metavar="N",
        type=int,
        help="training rounds (default: 20, or 6 for auto with privacy off)",
    )
    group.add_argument(
        "--round-timeout",
        metavar="SECONDS",
        type=float,
        help="how long a round waits for devices (default: 60)",
    )
    add_reading_options(command)
