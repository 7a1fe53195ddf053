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
from fedmq_core.privacy import noise
from fedmq_core.protocol.keys import PrivateKeys
from fedmq_core.protocol.messages import Update
from tests.faults.schedules.disk import Disk
from tests.faults.schedules.logbooks import ROWS
from tests.faults.schedules.observer import JOBS_END, Observer, require
from tests.faults.schedules.process import Process
from tests.faults.schedules.prying import Prying
from tests.faults.schedules.scenario import REPEAT_SECONDS, TIMEOUT, Scenario
from tests.faults.schedules.world import LONGEST_WHILE, YEAR, World

# The last faults wear off, a device that was given up on is called again, and a round times out.
RECOVERY_SECONDS = 2 * LONGEST_WHILE + 300 + 2 * TIMEOUT
RUNS_OF_A_SERIES = 2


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
            spec.logbook._replace(rows=ROWS).read()
        with self._seeded():
            self._found_fleet()
            with self._observer.tapping():
                self._run_jobs()
                self._prying.ask_for_more()
        for process in list(self.world.processes.values())[1:]:
            process.audit()
        return self

    @contextmanager
    def _seeded(self):
        """All but HPKE's one-time keys, on which nothing depends."""
        randbytes, holding = random.Random(f"product {self.seed}").randbytes, Update.holding

        def garbled(update, answer, topic, coordinator):
            is_broken = topic.split("/")[-2] == self.scenario.broken
            return holding(update, b"U" * len(answer) if is_broken else answer, topic, coordinator)

        with ExitStack() as patches:
            for replacement in [
                (os, "urandom", randbytes),
                (random, "_urandom", randbytes),  # behind SystemRandom and secrets
                (noise, "os", os),
                (time, "time", self.world.calendar),
                (Update, "holding", garbled),
            ]:
                patches.enter_context(patch.object(*replacement))
            yield

    def _found_fleet(self):
        world, disk = self.world, Disk.fresh(fleet_schema.MIGRATIONS)
        self._fleet = fleet = Simulation(disk)
        self._observer = observer = Observer(self.scenario, fleet.keys)
        keys = {spec.name: PrivateKeys.generate() for spec in self.scenario.devices}
        self._prying = Prying(world, observer, fleet.keys, keys)
        world.watchers = [observer.see, self._prying.see]
        build = partial(Coordinator, fleet.settings.name, fleet.keys, calendar=world.calendar)
        processes = [Process("coordinator", world, disk, build, observer.audit_coordinator)]
        processes += [self._device(spec, keys[spec.name]) for spec in self.scenario.devices]
        world.processes = {process.name: process for process in processes}
        for process in processes:
            world.after(0, process.boot)

    def _device(self, spec, keys):
        world, fleet, logbooks = self.world, self._fleet, [spec.logbook]
        if spec.joins_late:
            invitation = fleet.invite(spec.name, lifetime_seconds=100 * YEAR)
            membership = Membership.offered_by(invitation, fleet.settings.broker)
            credentials = Credentials(membership, keys, None, Application(invitation, id))
        else:
            credentials = Credentials(fleet.enrol(spec.name, keys), keys)
        world.after(world.a_while(), lambda: logbooks.append(spec.logbook._replace(rows=ROWS)))
        build = partial(Agent, spec.settings, credentials, lambda: logbooks[-1].read())
        audit = partial(self._observer.audit_ledger, spec.name)
        return Process(spec.name, world, Disk.fresh(ledger_schema.MIGRATIONS), build, audit)

    def _run_jobs(self):
        world, jobs, disk = self.world, self._fleet.jobs, self._fleet.database
        for task in self.scenario.tasks:
            jobs.submit(task)
        patience = RECOVERY_SECONDS + REPEAT_SECONDS * bool(self.scenario.tasks[0].schedule)
        unended = f"SELECT id, state, note FROM jobs WHERE state NOT IN {ENDED}"
        audited = None
        while job := disk.execute(unended).fetchone():
            if job["state"] == "scheduled" and job["id"] > RUNS_OF_A_SERIES:
                jobs.cancel(job["id"])
                continue
            has_time = world.healed_at is None or world.now < world.healed_at + patience
            require(has_time, JOBS_END, f"after {patience} s, job {tuple(job)}")
            world.advance()
            if audited != (audited := disk.total_changes):
                self._observer.audit_coordinator(disk)
        for (outcome,) in disk.execute("SELECT outcome FROM rounds"):
            world.counts["rounds", outcome] += 1
        for report in jobs.reports():
            world.note(f"job {report.id} is {report.state}: {report.note}", ("jobs", report.state))
