"""Junk on a fleet's topics neither stops its rounds, nor grows, nor is answered in kind."""

import msgpack
import pytest

from fedmq_core import echoes
from fedmq_core.protocol.messages import Hello, Probe
from fedmq_core.protocol.status import OFFLINE
from fedmq_core.protocol.topics import Packet
from tests.faults.flooding import KINDS, weather
from tests.support.data import task
from tests.support.memory import TOPICS

UP = TOPICS.device("d0", "up")


@pytest.fixture
def trio(memory):
    memory.add_several(3)
    return memory


def replies_to(memory, packets):
    machine = memory.agents.get(packets[0].topic, memory.coordinator)
    return sum(bool(machine.receive(packet, memory.now)) for packet in packets)


def test_a_repeat_is_answered_16_times_and_then_once_in_10_seconds(trio):
    probe = trio.signed(UP, Probe(padding=b"").pack())
    fields = msgpack.unpackb(probe.payload)
    disguised = [Packet(UP, msgpack.packb(fields | {"more": n})) for n in range(100)]
    assert replies_to(trio, disguised) == 16
    trio.now += 30
    assert replies_to(trio, disguised) == 3
    assert replies_to(trio, [trio.signed(UP, Probe(padding=b"another").pack())]) == 1


def test_forgeries_do_not_use_up_the_turns_of_the_real_packet(trio):
    probe = trio.signed(UP, Probe(padding=b"real").pack())
    forgery = Packet(UP, probe.payload.replace(b"real", b"fake"))
    assert replies_to(trio, [*[forgery] * 100, probe]) == 1


@pytest.mark.parametrize("request_type", ["set_up", "query", "unmask"])
def test_a_device_does_not_answer_a_replayed_request_without_end(trio, request_type):
    trio.jobs.submit(task())
    trio.run_until(lambda: trio.sent_of(request_type))
    assert replies_to(trio, trio.sent_of(request_type)[:1] * 100) == 15


def test_forged_wills_and_replayed_hellos_of_all_devices_do_not_hold_up_a_job(trio):
    wills = [Packet(TOPICS.device(name, "status"), OFFLINE) for name in trio.devices]
    hellos = [trio.signed(TOPICS.device(name, "up"), Hello().pack()) for name in trio.devices]
    job, started = trio.jobs.submit(task(round={"pause": 5})), trio.now

    def is_done_under_fire():
        trio.deliver((wills + hellos) * 2)
        return trio.jobs.state(job) == "done"

    trio.run_until(is_done_under_fire, seconds=100)
    allowed = echoes.BURST + (trio.now - started) / echoes.PAUSE_SECONDS
    assert len(trio.sent_of("roll_call")) < len(trio.devices) * allowed


def test_only_so_many_packets_are_remembered_and_not_for_long():
    remembering = echoes.Echoes()
    for number in range(50_000):
        with remembering.rationed(Packet(str(number), b""), now=0):
            pass
    assert len(remembering) == 40_000
    with remembering.rationed(Packet("later", b""), now=11):
        pass
    assert len(remembering) == 1


def test_real_daemons_train_through_junk_of_every_kind(fleet, mosquitto):
    weather(fleet, mosquitto, KINDS, packets=2000, devices=2)
