"""What an operator should know about a job that has ended."""

from coordinator.strategies.progress import Progress
from fedmq_core.tasks.task import Task

WIDE_MARGIN = 0.15  # on a share of rows, or on an error in spreads of the label


def why_no_model(task: Task, progress: Progress, cause: str) -> str:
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
    hidden = ", or too few to show through the noise" if task.privacy.enabled else ""
    return (
        f"the devices hold no rows with {usable}{hidden}. "
        f"Compare the task with the devices' labels. {_remedies(task)}"
    )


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
    more = "devices" if task.privacy.unit == "device" else "rows"
    return f"More {more}, a higher epsilon, fewer features or declared [ranges] would help"
