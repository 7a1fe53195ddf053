"""The parser of `fedmq` and of `fedmq-agent`, and the options that both have."""

import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from fedmq_core import __version__
from fedmq_core.command_line import SERVICE_DIRECTORIES, shell_line


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Without the usage, whose many lines would bury the mistake."""
        self.exit(2, f"error: {message}\nSee `{self.prog} --help`.\n")


class CommandLine:
    """Subcommands whose code is imported only when they are run."""

    def __init__(self, program: str, description: str, elsewhere: str) -> None:
        """`elsewhere` tells of the other program, whose commands are easily tried on this one."""
        self._parser = _Parser(prog=program, description=description, epilog=elsewhere)
        self._parser.add_argument("--version", action="version", version=f"{program} {__version__}")
        self._commands = self._parser.add_subparsers(required=True, metavar="COMMAND")

    def add(self, name: str, function: str, summary: str) -> ArgumentParser:
        """Adds a command that calls `function`, named as "module:attribute", with its arguments."""
        command = self._commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(function=function)
        return command

    @property
    def commands(self) -> Mapping[str, ArgumentParser]:
        return self._commands.choices

    def parse(self, words: Sequence[str]) -> Namespace:
        words, commands = words or ["--help"], self.commands
        if words[0] not in (*commands, "-h", "--help", "--version"):
            self._parser.error(self._why_no_command(words[0]))
        arguments, unknown = self._parser.parse_known_args(words)
        if unknown:
            commands[words[0]].error(f"this command does not take {shell_line(*unknown):.80}")
        return arguments

    def _why_no_command(self, word: str) -> str:
        from fedmq_core.settings import nearest

        if word.startswith("-"):
            return f"the command comes first, and options such as {word} after it."
        near = nearest(word, [*self.commands, "--help"])
        guess = f" Did you mean {near!r}?" if near else ""
        return f"there is no command {word!r}.{guess} {self._parser.epilog}"


def add_directory(
    command: ArgumentParser, name: str, summary: str, for_a_service: bool = False
) -> None:
    """Adds --NAME DIR. Root gets the service's directory, unless it has one of its own."""
    variable, own = f"FEDMQ_{name.upper()}", f"~/.local/share/fedmq/{name}"
    service = SERVICE_DIRECTORIES[name]
    is_services = for_a_service or (os.geteuid() == 0 and not any(Path(own).expanduser().glob("*")))
    usual = service if for_a_service else f"{own}; for root, {service}"
    command.add_argument(
        f"--{name}",
        metavar="DIR",
        type=lambda text: Path(text).expanduser(),
        default=os.environ.get(variable) or (service if is_services else own),
        help=f"{summary} (default: ${variable}, or {usual})",
    )


def add_installation(commands: CommandLine, module: str, name: str, what: str) -> ArgumentParser:
    """Adds install and uninstall, and gives the first."""
    both = [
        commands.add(
            "install", f"{module}:install", f"set up {what} to start at boot, under systemd"
        ),
        commands.add(
            "uninstall", f"{module}:uninstall", "remove the services, and keep all keys and data"
        ),
    ]
    for command in both:
        command.add_argument(
            "--root",
            metavar="DIR",
            type=Path,
            help="change the image mounted here, not this system",
        )
        add_directory(command, name, "the service's directory", for_a_service=True)
    return both[0]


def add_doctor(commands: CommandLine, module: str) -> ArgumentParser:
    doctor = commands.add(
        "doctor", f"{module}:doctor", "find what is wrong, and what would mend it"
    )
    doctor.add_argument(
        "--timeout",
        metavar="SECONDS",
        type=positive,
        default=5,
        help="how long to wait for each reply (default: 5)",
    )
    add_json(doctor)
    return doctor


def add_json(command: ArgumentParser) -> None:
    command.add_argument("--json", action="store_true", help="print one JSON document")


def add_broker_options(command: ArgumentParser, url_summary: str) -> None:
    group = command.add_argument_group("broker")
    group.add_argument(
        "--broker",
        metavar="URL",
        action="append",
        help=f"{url_summary}; once for each node of a cluster",
    )
    group.add_argument("--username", help="a login for this machine alone")
    for flag, summary in [
        ("--password-file", "a file that holds that login's password"),
        ("--ca-file", "the CA that signed the broker's certificate (default: the system's CAs)"),
        ("--cert-file", "this machine's client certificate"),
        ("--key-file", "that certificate's private key"),
    ]:
        group.add_argument(flag, metavar="FILE", type=Path, help=summary)


def positive(text: str) -> float:
    with suppress(ValueError):
        if 0 < (number := float(text)) < 1e6:
            return number
    raise ArgumentTypeError(f"should be a plain number above 0 and below a million, not {text}")
