"""What an operator should know about a job that has ended."""

import math

from coordinator.strategies.period_search import Shortage, fewest_periods
from coordinator.strategies.progress import Progress
from fedmq_core.privacy.periods import CANDIDATES, DAY, HOUR, READING, Period
from fedmq_core.tasks.task import Task

WIDE_MARGIN = 0.15  # on a share of rows, or on an error in spreads of the label


def why_no_model(task: Task, progress: Progress, cause: str, spent_devices: int) -> str:
    """Only its owner can tell which of a device's readings are spent."""
    spent = (
        f". On {spent_devices} of the devices, older readings may have too little privacy budget "
        "left to count (see `fedmq-agent budget` there; a lower epsilon needs less)"
    ) * bool(spent_devices)
    if shortage := progress.search.shortage:
        return _too_little_data(task, progress.search.period, shortage) + spent
    if not progress.headcount:
        return cause
    if progress.headcount.found_rows:
        if task.classes or progress.survey.label_scaling:
            return cause
        why = (
            "has too few rows" if progress.survey.drowned else "is nearly always zero, or too large"
        )
        return (
            f"the scale of {task.label!r} cannot be found, as it {why}. "
            "Give its lowest and highest values under [ranges], or turn it into classes"
        )
    usable = "one of the task's classes" if task.classes else "a number as their label"
    hidden = ""
    if spend := progress.headcount.last_spend:
        needed = progress.search.period.counted(
            fewest_periods(task, progress.headcount.last_noise, spend)
        )
        hidden = f", or too few to show through the noise, for which it takes about {needed}"
    return (
        f"the devices hold no rows with {usable}{hidden}. "
        f"Compare the task with the devices' labels. {_remedies(task)}{spent}"
    )


def _too_little_data(task: Task, period: Period, shortage: Shortage) -> str:
    """Later jobs count through noise too, so the advice has some to spare."""
    found, devices, wanted = shortage.found, shortage.devices, shortage.needed + 3 * shortage.noise
    days = (wanted - found) * period.length / DAY.length / devices
    wait = DAY.counted(math.ceil(days)) if days >= 1 else HOUR.counted(math.ceil(24 * days))
    remedies = [f"Collect labelled readings for about {wait} more"]
    if found > shortage.noise:  # or it is mostly noise
        # Each adds noise of its own, if they share none.
        growth = wanted / found if task.shares_noise(devices + 3) else (wanted / found) ** 2
        more = math.ceil(devices * (growth - 1))
        remedies.append(f"add about {more:,} more device{'s' * (more > 1)} like these")
    if shorter := _shorter_period(task, period, wanted / max(found, shortage.noise)):
        remedies.append(f"{shorter}, which hides less")
    return (
        f"too little data to protect each {period.noun}: the devices have about "
        f"{period.counted(found)} with labels, give or take {2 * shortage.noise:,.0f}, and this "
        f"task needs about {shortage.needed:,.0f}. {', or '.join(remedies)}"
    )


def _shorter_period(task: Task, period: Period, times: float) -> str | None:
    """How to have so many `times` the periods, if there can be more."""
    floor = task.columns.shortest_period
    if not (shorter := [each for each in CANDIDATES if max(each, floor) < period]):
        return None
    enough = (each for each in shorter if each.is_time and period.length / each.length >= times)
    allowed = max(next(enough, shorter[-1]), floor)
    setting = f'protect = "{allowed if allowed.is_time else READING}"'
    if task.privacy.protect:
        return f"set {setting} in the task, if the owners allow it"
    is_run = not allowed.is_time and allowed != READING  # to which no job goes on by itself
    return f"have the owners allow {setting} in agent.toml{' and name it in the task' * is_run}"


def caveats(task: Task, progress: Progress, planned_rounds: int, cause: str) -> list[str]:
    notes, done = [], progress.fit.rounds
    if done < planned_rounds:
        notes.append(f"stopped after {done} of {planned_rounds} rounds: {cause}")
    elif task.evaluation.holdout and not progress.evaluation:
        notes.append(f"the model was not evaluated: {cause}")
    if screened := sorted({band.column for band in progress.vetting.screen}):
        notes.append(
            f"on a few devices {_names(task.columns.scaled_columns, screened)} is stuck or wild, "
            "so those rows were left out. Look for a faulty sensor, or declare its [ranges]"
        )
    shortages = []
    if progress.survey.drowned:
        shortages.append("the noise is large for so few rows, so the model may be poor")
    if task.classes and (faint := progress.counted.faint_classes):
        shortages.append(f"there are too few rows of {_names(task.classes, faint)} to learn from")
    if unseen := _unseen_classes(progress):
        shortages.append(
            f"hardly any row of {_names(task.classes, unseen)} was held out to judge it by"
        )
    elif _margin(task, progress) > WIDE_MARGIN:
        shortages.append("too few rows were held out to judge the model closely")
    if shortages:
        notes.append(f"{'; '.join(shortages)}. {_remedies(task)}")
    return notes


def _names(names: list[str], chosen: list[int]) -> str:
    return ", ".join(repr(names[each]) for each in chosen[:5]) + ", ..." * (len(chosen) > 5)


def _unseen_classes(progress: Progress) -> list[int]:
    """Those that the fleet clearly has, but whose rows, as one long fault's, missed the blocks."""
    confusion = progress.evaluation.confusion if progress.evaluation else []
    return [
        position
        for position, row in enumerate(confusion)
        if sum(cell.value for cell in row) < row[position].margin
        and position not in progress.counted.faint_classes
    ]


def _margin(task: Task, progress: Progress) -> float:
    if not progress.evaluation:
        return 0
    if task.classes:
        return progress.evaluation.metrics["balanced_accuracy"].margin
    assert progress.survey.label_scaling
    return progress.evaluation.metrics["mae"].margin / float(
        progress.survey.label_scaling.spread[0]
    )


def _remedies(task: Task) -> str:
    if not task.privacy.enabled:
        return "More labelled rows would help"
    more = "devices" if task.guarantee and task.guarantee.by_device else "readings"
    return f"More {more}, a higher epsilon, fewer features or declared [ranges] would help"
