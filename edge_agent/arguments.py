"""Options that `fedmq` shares with `fedmq-agent`, for the commands that read files."""

from argparse import ArgumentParser, Namespace
from typing import Any

_NAMES = (
    "encoding",
    "missing",
    "time_column",
    "dates",
    "timezone",
    "room_column",
    "sensor_column",
    "value_column",
    "columns",
)


def add_reading_options(command: ArgumentParser) -> None:
    group = command.add_argument_group("how to read files, where their text does not show it")
    add = group.add_argument
    add("--encoding", metavar="NAME", help="such as cp1252 or utf-16 (default: UTF-8)")
    add(
        "--missing",
        metavar="N",
        type=float,
        action="append",
        help="a number for no reading, such as -200",
    )
    add("--time-column", metavar="COL", help="says when each row was taken")
    add(
        "--dates",
        choices=["day-first", "month-first", "year-first"],
        help="for dates such as 01/02/2027",
    )
    add(
        "--timezone",
        metavar="ZONE",
        help="of times that name none, as in Europe/Paris (default: this machine's)",
    )
    add("--room-column", metavar="COL", help="tells rooms, machines or recordings apart")
    add("--sensor-column", metavar="COL", help="names the sensor, if each row holds one reading")
    add("--value-column", metavar="COL", help="holds the reading itself, in such a row")
    add(
        "--columns",
        metavar="A,B,...",
        type=lambda text: text.split(","),
        help="the columns' names, if there is no header",
    )


def add_model_kind(command: ArgumentParser) -> None:
    command.add_argument(
        "--model",
        choices=["logistic", "linear"],
        help="for a label of classes, or of measurements (default: judged from the label)",
    )


def reading_options(options: Namespace) -> dict[str, Any]:
    """As a [[source]] would have them."""
    given = {name: getattr(options, name, None) for name in _NAMES}
    return {name: value for name, value in given.items() if value is not None}
