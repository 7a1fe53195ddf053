"""Real processes die, freeze and fail to write. The check_*.py files try every phase."""

import resource
import signal
from contextlib import contextmanager

from tests.faults.held_fleet import held_fleet
from tests.support.data import accuracy, task
from tests.support.fleets import run
from tests.support.waiting import wait_for


@contextmanager
def unable_to_write(fleet, name):
    """Its log must be shorter than this, and a database's first write is longer."""
    pid, (_, most) = fleet.processes[name].pid, resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (4096, most))
    yield
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (most, most))


def test_a_fleet_outlasts_failed_writes_a_killed_coordinator_and_a_wiped_broker(tmp_path):
    with held_fleet(tmp_path, 3) as fleet:
        fleet.start_job_and_hold("training")
        with unable_to_write(fleet, "coordinator"):
            fleet.let_go()
            wait_for(lambda: "waiting for space" in fleet.log("coordinator"))
        fleet.finish(most_rounds_lost=1)
        fleet.outlast_a_killed_coordinator("unmask")
        fleet.outlast_a_wiped_broker("query")


def test_a_job_outlasts_a_killed_agent_a_frozen_agent_and_a_broker_restart(running_fleet):
    fleet, names = running_fleet, ["killed", "frozen", "c", "d", "e", "f"]
    fleet.add_agents(names)
    jobs = fleet.stored.jobs
    job = fleet.train(task(rounds=50, round={"timeout": 2, "pause": 0.15}))["id"]

    def after_rounds(count):
        target = jobs.report(job).round + count
        wait_for(lambda: jobs.report(job).round >= target)

    after_rounds(1)
    fleet.kill("killed")
    fleet.processes["frozen"].send_signal(signal.SIGSTOP)
    after_rounds(3)
    assert jobs.rounds.closed(job)[-1].cohort == 4
    fleet.kill_broker()
    wait_for(lambda: jobs.report(job).note == "waiting for the broker")
    fleet.start_agent("killed")  # with no broker to be had
    fleet.processes["frozen"].send_signal(signal.SIGCONT)
    fleet.start_broker()

    wait_for(lambda: jobs.report(job).state == "done")
    assert jobs.rounds.closed(job)[-1].answers == 6
    assert jobs.report(job).epsilon <= 3
    assert accuracy(jobs.model(job)) > 0.9


def test_a_second_daemon_is_refused_and_the_first_goes_on(fleet):
    fleet.bring_up()
    fleet.add_agents(["a"])
    assert "already running" in fleet.fedmq("coordinator", fails=True).stderr
    assert "already running" in fleet.fedmq("broker", fails=True).stderr
    second_agent = run("fedmq-agent", "run", "--state", fleet.folder / "a", fails=True)
    assert "already running" in second_agent.stderr
    assert fleet.train(task(), "--wait")["state"] == "done"
    assert [fleet.log(name).count("connected to") for name in ("a", "coordinator")] == [1, 1]
    fleet.processes["broker"].terminate()
    assert fleet.processes["broker"].wait(10) == 0
