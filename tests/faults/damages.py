"""What a worn card or a careless hand does to a database."""

import random
import sqlite3
from contextlib import closing
from functools import partial

# The table whose loss would matter most.
VITAL = {
    "ledger.db": "pinned_spending",
    "coordinator.db": "rounds",
    "readings.db": "blocks",
    "labels.db": "marks",
}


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


def page_size(path):
    return int.from_bytes(path.read_bytes()[16:18])


def _vital_page(path):
    table = VITAL[path.name]
    ((root,),) = read(path, f"SELECT rootpage FROM sqlite_master WHERE name = '{table}'")
    return (root - 1) * page_size(path)


def _fill_a_page_with_garbage(path):
    overwrite(path, _vital_page(path), random.Random(0).randbytes(page_size(path)))


def _empty_a_table(path):
    """Its page then says that it has no cells, and that all of it is free."""
    overwrite(path, _vital_page(path) + 1, bytes(4) + page_size(path).to_bytes(2) + bytes(1))


def _flip_in_a_record(path):
    """At the end of the page's first, which is short. The page stays well formed."""
    content, page = path.read_bytes(), _vital_page(path)
    cell = page + int.from_bytes(content[page + 8 : page + 10])
    flip(path, cell + content[cell], 0)


DAMAGES = {
    "emptied": partial(truncate, size=0),
    "cut to one byte": partial(truncate, size=1),
    "cut by a page": lambda path: truncate(path, -page_size(path)),
    "cut in half": lambda path: truncate(path, path.stat().st_size // 2),
    "zeroed header": lambda path: overwrite(path, 0, bytes(100)),
    "zeroed version": lambda path: overwrite(path, 60, bytes(4)),
    "garbage page": _fill_a_page_with_garbage,
    "emptied table": _empty_a_table,
    "flipped bit": _flip_in_a_record,
}
