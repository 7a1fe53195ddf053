"""What a worn card or a careless hand does to a database."""

import random
import sqlite3
from contextlib import closing
from functools import partial

PAGE = 4096
# The table whose loss would matter most.
VITAL = {
    "ledger.db": "spans",
    "coordinator.db": "rounds",
    "readings.db": "blocks",
    "labels.db": "marks",
}
_EMPTY_LEAF = b"\0\0\0\0\x10\0\0"  # after the page's type: no cells, and all of it free


def read(path, query):
    """Changes nothing beside it, and heeds no -wal file."""
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
        return database.execute(query).fetchall()


def overwrite(path, offset, content):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content)


def flip(path, offset, bit):
    overwrite(path, offset, bytes([path.read_bytes()[offset] ^ 1 << bit]))


def truncate(path, size):
    path.write_bytes(path.read_bytes()[:size])


def _vital_page(path):
    table = VITAL[path.name]
    ((root,),) = read(path, f"SELECT rootpage FROM sqlite_master WHERE name = '{table}'")
    return (root - 1) * PAGE


def _flip_in_a_record(path):
    """In the last byte of a record, which leaves the page well formed."""
    flip(path, _vital_page(path) + PAGE - 1, 0)


DAMAGES = {
    "emptied": partial(truncate, size=0),
    "cut to one byte": partial(truncate, size=1),
    "cut by a page": partial(truncate, size=-PAGE),
    "cut in half": lambda path: truncate(path, path.stat().st_size // 2),
    "zeroed header": lambda path: overwrite(path, 0, bytes(100)),
    "zeroed version": lambda path: overwrite(path, 60, bytes(4)),
    "garbage page": lambda path: overwrite(
        path, _vital_page(path), random.Random(0).randbytes(PAGE)
    ),
    "emptied table": lambda path: overwrite(path, _vital_page(path) + 1, _EMPTY_LEAF),
    "flipped bit": _flip_in_a_record,
}
