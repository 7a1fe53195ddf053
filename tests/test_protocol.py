import random

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coordinator.device_store import DeviceStore
from coordinator.fleet import invitations
from edge_agent.enrolment import is_welcome, join_request
from fedmq_core import records
from fedmq_core.errors import Dropped, UserError
from fedmq_core.learning.rows import MAX_CLASSES, MAX_FEATURES
from fedmq_core.protocol import frames
from fedmq_core.protocol.envelopes import Opener, Sealer
from fedmq_core.protocol.frames import Reassembler, frame
from fedmq_core.protocol.invitation import Invitation
from fedmq_core.protocol.keys import NONCE_BYTES, PrivateKeys
from fedmq_core.protocol.messages import Job, Presence, Query, Reveal, RollCall, Update
from fedmq_core.protocol.topics import Packet
from tests.support.data import task
from tests.support.memory import TOPICS, MemoryFleet, body, kind

KEYS = PrivateKeys.generate()

anything = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**64 - 1)
    | st.floats()
    | st.text(max_size=5)
    | st.binary(max_size=48),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """A fleet that has run one private and one plain job."""
    memory = MemoryFleet(tmp_path_factory.mktemp("recorded"))
    memory.add_several(3)
    memory.train(task(rounds=1))
    memory.train(task(private=False, rounds=1))
    return memory


def receiver(memory, topic):
    return memory.agents.get(topic, memory.coordinator)


@given(st.integers(1, 4 * frames.PART_BYTES), st.randoms(use_true_random=False))
def test_parts_fit_any_broker_and_join_in_any_order(size, shuffler):
    message = random.Random(size).randbytes(size)
    packets = frame("topic", message, KEYS, KEYS.public)
    assert all(len(packet.payload) <= frames.MAX_PACKET_BYTES for packet in packets)
    arrivals = packets + packets[:-1]
    shuffler.shuffle(arrivals)
    inbox = Reassembler(KEYS.public, KEYS.public)
    assert set(filter(None, map(inbox.add, arrivals))) == {message}


def test_the_largest_task_fits_in_a_message():
    names = [f"{number:\N{GRINNING FACE}>200}" for number in range(MAX_FEATURES + MAX_CLASSES)]
    largest = task(features=names[:MAX_FEATURES], classes=names[MAX_FEATURES:])
    call = RollCall(call=1, job=Job(id=1, uid=b"", max_rows=1, columns=largest.columns))
    assert len(frame("topic", call.pack(), KEYS, KEYS.public)) <= frames.MAX_PARTS


@given(st.data())
def test_an_altered_packet_is_counted_and_dropped(recorded, data):
    packet = data.draw(st.sampled_from([p for p in recorded.sent if kind(p)]))
    payload = bytearray(packet.payload)
    payload[data.draw(st.integers(0, len(payload) - 1))] ^= data.draw(st.integers(1, 255))
    machine = receiver(recorded, packet.topic)
    before = machine.dropped["forged"] + machine.dropped["misshapen"]
    assert machine.receive(Packet(packet.topic, bytes(payload)), recorded.now) == []
    assert machine.dropped["forged"] + machine.dropped["misshapen"] == before + 1


@pytest.mark.parametrize("channel", ["join", "up", "down"])
@given(junk=st.binary(max_size=200) | anything.map(msgpack.packb))
def test_junk_is_counted_and_dropped(recorded, channel, junk):
    topic = TOPICS.device("d0", channel)
    machine = receiver(recorded, topic)
    before = machine.dropped.total()
    assert machine.receive(Packet(topic, junk), recorded.now) == []
    assert machine.dropped.total() == before + 1


@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        (bytes(frames.MAX_PACKET_BYTES + 1), "oversized"),
        (b"\x91" * 100_000, "misshapen"),
        (b"\xdd\xff\xff\xff\xff", "misshapen"),
        (b"\x81\x90\x00", "misshapen"),
        (b"\xd6\xff\x00\x00\x00\x00", "misshapen"),
        (b"", "misshapen"),
        (msgpack.packb({"v": 2, "body": b"", "sig": b""}), "misshapen"),
    ],
    ids=["large", "deep", "long list", "list as key", "extension", "empty", "newer version"],
)
def test_packets_past_the_limits_are_dropped(payload, reason):
    with pytest.raises(Dropped, match=reason):
        Reassembler(KEYS.public, KEYS.public).add(Packet("topic", payload))


def nested(depth):
    return [nested(depth - 1)] if depth else 0


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (nested, 16),
        (lambda size: [0] * size, 4096),
        (lambda size: dict.fromkeys(map(str, range(size))), 64),
        (lambda size: [*[[0] * 4095] * 15, [0] * (size - 15 * 4096 - 1)], 65_536),
    ],
    ids=["depth", "list", "map", "items"],
)
def test_a_value_is_read_up_to_each_limit_and_no_further(make, limit):
    assert records.unpack(msgpack.packb(make(limit))) == make(limit)
    with pytest.raises(ValueError, match=r"too|exceeds"):
        records.unpack(msgpack.packb(make(limit + 1)))


def leaves(value, path=()):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from leaves(inner, (*path, key))
    if path:
        yield path


@given(st.data())
def test_no_signed_message_stops_either_end(recorded, data):
    packet = data.draw(st.sampled_from([p for p in recorded.sent if kind(p)]))
    message = body(packet)
    *parents, key = data.draw(st.sampled_from(list(leaves(message))))
    holder = message
    for parent in parents:
        holder = holder[parent]
    holder[key] = data.draw(anything)
    signed = recorded.signed(packet.topic, msgpack.packb(message))
    replies = receiver(recorded, packet.topic).receive(signed, recorded.now)
    assert all(kind(reply) for reply in replies)


def test_fields_from_a_newer_peer_are_ignored(recorded):
    query = body(recorded.sent_of("query")[0])
    newer = {**query, "hint": 1, "question": {**query["question"], "hint": 2}}
    assert Query.model_validate(newer).pack() == Query.model_validate(query).pack()


def test_a_reason_from_a_newer_device_still_excuses_it(recorded):
    newer = body(recorded.sent_of("presence")[0]) | {"sits_out": "on_fire"}
    assert Presence.model_validate(newer).sits_out == "other"


def test_a_packet_holds_only_on_its_own_topic():
    (packet,) = frame("fedmq/a/devices/d0/up", b"body", KEYS, KEYS.public)
    for other in ("fedmq/b/devices/d0/up", "fedmq/a/devices/d1/up", "fedmq/a/devices/d0/down"):
        with pytest.raises(Dropped, match="forged"):
            Reassembler(KEYS.public, KEYS.public).add(Packet(other, packet.payload))


def test_an_update_opens_only_for_its_coordinator_fleet_sender_job_and_round():
    topic, answer = "fedmq/a/devices/d0/up", bytes(range(100))
    update = Sealer(KEYS.public, topic).seal(Update(job=1, round=1), answer)
    assert answer[8:24] not in update.pack()
    opener, too_short = Opener(KEYS), KEYS.public.seal(b"key", f"fedmq key {topic}".encode())
    assert opener.open(topic, update) == answer
    for moved, place, keys in [
        (update, topic, PrivateKeys.generate()),
        (update, "fedmq/b/devices/d0/up", KEYS),
        (update, "fedmq/a/devices/d1/up", KEYS),
        (update.replace(job=9), topic, KEYS),
        (update.replace(round=9), topic, KEYS),
        (update.replace(key=b""), topic, KEYS),
        (update.replace(key=too_short), topic, KEYS),
        (update.replace(sealed=update.sealed[:5]), topic, KEYS),
        (Reveal(job=1, round=1, key=update.key, sealed=update.sealed), topic, KEYS),
    ]:
        with pytest.raises(Dropped, match="forged"):
            (opener if keys is KEYS else Opener(keys)).open(place, moved)
    assert opener.open(topic, update) == answer


def test_a_reply_opens_by_itself_and_each_job_has_a_key_of_its_own():
    sealer, opener = Sealer(KEYS.public, "up"), Opener(KEYS)
    replies = [sealer.seal(Update(job=job, round=1), b"same") for job in (1, 1, 2, 2)]
    assert len({each.key for each in replies}) == 2
    assert len({each.sealed[NONCE_BYTES:] for each in replies}) == 4
    assert {opener.open("up", replies[each]) for each in (3, 1, 2, 0)} == {b"same"}


def invite(memory, name="pi", seconds=60):
    return invitations(memory.settings, memory.keys, DeviceStore(memory.database), [name], seconds)[
        0
    ]


def join(memory, invitation, keys):
    replies = memory.coordinator.receive(*join_request(invitation, keys), memory.now)
    return any(is_welcome(reply, invitation, keys) for reply in replies)


def test_a_token_enrols_one_device_which_may_ask_again(memory):
    invitation = invite(memory)
    assert invitation.secret not in join_request(invitation, KEYS)[0].payload
    assert join(memory, invitation, KEYS)
    assert join(memory, invitation, KEYS)
    with pytest.raises(UserError, match="already used"):
        join(memory, invitation, PrivateKeys.generate())


def test_a_token_expires(memory):
    with pytest.raises(UserError, match="expired"):
        join(memory, invite(memory, seconds=-1), KEYS)


def test_a_token_is_good_for_its_own_name_only(memory):
    invitation = invite(memory)
    assert not join(memory, invitation.replace(device="other"), KEYS)
    assert not join(memory, invitation.replace(secret=bytes(32)), KEYS)
    assert memory.coordinator.dropped == {"forged": 2}


def test_neither_a_replaced_device_nor_a_spare_token_can_take_the_name_back(memory):
    first, spare = invite(memory), invite(memory)
    join(memory, first, KEYS)
    assert join(memory, invite(memory), PrivateKeys.generate())
    for old in (first, spare):
        with pytest.raises(UserError):
            join(memory, old, KEYS)


def test_a_device_trusts_only_the_coordinator_that_its_token_names(memory):
    invitation = invite(memory)
    replies = memory.coordinator.receive(*join_request(invitation, KEYS), memory.now)
    pinned_elsewhere = invitation.replace(coordinator=PrivateKeys.generate().public)
    assert not any(is_welcome(reply, pinned_elsewhere, KEYS) for reply in replies)


@given(st.data())
def test_a_token_survives_wrapping_but_not_damage(recorded, data):
    invitation = invite(recorded)
    token = invitation.token()
    cut = data.draw(st.integers(0, len(token) - 2))
    assert Invitation.from_token(f" {token[:cut]}\n{token[cut:]}\r\n") == invitation
    swapped = "A" if token[cut] != "A" else "B"
    for damaged in (token[:cut], token[:cut] + swapped + token[cut + 1 :], data.draw(st.text())):
        with pytest.raises(UserError, match="token"):
            Invitation.from_token(damaged)
