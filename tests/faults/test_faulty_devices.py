"""A device that spoils every sum is found by drills, and benched."""

import json
from collections import Counter
from unittest.mock import patch

import numpy as np
import pytest

from edge_agent.rows.spool import Spool
from fedmq_core.learning.questions.counts import Census
from fedmq_core.learning.questions.training import Gradient, LocalEpochs, NewtonTerms
from fedmq_core.privacy.noise import Gaussian
from fedmq_core.privacy.secure_sum import shamir
from fedmq_core.privacy.secure_sum.masker import Masker
from fedmq_core.privacy.secure_sum.masks import MaskKey
from fedmq_core.privacy.secure_sum.ring import Ring
from tests.support.data import accuracy, task
from tests.support.memory import body

# What goes wrong, and what that makes of its result.
FAULTS = {
    "wrong self mask": (Masker, "masks", lambda words: words + np.uint64(1)),
    "wrong pair masks": (MaskKey, "pair_masks", lambda words: -words),
    "other byte order": (Ring, "encode", lambda encoded: encoded[::-1]),
    "cut short": (Ring, "encode", lambda encoded: encoded[:-1]),
    "wild noise": (Gaussian, "share", lambda share: share * 10**5),
    "wild gradients": (Gradient, "compute", lambda values: values * 1e6),
    "deals wrong shares": (shamir, "split", lambda shares: [bytes(16)] * len(shares)),
    "boxes never open": (Masker, "deal", lambda it: it.replace(boxes=[bytes(60)] * len(it.boxes))),
    "reveals wrong shares": (Masker, "reveal", lambda it: it.replace(shares=it.shares[::-1])),
}


def break_device(memory, name, owner, method, spoil):
    """Until its agent is restarted."""
    agent, sound = memory.devices[name].agent, getattr(owner, method)
    receive = agent.receive

    def receive_faultily(*arguments):
        with patch.object(owner, method, lambda *given: spoil(sound(*given))):
            return receive(*arguments)

    agent.receive = receive_faultily


def benched(memory):
    memory.run_for(1)
    status = memory.coordinator.status()
    names = [it["device"] for it in events(memory) if it["event"] == "benched"]
    assert status.sitting_out == Counter(["faulty"] * len(names))
    return names


def events(memory):
    return [json.loads(packet.payload) for packet in memory.sent if packet.topic.endswith("events")]


def tally(memory, job):
    rounds = memory.jobs.rounds.closed(job)
    return Counter("drill" if each.stage == "drill" else each.outcome for each in rounds)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("devices", [3, 6])
def test_it_costs_one_round_and_one_drill_and_nobody_else_is_blamed(memory, fault, devices):
    memory.add_several(devices)
    break_device(memory, "d1", *FAULTS[fault])
    report = memory.train(task())
    rounds = tally(memory, report.id)
    assert (report.state, report.round, benched(memory)) == ("done", 5, ["d1"])
    assert (rounds["drill"], rounds["below_quorum"]) == (1, 0)
    assert rounds["spoiled"] <= 1
    assert report.epsilon <= 3
    assert "known answer wrong" in report.note
    assert accuracy(memory.jobs.model(report.id)) > 0.9


def test_several_in_a_sparse_graph_are_found_at_once(memory):
    memory.add_several(40)
    faults = {"d3": "wrong self mask", "d20": "wild noise", "d31": "boxes never open"}
    for name, fault in faults.items():
        break_device(memory, name, *FAULTS[fault])
    job = memory.jobs.submit(task(rounds=1, round={"pause": 5}))
    memory.run_until(lambda: tally(memory, job)["counted"])
    assert set(benched(memory)) == set(faults)
    assert tally(memory, job) == {"spoiled": 1, "drill": 1, "counted": 1}


@pytest.mark.parametrize(
    ("question", "settings"),
    [
        (NewtonTerms, {"private": False}),
        (LocalEpochs, {"private": False, "training": {"strategy": "fedavg", "rounds": 5}}),
        (Gradient, {"privacy": {"noise": "local"}}),
    ],
)
def test_without_masks_it_spoils_nothing(memory, question, settings):
    memory.add_several(4)
    break_device(memory, "d1", question, "compute", lambda values: values * 1e12)
    report = memory.train(task(**settings))
    assert (benched(memory), tally(memory, report.id)["spoiled"]) == (["d1"], 0)
    assert accuracy(memory.jobs.model(report.id)) > 0.9


@pytest.mark.parametrize(
    "settings",
    [
        {"privacy": {"mechanism": "laplace"}},
        {"privacy": {"unit": "device"}},
        {"training": {"max_rows": 5}},
        {"model": "linear", "classes": [], "label": "temperature", "features": ["pressure"]},
    ],
)
def test_a_drill_reads_no_row_spends_nothing_and_clears_the_sound(memory, settings):
    memory.add_several(3)
    memory.add("wary", noise="local")
    break_device(memory, "d1", *FAULTS["wrong self mask"])
    job = memory.jobs.submit(task(**settings, round={"pause": 5}))
    memory.run_until(lambda: tally(memory, job)["spoiled"])

    def spending():
        return memory.jobs.report(job).epsilon, list(map(memory.spent_by, memory.devices))

    before = spending()
    with patch.object(Spool, "__getitem__", side_effect=AssertionError):
        memory.run_until(lambda: tally(memory, job)["drill"])
    assert sum(body(packet).get("drill", 0) for packet in memory.sent_of("query")) == 4
    assert (spending(), benched(memory)) == (before, ["d1"])


def test_the_bench_outlasts_the_job_and_the_coordinator_until_the_device_is_mended(memory):
    memory.add_several(4)
    break_device(memory, "d1", *FAULTS["wrong self mask"])
    memory.train(task(rounds=1))
    memory.run_for(1)
    memory.start_coordinator()
    again = memory.train(task(rounds=1))
    assert (benched(memory), tally(memory, again.id)["spoiled"]) == (["d1"], 0)

    memory.restart("d1")
    mended = memory.train(task(rounds=1))
    assert memory.jobs.rounds.closed(mended.id)[-1].answers == 4
    assert [it["device"] for it in events(memory) if it["event"] == "cleared"] == ["d1"]


def test_a_device_that_is_silent_in_a_drill_is_not_blamed(memory):
    memory.add_several(5)
    break_device(memory, "d1", *FAULTS["wrong self mask"])
    job = memory.jobs.submit(task())
    memory.run_until(lambda: tally(memory, job)["spoiled"])
    memory.cut_off.add("d2")
    assert (memory.finish(job).round, benched(memory)) == (5, ["d1"])
    assert max(round.seconds for round in memory.jobs.rounds.closed(job)) <= 60


def test_one_that_behaves_only_in_drills_ends_the_job_with_the_cause(memory):
    memory.add_several(4)
    break_device(memory, "d1", Census, "count", lambda rows: rows if rows < 100 else -(10**5))
    report = memory.train(task())
    assert (report.state, benched(memory)) == ("failed", [])
    assert "tampered with" in report.note
