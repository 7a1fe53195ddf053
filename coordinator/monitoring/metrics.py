"""Prometheus metrics. No label names a device, a job or a round, so the series stay few."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import get_args

from prometheus_client import PROCESS_COLLECTOR
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    InfoMetricFamily,
    Metric,
    SummaryMetricFamily,
)
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.registry import Collector

from coordinator.monitoring.exchange import Document, Response
from coordinator.monitoring.health import Health
from coordinator.monitoring.views import Views
from coordinator.reports import Outcome, State
from coordinator.round_store import Tally
from fedmq_core.errors import DropReason
from fedmq_core.protocol.status import Reason

_OF_THE_JOB = {
    "id": ("job_id", "The job that is running, or else the last."),
    "round": ("job_training_rounds", "That job's training rounds that counted."),
    "planned_rounds": ("job_planned_rounds", "That job's planned training rounds."),
    "epsilon": ("job_epsilon_spent", "The epsilon that it has spent."),
    "epsilon_cap": ("job_epsilon_cap", "The epsilon that it may spend."),
    "protected_seconds": ("job_protected_seconds", "The period that it hides, if that is a time."),
}
_OF_THE_OUTLOOK = {
    "epsilon": ("lifetime_epsilon_spent", "Forecast, on the device with the least to spare."),
    "lifetime_epsilon": ("lifetime_epsilon_cap", "That device's lifetime cap."),
    "jobs_left": ("lifetime_jobs_left", "Like jobs that its readings can still pay for."),
}


def exposition(views: Views, health: Health) -> Response:
    scrape = _Scrape(views.summary(), views.round_tally(), health)
    return Response(generate_latest(scrape), CONTENT_TYPE_PLAIN_0_0_4)


@dataclass(frozen=True)
class _Scrape(Collector):
    summary: Document
    tally: Tally
    health: Health

    def collect(self) -> Iterator[Metric]:
        yield from self._coordinator()
        yield from self._devices()
        yield from self._work()
        yield from self._models()
        yield from PROCESS_COLLECTOR.collect()

    def _coordinator(self) -> Iterator[Metric]:
        summary, health = self.summary, self.health
        about = {"fleet": summary["name"], "version": summary["version"]}
        yield InfoMetricFamily("fedmq_coordinator", "The fleet and its fedmq version.", about)
        yield _gauge("loop_alive", "Whether the main loop is ticking.", health.loop_alive)
        yield _gauge("broker_connected", "Whether it has its broker.", health.broker_connected)
        dropped = _zeros(DropReason) | summary["dropped"]
        yield _counters("dropped_messages", "Messages that were not acted on.", "reason", dropped)

    def _devices(self) -> Iterator[Metric]:
        devices = self.summary["devices"]
        states = {state: devices[state] for state in ("online", "offline")}
        reasons = _zeros(Reason) | {each["reason"]: each["devices"] for each in devices["reasons"]}
        yield _gauges("devices", "Enrolled devices.", "state", states)
        yield _gauges("devices_sitting_out", "Devices that sit out of the job.", "reason", reasons)
        yield _gauges("devices_by_version", "By agent version.", "version", devices["versions"])
        yield _gauge("devices_cloned", "Devices whose keys are in use twice.", devices["cloned"])

    def _work(self) -> Iterator[Metric]:
        summary, tally = self.summary, self.tally
        outcomes = _zeros(Outcome) | tally.by_outcome
        del outcomes["open"]
        yield _gauges("jobs", "Jobs, with dry runs.", "state", _zeros(State) | summary["jobs"])
        yield _counters("rounds", "Rounds that have closed.", "outcome", outcomes)
        yield SummaryMetricFamily(
            "fedmq_round_duration_seconds", "How long rounds took.", tally.timed, tally.seconds
        )
        yield from _those_known(summary["job"], _OF_THE_JOB)
        yield from _those_known(summary["outlook"], _OF_THE_OUTLOOK)

    def _models(self) -> Iterator[Metric]:
        live = self.summary["live"]
        numbers = {model["task"]: model["id"] for model in live}
        yield _gauges("live_model", "The number of the task's live model.", "task", numbers)
        scores = GaugeMetricFamily(
            "fedmq_live_model_score", "Its score on held-out rows.", labels=["task", "metric"]
        )
        for model in live:
            if score := model["score"]:
                scores.add_metric([model["task"], score["metric"]], score["value"])
        yield scores


def _zeros(literal: object) -> dict[str, float]:
    """A series that is there from the start lets an alert see its first rise."""
    return dict.fromkeys(get_args(literal), 0)


def _those_known(values: Document | None, gauges: dict[str, tuple[str, str]]) -> Iterator[Metric]:
    for key, (name, meaning) in gauges.items():
        if values and values[key] is not None:
            yield _gauge(name, meaning, values[key])


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"fedmq_{name}", meaning, value)


def _gauges(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    return _filled(GaugeMetricFamily(f"fedmq_{name}", meaning, labels=[label]), values)


def _counters(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    return _filled(CounterMetricFamily(f"fedmq_{name}", meaning, labels=[label]), values)


def _filled(family: GaugeMetricFamily | CounterMetricFamily, values: Mapping[str, float]) -> Metric:
    for label, value in values.items():
        family.add_metric([label], value)
    return family
