"""What `fedmq-agent budget` tells the device's owner."""

from collections.abc import Iterator
from typing import Any

from edge_agent.budget.job_accounts import KEPT_JOBS, JobAccount
from edge_agent.budget.ledger import Ledger
from edge_agent.budget.spans import within
from edge_agent.formats.dates import shown
from edge_agent.readings.stream import DAY
from edge_agent.rows.feeds import Readings
from edge_agent.rows.permit import merged
from edge_agent.rows.records import whole_extents
from fedmq_core.command_line import print_table
from fedmq_core.privacy.accounting import DEFAULT_DELTA, DEFAULT_EPSILON, Cost, Guarantee, Lifetime

_DEFAULT_JOB = Guarantee(epsilon=DEFAULT_EPSILON, delta=DEFAULT_DELTA)


def statement(ledger: Ledger, readings: Readings) -> dict[str, Any]:
    return {
        "lifetime_epsilon": ledger.row_lifetime.epsilon,
        "lifetime_device_epsilon": ledger.device_lifetime.epsilon,
        "lifetime_delta": ledger.row_lifetime.delta,
        "rows": [
            {"source": source, "first": first, "last": last, **_balance(ledger.row_lifetime, spent)}
            for source, first, last, spent in _stretches(ledger, readings)
        ],
        "device": _balance(ledger.device_lifetime, ledger.jobs.device_spent()),
        "jobs": [_job(started_at, account) for started_at, account in ledger.jobs],
    }


def _stretches(ledger: Ledger, readings: Readings) -> Iterator[tuple[str, object, object, Cost]]:
    feeds = {feed.stream: feed for feed in readings.feeds}
    histories = ledger.rows.histories(readings.feeds)
    dated = (stream for stream in feeds if stream.timing == "calendar")
    periods = (keys for stream in dated for _, keys in whole_extents(stream, stream.blocks()))
    for start, stop, spent in within(ledger.rows.calendar(histories), merged(periods, across=DAY)):
        yield "all with dates", shown(start), shown(stop - 1), spent
    for stream, history in histories.items():
        for start, stop, spent in () if history.known.period else history.spans:
            yield str(feeds[stream]), start + 1, stop, spent


def _balance(lifetime: Lifetime, spent: Cost) -> dict[str, float]:
    outlook = lifetime.outlook(spent, _DEFAULT_JOB.charge(_DEFAULT_JOB.budget, 1).rows)
    return {"epsilon": outlook.epsilon, "default_jobs_left": outlook.jobs_left}


def _job(started_at: str, account: JobAccount) -> dict[str, Any]:
    return {
        "fleet": account.fleet,
        "id": account.job,
        "label": account.label,
        "started_at": started_at,
        "rounds": account.rounds,
        **dict(account.protection),
    }


def print_statement(report: dict[str, Any]) -> None:
    print(
        f"Each row may spend epsilon {report['lifetime_epsilon']:g} "
        f"at delta {report['lifetime_delta']:g} in its life."
    )
    if report["rows"]:
        print("The readings that the agent has stored:\n")
    print_table(
        ["READINGS", "FROM", "TO", "EPSILON SPENT", "DEFAULT JOBS LEFT"],
        [
            [
                *(span[key] for key in ("source", "first", "last")),
                f"{span['epsilon']:.3g}",
                span["default_jobs_left"],
            ]
            for span in report["rows"]
        ],
    )
    if spent := report["device"]["epsilon"]:
        cap = report["lifetime_device_epsilon"]
        print(f"\nJobs that protect the whole device have spent epsilon {spent:.3g} of {cap:g}.")
    jobs = report["jobs"]
    newest = "The newest " * (len(jobs) == KEPT_JOBS)
    print(f"\n{newest}{len(jobs)} job{'s' * (len(jobs) != 1)} answered")
    print_table(
        [
            "FLEET",
            "JOB",
            "LABEL",
            "STARTED (UTC)",
            "ROUNDS",
            "EPSILON",
            "FOR ONE READING",
            "UNIT",
            "NOISE",
        ],
        [
            [
                *(job[key] for key in ("fleet", "id", "label", "started_at", "rounds")),
                "privacy off" if job["epsilon"] is None else f"{job['epsilon']:.3g}",
                job["reading_epsilon"] and f"{job['reading_epsilon']:.3g}",
                job["unit"],
                job["noise"] and f"{job['noise']} {job['mechanism']}",
            ]
            for job in jobs
        ],
    )
