"""What is stored stays within its bounds, and loses nothing that counts. See check_soak.py too."""

import json
from collections import Counter

import pytest

from coordinator import job_store, round_store
from coordinator.registry import Registry
from edge_agent.budget import job_accounts
from edge_agent.rows.permit import CALENDAR, POSITIONS
from tests.support.data import task
from tests.support.ledgers import GUARANTEE, NEW, OLD, Device, job_of
from tests.support.sensor_logs import SensorLog
from tests.support.sources import Following


@pytest.fixture
def jobs(memory, monkeypatch):
    """With bounds that a short test passes."""
    monkeypatch.setattr(round_store, "KEPT_ROUNDS", 6)
    monkeypatch.setattr(job_store, "RECENT_JOBS", 1)
    monkeypatch.setattr(job_store, "ARCHIVED_ROUNDS", 1)
    memory.add("d0", lifetime_epsilon=100)
    return memory.jobs


def rows_in(database):
    tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
    return Counter({name: database.value(f"SELECT count(*) FROM {name}") for (name,) in tables})


def steps_during(database, work):
    """Of SQLite's virtual machine: a measure of work that the machine's load does not sway."""
    steps = []
    database.set_progress_handler(lambda: steps.append(1), 1)
    work()
    database.set_progress_handler(None, 1)
    return len(steps)


def test_the_late_rounds_of_a_long_job_store_and_cost_no_more_than_the_early_ones(memory, jobs):
    job, measures = jobs.submit(task(rounds=130)), []

    def reach(round):
        memory.run_until(lambda: jobs.report(job).round == round)

    for round in (58, 122):  # where the curve has as many points
        reach(round)
        steps = steps_during(memory.database, lambda round=round: reach(round + 2))
        measures.append((steps, rows_in(memory.database)))
    (early_steps, early_rows), (late_steps, late_rows) = measures
    assert late_steps < 1.2 * early_steps
    assert late_rows - early_rows <= Counter(curves=3)


def test_dropped_rounds_still_count_after_a_restart(memory, jobs):
    job = jobs.submit(task(rounds=20))
    memory.run_until(lambda: jobs.report(job).round == 12)
    memory.start_coordinator()
    report = memory.finish(job)
    events = [json.loads(each.payload) for each in memory.sent if each.topic.endswith("events")]
    counted = sum(event["event"] == "round" for event in events)
    assert (report.round, report.epsilon, len(jobs.rounds.closed(job))) == (20, 3, 6)
    assert report.rounds == jobs.rounds.tally().by_outcome.total() >= counted > 20
    assert jobs.rounds.spent(job).training == pytest.approx(memory.spent_by("d0"))


def test_an_old_job_keeps_its_report_model_and_curve_and_little_else(memory, jobs):
    def all_of(job):
        return jobs.report(job), jobs.model(job), jobs.curves.points(job)

    def train_and_check():
        memory.finish(jobs.submit(task(), dry_run=True))
        return memory.finish(jobs.submit(task(rounds=2), first_model))

    first = memory.train(task()).id
    _, first_model, _ = kept = all_of(first)
    versions = [train_and_check().model_version for _ in range(2)]
    before = rows_in(memory.database)
    last = train_and_check()
    grown = rows_in(memory.database) - before
    assert grown <= Counter(jobs=1, job_totals=1, models=1, curves=1, rounds=1, promotions=1)
    assert all_of(first) == kept
    assert kept[0].model_version < versions[0] < versions[1] < last.model_version
    registry = Registry(memory.database)
    registry.promote(first)
    registry.promote(last.id)
    assert registry.roll_back("state") == first


def test_cancelling_many_jobs_takes_none_from_under_the_daemon(memory, jobs):
    memory.cut_off.add("d0")
    dry_runs = [jobs.submit(task(), dry_run=True) for _ in range(4)]
    memory.step()
    for job in dry_runs:
        jobs.cancel(job)
    memory.heal()
    assert memory.train(task(rounds=1)).state == "done"
    assert rows_in(memory.database)["jobs"] == 2


def test_the_status_lists_the_newest_jobs_and_all_that_are_to_come(jobs, monkeypatch):
    monkeypatch.setattr(job_store, "LISTED_JOBS", 2)
    waiting, *others = (jobs.submit(task()) for _ in range(5))
    for job in others:
        jobs.cancel(job)
    assert [report.id for report in jobs.current_reports()] == [waiting, *others[-2:]]


def spend(device, readings, number, rho, **terms):
    job = job_of(number, reserve=GUARANTEE.charge(rho, 1), **terms)
    device.pay(device.stance(job, readings), rho)


def test_forgetting_a_jobs_account_refills_neither_the_job_nor_the_device(tmp_path, monkeypatch):
    monkeypatch.setattr(job_accounts, "KEPT_JOBS", 2)
    device, by_device = Device(tmp_path, lifetime_device_epsilon=3.1), {"unit": "device"}
    assert device.train(OLD, guarantee=GUARANTEE.replace(**by_device))
    readings = device.read(OLD + NEW)
    for number in range(1, 5):
        spend(device, readings, number, 1e-9)
    assert [account.job for _, account in device.ledger.jobs] == [3, 4]
    assert device.stance(job_of(1, reserve=GUARANTEE.charge(1e-9, 1)), readings) == "budget_spent"
    assert not device.train(OLD + NEW, guarantee=GUARANTEE.replace(**by_device))
    assert device.train(OLD + NEW)


@pytest.mark.parametrize(
    ("dated", "account", "steps"), [(True, CALENDAR, 4), (False, POSITIONS, 40)]
)
def test_jobs_on_a_growing_log_leave_a_span_for_each_period_or_job(tmp_path, dated, account, steps):
    device, log = Device(tmp_path), SensorLog(tmp_path / "log.csv", pace=9, dated=dated)
    following = Following(file=log.path)
    for number in range(1, 41):
        log.add(40)
        spend(device, following.poll(), number, 1e-3, columns=task().columns)
    paid = [span.spent.rho for span in device.ledger.balances.of(account) if span.spent.rho]
    assert paid == pytest.approx([0.04 * (steps - step) / steps for step in range(steps)])
    assert rows_in(device.database)["balances"] <= 41
