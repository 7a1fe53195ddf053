"""Every process is killed in every phase of a job."""

import signal

import pytest

from broker.embedded import free_port
from tests.faults.held_fleet import EXCHANGES, PHASES, fleet_fixture
from tests.support.mosquitto import program
from tests.support.waiting import wait_for

TIMEOUT = 20

three, ten = fleet_fixture(3), fleet_fixture(10)


@pytest.mark.parametrize("phase", PHASES)
def test_a_killed_coordinator_resumes_its_job(three, phase):
    three.outlast_a_killed_coordinator(phase)


@pytest.mark.parametrize("phase", PHASES)
def test_a_broker_that_lost_its_state_costs_no_round(three, phase):
    three.outlast_a_wiped_broker(phase)


@pytest.mark.parametrize("phase", EXCHANGES)
@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_three_of_ten_agents_cost_one_wait(ten, phase, fate):
    lost = ten.names[:3]
    ten.start_job_and_hold(phase, lost, timeout=TIMEOUT)
    try:
        ten.signal(fate, *lost)
        ten.let_go()
        struck, *later = ten.finish(most_rounds_lost=0)
    finally:
        for name in lost:
            ten.revive(name)
    print(f"\n{struck}; later rounds took up to {max(each.seconds for each in later):.2f} s")
    assert (struck.cohort, struck.answers) == (10, 10 if phase == "unmask" else 7)
    assert struck.seconds < TIMEOUT
    assert {(each.cohort, each.answers) for each in later} == {(7, 7)}
    ten.check_retained_status()


def test_a_second_mosquitto_is_refused(fleet):
    program("mosquitto")
    fleet.bring_up(None, "--host", "127.0.0.1", "--listen", "127.0.0.1", "--port", free_port())
    fleet.add_agents(["a"])
    stored = {path: path.read_bytes() for path in (fleet.path / "broker").iterdir()}
    assert "already running" in fleet.fedmq("broker", fails=True).stderr
    assert {path: path.read_bytes() for path in stored} == stored
    fleet.add_agents(["b"])
    wait_for(lambda: fleet.online() == {"a", "b"})
    assert fleet.log("a").count("connected to") == 1
