"""A device whose disk is full sits out, and comes back by itself."""

import resource
from contextlib import contextmanager

import pytest

from tests.support.data import task
from tests.support.memory import body, device_of, kind


@contextmanager
def no_writes():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("phase", ["roll_call", "set_up", "query", "unmask"])
def test_a_device_that_cannot_write_gives_nothing_uncharged_and_is_waited_for(
    memory, caplog, phase
):
    memory.add_several(4)
    agent, full = memory.devices["d0"].agent, False
    receive = agent.receive

    def receive_on_a_full_disk(packet, now):
        nonlocal full
        full = full or kind(packet) == phase
        if not full:
            return receive(packet, now)
        with no_writes():
            return receive(packet, now)

    agent.receive = receive_on_a_full_disk
    job = memory.jobs.submit(task(round={"min_devices": 4}))
    memory.run_for(600)
    waiting, charged = memory.jobs.report(job), memory.spent_by("d0")
    answered = {body(it)["round"] for it in memory.sent_of("update") if device_of(it) == "d0"}
    assert (waiting.state, agent.status().sits_out) == ("waiting", "disk_full")
    assert (len(answered), bool(charged)) == ((1, True) if phase == "unmask" else (0, False))
    assert caplog.text.count("cannot write") < 10

    agent.receive = receive
    assert memory.finish(job).state == "done"
    assert {each.outcome for each in memory.jobs.rounds.closed(job)} == {"counted"}
