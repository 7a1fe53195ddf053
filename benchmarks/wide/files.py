"""The commands that read a file and say what is in it."""

from benchmarks.wide.bench import titled
from benchmarks.wide.logs import SIZES, SPELLINGS, USUAL, Log

LONG = Log(rows=10_000, style="long")
WINDOWS = {"every": "10s", "window": "1m"}
SOON = {"sensor": "sensor0", "above": 25, "within": "5m"}


def check(bench):
    logs = SIZES | SPELLINGS | {"The long format, 110,000 lines": LONG}
    for title, log in logs.items():
        checked = bench.cost("fedmq-agent", "check", bench.file(log))
        drafted = bench.cost("fedmq", "task", bench.file(log), "--label", "state")
        yield title, titled("check", checked) | titled("task", drafted)


def rows(bench):
    """`check --task` makes every row with its label. Its time includes reading the file."""
    sizes = SIZES.copy()
    sizes.popitem()  # its windows would make more features than a task may have
    cases = {f"By time: {title}": (log, {"rows": WINDOWS}) for title, log in sizes.items()} | {
        "By time: a window of an hour": (USUAL, {"rows": WINDOWS | {"window": "1h"}}),
        "By time: 10 rooms": (Log(rooms=10), {"rows": WINDOWS}),
        "By time: 100 rooms": (Log(rooms=100), {"rows": WINDOWS}),
        "By count: 128 records, every 64": (USUAL, {"rows": {"every": 64, "window": 128}}),
        "Joining 11 sensors": (LONG, {"rows": {"every": "1s"}}),
        "Joining 101 sensors": (LONG._replace(features=100), {"rows": {"every": "1s"}}),
        "A label from the future": (
            USUAL,
            {"rows": WINDOWS, "labelling": SOON, "classes": ["no", "yes"]},
        ),
    }
    task = bench.folder() / "task.toml"
    for title, (log, sections) in cases.items():
        log.task(**sections).save(task)
        options = ["--task", task, *["--room-column", "room"] * (log.rooms > 1)]
        yield title, bench.cost("fedmq-agent", "check", bench.file(log), *options)
