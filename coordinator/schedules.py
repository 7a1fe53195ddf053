"""Holds all repeating tasks together to what the devices allow in a lifetime."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence

from coordinator.strategies.plan import Plan
from fedmq_core.durations import seconds
from fedmq_core.errors import UserError
from fedmq_core.privacy.accounting import (
    DEFAULT_DELTA,
    DEFAULT_LIFETIME_EPSILON,
    Cost,
    Lifetime,
)
from fedmq_core.tasks.task import Task

_STEPS = 100  # in which a fitting epsilon is sought, to each whole one


def check_schedule(task: Task, others: Mapping[int, Task], caps: Sequence[float]) -> None:
    """`others` are the jobs that have yet to end, and `caps` what each device allows."""
    if not task.guarantee:
        return
    series = {job: it for job, it in others.items() if _repeats(it) and it.title != task.title}
    needed = task.round.devices_needed(len(caps))
    cap = sorted(caps, reverse=True)[:needed][-1] if caps else DEFAULT_LIFETIME_EPSILON
    lifetime, tasks = Lifetime(cap, DEFAULT_DELTA), [*series.values(), task]
    # A reading that one of them means to keep for so long pays for the others meanwhile.
    time = max((each.schedule.memory for each in tasks if each.schedule), key=seconds)

    def fits(*them: Task | None) -> bool:
        return lifetime.allows(sum((_cost(each, time) for each in them if each), Cost()))

    if fits(*tasks):
        return

    def largest(section: str, changed: Sequence[Task], kept: Iterable[Task]) -> float | None:
        def tried(steps: int) -> list[Task | None]:
            return [_with(each, section, steps / _STEPS) for each in changed]

        steps = range(1, math.ceil(cap * _STEPS) + 1)
        most = bisect_left(steps, True, key=lambda it: not fits(*kept, *tried(it)))
        return most / _STEPS if all(tried(most)) else None

    remedies = []
    if per_run := largest("privacy", [task], series.values()):
        remedies.append(f"give it --epsilon {per_run:g} for each run")
    if whole := largest("schedule", [task], series.values()):
        remedies.append(f"set epsilon = {whole:g} under its [schedule]")
    even = largest("schedule", tasks, [])
    jobs = ", ".join(f"job {job}" for job in series)
    if series and even:
        remedies.append(f"cancel {jobs}, and set epsilon = {even:g} under each task's [schedule]")
    total = lifetime.epsilon_of(sum((_cost(each, time) for each in tasks), Cost()))
    raise UserError(
        f"the devices cannot pay for this schedule{f' beside {jobs}' * bool(series)}: a period "
        f"would spend epsilon {total:.3g} in {time}, and they allow {cap:g}. "
        f"To fit, {', or '.join(remedies) or 'repeat less often, or shorten schedule.memory'}."
    )


def _repeats(task: Task) -> bool:
    return bool(task.schedule and task.guarantee)


def _cost(task: Task, time: str) -> Cost:
    assert task.schedule
    return Plan(task).reserve.rows * task.schedule.runs_in(time)


def _with(task: Task, section: str, epsilon: float) -> Task | None:
    """None if that leaves a run too little."""
    values = task.model_dump(exclude_none=True)
    values[section]["epsilon"] = epsilon
    try:
        return Task.model_validate(values)
    except ValueError:
        return None
