"""What is stored stays within its bounds, and loses nothing that counts. See check_soak.py too."""

import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coordinator import job_store, round_store
from coordinator.registry import Registry
from edge_agent.budget import job_accounts
from edge_agent.budget.ledger import Overdrawn
from edge_agent.budget.spans import FEW_SPANS, Span, coarsened
from edge_agent.readings.retention import evict
from fedmq_core.durations import MICROSECONDS
from fedmq_core.privacy.accounting import Charge, Cost
from fedmq_core.protocol.messages import Job
from tests.support.data import task
from tests.support.ledgers import GUARANTEE, NEW, OLD, Device, makers_for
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


def spend(device, makers, number, rho):
    terms = {"columns": task().columns, "guarantee": GUARANTEE, "reserve": Charge()}
    job = Job(id=number, uid=b"", max_rows=10**6, **terms)
    allotment = device.ledger.allot(job, makers, job.max_rows)
    device.ledger.charge(allotment, rho, False, "shared", GUARANTEE.charge(rho, 1))


def test_forgetting_a_jobs_account_refills_neither_the_job_nor_the_device(tmp_path, monkeypatch):
    monkeypatch.setattr(job_accounts, "KEPT_JOBS", 2)
    device, by_device = Device(tmp_path, lifetime_device_epsilon=3.1), {"unit": "device"}
    assert device.train(OLD, guarantee=GUARANTEE.replace(**by_device))
    makers = device.makers(NEW)
    for number in range(1, 5):
        spend(device, makers, number, 1e-9)
    assert [account.job for _, account in device.ledger.jobs] == [3, 4]
    with pytest.raises(Overdrawn):
        spend(device, makers, 1, 1e-9)
    assert not device.train(NEW, guarantee=GUARANTEE.replace(**by_device))
    assert device.train(NEW)


@pytest.mark.parametrize("dated", [True, False])
def test_frequent_jobs_on_a_growing_log_leave_few_spans_and_overcharge_little(tmp_path, dated):
    device, log = Device(tmp_path), SensorLog(tmp_path / "log.csv", dated=dated)
    following, count, cap = Following(file=log.path), 100, device.ledger.row_lifetime.whole.rho
    each = 0.6 * cap / count
    for number in range(1, count + 1):
        log.add(40)
        makers = makers_for(following.poll())
        spend(device, makers, number, each)
    spans = device.database.execute("SELECT start, stop, rho FROM spans WHERE rho > 0").fetchall()
    assert len(spans) <= FEW_SPANS + 2
    for line in range(0, log.lines, 13):
        key = spans[0]["start"] + line * (MICROSECONDS if dated else 1)
        (paid,) = (rho for start, stop, rho in spans if start <= key < stop)
        assert -1e-12 < paid - each * (count - line // 40) < 2 * cap / FEW_SPANS


def test_a_full_store_does_not_leave_a_fingerprint_for_each_job(tmp_path):
    device, log = Device(tmp_path), SensorLog(tmp_path / "log.csv")
    following = Following(file=log.path)
    while log.lines < 25_000:
        log.add(1000)
        following.poll()
    for number in range(1, 10):
        log.add(1000)
        readings = following.poll()
        evict(following.store, max_age=1e9, max_bytes=10**6)
        spend(device, makers_for(readings), number, 1e-9)
    assert rows_in(device.database)["files"] <= 5


costs = st.builds(Cost, rho=st.sampled_from([0, 0.001, 0.01, 0.02, 0.5]), pure=st.integers(0, 3))


@settings(max_examples=25)
@given(st.lists(costs, min_size=FEW_SPANS + 1, max_size=100))
def test_joining_spans_never_lowers_a_charge_and_leaves_fresh_readings_fresh(spent):
    spans = [Span(at, at + 1, cost) for at, cost in enumerate(spent)]
    after = [span.spent for span in coarsened(spans, Cost(rho=1)) for _ in span.keys]
    for old, new in zip(spent, after, strict=True):
        assert old.pure <= new.pure
        assert old.rho <= new.rho <= (old.rho and old.rho + 1 / FEW_SPANS)
