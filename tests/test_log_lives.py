"""No reading is lost, doubled or swapped, whatever a log, its clock and its table go through."""

import gzip
import shutil
import sqlite3
import zlib
from contextlib import closing
from datetime import datetime
from zoneinfo import ZoneInfo

import msgpack
import numpy as np
import pytest

from edge_agent.readings.retention import evict
from edge_agent.rows.making import labelled_rows
from edge_agent.sources import files, foreign_database
from edge_agent.sources.intake import SET_ASIDE
from edge_agent.sources.once import read_file
from edge_agent.sources.settings import Source
from tests.support.flats import columns_of
from tests.support.logger_lives import SUMMER_ENDS, live
from tests.support.sources import NOON, Following, cells, seconds

DAY, IN_2099, IN_2040 = 86_400, 4_080_000_000, 2_220_000_000


def table(times, name="level", seed=0, stamp=str):
    values = np.random.default_rng(seed).normal(size=len(times)).round(3)
    return f"time,{name}\n" + "".join(
        f"{stamp(at)},{value}\n" for at, value in zip(times, values, strict=True)
    )


def minutes(count, start=NOON):
    return list(range(start, start + 60 * count, 60))


@pytest.mark.parametrize("first_seed", [0, 25, 50, 4280, 8230])
def test_a_loggers_life_leaves_exactly_its_readings(tmp_path_factory, first_seed):
    for seed in range(first_seed, first_seed + 25):
        assert live(seed, tmp_path_factory.mktemp("life")) == ([], []), seed


@pytest.mark.parametrize("wrong", [IN_2099, IN_2040, NOON + 200 * DAY, 1_000_000_001])
@pytest.mark.parametrize("place", [0, 1, 40, 41])
def test_no_one_date_deletes_another_reading(tmp_path, wrong, place):
    times = minutes(41)
    times.insert(place, wrong)
    for number, at in enumerate(times):
        following = Following(topic="t", database=tmp_path / "db")
        following.hear("t", {"n": number, "timestamp": at})
        with following.store.changing():
            evict(following.store, 30 * DAY, 1e9)
        following.store.save()
    assert {str(n) for n in range(42) if n != place} <= set(following.cells("n"))
    assert max(seconds(following.readings)) < IN_2099


@pytest.mark.parametrize("wrong", [5, 946_684_800, IN_2040, IN_2099])
@pytest.mark.parametrize("place", [0, 100, 239])
def test_one_wrong_date_drops_no_file_from_a_join(tmp_path, wrong, place):
    for day in range(4):
        times = minutes(240, NOON + DAY * day)
        (tmp_path / f"door{day}.csv").write_text(
            "time,y\n" + "".join(f"{at},{at // 60 % 2}\n" for at in times)
        )
        times[place] = wrong if day == 2 else times[place]
        (tmp_path / f"heat{day}.csv").write_text(table(times, seed=day))
    following = Following(file=tmp_path / "*.csv")
    rows = labelled_rows(following.poll(), columns_of(["level"], rows={"every": "1m"}))
    assert 959 <= len(rows) <= 960
    assert following.follower.skipped[SET_ASIDE] == (wrong in (5, IN_2099))


@pytest.mark.parametrize("start", [60, 946_684_800, NOON])
def test_a_log_that_starts_again_at_the_same_times_keeps_both(tmp_path, start):
    following, log = Following(file=tmp_path / "log.csv"), tmp_path / "log.csv"
    expected = []
    for boot in range(3):
        stamp = lambda at: f"{datetime.fromtimestamp(at, ZoneInfo('UTC')).isoformat()}"  # noqa: E731
        log.write_text(table(minutes(200, start), seed=boot, stamp=stamp))
        expected += cells(read_file(log), "level")
        assert following.cells("level") == expected


def test_a_file_that_is_corrected_and_saved_again_replaces_its_readings(tmp_path):
    following, log = Following(file=tmp_path / "log.csv"), tmp_path / "log.csv"
    lines = table(minutes(200, NOON + 7)).splitlines()[1:]
    log.write_text("time,level,state\n" + "".join(f"{line},\n" for line in lines))
    following.poll()
    lines[50] = lines[50].split(",")[0] + ",99"
    log.write_text("time,level,state\n" + "".join(f"{line},on\n" for line in lines))
    assert following.cells("level") == cells(read_file(log), "level")
    assert following.cells("state") == ["on"] * 200


@pytest.mark.parametrize("dated", [True, False])
def test_a_day_that_repeats_the_values_of_the_last_is_kept(tmp_path, dated):
    following, log = Following(file=tmp_path / "log.csv"), tmp_path / "log.csv"
    for day in range(3):
        if day:
            log.rename(f"{log}-2027010{day}")
        log.write_text(
            table(minutes(1440, NOON + DAY * day), stamp=str if dated else lambda _: "x")
        )
        assert len(following.cells("level")) == 1440 * (day + 1)


@pytest.mark.parametrize("rounds", [1, 2])
def test_a_counter_does_not_make_a_log_without_dates_the_same_as_the_last(tmp_path, rounds):
    following, log = Following(file=tmp_path / "log.csv"), tmp_path / "log.csv"
    for boot in range(2):
        values = np.random.default_rng(boot).normal(size=99).round(rounds)
        lines = (f"{n},{1000 * n},3.3,{value}\n" for n, value in enumerate(values))
        log.write_text("n,ticks,volts,level\n" + "".join(lines))
        assert len(following.cells("level")) == 99 * (boot + 1)


@pytest.mark.parametrize("second", [[0] * 50, [0] * 49 + [1]])
def test_two_sensors_that_mostly_agree_are_not_copies(tmp_path, second):
    for name, states in [("a", [0] * 50), ("b", second)]:
        lines = (f"{at},{state}\n" for at, state in zip(minutes(50), states, strict=True))
        (tmp_path / f"{name}.csv").write_text("time,door\n" + "".join(lines))
    assert len(Following(file=tmp_path / "*.csv").cells("door")) == 100


@pytest.mark.parametrize("dated", [True, False])
def test_daily_files_may_be_packed_renamed_and_copied(tmp_path, dated):
    following, texts = Following(file=tmp_path / "*"), []
    for day in range(3):
        texts.append(
            table(minutes(300, NOON + DAY * day), seed=day, stamp=str if dated else str(day).format)
        )
        (tmp_path / f"day{day}.csv").write_text(texts[-1][:3000])
        following.poll()
    (tmp_path / "day0.csv.gz").write_bytes(gzip.compress(texts[0].encode()))
    (tmp_path / "day0.csv").unlink()
    (tmp_path / "day1.csv").rename(tmp_path / "kept.csv").write_text(texts[1])
    (tmp_path / "day2.csv").write_text(texts[2])
    following.poll()
    shutil.copy(tmp_path / "day2.csv", tmp_path / "copy.csv")
    expected = [float(line.split(",")[1]) for text in texts for line in text.splitlines()[1:]]
    assert sorted(map(float, following.cells("level"))) == sorted(expected)


def test_a_log_that_is_moved_to_any_name_beside_it_is_finished(tmp_path):
    following, log = Following(file=tmp_path / "log.csv"), tmp_path / "log.csv"
    log.write_text("time,n\n1800000000,1\n")
    following.poll()
    log.rename(tmp_path / "log_old.csv").write_text("time,n\n1800000000,1\n1800000060,2\n")
    log.write_text("1800000120,3\n")
    assert following.cells("n") == ["1", "2", "3"]


@pytest.mark.parametrize("step", [1, 60, 1800, 3600])
@pytest.mark.parametrize("way", [1, -1])
def test_the_hour_that_comes_twice_is_told_by_the_order(tmp_path, step, way):
    zone = ZoneInfo("Europe/Berlin")
    times = list(range(SUMMER_ENDS - 10_800, SUMMER_ENDS + 10_800, step))[::way]
    (path := tmp_path / "log.csv").write_text(
        table(times, stamp=lambda at: f"{datetime.fromtimestamp(at, zone):%d.%m.%Y %H:%M:%S}")
    )
    assert seconds(read_file(path, {"timezone": zone.key})) == times


def test_no_file_is_opened_again_for_a_job_or_after_a_restart(tmp_path, monkeypatch):
    for day in range(30):
        (tmp_path / f"{day}.csv").write_text(table(minutes(9, NOON + DAY * day), seed=day))
    following = Following(file=tmp_path / "*.csv", database=tmp_path / "db")
    following.poll().store.save()
    monkeypatch.setattr(files, "open_as_lines", None)
    for each in (following, Following(file=tmp_path / "*.csv", database=tmp_path / "db")):
        assert len(each.cells("level")) == 270


def test_a_bookmark_of_format_1_is_read_on_from(tmp_path):
    log, old = tmp_path / "log.csv", table(minutes(9), stamp=lambda _: "x").encode()
    log.write_bytes(old)
    following = Following(file=log, database=tmp_path / "db")
    store, first = following.poll().store, following.cells("level")
    sums = dict.fromkeys(["checksum", "end_checksum"], zlib.crc32(old))
    bookmark = {"origin": str(log), "seen": [log.stat().st_ino, len(old), log.stat().st_mtime_ns]}
    bookmark |= {"offset": len(old), "reading": "CsvText(...)", "header": ["time", "level"], **sums}
    bookmark |= {"timing": "none", "taken": [{"series": "", "room": "", "records": 9}]}
    store.set_bookmark(following.follower.source.key, str(log), msgpack.packb(bookmark))
    store.save()
    (tmp_path / "log.csv.1").write_text("time,level\nx,7\n")  # as read long ago
    following = Following(file=log, database=tmp_path / "db")
    assert following.cells("level") == first
    (tmp_path / "log.csv.1").rename(tmp_path / "log.csv.2")
    log.rename(tmp_path / "log.csv.1").write_bytes(old + b"x,1\n")
    log.write_text("x,2\n")
    assert following.cells("level") == [*first, "1", "2"]


def test_a_sources_key_is_that_of_format_1():
    assert Source(file="/logs/a.csv", dates="day-first").key == "a144407ef0fcb280"


def test_a_switch_that_goes_to_and_fro_keeps_each_days_log(tmp_path):
    following, log = Following(file=tmp_path / "log.csv"), tmp_path / "log.csv"
    for day in range(3):
        lines = (f"09:{n:02}:{day:02},{['open', 'closed'][n % 2]}\n" for n in range(30))
        log.write_text("time,door\n" + "".join(lines))
        assert len(following.cells("door")) == 30 * (day + 1)


def test_a_copy_that_is_brought_up_to_date_counts_once(tmp_path):
    following, text = Following(file=tmp_path / "*.csv"), table(minutes(600)).splitlines(True)
    for lines in (200, 400, 600):
        (tmp_path / "log.csv").write_text("".join(text[: lines + 1]))
        following.poll()
        shutil.copy(tmp_path / "log.csv", tmp_path / "backup.csv")
        assert len(following.cells("level")) == lines


def test_a_wider_pattern_reads_nothing_again(tmp_path):
    for seed, name in enumerate(["log.csv.1", "log.csv"]):
        (tmp_path / name).write_text(table(minutes(99), seed=seed, stamp=lambda _: "x"))
    for pattern in ("log.csv", "*.csv"):
        following = Following(file=tmp_path / pattern, database=tmp_path / "db")
        assert len(following.cells("level")) == 198
        following.store.save()


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("level", "Level"),
        lambda text: text.replace(",0.126\n", ",99.5\n"),
        lambda text: text.replace(f"\n{NOON + 600},", f"\nread failed,level\n{NOON + 600},"),
    ],
)
def test_an_edit_and_its_undoing_each_leave_the_files_readings(tmp_path, edit):
    following, text = Following(file=tmp_path / "log.csv"), table(minutes(200))
    for version in (text, edit(text), text):
        (tmp_path / "log.csv").write_text(version)
        found = following.cells("level")
        assert found == cells(read_file(tmp_path / "log.csv"), "level") or "Level" in version
        assert len(found) == 200


def test_a_file_that_gains_a_column_of_rooms_counts_once(tmp_path):
    following, log = Following(file=tmp_path / "log.csv"), tmp_path / "log.csv"
    log.write_text(text := table(minutes(200)))
    following.poll()
    lines = (f"{line},{'ab'[n % 2]}\n" for n, line in enumerate(text.splitlines()[1:]))
    log.write_text("time,level,room\n" + "".join(lines))
    assert (len(following.cells("level")), len(following.cells("level", "a"))) == (200, 100)


@pytest.fixture
def database(tmp_path):
    with closing(sqlite3.connect(tmp_path / "db", isolation_level=None)) as database:
        database.execute("CREATE TABLE log (time, level, state)")
        with database:
            database.execute("BEGIN")
            rows = ((NOON + n, n * n % 1009) for n in range(30_000))
            database.executemany("INSERT INTO log VALUES (?, ?, NULL)", rows)
        yield database


@pytest.mark.parametrize("order_by", ["rowid", "time"])
def test_a_table_is_not_locked_while_its_rows_are_stored(tmp_path, database, monkeypatch, order_by):
    following = Following(sqlite=tmp_path / "db", table="log", order_by=order_by)
    append, written = following.store.append, []
    database.execute("PRAGMA busy_timeout = 0")

    def append_while_its_owner_writes(*arguments, **options):
        if len(written) < 3:
            written.append(database.execute("INSERT INTO log VALUES (?, 1, 'on')", [NOON * 1.1]))
        append(*arguments, **options)

    monkeypatch.setattr(following.store, "append", append_while_its_owner_writes)
    assert len(following.cells("level")) == 30_003


def test_a_job_looks_again_at_only_a_tables_newest_rows(tmp_path, database, monkeypatch):
    following, fetched = Following(sqlite=tmp_path / "db", table="log", recheck_rows=500), []
    following.poll()
    page = foreign_database.ForeignTable.page

    def counted(*arguments):
        fetched.extend(rows := page(*arguments))
        return rows

    monkeypatch.setattr(foreign_database.ForeignTable, "page", counted)
    version = following.store.version
    assert following.poll().store.version == version
    database.execute("UPDATE log SET state = 'on' WHERE rowid > 29990")
    assert following.cells("state") == [""] * 29_990 + ["on"] * 10
    assert len(fetched) < 1600


def test_a_tables_bookmark_of_format_1_is_read_on_from(tmp_path, database):
    following = Following(sqlite=tmp_path / "db", table="log", recheck_rows=0)
    store, source = following.poll().store, following.follower.source
    last = (30_000, NOON + 29_999, 29_999**2 % 1009, None)
    bookmark = {"key": 30_000, "rows": 1, "checksum": zlib.crc32(repr(last).encode()), "total": 0}
    store.set_bookmark(source.key, source.name, msgpack.packb(bookmark))
    database.execute("INSERT INTO log VALUES (?, 1, 'on')", [NOON + 30_000])
    version = store.version
    assert len(following.cells("level")) == 30_001
    assert store.version - version < 20


def test_a_live_database_behind_a_link_gives_its_newest_rows(tmp_path, database):
    database.execute("PRAGMA journal_mode = WAL")
    database.execute("INSERT INTO log VALUES (?, 1, 'on')", [NOON + 30_000])
    (tmp_path / "link").symlink_to(tmp_path / "db")
    assert Following(sqlite=tmp_path / "link", table="log").cells("state")[-1] == "on"


def test_a_correction_to_most_of_a_tables_rows_replaces_them(tmp_path, database):
    following = Following(sqlite=tmp_path / "db", table="log")
    following.poll()
    database.execute("UPDATE log SET level = -1 WHERE rowid > 26000")
    levels = following.cells("level")
    assert (len(levels), levels.count("-1")) == (30_000, 4000)
