"""Which model is live, jobs that start from an earlier one, and jobs that repeat."""

import numpy as np
import pytest

from coordinator.registry import Registry
from fedmq_core.durations import seconds
from fedmq_core.errors import UserError
from fedmq_core.privacy.accounting import rho_allowed
from fedmq_core.tasks.schedule import Schedule
from tests.support.data import FEATURES, accuracy, table_task, task, write_table

DAY = 86_400


@pytest.fixture
def registry(memory):
    memory.add_several(3, lifetime_epsilon=100)
    return Registry(memory.database)


def poor():
    return task(features=FEATURES[:1])


def test_a_model_goes_live_only_if_it_beats_the_live_one_by_the_margin(memory, registry):
    assert memory.train(poor()).promotion == "live: it beat guessing on the held-out rows"
    assert "it beat model 1" in memory.train(task()).promotion
    assert "did not beat model 2" in memory.train(task()).promotion
    assert "could not be compared" in memory.train(poor()).promotion
    assert registry.live("state") == registry.find("state") == 2
    assert memory.train(task(name="other", features=FEATURES[:1])).promotion.startswith("live")
    assert (registry.live("state"), registry.live("other")) == (2, 5)


@pytest.mark.parametrize("classes", [2, None])
def test_a_model_that_learned_nothing_does_not_go_live(memory, classes):
    generator = np.random.default_rng(0)
    labels = generator.random(6000) < 0.3 if classes else generator.lognormal(size=6000)
    memory.add_table(generator.normal(size=(6000, 3)), labels, devices=3)
    report = memory.train(table_task(3, classes, private=False))
    assert report.promotion == "not live: it did not beat guessing by the margin"


def test_a_rollback_holds_until_it_is_released(memory, registry):
    memory.train(poor())
    with pytest.raises(UserError, match="no earlier live model"):
        registry.roll_back("state")
    memory.train(task())
    assert registry.roll_back("state") == 1
    memory.start_coordinator()
    assert "a rollback holds model 1" in memory.train(task()).promotion
    registry.release("state")
    assert registry.live("state") == 1
    assert memory.train(task()).promotion.startswith("live")
    registry.promote(3)
    assert (registry.live("state"), registry.roll_back("state")) == (3, 4)


def test_a_promotion_by_hand_during_a_job_is_not_overridden_unseen(memory, registry):
    memory.train(poor())
    memory.train(poor())
    job = memory.jobs.submit(task())
    memory.run_until(lambda: memory.jobs.report(job).round)
    with pytest.raises(UserError, match="no finished model"):
        registry.promote(job)
    registry.promote(2)
    assert "could not be compared with model 2" in memory.finish(job).promotion


@pytest.mark.parametrize("private", [True, False])
def test_a_job_starts_where_an_earlier_model_ended(memory, registry, private):
    first = memory.model_of(task(private))
    slow = {"training": {"strategy": "fedavg", "rounds": 1}, "fedavg": {"server_rate": 1e-6}}
    second = memory.model_of(task(private, evaluation={"holdout": 0}, **slow), start=first)
    np.testing.assert_allclose(second.weights, first.weights, atol=1e-3)
    assert "scaling" not in {round.stage for round in memory.jobs.rounds.closed(2)}
    assert memory.jobs.report(2).epsilon == (3 if private else None)
    assert second.epsilon == (pytest.approx(4.41, abs=0.01) if private else None)


def test_a_job_may_add_features_to_an_earlier_model(memory, registry):
    assert accuracy(memory.model_of(task(), start=memory.model_of(poor()))) > 0.93


def test_a_start_that_does_not_fit_or_is_not_private_is_refused(memory, registry):
    exact = memory.model_of(task(private=False))
    with pytest.raises(UserError, match="privacy off"):
        memory.jobs.submit(task(), exact)
    with pytest.raises(UserError, match='protect = "reading"'):
        memory.jobs.submit(task(privacy={"unit": "device"}), memory.model_of(task()))
    with pytest.raises(UserError, match="all its features"):
        memory.jobs.submit(task(False, features=FEATURES[:1]), exact)


@pytest.mark.parametrize(("text", "expected"), [("90s", 90), ("1.5 Hours", 5400), ("2w", 14 * DAY)])
def test_times_as_people_type_them(text, expected):
    assert seconds(text) == expected


@pytest.mark.parametrize("every", ["1h", "1d", "7d", "30d", "200d"])
def test_a_years_runs_stay_within_the_schedules_epsilon(every):
    each = task(schedule={"every": every}).guarantee
    assert each.epsilon <= 3
    assert each.budget * (366 * DAY / seconds(every)) <= rho_allowed(6, 1e-6)


def test_missed_runs_are_skipped():
    assert Schedule(every="1d").next_after(due=0, now=10.5 * DAY) == 11 * DAY


def test_a_schedule_outlasts_restarts_and_failures_until_it_is_cancelled(memory, registry):
    assert memory.train(task(classes=["a", "b"], schedule={"every": "1h"})).state == "failed"
    memory.start_coordinator()
    memory.run_for(3000)
    assert memory.train(task()).state == "done"
    assert [job.state for job in memory.jobs.reports()] == ["failed", "scheduled", "done"]
    with pytest.raises(UserError, match="job 2 already repeats"):
        memory.jobs.submit(task(schedule={"every": "2h"}))
    memory.run_for(700)
    with pytest.raises(UserError, match="repeats as job 4"):
        memory.jobs.cancel(1)
    memory.jobs.cancel(4)
    memory.now += DAY
    memory.run_for(10)
    assert [job.state for job in memory.jobs.reports()] == ["failed", "failed", "done", "cancelled"]


def simulated_week(week, device, rows=600):
    """A heat pump's faults: icing when it is cold and damp, overheating when it is hot."""
    generator = np.random.default_rng([week, device])
    outside = 10 - 14 * np.cos(2 * np.pi * (week - 2) / 52) + generator.normal(0, 4, rows)
    humidity, load = generator.uniform(40, 100, rows), generator.uniform(0, 3, rows)
    icing, overheating = outside - humidity / 10 < -11, outside + 3 * load > 29
    return np.column_stack([outside, humidity, load]), icing + 2 * overheating


@pytest.mark.parametrize("max_rows", [10**6, 10_000])
def test_a_weekly_job_still_knows_winter_in_july(memory, max_rows):
    def log(week):
        for device in range(3):
            table = write_table(memory.folder / "week.csv", *simulated_week(week, device))
            with (memory.folder / f"{device}.csv").open("a") as file:
                file.writelines(table.read_text().splitlines(keepends=True)[bool(week) :])

    log(0)
    for device in range(3):
        memory.add(f"d{device}", memory.folder / f"{device}.csv")
    training = {"max_rows": max_rows, "rounds": 10}
    memory.train(table_task(3, 3, training=training, schedule={"every": "7d"}))
    for week in range(1, 30):
        log(week)
        memory.now = week * 7 * DAY + 60
        assert memory.finish(week + 1).state == "done"

    registry = Registry(memory.database)
    for model in (memory.jobs.model(30), memory.jobs.model(registry.live("y"))):
        for season, fault in [(2, 1), (28, 2)]:
            features, labels = simulated_week(season, device=9, rows=2000)
            assert (model.predict(features) == fault)[labels == fault].mean() > 0.6
            assert (model.predict(features) == labels).mean() > 0.6
