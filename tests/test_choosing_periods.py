"""A job takes the longest period that it can afford, and nothing else tells of the readings."""

import re

import numpy as np
import pytest

from edge_agent import pacing
from edge_agent.agent import Agent
from fedmq.wording import describe_privacy
from fedmq_core.protocol.messages import Presence
from tests.support.data import accuracy, task
from tests.support.memory import body, device_of, kind
from tests.support.sensor_logs import SensorLog

HOUR = 3600


def add_loggers(memory, hours, pace=HOUR, devices=3, **settings):
    logs = [SensorLog(memory.folder / f"{each}.csv", pace) for each in range(devices)]
    for number, log in enumerate(logs):
        log.add(hours * HOUR // pace)
        memory.add(f"d{number}", log.path, **settings)
    return logs


@pytest.mark.parametrize(
    ("hours", "pace", "owners", "protects"),
    [
        (24 * 7 * 600, 84 * HOUR, "1h", "1w"),
        (24 * 600, 12 * HOUR, "1h", "1d"),
        (300, 1200, "1h", "1h"),
        (24 * 100, 6 * HOUR, "1d", "1d"),
        (10, 30, "reading", "1m"),
    ],
)
def test_privacy_grows_with_the_data(memory, hours, pace, owners, protects):
    add_loggers(memory, hours, pace, protect=owners)
    report = memory.train(task(rounds=10))
    model = memory.jobs.model(report.id)
    assert (report.protects, model.protects, round(report.epsilon, 1)) == (protects, protects, 3)
    assert [it.protection.protects for _, it in memory.devices["d0"].agent.ledger.jobs] == [
        protects
    ]
    assert describe_privacy(model).startswith("The results would look much the same whatever")
    assert report.promotion.startswith("live")
    assert accuracy(model) > 0.8
    assert not memory.sent_of("refusal")


@pytest.mark.parametrize(("mechanism", "hours"), [("gaussian", 100), ("laplace", 50)])
def test_a_job_with_few_periods_is_judged_on_them_all_within_its_budget(memory, mechanism, hours):
    add_loggers(memory, hours, 1200)
    report = memory.train(task(privacy={"mechanism": mechanism, "epsilon": 4}))
    assert not memory.jobs.model(report.id).evaluation.held_out
    assert report.epsilon <= 4
    assert not memory.sent_of("refusal")


def test_a_job_states_the_shortest_period_that_any_device_had(memory):
    add_loggers(memory, 300, protect="1d")
    memory.add("undated")
    assert memory.train(task()).protects == "reading"


def test_a_device_with_times_that_comes_late_to_a_fleet_without_gives_whole_rows(memory):
    memory.add("undated")
    job = memory.jobs.submit(task())
    memory.run_until(lambda: memory.jobs.report(job).round == 1)
    add_loggers(memory, 300, devices=1)
    memory.finish(job)
    assert memory.spent_by("d0")
    offers = [body(each).get("job", {}) for each in memory.sent_of("roll_call")]
    assert [each for each in offers if each][-1].get("counting") is None


def test_with_too_little_data_a_job_stops_at_once_and_its_advice_works(memory):
    logs = add_loggers(memory, 15, 60)
    report = memory.train(task())
    assert (report.state, report.rounds) == ("failed", 3)
    assert report.epsilon < 0.4
    assert report.note.startswith("too little data to protect each hour")
    assert re.search(r"add about \d+ more devices", report.note)
    for log in logs:
        log.add(1440 * int(re.search(r"about (\d) days? more", report.note)[1]))
    assert memory.train(task()).protects == "1h"


def test_so_does_what_it_says_that_the_owners_could_allow(memory):
    logs = add_loggers(memory, 15, 60)
    allowed = re.search(r'owners allow protect = "(\w+)"', memory.train(task()).note)[1]
    for number, log in enumerate(logs):
        memory.add(f"d{number}", log.path, protect=allowed)
    report = memory.train(task())
    assert (report.state, report.protects) == ("done", allowed)


def test_a_restart_between_counts_goes_on_from_the_same_period(memory):
    add_loggers(memory, 300)
    job = memory.jobs.submit(task())
    for rounds in (1, 2, 3):
        memory.run_until(lambda rounds=rounds: len(memory.jobs.rounds.closed(job)) >= rounds)
        memory.start_coordinator()
        memory.restart("d0")
    report = memory.finish(job)
    assert (report.state, report.protects) == ("done", "1h")
    assert memory.jobs.model(job).evaluation


def test_an_agent_that_cannot_protect_periods_sits_out(memory, monkeypatch):
    add_loggers(memory, 300)
    presence = Agent._presence
    monkeypatch.setattr(Agent, "_presence", lambda *it: presence(*it).replace(protects=None))
    assert "upgrade it" in memory.train(task()).note
    assert not memory.sent_of("query")


@pytest.mark.parametrize("max_rows", [1, 2, 37, 238])
def test_nothing_that_a_device_says_before_a_query_depends_on_its_new_readings(memory, max_rows):
    """Not even where its old readings are spent, and the task takes only the newest few."""
    logs = add_loggers(memory, 300, devices=4, lifetime_epsilon=3.1)
    assert memory.train(task()).state == "done"
    for log, events in zip(logs, [0, 1, 37, 237], strict=True):
        log.add(events)
    for dry_run in (True, False):
        memory.sent.clear()
        memory.finish(memory.jobs.submit(task(training={"max_rows": max_rows}), dry_run=dry_run))
        said = {name: [] for name in memory.devices}
        for packet in filter(lambda it: kind(it) == "presence", memory.sent):
            presence = Presence.model_validate(body(packet))
            said[device_of(packet)].append(presence.replace(instance=b""))
        assert said["d0"]
        assert all(each == said["d0"] for each in said.values())


def test_replies_take_set_times_whatever_the_work_took(monkeypatch):
    now, waits = [0.0], []
    monkeypatch.setattr(pacing.time, "monotonic", lambda: now[0])
    paced = pacing.Pacing(1.0, waits.append)
    taken = np.array([0.1, 0.9, 0.0, 2.5, 0.2, 3.9])
    for now[0] in taken:
        paced.hold("gradient", started=0.0)
    assert (taken + waits).tolist() == pytest.approx([1, 1, 1, 4, 4, 4])


def test_a_device_holds_back_each_answer_about_periods_of_time(memory, monkeypatch):
    held = []
    monkeypatch.setattr(pacing.Pacing, "hold", lambda _, kind, started: held.append(kind))
    add_loggers(memory, 600, devices=1)
    report = memory.train(task())
    assert len(held) - held.count("rows") == report.rounds
    assert held.count("rows") >= 3
