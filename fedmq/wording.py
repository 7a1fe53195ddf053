"""Sentences that several commands share, most of them about privacy and accuracy."""

from collections.abc import Mapping
from pathlib import Path

from coordinator.forecast import Forecast
from fedmq_core.command_line import shell_line
from fedmq_core.learning.model import Estimate, Evaluation
from fedmq_core.privacy.accounting import Protection
from fedmq_core.protocol.topics import Topics
from fedmq_core.tasks.task import Task

_UNITS = {"row": "each row", "device": "each device's whole data"}
METRICS = {
    "accuracy": ("accuracy", ".1%"),
    "balanced_accuracy": ("balanced accuracy", ".1%"),
    "auc": ("AUC", ".3f"),
    "mae": ("mean error", ".3g"),
    "rmse": ("RMS error", ".3g"),
    "capped": ("errors too large to count in full", ".1%"),
    "r2": ("R²", ".3f"),
}
_TRUST = {
    "shared": "by noise that the devices shared, trusting the coordinator to follow the protocol",
    "local": "by noise that each device added in full",
}


def describe_privacy(kept: Protection) -> str:
    if not (kept.unit and kept.noise):
        return "Privacy was off: updates were encrypted and signed, but carried no noise."
    rows = f"Privacy: {_UNITS[kept.unit]} is protected at {_level(kept)}, {_TRUST[kept.noise]}."
    return rows + _for_one_reading(kept)


def describe_spending(task: Task) -> str:
    if task.guarantee is None:
        return "The job runs with privacy off, on the devices that allow it."
    whole = Protection.of(task.guarantee, task.guarantee.budget * (1 - 1e-9), task.privacy.noise)
    spending = f"The job spends up to {_level(whole)} on {_UNITS[task.privacy.unit]}"
    reading = _for_one_reading(whole.with_readings_in(task.columns.rows_per_reading))
    if not (schedule := task.schedule):
        return f"{spending}.{reading}"
    pace = f"at most epsilon {schedule.epsilon:g} in {schedule.memory}"
    return f"{spending}, and again every {schedule.every}: {pace}.{reading}"


def describe_leavings(forecast: Forecast) -> str | None:
    if not (after := forecast.after):
        return None
    more = f"{after.jobs_left or 'no'} more job{'s' * (after.jobs_left != 1)}"
    return (
        f"After it, the device with the least to spare has spent epsilon {after.epsilon:.3g} "
        f"of its lifetime {after.lifetime_epsilon:g}. The same readings can pay for {more} like it."
    )


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def epsilon_or_off(epsilon: float | None) -> str:
    return "off" if epsilon is None else f"{epsilon:.3g}"


def with_margin(metric: str, estimate: Estimate) -> str:
    name, style = METRICS[metric]
    return f"{name} {estimate.value:{style}} ± {estimate.margin:{style}}"


def describe_evaluation(evaluation: Evaluation) -> str:
    shown = {
        name: estimate
        for name, estimate in evaluation.metrics.items()
        if name != "capped" or estimate.value > estimate.margin
    }
    metrics = ", ".join(with_margin(*each) for each in shown.items())
    return f"On about {evaluation.rows.value:.0f} rows that the devices held out: {metrics}."


def describe_scores(scores: Mapping[str, float], file: Path) -> str:
    metrics = (f"{METRICS[name][0]} {value:{METRICS[name][1]}}" for name, value in scores.items())
    return f"On {file}: {', '.join(metrics)}."


def watching_command(fleet: str, host: str, port: int, *options: object) -> str:
    filters = [word for topic in Topics(fleet).for_people for word in ("-t", topic)]
    return shell_line("mosquitto_sub", "-h", host, "-p", port, *options, "-v", *filters)


def _for_one_reading(kept: Protection) -> str:
    if kept.reading_epsilon is None:
        return ""
    level = (
        f"{kept.reading_epsilon:,.0f}"
        if kept.reading_epsilon >= 100
        else f"{kept.reading_epsilon:.3g}"
    )
    return f" A reading feeds several rows, so for one reading epsilon is at most {level}."


def _level(kept: Protection) -> str:
    return f"epsilon {kept.epsilon:.3g} and delta {kept.delta:g}"
