"""The names that a log's earlier files get when it is rotated."""

import re
from pathlib import Path

from edge_agent.formats.plain_text import UNPACKERS

NOT_TEXT = (".zst", ".zip", ".swp", ".tmp", "~")
_COUNT, _DATE = r"\.(?P<count>\d{1,3})", r"[-._](?P<date>\d{4}-?\d\d-?\d\d[-_T\d]*)"
_PACKED = rf"(?:{'|'.join(map(re.escape, UNPACKERS))})?"
_NAMES = [  # as in log.csv.2.gz, log.csv-20270115, log.2.csv and log-20270115.csv
    re.compile(rf"(?P<stem>.+)(?:{_COUNT}|{_DATE})(?P<end>){_PACKED}"),
    re.compile(rf"(?P<stem>.+)(?:{_COUNT}|-(?P<date>\d{{8}}))(?P<end>\.[a-zA-Z]+){_PACKED}"),
]


def _parsed(path: str) -> re.Match[str] | None:
    return _NAMES[0].fullmatch(path) or _NAMES[1].fullmatch(path)


def log_of(path: str) -> str | None:
    """The log that this would be an earlier file of, to go by its name."""
    return found["stem"] + found["end"] if (found := _parsed(path)) else None


def oldest_first(path: str) -> tuple[int, str]:
    """By the name, as a Pi's clock may have been wrong when the file was written."""
    found = _parsed(path)
    return (-int(found["count"] or 1000), found["date"] or "") if found else (1, "")


def namesakes(path: str) -> list[str]:
    """Where else a log may have gone, such as log.csv.old or log_backup.csv."""
    log = Path(path)
    beside = (each for each in log.parent.iterdir() if each.name.startswith(log.stem))
    return [str(each) for each in beside if each != log and each.is_file()]
