"""An agent sleeps until its files and tables change, and misses no change for that."""

import sqlite3
from contextlib import closing

import pytest

from edge_agent.sources import lookout, notices
from edge_agent.sources.intake import POLL_SECONDS
from tests.support.sources import NOON, Following, cells


@pytest.fixture(autouse=True)
def _only_notices_tell(monkeypatch):
    monkeypatch.setattr(notices, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(lookout, "SEARCH_SECONDS", 3600)


def write(path, level, mode="a"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open(mode) as file:
        file.write("time,level\n" * (not file.tell()) + f"{NOON + level},{level}\n")


def wake_until_it_has(following, levels):
    while sorted(cells(following.readings, "level")) != list(levels):
        assert following.bell.wait(10)
        following.bell.clear()
        following.sensing.poll()


def rotate(log):
    with log.open("a") as still_open:
        log.rename(log.with_suffix(".csv.1"))
        write(log, 3)
        still_open.write(f"{NOON + 2},2\n")


def replace(log):
    write(log.with_suffix(".tmp"), 2)
    log.with_suffix(".tmp").replace(log)


CHANGES = {
    "added to": ("a/log.csv", lambda log: write(log, 2), "12"),
    "emptied": ("a/log.csv", lambda log: write(log, 2, "w"), "12"),
    "replaced": ("a/log.csv", replace, "12"),
    "rotated": ("a/log.csv", rotate, "123"),
    "behind a link": ("links/log.csv", lambda log: write(log, 2), "12"),
    "replaced behind a link": ("links/log.csv", replace, "12"),
    "a new file": ("a/*.csv", lambda log: write(log.with_stem("next"), 2), "12"),
    "a new room": ("{room}/log.csv", lambda log: write(log.parents[1] / "b/log.csv", 2), "12"),
    "deep down": ("**/*.csv", lambda log: write(log.parent / "b/c/log.csv", 2), "12"),
}


@pytest.mark.parametrize("kind", CHANGES)
def test_a_change_to_a_file_rings_the_bell(tmp_path, kind):
    name, change, levels = CHANGES[kind]
    write(log := tmp_path / "a/log.csv", 1)
    if name.startswith("links"):
        (tmp_path / "links").mkdir()
        (tmp_path / name).symlink_to(log)
    following = Following(file=tmp_path / name)
    with following.sensing.running():
        following.sensing.poll()
        assert following.sensing.pause > 60
        change(log)
        wake_until_it_has(following, levels)


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_a_table_is_looked_at_for_a_while_after_it_rings_the_bell(tmp_path, journal):
    with closing(sqlite3.connect(tmp_path / "db", isolation_level=None)) as database:
        database.executescript(f"PRAGMA journal_mode = {journal}; CREATE TABLE log (time, level)")
        following = Following(sqlite=tmp_path / "db", table="log")
        with following.sensing.running():
            following.sensing.poll()
            following.follower._stirred_at -= 60
            assert following.follower.pause > 60
            database.execute("INSERT INTO log VALUES (?, 1)", [NOON])
            wake_until_it_has(following, "1")
            assert following.sensing.pause <= POLL_SECONDS


def test_what_the_kernel_does_not_report_is_polled(tmp_path, monkeypatch):
    monkeypatch.setattr(notices.Notices, "watch", lambda *_: 1)  # as on a network share
    write(log := tmp_path / "log.csv", 1)
    following = Following(file=log)
    following.poll()
    write(log, 2)
    assert following.follower.pause > 60
    following.poll()
    assert following.follower.pause == POLL_SECONDS
    write(log, 3)
    following.follower.poll()
    assert cells(following.readings, "level") == list("123")


def test_a_folder_that_cannot_be_watched_is_polled(tmp_path):
    following = Following(file=tmp_path / "later/log.csv")
    with following.sensing.running():
        following.sensing.poll()
        assert following.sensing.pause <= POLL_SECONDS
        write(tmp_path / "later/log.csv", 1)
        following.follower.poll()
    assert cells(following.readings, "level") == ["1"]
