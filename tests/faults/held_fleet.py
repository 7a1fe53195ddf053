"""Real processes on Mosquitto, whose job a test can hold in any phase."""

import signal
from contextlib import closing, contextmanager, suppress
from functools import cache
from typing import get_args

import pytest

from coordinator.reports import ENDED
from coordinator.strategies.plan import Stage
from edge_agent.budget.job_accounts import JobAccounts
from edge_agent.state import StateDirectory
from tests.faults.sieve import Sieve
from tests.support.data import accuracy, task
from tests.support.fleets import RealFleet
from tests.support.mosquitto import Mosquitto
from tests.support.waiting import wait_for

EXCHANGES = ["set_up", "query", "unmask"]
STAGES = [stage for stage in get_args(Stage) if stage != "drill"]
PHASES = ["waiting", *EXCHANGES, "between rounds", *STAGES, "deployment"]


@contextmanager
def held_fleet(folder, devices):
    fleet = HeldFleet(folder, devices)
    try:
        fleet.bring_up(fleet.mosquitto)
        fleet.add_agents(fleet.names, "--broker", fleet.sieve.url, lifetime_epsilon=100)
        yield fleet
    finally:
        fleet.mosquitto.stop()
        fleet.sieve.shutdown()
        fleet.sieve.server_close()
        fleet.stop_all()


class HeldFleet(RealFleet):
    def __init__(self, folder, devices):
        super().__init__(folder)
        self.names = [f"d{number}" for number in range(devices)]
        self.mosquitto = Mosquitto(folder)
        self.sieve = Sieve(self.mosquitto.port)
        self.job = None

    def report(self):
        return self.stored.jobs.report(self.job)

    def rounds(self):
        return self.stored.jobs.rounds.closed(self.job)

    def start_job(self, **sections):
        """Each has a name of its own, so that its model goes live."""
        self.task = task(name=f"task after {self.job}", **sections)
        self.job = self.train(self.task)["id"]

    def start_job_and_hold(self, phase, devices=None, **round_rules):
        """Returns once `devices`, or all, are being kept from the message that would end it."""
        devices = set(devices or self.names)
        self.hold(phase, devices)
        self.start_job(round={"pause": 0.3 * (phase == "between rounds"), **round_rules})
        if phase == "between rounds":
            wait_for(self._freeze_between_rounds)
        else:
            self.wait_until_held(devices)
        if phase == "waiting":
            wait_for(lambda: "waiting for devices" in (self.report().note or ""))

    def hold(self, phase, devices):
        query = "SELECT stage FROM rounds WHERE number = ?"
        stage_of = cache(lambda number: self.stored.database.value(query, number))

        def belongs(message):
            kind = message["type"]
            if phase == "waiting":
                return kind == "roll_call" and "job" in message
            if phase in STAGES:
                return kind == "query" and stage_of(message["round"]) == phase
            return kind == phase

        self.sieve.caught.clear()
        self.sieve.catches = lambda device, message: device in devices and belongs(message)

    def wait_until_held(self, devices):
        wait_for(lambda: {device for device, _ in self.sieve.caught} == set(devices))

    def let_go(self):
        self.sieve.catches = lambda *_: False
        self.signal(signal.SIGCONT, "coordinator")

    def _freeze_between_rounds(self):
        def is_between():
            report = self.report()
            return report.round and report.rounds == len(self.rounds())

        if is_between():
            self.signal(signal.SIGSTOP, "coordinator")
            if is_between():
                return True
            self.signal(signal.SIGCONT, "coordinator")
        return False

    def finish(self, most_rounds_lost):
        """The job must end as if little had happened."""
        wait_for(lambda: self.report().state in ENDED, 180)
        report, rounds = self.report(), self.rounds()
        lost = [each for each in rounds if each.outcome != "counted"]
        assert report.state == "done", report.note
        assert len(lost) <= most_rounds_lost, lost
        assert report.round >= report.planned_rounds - len(lost)
        assert report.epsilon <= self.task.guarantee.epsilon
        assert accuracy(self.stored.jobs.model(self.job)) > 0.85
        for name in self.names:
            self._check_charges(name)
        return rounds

    def _check_charges(self, name):
        with closing(StateDirectory(self.folder / name).ledger_database()) as ledger:
            accounts = [each for _, each in JobAccounts(ledger) if each.job == self.job]
        answered = {
            reply["round"]
            for device, reply in self.sieve.replies
            if (device, reply["type"], reply.get("job")) == (name, "update", self.job)
        }
        assert len(answered) <= sum(each.rounds for each in accounts)
        assert sum(each.total for each in accounts) <= self.task.guarantee.budget

    def check_retained_status(self):
        """What a newcomer is told: that all are there, and hold the newest model."""
        topics = [f"{self.stored.settings.name}/status", *(f"/{it}/status" for it in self.names)]

        def is_right():
            with self.watcher() as watcher, suppress(AssertionError):
                wait_for(lambda: all(map(watcher.latest, topics)), 1)
                retained = [watcher.packets(topic)[0].retain for topic in topics]
                shown = [watcher.latest(topic) for topic in topics]
                return (
                    all(retained)
                    and all(self.job in it.get("live_models", {}).values() for it in shown)
                    and shown[0]["devices_online"] == len(self.names)
                )

        wait_for(is_right)

    def outlast_a_killed_coordinator(self, phase):
        self.start_job_and_hold(phase)
        self.kill("coordinator")
        before = self.rounds()
        self.let_go()
        self.start_daemon("coordinator")
        is_in_a_round = phase in (*EXCHANGES, *STAGES)
        rounds = self.finish(most_rounds_lost=is_in_a_round)
        assert rounds[: len(before)] == before
        assert not is_in_a_round or rounds[len(before)].outcome == "interrupted"
        self.check_retained_status()

    def outlast_a_wiped_broker(self, phase):
        self.start_job_and_hold(phase)
        self.kill_broker()
        self.let_go()
        wait_for(lambda: not self.stored.devices.report(True)["coordinator"]["connected"])
        self.start_broker()
        self.finish(most_rounds_lost=0)
        self.check_retained_status()


def fleet_fixture(devices):
    """For the tests of one module, which leave it as they found it."""

    @pytest.fixture(scope="module")
    def fixture(tmp_path_factory):
        with held_fleet(tmp_path_factory.mktemp("fleet"), devices) as fleet:
            yield fleet

    return fixture
