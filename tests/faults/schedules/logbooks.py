"""Simulated readings, read once for all schedules. Each has a value that no other has."""

import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge_agent.sources.once import read_file
from tests.support.sources import NOON

ROWS, ROWS_AT_FIRST = 300, 200
# In thousandths. The other of two classes lies higher, by less than they overlap.
_VALUES = 100_000 + np.random.default_rng(0).permutation(ROWS)
_LABELS = _VALUES + np.random.default_rng(1).normal(0, 20, ROWS) > _VALUES.mean()


class Logbook(NamedTuple):
    is_dated: bool
    rows: int

    @property
    def keys(self):
        """What a ledger knows each reading by: its time, or else its stream and position."""
        positions = np.arange(ROWS)
        return (NOON + positions) * 10**6 if self.is_dated else positions + (1 << 32)

    @property
    def grown(self):
        return self._replace(rows=ROWS)

    def read(self):
        return _read(self)


def readings_in(rows):
    """A flag for each reading, whether any of `rows` holds it."""
    values = [value for block in rows.blocks for value in block.features[:, 0].tolist()]
    return np.isin(_VALUES, np.rint(np.array(values) * 1000))


@cache
def _read(logbook):
    columns = {"level": _VALUES / 1000, "y": _LABELS.astype(int)}
    if logbook.is_dated:
        columns["time"] = logbook.keys // 10**6
    lines = [columns, *zip(*(each[: logbook.rows] for each in columns.values()), strict=True)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.csv")
        path.write_text("".join(",".join(map(str, line)) + "\n" for line in lines))
        return read_file(path)
