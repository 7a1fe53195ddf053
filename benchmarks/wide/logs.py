"""Simulated logs of a reading a second, in several sizes and spellings."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from fedmq_core.tasks.task import Task

START = 1_768_348_800  # 14 January 2026
_AT_ONCE = 10_000
_DATES = {
    "German": "%d.%m.%Y %H:%M:%S",
    "American": "%m/%d/%Y %I:%M:%S %p",
    "date and time": "%d %b %Y,%H:%M:%S",
}


class Log(NamedTuple):
    rows: int = 100_000
    features: int = 10
    classes: int = 4
    style: str = "plain"
    rooms: int = 1
    first: int = 0  # the second at which it starts

    @property
    def sensors(self):
        prefix = "probe.values." * (self.style == "nested JSON")
        return [f"{prefix}sensor{number}" for number in range(self.features)]

    @property
    def states(self):
        return [f"state {number}" for number in range(self.classes)]

    def task(self, **sections):
        columns = {"label": "state", "classes": self.states, "features": self.sensors}
        return Task.model_validate(columns | sections)

    def records(self):
        """The time in seconds, the room, the sensors' values and the state."""
        generator = np.random.default_rng(self.first)
        states = self.states
        for start in range(0, self.rows, _AT_ONCE):
            places = np.arange(start, min(start + _AT_ONCE, self.rows))
            seconds = self.first + places // self.rooms
            kinds = seconds // 10 % self.classes
            values = 20 + generator.normal(size=(len(places), self.features)) + kinds[:, None]
            if self.style == "gaps":
                values[generator.random(values.shape) < 0.02] = np.nan
            columns = START + seconds, places % self.rooms, values.round(3), kinds
            for second, room, row, kind in zip(*(it.tolist() for it in columns), strict=True):
                yield second, f"room{room}", row, states[kind]

    def lines(self):
        return self._json_lines() if "JSON" in self.style else self._csv_lines()

    def write(self, path):
        if self.style == "SQLite":
            return self._write_table(path)
        with path.open("w") as file:
            file.writelines(self.lines())
        return path

    def _csv_lines(self):
        style, has_rooms = self.style, self.rooms > 1
        clock = ["date", "time"] if style == "date and time" else ["time"]
        names = ["sensor", "value"] if style == "long" else [*self.sensors, "state"]
        spelt = ('"{}"\n' if style == "quoted" else "{}\n").format
        between = {"quoted": '","', "German": ";"}.get(style, ",")
        yield spelt(between.join([*clock, *["room"] * has_rooms, *names]))
        numbers, names = between.join(["%.3f"] * self.features), [*self.sensors, "state"]
        for second, room, row, state in self.records():
            start = [_date(second, style), *[room] * has_rooms]
            if style == "long":
                cells = zip(names, [*row, state], strict=True)
                yield from (spelt(between.join([*start, name, str(it)])) for name, it in cells)
                continue
            values = (numbers % tuple(row)).replace("nan", "")
            values = values.replace(".", ",") if style == "German" else values
            yield spelt(between.join([*start, values, state]))

    def _json_lines(self):
        names = self._replace(style="JSON").sensors
        for second, _, row, state in self.records():
            values = dict(zip(names, row, strict=True))
            if self.style == "nested JSON":
                values = {"probe": {"ok": True, "values": values}}
            yield json.dumps({"time": _date(second), **values, "state": state}) + "\n"

    def _write_table(self, path):
        names = ["time", *self.sensors, "state"]
        rows = ((second, *row, state) for second, _, row, state in self.records())
        with closing(sqlite3.connect(path)) as database, database:
            database.execute(f"CREATE TABLE log ({', '.join(names)})")
            database.executemany(f"INSERT INTO log VALUES ({', '.join('?' * len(names))})", rows)
        return path


def _date(second, style=None):
    moment = datetime.fromtimestamp(second, UTC)
    return moment.strftime(_DATES[style]) if style in _DATES else moment.isoformat()


USUAL = Log()
SIZES = {
    "100 rows": Log(rows=100),
    "Usual: 100,000 rows, 10 features, 4 classes": USUAL,
    "A million rows": Log(rows=1_000_000),
    "100 features": Log(features=100),
    "40 classes": Log(classes=40),
    "2,000 features, 5,000 rows": Log(rows=5000, features=2000),
}
SPELLINGS = {
    "Quoted cells": Log(style="quoted"),
    "Empty cells, 2%": Log(style="gaps"),
    "14.01.2026, decimal commas": Log(style="German"),
    "01/14/2026 09:30:00 AM": Log(style="American"),
    "14 Jan 2026, and a column of times": Log(style="date and time"),
    "JSON Lines": Log(style="JSON"),
    "Nested JSON": Log(style="nested JSON"),
}
