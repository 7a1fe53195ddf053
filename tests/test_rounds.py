"""The coordinator's rules for rounds and jobs, on the in-memory network."""

import sqlite3
from collections import Counter

import numpy as np
import pytest

from coordinator.job_run import MAX_FAILURES_IN_A_ROW
from coordinator.strategies.purse import Exhausted, Purse, Spent
from fedmq_core.errors import UserError
from fedmq_core.privacy.accounting import rho_allowed
from fedmq_core.privacy.secure_sum.ring import Ring
from fedmq_core.protocol.messages import Query
from fedmq_core.protocol.status import OFFLINE
from fedmq_core.protocol.topics import Packet
from tests.support.data import accuracy, task
from tests.support.memory import TOPICS, body, device_of, kind


def first_round(memory, job):
    memory.run_until(lambda: memory.jobs.rounds.closed(job))
    return memory.jobs.rounds.closed(job)[0]


def test_rounds_close_at_once_when_all_answer_and_each_leaves_a_model(memory):
    memory.add_several(3)
    report = memory.train(task())
    assert (report.state, report.round, report.epsilon, report.note) == ("done", 5, 3, None)
    assert {(r.answers, r.seconds) for r in memory.jobs.rounds.closed(report.id)} == {(3, 0)}
    assert report.model_version == 5 + 1  # the last is calibrated


def test_a_quorum_closes_a_round_within_the_timeout_and_the_silent_device_is_not_asked_again(
    memory,
):
    memory.add_several(3)
    job = memory.jobs.submit(task())
    memory.run_until(lambda: len(memory.sent_of("reveal")) == 3)
    memory.cut_off.add("d0")
    assert memory.finish(job).state == "done"
    _, slow, *later = memory.jobs.rounds.closed(job)
    assert (slow.outcome, slow.answers, slow.cohort, slow.seconds) == ("counted", 2, 3, 45)
    assert {(round.cohort, round.seconds) for round in later} == {(2, 0)}


@pytest.mark.parametrize("lost", ["set_up", "prepared", "query", "update", "unmask", "reveal"])
def test_a_lost_message_is_sent_again_at_no_cost(memory, lost):
    memory.add_several(3)
    memory.lose(lost, "d0", "d1")
    job = memory.jobs.submit(task())
    memory.run_for(10)
    memory.heal()
    round = first_round(memory, job)
    assert (round.number, round.answers) == (1, 3)
    memory.finish(job)
    assert memory.spent_by("d0") == memory.spent_by("d2")


def test_below_quorum_a_round_is_retried_with_a_new_number_inside_the_budget(memory):
    memory.add_several(3)
    job = memory.jobs.submit(task())
    memory.run_until(lambda: memory.jobs.report(job).round == 2)
    memory.lose("update", "d0", "d1")
    memory.run_until(lambda: memory.jobs.rounds.closed(job)[-1].outcome == "below_quorum")
    memory.heal()
    report = memory.finish(job)
    assert (report.state, report.round, report.epsilon) == ("done", 5, 3)
    assert Counter(r.outcome for r in memory.jobs.rounds.closed(job))["below_quorum"] == 1
    assert memory.spent_by("d0") <= rho_allowed(3, 1e-6)
    assert not memory.sent_of("refusal")


def test_when_retries_use_up_the_budget_the_job_ends_with_its_model_so_far(memory):
    memory.add_several(3)
    job = memory.jobs.submit(task())
    memory.run_until(lambda: memory.jobs.report(job).round == 3)
    memory.lose("update", "d0", "d1")
    report = memory.finish(job)
    assert report.state == "done"
    assert "of 5 rounds: too few devices answered" in report.note
    assert report.epsilon <= 3
    assert accuracy(memory.jobs.model(job)) > 0.9


def test_a_job_whose_rounds_all_fail_gives_up_and_says_what_to_change(memory):
    memory.add_several(3)
    memory.lose("update", "d0", "d1")
    report = memory.train(task(private=False))
    assert (report.state, report.rounds) == ("failed", MAX_FAILURES_IN_A_ROW)
    assert "--round-timeout" in report.note


def test_a_job_waits_for_half_of_the_devices_for_free_and_says_so(memory):
    memory.add_several(4)
    memory.cut_off |= {"d0", "d1", "d2"}
    job = memory.jobs.submit(task())
    memory.run_for(600)
    report = memory.jobs.report(job)
    assert (report.state, report.rounds, report.epsilon) == ("waiting", 0, 0)
    assert "2 needed, 1 of 4 ready" in report.note
    memory.cut_off.remove("d0")
    memory.restart("d0")
    assert first_round(memory, job).cohort == 2


def test_no_round_opens_while_the_broker_is_away(memory):
    memory.add_several(2)
    memory.coordinator.disconnected()
    job = memory.jobs.submit(task())
    memory.run_for(100)
    assert memory.jobs.report(job).note == "waiting for the broker"
    memory.deliver(memory.coordinator.connected(memory.now))
    assert memory.finish(job).state == "done"


@pytest.mark.parametrize(("rule", "size"), [({"fraction": 0.3}, 3), ({"count": 4}, 4)])
def test_cohorts_are_drawn_at_random(memory, rule, size):
    memory.add_several(10)
    report = memory.train(task(rounds=60, round=rule))
    cohorts = {(round.stage, round.cohort) for round in memory.jobs.rounds.closed(report.id)}
    surveys = {(stage, 10) for stage in ("census", "scaling", "vetting", "curvature", "evaluation")}
    assert cohorts == {*surveys, ("training", size)}
    assert (
        len({device_of(packet) for packet in memory.sent_of("query")[-59 * size - 10 : -10]}) == 10
    )


def test_repeated_and_late_updates_never_count(memory):
    memory.add_several(3)
    clean = memory.jobs.model(memory.train(task(private=False)).id)
    earlier = memory.sent_of("update")
    memory.tamper = lambda p: [*earlier, p, p] if kind(p) == "update" else [p]
    noisy = memory.jobs.model(memory.train(task(private=False)).id)
    assert noisy.weights == clean.weights
    assert memory.coordinator.dropped["replayed"] == len(earlier)
    assert memory.coordinator.dropped["late"] == len(earlier) ** 2


def test_an_update_past_the_deadline_is_late_even_before_the_round_is_closed(memory):
    memory.add_several(1)
    memory.lose("update", "d0")
    job = memory.jobs.submit(task())
    memory.run_until(lambda: memory.sent_of("update"))
    memory.coordinator.receive(memory.sent_of("update")[0], memory.now + 61)
    assert memory.coordinator.dropped == {"late": 1}
    assert first_round(memory, job).answers == 0


def test_a_device_outside_the_cohort_has_no_say(memory):
    memory.add_several(2)
    job = memory.jobs.submit(task(round={"count": 1}))
    memory.run_until(lambda: memory.jobs.report(job).round)
    memory.lose("query", "d0", "d1")
    memory.run_for(3)
    asked = memory.sent_of("query")[-1]
    (other,) = {"d0", "d1"} - {device_of(asked)}
    memory.answer_with(other, body(asked), b"")
    assert memory.coordinator.dropped == {"forged": 1}


@pytest.mark.parametrize("value", [np.nan, np.inf, 3e38, -3e38, None])
def test_a_faulty_devices_numbers_never_stop_the_coordinator(memory, value):
    memory.add_several(3)

    def spoil(packet):
        if kind(packet) != "query" or device_of(packet) != "d0":
            return [packet]
        size = Query.model_validate(body(packet)).question.size + 1
        answer = np.zeros(2) if value is None else np.full(size, value)
        memory.answer_with("d0", body(packet), answer.astype("<f4").tobytes())
        return []

    memory.tamper = spoil
    assert accuracy(memory.jobs.model(memory.train(task(False)).id)) > 0.9


def test_a_forged_will_costs_one_roll_call(memory):
    memory.add_several(2)
    job = memory.jobs.submit(task())
    first_round(memory, job)
    memory.deliver([Packet(TOPICS.device("d0", "status"), OFFLINE)])
    memory.finish(job)
    assert {round.cohort for round in memory.jobs.rounds.closed(job)} == {2}


def test_a_device_that_falls_silent_goes_offline_and_a_replay_does_not_revive_it(memory):
    memory.add_several(1)
    memory.run_for(5)
    assert memory.coordinator.status().devices_online == 1
    memory.cut_off.add("d0")
    memory.run_for(340)
    for restart in (False, True):
        if restart:
            memory.start_coordinator()
        for packet in memory.sent_of("hello") + memory.sent_of("presence"):
            memory.coordinator.receive(packet, memory.now)
        assert memory.coordinator.status().devices_online == 0


def test_a_restarted_coordinator_resumes_the_job(memory):
    memory.add_several(3)
    job = memory.jobs.submit(task())
    memory.run_until(lambda: memory.jobs.report(job).round == 2)
    memory.start_coordinator()
    report = memory.finish(job)
    assert (report.state, report.round, report.epsilon) == ("done", 5, 3)
    assert Counter(r.outcome for r in memory.jobs.rounds.closed(job))["interrupted"] == 1


@pytest.mark.parametrize("private", [True, False])
@pytest.mark.parametrize("strategy", ["auto", "fedadam"])
@pytest.mark.parametrize(
    "label",
    [{}, {"model": "linear", "classes": [], "label": "temperature", "features": ["pressure"]}],
    ids=["classes", "measured"],
)
def test_a_coordinator_may_restart_after_any_round(memory, private, strategy, label):
    memory.add_several(3)
    training = {"strategy": strategy, "rounds": 3}
    job = memory.jobs.submit(task(private, training=training, round={"pause": 1}, **label))
    while memory.jobs.first_in_line():
        closed = len(memory.jobs.rounds.closed(job))
        memory.run_until(lambda done=closed: len(memory.jobs.rounds.closed(job)) > done)
        memory.start_coordinator()
    assert {round.outcome for round in memory.jobs.rounds.closed(job)} == {"counted"}
    assert memory.jobs.progress(job).evaluation == memory.jobs.model(job).evaluation
    assert memory.jobs.report(job).round == 3


def test_cancelling_ends_a_job_for_good_and_the_next_one_runs(memory):
    memory.add_several(2)
    running, queued, last = (memory.jobs.submit(task()) for _ in range(3))
    first_round(memory, running)
    memory.jobs.cancel(running)
    memory.jobs.cancel(queued)
    assert memory.finish(last).state == "done"
    reports = memory.jobs.reports()
    assert [(report.state, report.rounds) for report in reports[:2]] == [
        ("cancelled", 2),
        ("cancelled", 0),
    ]
    with pytest.raises(UserError, match="already ended"):
        memory.jobs.cancel(last)


@pytest.mark.parametrize("noise", ["shared", "local"])
@pytest.mark.parametrize("fault", ["long", "many rows", "wrong masks"])
def test_one_wild_answer_spoils_at_most_its_round(memory, monkeypatch, noise, fault):
    memory.add_several(3)
    job = memory.jobs.submit(task(rounds=10, privacy={"noise": noise}))
    memory.run_until(lambda: memory.jobs.report(job).round == 3)
    embed = Ring.embed

    def embed_once_wildly(ring, integers):
        monkeypatch.undo()
        words = embed(ring, integers)
        place = {"long": 0, "many rows": -2, "wrong masks": -1}[fault]
        words[[place]] += np.uint64(2 ** (8 * ring.width - 2))
        return words

    monkeypatch.setattr(Ring, "embed", embed_once_wildly)
    assert memory.finish(job).round == 10
    outcomes = Counter(round.outcome for round in memory.jobs.rounds.closed(job))
    assert outcomes["spoiled"] == (noise == "shared")
    assert not memory.coordinator.status().sitting_out
    assert accuracy(memory.jobs.model(job)) > 0.9


def test_a_device_that_is_present_but_never_answers_is_benched(memory):
    memory.add_several(4)
    memory.lose("update", "d0")
    rounds = memory.jobs.rounds.closed(memory.train(task(rounds=20)).id)
    assert 2 <= sum(round.seconds == 45 for round in rounds) <= 3


def test_an_outage_of_the_broker_does_not_cost_the_open_round(memory):
    memory.add_several(2)
    memory.lose("query", "d0", "d1")
    job = memory.jobs.submit(task())
    memory.run_until(lambda: memory.sent_of("query"))
    memory.coordinator.disconnected()
    memory.run_for(500)
    memory.heal()
    memory.deliver(memory.coordinator.connected(memory.now))
    assert first_round(memory, job).outcome == "counted"


def test_a_replayed_hello_cannot_multiply_the_queries(memory):
    memory.add_several(1)
    memory.lose("update", "d0")
    memory.jobs.submit(task())
    for _ in range(100):
        memory.deliver(memory.sent_of("hello")[:1])
        memory.run_for(0.5)
    assert len(memory.sent_of("query")) < 16


def test_a_returning_device_is_called_again_soon_if_the_first_call_is_lost(memory):
    memory.add_several(1)
    memory.cut_off.add("d0")
    memory.run_for(2000)
    memory.heal()
    memory.lose("roll_call", "d0")
    memory.restart("d0")
    memory.run_for(1)
    memory.heal()
    memory.run_until(lambda: memory.coordinator.status().devices_online, seconds=5)


def test_a_coordinator_restored_from_a_backup_can_train(memory):
    memory.add_several(2)
    backup = sqlite3.connect(":memory:")
    memory.database.backup(backup)
    memory.train(task())
    backup.backup(memory.database)
    memory.start_coordinator()
    for name in memory.devices:
        memory.restart(name)
    report = memory.train(task())
    assert (report.id, report.state, report.round, report.note) == (1, "done", 5, None)


def test_a_finished_job_says_who_sat_out(memory):
    memory.add_several(2)
    memory.add("wary", allow_no_privacy=False)
    report = memory.train(task(private=False))
    assert report.state == "done"
    assert report.note.startswith("1 sitting out: privacy is off")


def test_a_device_whose_shares_come_late_now_and_then_is_not_benched(memory):
    memory.add_several(4)
    memory.lose("reveal", "d0")
    job = memory.jobs.submit(task(rounds=10))
    memory.run_until(lambda: len(memory.jobs.rounds.closed(job)) == 4)
    memory.heal()
    memory.finish(job)
    assert {round.answers for round in memory.jobs.rounds.closed(job)} == {4}


def test_a_fleet_whose_replies_queue_up_is_not_called_over_and_over(memory):
    memory.add_several(40)
    memory.run_for(1)
    queued, before = [], len(memory.sent_of("roll_call"))
    memory.tamper = lambda packet: queued.append(packet) or [] if kind(packet) else [packet]
    memory.start_coordinator()
    while memory.coordinator.status().devices_online < 40:
        memory.run_for(0.5)
        (call, *queued) = queued
        (presence,) = memory.agents[call.topic].receive(call, memory.now)
        memory.coordinator.receive(presence, memory.now)
    assert len(memory.sent_of("roll_call")) - before == 40


@pytest.mark.parametrize("hairs", range(-2, 3))
@pytest.mark.parametrize("privacy", [{}, {"mechanism": "laplace"}, {"unit": "device"}])
def test_a_budget_that_is_spent_to_within_rounding_buys_no_more_rounds(privacy, hairs):
    purse = Purse(task(privacy=privacy), rounds=1, period_reach=1)
    spent = purse.for_training(1, Spent())
    with pytest.raises(Exhausted):
        purse.for_training(1, Spent(training=spent + hairs * np.spacing(spent)))


@pytest.mark.parametrize("seconds", [10**3, 10**8])
def test_one_very_late_reply_does_not_put_off_the_calls_to_others(memory, seconds):
    memory.add_several(2)
    memory.lose("presence", "d0", "d1")
    memory.start_coordinator()
    memory.step()
    memory.now += seconds
    memory.heal()
    memory.deliver(memory.sent_of("presence")[-1:])
    memory.run_until(lambda: memory.coordinator.status().devices_online == 2, seconds=10)
