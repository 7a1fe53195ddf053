"""Plays one seed from enrolment to the end of its last job."""

import os
import random
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from unittest.mock import patch

from coordinator import schema as fleet_schema
from coordinator.coordinator import Coordinator
from coordinator.reports import ENDED
from edge_agent.agent import Agent
from edge_agent.budget import schema as ledger_schema
from edge_agent.credentials import Application, Credentials
from edge_agent.settings import Membership
from fedmq.simulation import Simulation
from fedmq_core.protocol.envelopes import Sealer
from fedmq_core.protocol.keys import PrivateKeys
from tests.faults.schedules.commands import Commands
from tests.faults.schedules.disk import Disk
from tests.faults.schedules.observer import JOBS_END, Observer, require
from tests.faults.schedules.process import Process
from tests.faults.schedules.prying import Prying
from tests.faults.schedules.scenario import REPEAT_SECONDS, TIMEOUT, Scenario
from tests.faults.schedules.world import LONGEST_WHILE, YEAR, World

# The last faults wear off, a device that was given up on is called again, and a round times out.
RECOVERY_SECONDS = 2 * LONGEST_WHILE + 300 + 2 * TIMEOUT
RUNS_OF_A_SERIES = 2
_UNENDED = f"""
    SELECT id, state, note FROM jobs
    WHERE state NOT IN {ENDED} OR id IN (SELECT job FROM rounds WHERE outcome = 'open')
"""


class Schedule:
    def __init__(self, seed):
        self.seed = seed
        dice = random.Random(seed)
        self.scenario = Scenario.draw(dice)
        self.world = World(dice, self.scenario)

    def play(self):
        """Raises Violation, or whatever a machine raises."""
        for spec in self.scenario.devices:  # first, as reading takes random numbers only once
            spec.logbook.read()
            spec.logbook.grown.read()
        with self._seeded():
            self._found_fleet()
            with self._observer.tapping():
                self._run_jobs()
                self._prying.ask_for_more()
        for process in list(self.world.processes.values())[1:]:
            process.audit()
        self._count_outcomes()
        return self

    @contextmanager
    def _seeded(self):
        """All but HPKE's one-time keys, on which nothing depends."""
        randbytes, seal = random.Random(f"product {self.seed}").randbytes, Sealer.seal

        def garbled(sealer, reply, secret):
            is_broken = reply.type == "update" and f"/{self.scenario.broken}/" in sealer._topic
            return seal(sealer, reply, b"U" * len(secret) if is_broken else secret)

        with ExitStack() as patches:
            for replacement in [
                (os, "urandom", randbytes),
                (random, "_urandom", randbytes),  # behind SystemRandom and secrets
                (time, "time", self.world.calendar),
                (Sealer, "seal", garbled),
            ]:
                patches.enter_context(patch.object(*replacement))
            yield

    def _found_fleet(self):
        world, disk = self.world, Disk.fresh(fleet_schema.MIGRATIONS)
        self._fleet = fleet = Simulation(disk)
        keys = [fleet.keys]
        credentials = {spec.name: self._credentials(spec) for spec in self.scenario.devices}
        self._observer = observer = Observer(self.scenario, keys)
        self._prying = Prying(world, observer, keys, credentials)
        world.watchers = [observer.see, self._prying.see]
        world.mishaps["command"] = Commands(world, fleet, keys).give_one

        def build(disk):
            return Coordinator(fleet.settings.name, keys[-1], disk, world.calendar)

        processes = [Process("coordinator", world, disk, build, observer.audit_coordinator)]
        processes += [self._device(spec, credentials[spec.name]) for spec in self.scenario.devices]
        world.processes = {process.name: process for process in processes}
        for process in processes:
            world.after(0, process.boot)

    def _credentials(self, spec):
        """They outlive a crash, as their files would."""
        fleet, keys = self._fleet, PrivateKeys.generate()
        if not spec.joins_late:
            return Credentials(fleet.enrol(spec.name, keys), keys)
        invitation = fleet.invite(spec.name, lifetime_seconds=100 * YEAR)
        membership = Membership.offered_by(invitation, fleet.settings.broker)
        return Credentials(membership, keys, None, Application(invitation, adopt=lambda _: None))

    def _device(self, spec, credentials):
        world, grows_at = self.world, self.world.a_while()

        def readings():
            return (spec.logbook if world.now < grows_at else spec.logbook.grown).read()

        def build(disk):
            return Agent(spec.settings, credentials, readings, disk, process.ailment)

        audit = partial(self._observer.audit_ledger, spec.name)
        process = Process(spec.name, world, Disk.fresh(ledger_schema.MIGRATIONS), build, audit)
        return process

    def _run_jobs(self):
        world, jobs, disk = self.world, self._fleet.jobs, self._fleet.database
        for task in self.scenario.tasks:
            jobs.submit(task)
        patience = RECOVERY_SECONDS + REPEAT_SECONDS * bool(self.scenario.tasks[0].schedule)
        audited = last_stormy_round = None
        while job := disk.execute(_UNENDED).fetchone():
            if job["state"] == "scheduled" and job["id"] > RUNS_OF_A_SERIES:
                jobs.cancel(job["id"])
                continue
            has_time = world.healed_at is None or world.now < world.healed_at + patience
            require(has_time, JOBS_END, f"after {patience} s, job {tuple(job)}")
            was_calm = world.is_calm
            world.advance()
            if not was_calm:
                last_stormy_round = jobs.rounds.next_number(above=0) - 1
            if audited != disk.total_changes:
                audited = disk.total_changes
                self._observer.audit_coordinator(disk)
        self._observer.audit_calm_rounds(disk, after=last_stormy_round)

    def _count_outcomes(self):
        world, fleet = self.world, self._fleet
        for stage, outcome in fleet.database.execute("SELECT stage, outcome FROM rounds"):
            world.counts["drills" if stage == "drill" else "rounds", outcome] += 1
        for report in fleet.jobs.reports():
            world.note(f"job {report.id} is {report.state}: {report.note}", ("jobs", report.state))
