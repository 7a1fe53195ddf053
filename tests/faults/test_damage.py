"""A damaged database is reported, left as it is, and never gives budget back."""

import random
import shutil
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from coordinator.fleet import Fleet
from coordinator.fleet_settings import FleetSettings
from edge_agent.budget.ledger import Ledger
from edge_agent.budget.statement import statement
from edge_agent.state import StateDirectory
from fedmq_core import watchman
from fedmq_core.broker_access import BrokerAccess
from fedmq_core.damage import REMEDIES, Damaged
from fedmq_core.database import open_database, verify
from fedmq_core.errors import UserError
from tests.faults.damages import DAMAGES, VITAL, flip, page_size, read
from tests.support.data import task, write_readings
from tests.support.format_sample import enrol, simulation_of
from tests.support.sources import Following
from tests.support.waiting import wait_for


@pytest.fixture(scope="module")
def used(tmp_path_factory):
    """A fleet and its one device in one folder, after a job. Neither has been closed."""
    folder = tmp_path_factory.mktemp("used")
    settings = FleetSettings(name="used", broker=BrokerAccess(url="mqtt://memory"))
    fleet, state = Fleet.create(folder, settings), StateDirectory(folder)
    simulation, log = simulation_of(fleet), write_readings(folder / "log.csv", 2000)
    enrol(simulation, state, "a", {"data": str(log)})
    state.labels().add("state", "idle", None, 0, 10**6)
    readings = Following(file=log, database=state.readings_file).poll()
    readings.store.save()
    simulation.connect(state.agent(state.credentials(), state.settings_with({}), readings.current))
    job = fleet.jobs.submit(task(rounds=2))
    while fleet.jobs.state(job) != "done":
        simulation.step()
    return folder, simulation


@pytest.fixture
def copy(used, tmp_path):
    """As a power cut would leave it."""
    return shutil.copytree(used[0], tmp_path / "copy")


def at_rest(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return path


def contents(path):
    names = read(path, "SELECT name FROM sqlite_master WHERE type = 'table'")
    return {it: read(path, f"SELECT * FROM {it}") for (it,) in names if it != "sqlite_sequence"}


def spent(state):
    settings = state.settings_with({})
    ledger = Ledger(state.ledger_database(), settings, "used")
    return {span["epsilon"] for span in statement(ledger, state.readings(settings))["rows"]}


@pytest.mark.parametrize("name", VITAL)
def test_each_damage_is_named_with_its_remedy_and_left_alone(copy, name):
    path = at_rest(copy / name)
    verify(path)
    whole = path.read_bytes()
    for damage in DAMAGES.values():
        path.write_bytes(whole)
        damage(path)
        damaged = path.read_bytes()
        with pytest.raises(Damaged) as error:
            verify(path)
        assert str(error.value).startswith(f"{path} is damaged: ")
        assert str(error.value).endswith(REMEDIES[name])
        assert path.read_bytes() == damaged


def test_no_flipped_bit_changes_a_ledger_unnoticed(copy):
    path = at_rest(copy / "ledger.db")
    whole, size, records = path.read_bytes(), page_size(path), contents(path)
    generator = random.Random(0)
    headers = [at for at in range(len(whole)) if at % size < 12]
    filled = [at for at, byte in enumerate(whole) if byte]
    noticed = 0
    for at in [*generator.sample(headers, 50), *generator.sample(filled, 250)]:
        flip(path, at, bit := generator.randrange(8))
        try:
            verify(path)
        except UserError:
            noticed += 1
        else:
            assert contents(path) == records, (at, bit)
        flip(path, at, bit)
    assert noticed > 150


@pytest.mark.parametrize("name", ["ledger.db", "coordinator.db"])
@pytest.mark.parametrize("damage", [Path.unlink, DAMAGES["cut in half"], DAMAGES["zeroed header"]])
def test_a_lost_wal_file_undoes_no_commit(used, copy, name, damage):
    damage(copy / f"{name}-wal")
    verify(copy / name)
    with closing(sqlite3.connect(used[0] / name)) as original:
        query = f"SELECT * FROM {VITAL[name]}"
        assert read(at_rest(copy / name), query) == original.execute(query).fetchall() != []


def test_another_program_cannot_change_a_ledger(copy):
    with closing(sqlite3.connect(copy / "ledger.db")) as ledger, pytest.raises(sqlite3.Error):
        ledger.execute("DELETE FROM total_spending")


@pytest.mark.parametrize("also_gone", [None, "device.key", "fleet.toml"])
def test_no_token_gives_a_fresh_budget(used, copy, also_gone):
    state, ledger, invite = StateDirectory(copy), at_rest(copy / "ledger.db"), used[1].invite
    assert spent(state) == {3}
    if also_gone:
        (copy / also_gone).unlink()
    DAMAGES["emptied"](ledger)
    with pytest.raises(Damaged):
        state.applying_with(invite("a"))
    assert ledger.read_bytes() == b""

    ledger.unlink()
    state.applying_with(invite("another-name")).redeemed()
    settings = state.settings_with({})
    feeds = state.readings(settings).feeds
    Ledger(state.ledger_database(), settings, "used").note_files(feeds)
    assert spent(state) == {settings.lifetime_epsilon}


@pytest.mark.parametrize("damage", [Path.unlink, *DAMAGES.values()])
def test_damage_is_found_behind_an_open_connection(copy, monkeypatch, damage):
    monkeypatch.setattr(watchman, "BYTES_A_SECOND", 10**15)
    path = at_rest(copy / "ledger.db")
    with closing(StateDirectory(copy).ledger_database()):
        guard = watchman.Watchman([path])
        guard.tick()
        damage(path)
        with pytest.raises(Damaged):
            guard.tick()


def test_keeping_watch_touches_no_file(copy, monkeypatch):
    def changed_at():
        return {path: path.stat().st_ctime_ns for path in copy.iterdir()}

    monkeypatch.setattr(watchman, "BYTES_A_SECOND", 10**15)
    with closing(StateDirectory(copy).ledger_database()):
        guard, before = watchman.Watchman([copy / "ledger.db"]), changed_at()
        for _ in range(50):  # for longer than a tick of the kernel's clock
            guard.tick()
        assert changed_at() == before


def test_the_seal_holds_through_every_kind_of_change(tmp_path):
    path, first = tmp_path / "any.db", "CREATE TABLE t (k INTEGER PRIMARY KEY, r REAL, t TEXT, b)"
    with closing(open_database(path, [first], create=True)) as database:
        for value in (None, 3, 3.0, -0.0, float("inf"), float("nan"), 2**62, "7", "é", b"\xff"):
            database.execute("INSERT INTO t VALUES (NULL, ?1, ?1, ?1)", (value,))
            database.execute("REPLACE INTO t VALUES (1, ?1, ?1, ?1)", (value,))
            upsert = "INSERT INTO t (k) VALUES (2) ON CONFLICT DO UPDATE SET r = ?1, t = ?1, b = ?1"
            database.execute(upsert, (value,))
            verify(path)
        with closing(open_database(path, [first, "ALTER TABLE t ADD c DEFAULT 2"], create=False)):
            database.execute("UPDATE t SET r = 1")  # as a daemon would that is yet to be upgraded
        database.execute("VACUUM")
        verify(path)
        database.execute("DELETE FROM t")
        verify(path)


@pytest.mark.parametrize("kind", ["REAL", "INTEGER"])
@pytest.mark.parametrize("look_alike", ["x''", "''", "NULL"])
def test_a_zero_that_has_changed_its_type_breaks_the_seal(tmp_path, kind, look_alike):
    path = tmp_path / "any.db"
    with closing(open_database(path, [f"CREATE TABLE t (cell {kind})"], create=True)) as database:
        database.execute("INSERT INTO t VALUES (0)")
        total = database.value("SELECT total FROM seal")
        database.execute(f"UPDATE t SET cell = {look_alike}")
        database.execute("UPDATE seal SET total = ?", (total,))
    with pytest.raises(UserError, match="checksum"):
        verify(path)


def test_a_lost_ledger_writes_off_what_was_logged_while_the_agent_was_down(fleet):
    fleet.bring_up()
    state, log = StateDirectory(fleet.folder / "a"), write_readings(fleet.folder / "a.csv", 1000)
    lines = log.read_text().splitlines(keepends=True)
    log.write_text("".join(lines[:100]))
    fleet.join("a", fleet.fedmq("invite", "a").stdout, "--data", log)
    Following(file=log, database=state.readings_file).poll().store.save()
    log.write_text("".join(lines))
    (state.path / "ledger.db").unlink()
    fleet.join("a", fleet.fedmq("replace", "a").stdout)
    fleet.start_agent("a")
    wait_for(lambda: read(state.path / "ledger.db", "SELECT * FROM undated_files"))
    fleet.signal(signal.SIGTERM, "a")
    fleet.processes["a"].wait(10)
    assert spent(state) == {state.settings_with({}).lifetime_epsilon}
