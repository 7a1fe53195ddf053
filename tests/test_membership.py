"""Revoking, replacing, cloning, new keys, and backups."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from coordinator.backup import back_up, restore
from coordinator.coordinator import Superseded
from coordinator.fleet import Fleet
from coordinator.fleet_settings import FleetSettings
from edge_agent.state import StateDirectory
from fedmq_core.broker_access import BrokerAccess
from fedmq_core.errors import UserError
from fedmq_core.files import own_directory
from fedmq_core.protocol.frames import frame
from fedmq_core.protocol.keys import PrivateKeys
from fedmq_core.protocol.messages import Handover
from tests.support.data import readings, task, write_readings
from tests.support.fleets import run
from tests.support.format_sample import enrol
from tests.support.memory import TOPICS, MemoryFleet, body, device_of, kind
from tests.support.sources import Following
from tests.support.waiting import wait_for


class StoredFleet(MemoryFleet):
    """With real directories. `operator` opens the fleet's as another process would."""

    def __init__(self, folder):
        super().__init__(folder)
        settings = FleetSettings(name="simulation", broker=BrokerAccess(url="mqtt://memory"))
        self.path = Fleet.create(folder / "fleet", settings).path
        self.reopen()

    @property
    def operator(self):
        return Fleet(self.path)

    def reopen(self):
        fleet = self.operator
        fleet.database.execute("PRAGMA synchronous = OFF")
        self.keys, self.database, self.jobs = fleet.keys, fleet.database, fleet.jobs
        self.start_coordinator()

    def step(self):
        try:
            super().step()
        except Superseded:
            self.reopen()

    def join(self, name, home=None, data=None):
        state = StateDirectory(self.folder / (home or name))
        state.path.mkdir(exist_ok=True)
        data = data or write_readings(self.folder / f"{name}.csv", seed=len(self.agents))
        enrol(self, state, name, {"data": str(data)})
        self.connect(self.boot(home or name))

    def boot(self, home):
        state = StateDirectory(self.folder / home)
        settings = state.settings_with({})
        return state.agent(state.credentials(), settings, Following(*settings.sources).poll)

    def listed(self, key="online"):
        self.run_for(20)
        return [it["name"] for it in self.operator.devices.report(True)["devices"] if it[key]]

    def answers(self):
        """How many answered each round of a job."""
        return {each.answers for each in self.jobs.rounds.closed(self.train(task(rounds=2)).id)}

    def events(self, name):
        events = (json.loads(it.payload) for it in self.sent if it.topic == TOPICS.events)
        return [event["device"] for event in events if event["event"] == name]


@pytest.fixture
def stored(tmp_path):
    fleet = StoredFleet(tmp_path)
    for name in "abcd":
        fleet.join(name)
    return fleet


@pytest.mark.parametrize("moment", ["set_up", "query", "unmask"])
def test_a_revoked_device_holds_up_no_round_and_is_in_no_later_one(stored, moment):
    stored.lose(moment, "a")
    job = stored.jobs.submit(task())
    stored.run_until(lambda: stored.sent_of(moment))
    stored.operator.devices.revoke(["a"])
    stored.heal()
    before = len(stored.sent)
    assert stored.finish(job).state == "done"
    first, *later = stored.jobs.rounds.closed(job)
    assert (first.outcome, {each.cohort for each in later}) == ("counted", {3})
    assert first.seconds < 1
    stored.connect(stored.boot("a"))
    stored.reopen()
    assert stored.listed() == ["b", "c", "d"]
    assert not any(it.topic == TOPICS.device("a", "down") for it in stored.sent[before:])
    with pytest.raises(UserError, match="nothing was changed"):
        stored.operator.devices.revoke(["b", "e"])


@pytest.mark.parametrize("dated", [False, True])
def test_a_replacement_has_budget_only_for_its_new_readings(tmp_path, dated):
    fleet, log = StoredFleet(tmp_path), tmp_path / "log.csv"

    def write(seed, start):
        rows = enumerate(zip(*readings(1000, seed), strict=True))
        with log.open("a") as file:
            for at, ((a, b, c), label) in rows:
                print(
                    start + 1200 * at if dated else "x",
                    a,
                    b,
                    c,
                    task().classes[label],
                    sep=",",
                    file=file,
                )

    log.write_text("time,pressure,vibration,temperature,state\n")
    write(0, 1_700_000_000)
    fleet.join("a", data=log)
    fleet.join("a", data=log)  # the same card keeps its ledger
    assert fleet.train(task()).state == "done"
    fleet.join("a", home="new card", data=log)
    assert "too little privacy budget" in fleet.train(task()).note
    write(1, 3_000_000_000)
    assert fleet.train(task()).state == "done"
    assert "too little privacy budget" in fleet.train(task(privacy={"unit": "device"})).note


def test_a_clone_is_reported_and_counts_once_until_it_is_a_device_of_its_own(stored):
    shutil.copytree(stored.folder / "a", stored.folder / "copy")
    clone, spoken = stored.boot("copy"), []

    def to_both(packet):
        replies = clone.receive(packet, stored.now) if packet.topic in clone.subscriptions else []
        spoken.extend(replies)
        return [packet, *replies]

    stored.tamper = to_both
    stored.deliver(clone.connected(stored.now))
    assert stored.listed("cloned") == stored.events("cloned") == ["a"]
    assert stored.answers() == {4}
    updates = [
        it for it in [*spoken, *stored.sent] if kind(it) == "update" and device_of(it) == "a"
    ]
    assert len(updates) == stored.jobs.report(1).rounds
    stored.run_for(2000)
    assert stored.listed("cloned") == stored.events("cloned") == ["a"]

    stored.heal()
    stored.join("e", home="copy")
    stored.run_for(1000)
    assert (stored.listed("cloned"), stored.answers()) == ([], {5})


def test_a_restart_with_a_repeated_roll_call_is_no_clone(stored):
    stored.listed()
    stored.agents[TOPICS.device("a", "down")] = stored.boot("a")
    stored.deliver([it for it in stored.sent_of("roll_call") if device_of(it) == "a"][-1:])
    stored.run_for(400)
    assert (stored.events("cloned"), stored.answers()) == ([], {4})


def test_a_device_that_was_away_while_all_keys_changed_rejoins_unaided(stored):
    old = stored.operator.devices.keys()
    stored.cut_off.add("a")
    for _ in range(3):
        stored.operator.devices.ask_to_rekey(list("abcd"))
        stored.operator.rotate_keys()
        assert stored.listed("rekey_due") == ["a"]
    stored.heal()
    stored.connect(stored.boot("a"))
    assert stored.listed("rekey_due") == []
    assert all(keys != old[name] for name, keys in stored.operator.devices.keys().items())
    stored.connect(stored.boot("b"))
    assert stored.answers() == {4}


def test_keys_may_change_in_a_job_and_a_handover_may_be_lost(stored):
    job = stored.jobs.submit(task(rounds=10))
    stored.run_until(lambda: stored.jobs.report(job).round == 3)
    stored.operator.rotate_keys()
    stored.operator.devices.ask_to_rekey(["a"])
    stored.lose("handover", *"abcd")
    stored.run_for(10)
    stored.heal()
    assert stored.finish(job).round == 10
    stored.operator.devices.ask_to_rekey(["b"])
    stored.lose("handover", "b")
    stored.run_for(10)
    stored.heal()
    stored.run_for(400)
    assert (stored.listed("rekey_due"), stored.answers()) == ([], {4})


def test_only_the_keys_in_use_can_name_their_successor(stored):
    state = StateDirectory(stored.folder / "a")
    retired, stranger = state.keys(), PrivateKeys.generate()
    stored.operator.devices.ask_to_rekey(["a"])
    stored.listed()
    (link,) = stranger.successor().lineage
    for lineage in (retired.successor().lineage, [link.replace(previous=state.keys().public)]):
        stored.deliver(
            frame(
                TOPICS.device("a", "up"),
                Handover(lineage=lineage).pack(),
                stranger,
                stranger.public,
            )
        )
    forged = Handover(lineage=[link.replace(previous=stored.keys.public)])
    stored.deliver(frame(TOPICS.device("a", "down"), forged.pack(), stranger, state.keys().public))
    assert stored.operator.devices.keys()["a"] == state.keys().public
    assert state.membership().coordinator == stored.keys.public


@pytest.mark.parametrize("loss", [None, "the database", "the disk"])
def test_a_restore_reuses_no_number_and_lists_whom_it_readmits(stored, loss):
    backup = stored.folder / "backup"
    stored.train(task(rounds=1))
    running = stored.jobs.submit(task())
    stored.run_until(lambda: stored.jobs.report(running).round == 2)
    stored.operator.login_store.add_reader("eve")
    back_up(stored.operator, backup)
    stored.operator.login_store.remove_reader("eve")
    stored.finish(running)
    stored.operator.devices.revoke(["a"])
    stored.operator.devices.ask_to_rekey(["b"])
    stored.join("e")
    last = stored.train(task(rounds=1))
    used = stored.jobs.rounds.closed(last.id)[-1].number
    if loss:
        stored.database.close()
        shutil.rmtree(stored.path) if loss == "the disk" else damage(stored.path / "coordinator.db")

    restored = restore(backup, stored.path)
    if loss:
        stored.reopen()
    assert restored == (
        (list("abcd"), [], [running], ["eve"]) if loss else (["a"], ["e"], [running], [])
    )
    assert stored.operator.login_store.readers() == restored.readers
    stored.cut_off = set("bcd")  # so that no device tells of the newest round
    job = stored.jobs.submit(task(rounds=1, round={"min_devices": 1}))
    report = stored.finish(job)
    assert (job > last.id, report.model_version > last.model_version) == (True, True)
    assert stored.jobs.rounds.closed(job)[0].number > used
    stored.heal()
    stored.run_for(400)
    assert stored.listed() == list("abcd")


def damage(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    path.write_bytes(b"junk" * 2000)


def test_a_running_coordinator_is_backed_up_and_restored_by_command(fleet):
    fleet.bring_up()
    fleet.add_agents(["a", "b"])
    backup = fleet.folder / "backup"
    fleet.fedmq("backup", backup)
    assert backup.stat().st_mode & 0o077 == 0
    first = fleet.train(task(rounds=1), "--wait")
    fleet.fedmq("revoke", "a")
    fleet.fedmq("rotate", "--coordinator")
    wait_for(lambda: "coordinator has new keys" in fleet.log("b"))
    assert "stay out: a\n" in fleet.fedmq("restore", backup).stdout
    assert fleet.train(task(rounds=1, round={"min_devices": 2}), "--wait")["id"] > first["id"]
    assert "fedmq backup" in fleet.fedmq("restore", fleet.folder / "a.csv", fails=True).stderr
    run("fedmq", "init", "--fleet", fleet.folder / "other")
    assert (
        "holds another fleet"
        in run("fedmq", "restore", backup, "--fleet", fleet.folder / "other", fails=True).stderr
    )


def test_statuses_come_back_after_the_broker_has_lost_them(stored):
    stored.operator.devices.revoke(["a"])
    stored.cut_off.add("b")
    stored.listed()
    stored.sent.clear()
    stored.deliver(stored.coordinator.connected(stored.now))
    stored.run_for(1000)
    spoken_for = [(device_of(it), json.loads(it.payload)) for it in stored.sent if it.retain]
    offline = {"format": 1, "online": False}
    assert spoken_for == [("a", offline | {"revoked": True}), ("b", offline)]


def test_a_restore_keeps_the_newest_keys_and_all_that_it_replaces(stored):
    back_up(stored.operator, backup := stored.folder / "backup")
    stored.train(task(rounds=1))
    stored.operator.rotate_keys()
    newest = stored.operator.keys.public
    (stored.path / "coordinator.toml").unlink()
    for _ in range(2):
        restore(backup, stored.path)
    assert stored.operator.keys.public == newest
    with closing(sqlite3.connect(stored.path / "coordinator.db.before-restore-1")) as kept:
        assert kept.execute("SELECT count(*) FROM jobs").fetchone() == (1,)
    namesake = Fleet.create(stored.folder / "namesake", stored.operator.settings)
    with pytest.raises(UserError, match="another fleet"):
        restore(backup, namesake.path)
    (stored.path / "coordinator.db").unlink()
    with own_directory(stored.path, "a coordinator"), pytest.raises(UserError, match="Stop it"):
        restore(backup, stored.path)


def test_a_spare_copy_of_a_revoked_card_has_no_budget_for_the_old_readings(stored):
    shutil.copytree(stored.folder / "a", stored.folder / "spare")
    stored.operator.devices.revoke(["a"])
    stored.join("a", home="spare", data=stored.folder / "a.csv")
    assert stored.answers() == {3}


def test_a_clone_that_nobody_has_told_to_stand_by_never_answers_under_the_same_masks(stored):
    job = stored.jobs.submit(task(rounds=8))
    stored.run_until(lambda: stored.jobs.report(job).round == 1)
    shutil.copytree(stored.folder / "a", stored.folder / "copy")
    stored.run_until(lambda: stored.jobs.report(job).round == 3)
    clone, spoken, since = stored.boot("copy"), [], len(stored.sent)
    clone.receive(
        [it for it in stored.sent_of("roll_call") if device_of(it) == "a"][-1], stored.now
    )
    stored.run_until(lambda: stored.jobs.report(job).round == 4)
    stored.connect(stored.boot("a"))  # so that the next question comes in full
    stored.finish(job)
    for packet in stored.sent[since:]:
        spoken += clone.receive(packet, stored.now)
    assert "update" not in map(kind, spoken)
    assert clone.dropped["unsafe"] > 0


def test_a_device_keeps_its_models_and_its_place_through_new_keys_and_a_bad_token(stored):
    stored.train(task())
    stored.operator.registry.promote(1)
    stored.listed()
    stored.lose("deployment", "a")
    stored.operator.rotate_keys()
    stored.listed()
    (stored.folder / "a/token").write_text(stored.invite("other").token())
    stored.connect(agent := stored.boot("a"))
    assert (list(agent.shelf.models), stored.listed()) == (["state"], list("abcd"))


def test_no_round_opens_on_keys_that_are_about_to_go(stored):
    stored.lose("rekey", "a")
    stored.operator.devices.ask_to_rekey(["a"])
    job = stored.jobs.submit(task())
    stored.run_until(lambda: stored.sent_of("rekey"))
    stored.heal()
    stored.run_until(lambda: stored.sent_of("set_up"))
    stored.deliver(stored.sent_of("rekey")[:1])
    stored.finish(job)
    assert {each.answers for each in stored.jobs.rounds.closed(job)} == {4}
    assert stored.events("rekeyed") == ["a"]


def test_a_repeated_frame_for_former_keys_does_not_disturb_a_job(stored):
    stored.listed()
    old_call = next(it for it in stored.sent_of("roll_call") if device_of(it) == "a")
    stored.operator.devices.ask_to_rekey(["a"])
    stored.listed()
    stored.tamper = lambda packet: [packet, *[old_call] * (kind(packet) == "query")]
    stored.train(task(rounds=2))
    updates = [body(packet) for packet in stored.sent_of("update") if device_of(packet) == "a"]
    assert len({update["key"] for update in updates}) == 1 < len(updates)
