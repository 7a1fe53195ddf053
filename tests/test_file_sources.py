"""Each line of a log is taken once, whatever happens to its file."""

import os
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_agent.formats.table import Batch, Part
from edge_agent.readings.retention import evict
from edge_agent.readings.store import ReadingStore
from edge_agent.readings.stream import Identity
from edge_agent.readings.upkeep import StoreSettings, Upkeep
from edge_agent.sources.settings import Source
from firmware_profiles import PROFILES
from tests.support.sources import NOON, Following, cells

HEADER = "time,level\n"


def level(number):
    return str(number**3 % 1009)


def lines(start, stop, dated=True):
    return "".join(f"{NOON + 60 * n if dated else 'x'},{level(n)}\n" for n in range(start, stop))


def levels(start, stop):
    return [level(number) for number in range(start, stop)]


def append(path, text):
    with path.open("a") as file:
        file.write(text)


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log.csv"


@pytest.mark.parametrize("dated", [True, False])
@given(cuts=st.lists(st.integers(0, 2000), max_size=6), restarts=st.booleans())
def test_a_file_may_be_caught_at_any_byte(tmp_path_factory, dated, cuts, restarts):
    folder, text = tmp_path_factory.mktemp("log"), HEADER + lines(0, 150, dated)
    log, database = folder / "log.csv", folder / "db" if restarts else None
    following = Following(file=log, database=database)
    for cut in [*sorted(cuts), None]:
        log.write_text(text[:cut])
        following.poll().store.save()
        following = Following(file=log, database=database) if restarts else following
    assert following.cells("level") == levels(0, 150)


@given(st.lists(st.lists(st.integers(0, 99), min_size=1, max_size=4), max_size=8), st.data())
def test_blocks_are_found_by_time_and_place_however_the_clock_has_jumped(batches, data):
    store = ReadingStore(None)
    stream = store.stream(Identity("log", Part(), "calendar"))
    for times in batches:
        store.append(stream, Batch(np.array(times, np.int64), {}))
        start, stop = sorted(data.draw(st.tuples(*[st.integers(0, 99)] * 2)))
        blocks = stream.blocks()
        during = [it for it in blocks if it.latest >= start and it.earliest < stop]
        assert stream.blocks_during(range(start, stop)) == during
        assert stream.blocks(range(2, stop)) == [
            it for it in blocks if it.stop > 2 and it.start < stop
        ]


def test_a_half_written_line_waits_for_its_end(log):
    log.write_text(HEADER + lines(0, 5))
    following = Following(file=log)
    following.poll()
    append(log, f"{NOON + 300},12")
    assert following.cells("level") == levels(0, 5)
    append(log, "34\n")
    assert following.cells("level") == [*levels(0, 5), "1234"]


@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize("pattern", ["log.csv", "log*"])
@pytest.mark.parametrize("rotate", [shutil.move, shutil.copy])
@pytest.mark.parametrize("header", [HEADER, ""])
def test_rotation_loses_and_doubles_nothing(log, rotate, pattern, dated, header):
    log.write_text(HEADER)
    following = Following(file=log.with_name(pattern))
    for day in range(3):
        append(log, lines(100 * day, 100 * day + 90, dated))
        following.poll()
        append(log, lines(100 * day + 90, 100 * day + 100, dated))
        for older in range(day, 0, -1):
            shutil.move(f"{log}.{older}", f"{log}.{older + 1}")
        rotate(log, f"{log}.1")
        log.write_text(header)
        assert sorted(following.cells("level")) == sorted(levels(0, 100 * day + 100))


@pytest.mark.parametrize("dated", [True, False])
def test_an_export_that_overlaps_the_last_adds_only_what_is_new(log, dated):
    following = Following(file=log)
    for start, stop, separator in [(0, 200, ","), (0, 200, ";"), (120, 300, ","), (120, 310, "\t")]:
        log.write_text((HEADER + lines(start, stop, dated)).replace(",", separator))
        assert following.cells("level") == levels(0, stop)


def test_a_copy_in_the_same_glob_counts_once_and_rooms_stay_apart(tmp_path):
    for name in ["hall/a.csv", "hall/a copy.csv", "attic/a.csv"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(HEADER + lines(0, 100))
    following = Following(file=tmp_path / "{room}/*.csv")
    assert following.cells("level", "hall") == following.cells("level", "attic") == levels(0, 100)


@pytest.mark.parametrize(("name", "start"), [("door", 0), ("heat", 100)])
def test_dated_files_that_only_look_alike_are_both_kept(tmp_path, name, start):
    """Another sensor at the same times, or the same values on another day."""
    values = np.random.default_rng(0).normal(size=100).round(3)
    for file, column, first in [("a.csv", "heat", 0), ("b.csv", name, start)]:
        lines = (f"{NOON + 60 * at},{value}\n" for at, value in enumerate(values, first))
        (tmp_path / file).write_text(f"time,{column}\n" + "".join(lines))
    assert [len(feed.stream) for feed in Following(file=tmp_path / "*.csv").poll().feeds] == [
        100
    ] * 2


def test_the_store_outlives_its_file_and_a_power_cut_loses_none_of_it(log, tmp_path):
    log.write_text(HEADER + lines(0, 50))
    following = Following(file=log, database=tmp_path / "db")
    following.poll().store.save()
    append(log, lines(50, 80))
    following.poll()
    for name in ("db", "db-wal"):
        shutil.copy(tmp_path / name, tmp_path / f"cut-{name}")
    following = Following(file=log, database=tmp_path / "cut-db")
    following.poll()
    log.unlink()
    assert following.cells("level") == levels(0, 80)
    assert "is not there" in following.follower.problems[""]


def test_the_store_is_written_in_batches(log, tmp_path):
    log.write_text(HEADER + lines(0, 1))
    following = Following(file=log, database=tmp_path / "db")
    upkeep, sizes = Upkeep(following.store, StoreSettings(), PROFILES["generic"]), set()
    for number in range(1, 200):
        following.poll()
        upkeep.tick()
        sizes.add((tmp_path / "db-wal").stat().st_size)
        append(log, lines(number, number + 1))
    assert len(sizes) == 1
    assert [len(stream) for stream in ReadingStore(tmp_path / "db").streams.values()] == [1]


@pytest.mark.parametrize(
    ("max_age", "max_bytes", "kept"), [(6000, 1e9, (101, 112)), (1e9, 1e6, (20_000, 62_500))]
)
def test_the_store_keeps_the_newest_within_its_age_and_size(log, max_age, max_bytes, kept):
    log.write_text(HEADER + lines(0, 100_000))
    following = Following(file=log)
    following.poll()
    with following.store.changing():
        evict(following.store, max_age, max_bytes)
    append(log, lines(100_000, 100_001))
    left = following.cells("level")
    assert kept[0] <= len(left) <= kept[1]
    assert left == levels(100_001 - len(left), 100_001)


def test_a_table_is_followed_through_pruning_and_emptying(tmp_path):
    path, table = tmp_path / "a?b.db", 'my "log"; --'
    following, quoted = Following(sqlite=path, table=table), '"my ""log""; --"'
    assert following.cells("level") == []
    assert "unable to open" in following.follower.problems[""]
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute(f"CREATE TABLE {quoted} (time, level)")
        for start, stop, pruned in [(0, 300, 0), (300, 310, 200), (310, 700, 9999), (700, 702, 0)]:
            database.execute(f"DELETE FROM {quoted} WHERE rowid < ?", (pruned,))
            rows = [(NOON + number, int(level(number))) for number in range(start, stop)]
            database.executemany(f"INSERT INTO {quoted} VALUES (?, ?)", rows)
            assert following.cells("level") == following.cells("level") == levels(0, stop)
    misspelt = Following(sqlite=path, table="my log")
    misspelt.poll()
    assert "Did you mean" in misspelt.follower.problems[""]


@pytest.mark.parametrize("kind", ["file", "sqlite"])
@pytest.mark.parametrize("dated", [True, False])
def test_other_settings_read_a_source_again_in_place_of_the_first_time(log, tmp_path, kind, dated):
    rows = [(NOON + n if dated else "x", "ab"[n % 2], level(n)) for n in range(99)]
    log.write_text("time,pump,level\n" + "".join("{},{},{}\n".format(*row) for row in rows))
    with closing(sqlite3.connect(tmp_path / "log.db")) as database, database:
        database.execute("CREATE TABLE log (time, pump, level)")
        database.executemany("INSERT INTO log VALUES (?, ?, ?)", rows)
    source = {"file": log} if kind == "file" else {"sqlite": tmp_path / "log.db", "table": "log"}
    for options in [{}, {"room_column": "pump"}, {"timezone": "UTC"}]:
        following = Following(**source, **options, database=tmp_path / "db")
        assert sorted(following.cells("level")) == sorted(levels(0, 99))
        following.store.save()


def test_a_file_that_two_sources_name_is_read_once(log):
    log.write_text(HEADER + lines(0, 10))
    following = Following(Source(file=str(log)), Source(file=str(log.with_name("*.csv"))))
    following.poll()
    append(log, lines(10, 20))
    assert following.cells("level") == levels(0, 20)


def test_lines_that_follow_a_rename_and_logs_that_came_and_went_unseen_are_taken(log):
    log.write_text(HEADER + lines(0, 10))
    following = Following(file=log)
    following.poll()
    for name, start in [("log.csv.2", 10), ("log.csv.1", 20)]:
        os.utime(log, (start, start))
        log.rename(log.with_name(name))
        log.write_text(HEADER + lines(start, start + 10) * (start == 10))
    following.poll()
    append(log.with_name("log.csv.1"), lines(20, 25))
    append(log, lines(25, 30))
    assert following.cells("level") == levels(0, 30)


def test_labels_that_are_filled_into_a_table_later_are_taken(tmp_path):
    following = Following(sqlite=tmp_path / "db", table="log")
    with closing(sqlite3.connect(tmp_path / "db", isolation_level=None)) as database:
        database.execute("CREATE TABLE log (time, state)")
        database.executemany("INSERT INTO log VALUES (?, NULL)", [(NOON + n,) for n in range(9)])
        following.poll()
        database.execute("UPDATE log SET state = 'on' WHERE rowid < 4")
    assert following.cells("state") == ["on"] * 3 + [""] * 6


def test_a_wal_database_is_read_without_a_file_being_made_and_a_torn_read_is_dropped(
    tmp_path, monkeypatch
):
    def log(number):
        with closing(sqlite3.connect(tmp_path / "db", isolation_level=None)) as database:
            database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE IF NOT EXISTS t (n, b)")
            database.execute("INSERT INTO t VALUES (?, zeroblob(9999))", (number,))

    following = Following(sqlite=tmp_path / "db", table="t")
    log(1)
    assert following.cells("n") == ["1"]
    assert [path.name for path in tmp_path.iterdir()] == ["db"]
    log(2)
    with monkeypatch.context() as patch:
        patch.setattr(following.store, "give_up_bookmarks", lambda *_: log(3))
        following.follower.poll()
    assert cells(following.readings, "n") == ["1"]
    assert following.cells("n") == ["1", "2", "3"]
