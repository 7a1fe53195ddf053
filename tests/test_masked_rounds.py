"""The secure sum between the real coordinator and agents, on the in-memory network."""

import random
from collections import Counter, defaultdict

import numpy as np
import pytest

from edge_agent.sources.once import read_file
from fedmq.simulation import simulate_job
from fedmq_core.learning.questions.counts import Census
from fedmq_core.privacy.door import PrivateDoor
from fedmq_core.privacy.secure_sum import shamir
from fedmq_core.privacy.secure_sum.masks import MaskKey, self_mask
from fedmq_core.privacy.secure_sum.records import Fates, Shares
from fedmq_core.privacy.secure_sum.ring import Ring
from fedmq_core.protocol.messages import Query, Unmask
from tests.support.data import accuracy, task, write_readings
from tests.support.memory import body, device_of, kind

EXCHANGES = ["set_up", "prepared", "query", "update", "unmask", "reveal"]


@pytest.fixture
def sums(monkeypatch):
    """For each round that counted: what the coordinator unmasked, and what devices had to hide."""
    hidden, pairs = [], []
    embed, read = Ring.embed, PrivateDoor.read

    def note_hidden(ring, integers):
        hidden.append(integers)
        return embed(ring, integers)

    def note_unmasked(door, summed, devices, with_whole_noise):
        if devices > 1:
            pairs.append((door.ring.extract(summed), hidden.copy()))
            hidden.clear()
        return read(door, summed, devices, with_whole_noise)

    monkeypatch.setattr(Ring, "embed", note_hidden)
    monkeypatch.setattr(PrivateDoor, "read", note_unmasked)
    return pairs


def messages(memory, message_type, round):
    sent = memory.sent_of(message_type)
    return {device_of(packet): packet for packet in sent if body(packet)["round"] == round}


def test_an_unchanged_cohort_takes_two_exchanges_a_round_and_its_sums_are_exact(memory, sums):
    memory.add_several(5)
    report = memory.train(task())
    counts = Counter(map(kind, memory.sent))
    assert [counts[each] for each in EXCHANGES] == [5, 5, *[5 * report.rounds] * 4]
    assert len(sums) == report.rounds
    assert all((unmasked == sum(hidden)).all() for unmasked, hidden in sums)
    mask_keys = [body(packet)["masking"]["mask_keys"] for packet in memory.sent_of("query")]
    assert len({key for keys in mask_keys for key in keys}) == 5 * report.rounds


@pytest.mark.parametrize("size", [3, 4, 9])
def test_the_few_neighbours_of_a_simulation_give_exact_sums(tmp_path, sums, size):
    devices = [read_file(write_readings(tmp_path / f"{n}.csv", seed=n)) for n in range(size)]
    jobs, job = simulate_job(task(rounds=2), devices)
    assert len(sums) == jobs.report(job).rounds
    assert all(len(hidden) == size and (found == sum(hidden)).all() for found, hidden in sums)


@pytest.mark.parametrize("lost", EXCHANGES)
@pytest.mark.parametrize("size", [3, 9, 40])
def test_a_round_counts_in_time_though_a_third_falls_silent_at_any_message(memory, lost, size):
    memory.add_several(size)
    memory.lose(lost, *(f"d{number}" for number in range(size // 3)))
    job = memory.jobs.submit(task(rounds=1))
    memory.run_until(lambda: memory.jobs.rounds.closed(job))
    (round,) = memory.jobs.rounds.closed(job)
    answers = size if lost in ("unmask", "reveal") else size - size // 3
    assert (round.outcome, round.answers) == ("counted", answers)
    assert round.seconds <= 60
    assert memory.jobs.progress(job).headcount.rows == pytest.approx(870 * answers, rel=0.12)


@pytest.mark.parametrize("before", ["set_up", "query", "unmask"])
def test_every_device_may_restart_before_any_message_at_no_cost(memory, sums, before):
    memory.add_several(3)
    restarted = set()

    def restart_first(packet):
        if kind(packet) != before or (device_of(packet), body(packet)["round"]) in restarted:
            return [packet]
        restarted.add((device_of(packet), body(packet)["round"]))
        memory.restart(device_of(packet))
        return [packet]

    memory.tamper = restart_first
    report = memory.train(task())
    assert {(r.outcome, r.answers) for r in memory.jobs.rounds.closed(report.id)} == {
        ("counted", 3)
    }
    assert all((unmasked == sum(hidden)).all() for unmasked, hidden in sums)


@pytest.mark.parametrize("seed", range(6))
def test_devices_come_go_and_restart_on_a_bad_network_and_no_sum_is_spoiled(memory, seed):
    chance, delayed = random.Random(seed), []
    memory.add_several(5)

    def mistreat(packet):
        delayed.append(packet)
        chance.shuffle(delayed)
        due = [delayed.pop() for _ in range(len(delayed)) if chance.random() < 0.6]
        return [each for each in due for _ in range(chance.choice([0, 1, 1, 1, 1, 2]))]

    job = memory.jobs.submit(task(rounds=12))
    while memory.jobs.first_in_line():
        name, roll = chance.choice(list(memory.devices)), chance.random()
        memory.tamper = lambda packet: [packet]
        if roll < 0.03:
            memory.restart(name)
        elif roll < 0.04:
            memory.cut_off = {name}
        elif roll < 0.06 and len(memory.devices) < 8:
            memory.add(f"d{len(memory.devices)}")
        memory.tamper = lambda packet: mistreat(packet) if kind(packet) else [packet]
        memory.step()
    outcomes = Counter(round.outcome for round in memory.jobs.rounds.closed(job))
    assert (memory.jobs.report(job).state, outcomes["spoiled"]) == ("done", 0)
    assert accuracy(memory.jobs.model(job)) > 0.9


@pytest.mark.parametrize("noise", ["shared", "local"])
@pytest.mark.parametrize("devices", [2, 7])
@pytest.mark.parametrize("max_rows", [2**power for power in range(18, 23)])
def test_no_sum_wraps_with_masks_or_without(memory, monkeypatch, sums, noise, devices, max_rows):
    def fullest(question, rows):
        return np.eye(1, question.size)[0] * question.bound * max_rows

    monkeypatch.setattr(Census, "compute", fullest)
    monkeypatch.setattr(Census, "count", lambda *_: max_rows)
    memory.add_several(devices)
    job = memory.jobs.submit(task(privacy={"noise": noise}, training={"max_rows": max_rows}))
    memory.run_until(lambda: memory.jobs.rounds.closed(job))
    ((unmasked, hidden),) = sums
    assert (unmasked == sum(hidden)).all()
    assert memory.jobs.rounds.closed(job)[0].outcome == "counted"


def test_answers_that_come_at_the_last_moment_still_get_unmasked(memory):
    memory.add_several(3)
    memory.lose("update", *memory.devices)
    job = memory.jobs.submit(task())
    memory.run_for(59)
    memory.lose("reveal", *memory.devices)
    memory.deliver(memory.sent_of("update")[-3:])
    memory.run_for(20)
    memory.heal()
    memory.run_until(lambda: memory.jobs.rounds.closed(job))
    assert memory.jobs.rounds.closed(job)[0].outcome == "counted"


def test_a_newcomer_costs_one_set_up(memory):
    memory.add_several(3)
    job = memory.jobs.submit(task(rounds=10))
    memory.run_until(lambda: memory.jobs.report(job).round == 2)
    memory.add("late")
    memory.finish(job)
    assert len(memory.sent_of("set_up")) == 3 + 4
    assert memory.jobs.rounds.closed(job)[-1].answers == 4


def test_a_set_up_that_fails_costs_no_privacy(memory):
    memory.add_several(3)
    memory.lose("prepared", "d0", "d1")
    report = memory.train(task())
    assert (report.state, report.epsilon, memory.spent_by("d2")) == ("failed", 0, 0)


def test_below_the_quorum_the_coordinator_asks_for_no_shares(memory):
    memory.add_several(6)
    memory.lose("update", "d0", "d1", "d2")
    job = memory.jobs.submit(task())
    memory.run_until(lambda: memory.jobs.rounds.closed(job))
    assert memory.jobs.rounds.closed(job)[0].outcome == "below_quorum"
    assert not memory.sent_of("unmask")


def test_all_traffic_and_the_coordinators_keys_yield_no_devices_answer(memory, sums):
    """The update of d0 comes too late, so the coordinator has it and the key of its pair masks."""
    memory.add_several(6)
    memory.lose("update", "d0")
    job = memory.jobs.submit(task(classes=list(range(100))))
    memory.run_until(lambda: memory.jobs.rounds.closed(job))
    ((unmasked, hidden),) = sums

    queries = {n: Query.model_validate(body(p)) for n, p in messages(memory, "query", 1).items()}
    names = {device.keys.public.sealing: name for name, device in memory.devices.items()}
    seats = {n: body(p)["neighbourhood"]["keys"] for n, p in messages(memory, "set_up", 1).items()}
    shares = defaultdict(dict)
    for holder, packet in messages(memory, "reveal", 1).items():
        opened = memory.opened(packet)
        own_key = memory.devices[holder].keys.public.sealing
        for key, share in zip(
            queries[holder].masking.keys, Shares.unpack(opened).shares, strict=True
        ):
            shares[names[key]][seats[names[key]].index(own_key)] = share
    secrets = {name: shamir.combine(held, threshold=4) for name, held in shares.items()}
    mask_keys = {
        n: body(p)["deposit"]["mask_key"] for n, p in messages(memory, "prepared", 1).items()
    }
    assert [n for n in secrets if MaskKey(secrets[n]).public == mask_keys[n]] == ["d0"]

    query = queries["d0"]
    door = PrivateDoor(query.question, 10**6, task().guarantee, query.spend, query.sharing)
    size, stripped = query.question.size + 2, {}
    for name, packet in messages(memory, "update", 1).items():
        words = door.decode(memory.opened(packet))
        if name == "d0":
            others = [key for other, key in mask_keys.items() if other != name]
            stripped[name] = words - MaskKey(secrets[name]).pair_masks(others, size)
        else:
            with_d0 = MaskKey(secrets["d0"]).pair_masks([mask_keys[name]], size)
            stripped[name] = words - self_mask(secrets[name], size) + with_d0

    survivors = sum(words for name, words in stripped.items() if name != "d0")
    assert (door.ring.extract(survivors) == unmasked).all()  # so all that can be stripped has been
    modulus = np.uint64(2 ** (8 * door.ring.width))
    for words in stripped.values():
        assert 0.35 < (words % modulus / modulus).mean() < 0.65
        for answer in hidden:
            assert not (words[:-1] % modulus == answer.view(np.uint64) % modulus).any()


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("first", [0, 1])
def test_a_device_gives_out_one_kind_of_share_and_never_the_other(memory, restart, first):
    memory.add_several(6)
    memory.lose("unmask", *memory.devices)
    memory.jobs.submit(task())
    memory.run_until(lambda: memory.sent_of("unmask"))
    fates = [Fates(survivors=6, dropped=[]), Fates(survivors=5, dropped=[0])]
    asked, other = (Unmask(job=1, round=1, fates=fates[n], renew=False) for n in (first, 1 - first))

    def shares(request):
        replies = memory.as_coordinator("d0", request)
        return [memory.opened(p) for p in replies]

    given = shares(asked)
    if restart:
        memory.restart("d0")
    assert shares(other) == shares(other.replace(round=2)) == []
    assert memory.devices["d0"].agent.dropped["unsafe"] == 2
    assert shares(asked) == given != []


def test_masks_serve_only_their_own_round(memory):
    memory.add_several(3)
    memory.lose("unmask", *memory.devices)
    memory.jobs.submit(task())
    memory.run_until(lambda: memory.sent_of("unmask"))
    query = Query.model_validate(body(messages(memory, "query", 1)["d0"]))
    spent = memory.spent_by("d0")
    assert memory.as_coordinator("d0", query.replace(round=2)) == []
    assert memory.spent_by("d0") == spent


def test_an_owner_who_trusts_nobody_adds_the_whole_noise_under_the_masks(memory, sums):
    memory.add("wary", noise="local")
    memory.add_several(19)
    wide = task(rounds=1, classes=[f"absent {number}" for number in range(100)])
    memory.train(wide)
    _, hidden = sums[0]
    whole, *shares = sorted((answer.std() for answer in hidden), reverse=True)
    assert whole / np.mean(shares) == pytest.approx(np.sqrt(14 - 2), rel=0.35)
    assert {device_of(p) for p in memory.sent_of("update") if body(p)["whole_noise"]} == {"wary"}


@pytest.mark.parametrize(
    ("devices", "asked", "got"),
    [(3, "shared", "shared"), (2, "shared", "local"), (3, "local", "local")],
)
@pytest.mark.parametrize("mechanism", ["gaussian", "laplace"])
def test_a_model_records_its_guarantee(memory, devices, asked, got, mechanism):
    memory.add_several(devices)
    report = memory.train(task(privacy={"noise": asked, "mechanism": mechanism}))
    model = memory.jobs.model(report.id)
    assert (model.epsilon, model.delta) == (3, 1e-6 if mechanism == "gaussian" else 0)
    assert (model.unit, model.mechanism, model.noise) == ("row", mechanism, got)
    assert bool(memory.sent_of("unmask")) == (got == "shared")
    assert accuracy(model) > 0.85


@pytest.mark.parametrize("strategy", ["auto", "fedavg"])
def test_a_fleet_learns_with_the_device_as_the_unit(memory, strategy):
    memory.add_several(12, lifetime_epsilon=1000, lifetime_device_epsilon=1000)
    privacy, training = {"unit": "device", "epsilon": 300}, {"strategy": strategy, "rounds": 4}
    model = memory.jobs.model(memory.train(task(privacy=privacy, training=training)).id)
    assert model.unit == "device"
    assert accuracy(model) > 0.85
