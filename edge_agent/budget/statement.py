"""What `fedmq-agent budget` tells the device's owner."""

from collections.abc import Iterator
from typing import Any

from edge_agent.budget.job_accounts import KEPT_JOBS, JobAccount
from edge_agent.budget.ledger import ROLLED_BACK, Ledger
from edge_agent.budget.spans import Span, overlay, within
from edge_agent.formats.dates import shown
from edge_agent.rows.feeds import Feed, Readings
from edge_agent.rows.permit import CALENDAR, POSITIONS, positions_of
from fedmq_core.command_line import print_table
from fedmq_core.durations import microseconds
from fedmq_core.privacy.accounting import (
    DEFAULT_DELTA,
    DEFAULT_EPSILON,
    Cost,
    Guarantee,
    Lifetime,
    promise,
)

_DEFAULT_JOB = Guarantee(epsilon=DEFAULT_EPSILON, delta=DEFAULT_DELTA)


def statement(ledger: Ledger, readings: Readings) -> dict[str, Any]:
    stretches = [*_dated(ledger, readings.feeds), *_undated(ledger, readings.feeds)]
    return {
        "protect": str(ledger.period),
        "lifetime_epsilon": ledger.lifetime.epsilon,
        "lifetime_device_epsilon": ledger.device_lifetime.epsilon,
        "lifetime_delta": ledger.lifetime.delta,
        "rows": [
            {"source": source, "first": first, "last": last, **_balance(ledger.lifetime, spent)}
            for source, first, last, spent in stretches
        ],
        "without_times": [str(it) for it in readings.feeds if it.stream.timing == "none"],
        "device": _balance(ledger.device_lifetime, ledger.balances.device()),
        "jobs": [_job(started_at, account) for started_at, account in ledger.jobs],
        "rollbacks": [shown(microseconds(each.noticed_at)) for each in ledger.rollbacks()],
    }


def _dated(ledger: Ledger, feeds: list[Feed]) -> Iterator[tuple[str, object, object, Cost]]:
    """Stretches that have spent the same are one line, whatever pauses lie between them."""
    lines: list[Span] = []
    for span in within(ledger.balances.of(CALENDAR), ledger.extents(feeds)[CALENDAR]):
        is_alike = lines and lines[-1].spent == span.spent
        lines.append(span._replace(start=lines.pop().start) if is_alike else span)
    return (
        ("all with dates", shown(start), shown(stop - 1), spent) for start, stop, spent in lines
    )


def _undated(ledger: Ledger, feeds: list[Feed]) -> Iterator[tuple[str, object, object, Cost]]:
    """As the next job would find them."""
    spans = ledger.balances.of(POSITIONS)
    for feed in (feed for feed in feeds if feed.stream.timing != "calendar"):
        keys = positions_of(feed.stream.id, len(feed.stream))
        most = [Span(keys.start, keys.stop, ledger.balances.total())]
        for start, stop, spent in overlay(keys, spans if ledger.files.knows(feed.stream) else most):
            yield str(feed), start - keys.start + 1, stop - keys.start, spent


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
        **account.protection.model_dump(),
    }


def print_statement(report: dict[str, Any]) -> None:
    print(promise(report["protect"]).replace("at a device", "here"))
    cap = report["lifetime_device_epsilon" if report["protect"] == "device" else "lifetime_epsilon"]
    delta = report["lifetime_delta"]
    print(f"That holds for all jobs together, at epsilon {cap:g} and delta {delta:g}.")
    if report["without_times"] and report["protect"] not in ("reading", "device"):
        print(f"But {report['without_times'][0]} has no times, so there it holds for one record.")
    for noticed_at in report["rollbacks"][-3:]:
        print(f"At {noticed_at}, {ROLLED_BACK}.")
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
            "PROTECTS",
            "EPSILON",
            "NOISE",
        ],
        [
            [
                *(job[key] for key in ("fleet", "id", "label", "started_at", "rounds", "protects")),
                "privacy off" if job["epsilon"] is None else f"{job['epsilon']:.3g}",
                job["noise"] and f"{job['noise']} {job['mechanism']}",
            ]
            for job in jobs
        ],
    )
