"""How long each command takes to load: until it says that what it was given is not there."""

from tests.support.fleets import command_line
from tests.support.programs import PROGRAMS

# The demo takes nothing that could be missing, and the uninstalls have nothing to refuse.
LEFT_OUT = {"demo", "uninstall"}
ARGUMENTS = {
    "simulate": "{absent} --label x",
    "task": "{absent} --label x",
    "predict": "{absent} {absent}",
    "init": "--name not/a/name",
    "install": "--root {absent}",
    "export": "1 --out {absent}",
    "cancel": "1",
    "label": "state",
    **dict.fromkeys(["train", "backup", "restore", "check"], "{absent}"),
    **dict.fromkeys(["invite", "revoke", "replace", "join"], "x"),
}


def cost_of_failing(bench, *words):
    return bench.cost("/bin/sh", "-c", '! "$@"', "sh", *command_line(*words))


def start_up(bench):
    absent = bench.folder() / "absent"
    for program, parser in PROGRAMS.items():
        yield f"{program} --help", bench.cost(program, "--help")
        for name, command in parser.commands.items():
            if name in LEFT_OUT:
                continue
            words = ARGUMENTS.get(name, "").format(absent=absent).split()
            for directory in filter(command.get_default, ["fleet", "state"]):
                words += [f"--{directory}", absent]
            if (program, name) == ("fedmq-agent", "install"):
                words += ["--token", "x"]
            yield f"{program} {name}", cost_of_failing(bench, program, name, *words)
