"""Junk on a fleet's topics neither stops its rounds, nor grows, nor is answered in kind."""

import tracemalloc

import msgpack
import pytest

from fedmq_core import echoes
from fedmq_core.broker_access import BrokerAccess
from fedmq_core.link import Link
from fedmq_core.protocol.frames import MAX_PACKET_BYTES, PART_BYTES, Frame, frame
from fedmq_core.protocol.messages import Handover, Hello, Join, Probe, RollCall
from fedmq_core.protocol.status import OFFLINE
from fedmq_core.protocol.topics import Packet
from tests.faults.flooding import KINDS, publish, weather
from tests.support.data import task
from tests.support.memory import TOPICS
from tests.support.waiting import wait_for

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


@pytest.mark.parametrize("channel", ["up", "down"])
def test_repeats_of_one_part_do_not_keep_its_message_out(trio, channel):
    topic, device = TOPICS.device("d0", channel), trio.devices["d0"].keys
    keys, message = (
        (device, Probe(padding=b"")) if channel == "up" else (trio.keys, RollCall(call=2**40))
    )
    fields = msgpack.unpackb(message.pack())
    old, new = (
        frame(topic, msgpack.packb(fields | {"more": filling * PART_BYTES}), keys, device.public)
        for filling in "ab"
    )
    assert replies_to(trio, [*new[:1] * 100, old[0], *new]) == 1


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


def test_a_backlog_keeps_256_packets_of_each_topic(trio):
    others = [Packet(TOPICS.device(f"d{n}", "up"), b"") for n in range(1, 10_001)] * 3
    kept = list(trio.coordinator.thinned([*[Packet(UP, b"")] * 1000, *others]))
    assert kept[256:] == others
    assert trio.coordinator.dropped == {"flooded": 1000 - 256}


@pytest.mark.parametrize(("record", "limit"), [(Frame, 64), (Join, 64), (Handover, 1600)])
def test_little_is_unpacked_before_a_signature_is_checked(record, limit):
    with pytest.raises(ValueError, match="Field required"):
        record.unpack(msgpack.packb({"more": [0] * (limit - 1)}))
    with pytest.raises(ValueError, match="too many"):
        record.unpack(msgpack.packb({"more": [0] * limit}))


def test_a_huge_packet_is_never_held_whole(mosquitto):
    mosquitto.options.append("max_packet_size 30000000")
    mosquitto.start()
    publish(mosquitto, [Packet("huge", bytes(20_000_000), retain=True)], 1)
    tracemalloc.start()
    with Link(BrokerAccess(url=mosquitto.url), "reader", ["huge"]) as link:
        (packet,) = wait_for(lambda: [it for it in link.receive(1) if isinstance(it, Packet)])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(packet.payload) == MAX_PACKET_BYTES + 1
    assert peak < 5_000_000


def test_real_daemons_train_through_junk_of_every_kind(fleet, mosquitto):
    weather(fleet, mosquitto, KINDS, packets=2000, devices=2)
