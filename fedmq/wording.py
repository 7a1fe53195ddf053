"""Sentences that several commands share, most of them about privacy and accuracy."""

from collections.abc import Mapping
from pathlib import Path

from coordinator.forecast import Forecast
from fedmq_core.command_line import shell_line
from fedmq_core.learning.model import Estimate, Evaluation
from fedmq_core.privacy.accounting import Protection, promise
from fedmq_core.privacy.periods import DEVICE, HOUR, READING, Period
from fedmq_core.protocol.topics import Topics
from fedmq_core.tasks.task import Task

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
    if not kept.noise:
        return "Privacy was off: updates were encrypted and signed, but carried no noise."
    return f"{promise(kept.protects)} That is {_level(kept)}, {_TRUST[kept.noise]}."


def describe_owners_part(kept: Protection) -> str | None:
    """For a simulation, whose devices agree to anything."""
    if not (period := kept.period):
        return None
    if period == DEVICE or HOUR.lies_within(period):
        return 'Owners need allow nothing: this keeps to their default, protect = "1h".'
    allowed = period if period.is_time else READING
    must = f'owners must allow this with protect = "{allowed}" in agent.toml; the default is "1h".'
    return f"The {must}" if period.is_time else f"If the readings have times, the {must}"


def describe_spending(task: Task, shortest: str | None = None) -> str:
    """`shortest` is the period that the devices would go down to, if that is known."""
    if task.guarantee is None:
        return "The job runs with privacy off, on the devices that allow it."
    spend, named = task.guarantee.budget * (1 - 1e-9), task.privacy.period
    protects = shortest or (named and str(max(named, task.columns.shortest_period)))
    whole = Protection.of(task.guarantee, spend, task.privacy.noise, protects)
    opening = promise(protects)
    if not protects:
        opening += " The job takes the longest that it can afford, and none below an owner's."
    elif not named and Period.of(protects).is_time:
        opening += " The job takes a longer period if it can afford one."
    spending = f"{opening} It spends up to {_level(whole)}"
    if not (schedule := task.schedule):
        return f"{spending}."
    pace = f"at most epsilon {schedule.epsilon:g} in {schedule.memory}"
    return f"{spending}, and again every {schedule.every}: {pace}."


def describe_leavings(forecast: Forecast) -> str | None:
    if not (after := forecast.after):
        return None
    if after.is_spent:
        return (
            "On some devices, the oldest readings may have too little privacy budget left of their "
            f"lifetime epsilon {after.lifetime_epsilon:g}. The job uses those that can pay."
        )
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


def describe_evaluation(evaluation: Evaluation, period: Period | None) -> str:
    shown = {
        name: estimate
        for name, estimate in evaluation.metrics.items()
        if name != "capped" or estimate.value > estimate.margin
    }
    metrics = ", ".join(with_margin(*each) for each in shown.items())
    rows = evaluation.rows.value
    amount = period.counted(rows) if period and period != READING else f"{rows:.0f} rows"
    if period == DEVICE:
        return f"On the rows that about {amount} held out: {metrics}."
    which = "the devices held out" if evaluation.held_out else "it learnt from, too few to hold out"
    return f"On about {amount} that {which}: {metrics}."


def describe_scores(scores: Mapping[str, float], file: Path) -> str:
    metrics = (f"{METRICS[name][0]} {value:{METRICS[name][1]}}" for name, value in scores.items())
    return f"On {file}: {', '.join(metrics)}."


def watching_command(fleet: str, host: str, port: int, *options: object) -> str:
    filters = [word for topic in Topics(fleet).for_people for word in ("-t", topic)]
    return shell_line("mosquitto_sub", "-h", host, "-p", port, *options, "-v", *filters)


def _level(kept: Protection) -> str:
    return f"epsilon {kept.epsilon:.3g} and delta {kept.delta:g}"
