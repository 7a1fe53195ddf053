"""Seeded lives of a simulated logger, and a plain list of what an agent should have stored.

Usage: python -m tests.support.logger_lives [LIVES [FIRST_SEED]]
"""

import gzip
import logging
import os
import random
import shutil
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime
from itertools import count
from pathlib import Path
from zoneinfo import ZoneInfo

from edge_agent.formats.cells import texts
from edge_agent.sources.sensing import Sensing
from tests.support.sources import Following

ZONE = ZoneInfo("Europe/Berlin")
SUMMER_ENDS = 1_792_890_000  # 2026-10-25T01:00:00Z
SENSORS = ["temp", "co2", "hum", "lux"]
IN_2099 = 4_080_000_000


class Logger:
    def __init__(self, dice, path):
        self.dice, self.path, self.readings = dice, path, []
        self.clock = dice.choice(["wall", "wall", "ISO", "seconds", None])
        self.delimiter, self.ending = dice.choice(",,;\t"), dice.choice(["\n", "\n", "\r\n"])
        self.step = dice.choice([7, 60, 600])
        self.now, self.lag = SUMMER_ENDS - self.step * dice.randrange(20, 150), 0
        # The order of the lines cannot tell the two hours apart if the clock jumps in them too.
        self.jumps = self.clock != "wall" or dice.random() < 0.5
        self.now += 30 * 86_400 * (self.jumps and self.clock == "wall")
        self.by_date, self.packs = dice.random() < 0.3, dice.choice(["never", "late", "at once"])
        self.rotated, self.days, self.values = [], count(20270101), count()
        self.rest = None  # of a line that is half written, and its reading
        self.choose_columns()
        self.write_header()

    def choose_columns(self):
        """A logger keeps its clock, or else two sensors, by which a header is known for one."""
        self.columns = self.dice.sample(SENSORS[2:], self.dice.randrange(3)) + SENSORS[:2]
        self.dice.shuffle(self.columns)

    def write(self, text, path=None):
        with (path or self.path).open("ab") as file:
            file.write(text.encode())

    def write_header(self):
        self.write(self.delimiter.join(["time"] * bool(self.clock) + self.columns) + self.ending)

    def line(self, time=None):
        self.now += self.step
        time = time or self.now - self.lag
        values = {
            name: f"{next(self.values)}.{self.dice.randrange(1, 10)}" for name in self.columns
        }
        moment = datetime.fromtimestamp(time, ZONE)
        stamps = {"wall": f"{moment:%Y-%m-%d %H:%M:%S}", "ISO": moment.isoformat(), "seconds": time}
        cells = [str(stamps[self.clock])] if self.clock else []
        text = self.delimiter.join([*cells, *values.values()]) + self.ending
        return text, (time if self.clock else 0, frozenset(values.items()))

    def finish_line(self, path=None):
        if self.rest:
            self.write(self.rest[0], path)
            self.readings.append(self.rest[1])
            self.rest = None

    def append(self, lines=None, time=None):
        self.finish_line()
        made = [self.line(time) for _ in range(lines or self.dice.choice([1, 2, 5, 30, 130]))]
        self.write("".join(text for text, _ in made))
        self.readings += [reading for _, reading in made]

    def tear_a_line(self):
        self.finish_line()
        text, reading = self.line()
        cut = self.dice.randrange(1, len(text.rstrip()))
        self.write(text[:cut])
        self.rest = text[cut:], reading

    def lose_power(self):
        self.tear_a_line()
        self.write("\0" * 40)
        self.rest = None
        self.append()

    def change_header(self):
        self.finish_line()
        self.choose_columns()
        self.write_header()

    def jump(self):
        if self.jumps:
            kind = self.dice.choice(["glitch", "1970", "back", "set"])
            if kind == "glitch":
                self.append(1, self.dice.choice([IN_2099, 90_000]))
            else:
                self.lag = {"1970": self.now - 90_000, "back": 20 * self.step, "set": 0}[kind]

    def rotate(self):
        by_copy = self.dice.random() < 0.5
        if self.packs == "at once" and not by_copy:
            self.finish_line()
        if self.by_date:
            self.rotated.insert(0, Path(f"{self.path}-{next(self.days)}"))
        else:
            for number, old in reversed(list(enumerate(self.rotated, 2))):
                end = ".gz" * (old.suffix == ".gz")
                self.rotated[number - 2] = old.rename(f"{self.path}.{number}{end}")
            self.rotated.insert(0, Path(f"{self.path}.1"))
        (shutil.copy if by_copy else shutil.move)(self.path, self.rotated[0])
        yield
        self.path.write_bytes(b"")
        yield
        if by_copy and self.rest:  # its two parts are in two files
            self.write(self.rest[0])
            self.rest = None
        else:
            self.finish_line(self.rotated[0])
            self.dice.choice([self.write_header, self.change_header, self.append])()
        yield from self.pack({"never": 99, "late": 1, "at once": 0}[self.packs])

    def pack(self, first):
        for number, old in list(enumerate(self.rotated))[first:]:
            if old.suffix != ".gz":
                packed, self.rotated[number] = gzip.compress(old.read_bytes()), Path(f"{old}.gz")
                for part in (packed[:20], packed):
                    self.rotated[number].write_bytes(part)
                    yield
                old.unlink()

    def start_afresh(self):
        """As a logger that opens its file to write, and not to append."""
        self.path.write_bytes(b"")
        self.write_header()


def stored(following):
    for feed in following.poll().feeds:
        for batch in map(feed.stream.batch, feed.stream.blocks()):
            columns = {name: texts(batch.column(name)) for name in SENSORS}
            for at, time in enumerate(batch.times.tolist()):
                if values := frozenset((n, cells[at]) for n, cells in columns.items() if cells[at]):
                    yield time // 10**6, values


def live(seed, folder):
    """Gives the readings that were lost, and those that are stored but should not be."""
    dice = random.Random(seed)
    logger = Logger(dice, folder / "log.csv")
    following = Following(file=folder / dice.choice(["log.csv", "log*"]), timezone=ZONE.key)
    attention = dice.choice([0.1, 0.5, 0.9])

    def maybe_look():
        if dice.random() < 0.15:  # a restart
            following.store.save()
            sources = following.readings.sources
            following.sensing = Sensing(sources, following.store, folder, following.bell)
        if dice.random() < attention:
            following.poll()

    events = [logger.append] * 5 + [logger.rotate, logger.jump] * 2
    events += [logger.tear_a_line, logger.lose_power, logger.change_header, logger.start_afresh]
    for event in dice.choices(events, k=dice.randrange(5, 25)):
        if event == logger.start_afresh:  # what the agent has not read by then is gone
            logger.finish_line()
            following.poll()
        for _ in event() or ():
            maybe_look()
        maybe_look()
    logger.finish_line()
    expected, found = Counter(logger.readings), Counter(stored(following))
    return list(expected - found), list(found - expected)


def _fault_of(seed):
    with tempfile.TemporaryDirectory() as folder:
        lost, extra = live(seed, Path(folder))
    return f"seed {seed}: lost {len(lost)}, extra {len(extra)}" if lost or extra else None


if __name__ == "__main__":
    logging.disable()
    lives, first = map(int, [*sys.argv[1:], *["10000", "0"][len(sys.argv) - 1 :]])
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        faults = list(filter(None, pool.map(_fault_of, range(first, first + lives), chunksize=20)))
    print(f"{lives - len(faults)} of {lives} lives left the right readings.", *faults, sep="\n")
    sys.exit(bool(faults))
