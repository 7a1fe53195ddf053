"""Real daemons with their default timings, behind relays that fall silent during a job."""

from functools import partial

import pytest

from tests.faults.relay import DIRECTIONS, Relay
from tests.faults.struck_job import TASK, struck_job
from tests.support.waiting import wait_for

NAMES = ["a", "b", "c", "d"]


@pytest.mark.parametrize("directions", DIRECTIONS, ids="+".join)
@pytest.mark.parametrize("victims", [["coordinator"], NAMES[:1], NAMES], ids="+".join)
def test_a_job_loses_no_round(fleet, mosquitto, victims, directions):
    mosquitto.start()
    with Relay(mosquitto.port) as relay:
        urls = dict.fromkeys(["coordinator", *NAMES], mosquitto.url)
        urls |= dict.fromkeys(victims, relay.url)
        fleet.fedmq("init", "--broker", urls["coordinator"])
        fleet.start_daemon("coordinator")
        for name in NAMES:
            fleet.add_agents([name], "--broker", urls[name])
        rounds = struck_job(fleet, partial(relay.stall, directions))
        wait_for(lambda: all(fleet.log(name).count("connected to") == 2 for name in victims))
        wait_for(lambda: fleet.online() == set(NAMES))
    assert {each.outcome for each in rounds} == {"counted"}
    assert max(each.seconds for each in rounds) < TASK.round.timeout
