"""The registry of a fleet's models."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from coordinator.fleet import Fleet
from fedmq.exports import C_HEADER, ONNX, read_model, save_model
from fedmq.wording import describe_evaluation, describe_privacy, with_margin
from fedmq_core.command_line import print_json, print_table
from fedmq_core.errors import UserError
from fedmq_core.learning.model import Model, headline_metric


def find_model(name: str, fleet_path: Path) -> Model:
    """By its number, as a task's live one, or in a file."""
    if name.lower().endswith((".json", ONNX, C_HEADER)):
        return read_model(Path(name))
    fleet = Fleet(fleet_path)
    return fleet.jobs.model(fleet.registry.find(name))


def export(options: Namespace) -> None:
    save_model(find_model(options.model, options.fleet), options.out)


def models(options: Namespace) -> None:
    fleet, name = Fleet(options.fleet), options.name
    registry = fleet.registry
    match options.action:
        case "list":
            _list(fleet, name, options.json)
            return
        case "show":
            _show(fleet, registry.find(name or registry.task_named(None)), options.json)
            return
        case "promote":
            if not name:
                raise UserError("name the model to promote, by its number in `fedmq models`.")
            task = registry.promote(registry.find(name))
        case "rollback":
            registry.roll_back(task := registry.task_named(name))
        case _:
            registry.release(task := registry.task_named(name))
    live, held = registry.live(task), registry.is_held(task)
    if options.json:
        print_json({"task": task, "live": live, "held": held})
    else:
        until = ", and stays so until `fedmq models release`" if held else ""
        print(f"Model {live} is live for {task!r}{until}.")


def _entry(fleet: Fleet, job: int, model: Model) -> dict[str, Any]:
    report, registry = fleet.jobs.report(job), fleet.registry
    live = registry.live(report.task) == job
    return {
        "id": job,
        "task": report.task,
        "live": live,
        "held": live and registry.is_held(report.task),
        "promotion": report.promotion,
        "note": report.note,
        **model.model_dump(exclude={"format", "centre", "spread", "weights"}),
    }


def _list(fleet: Fleet, task: str | None, as_json: bool) -> None:
    done = [job for job in fleet.jobs.reports() if job.state == "done" and task in (None, job.task)]
    entries, headlines = [], []
    for job in done:  # one at a time, as all their weights may not fit in memory
        model = fleet.jobs.model(job.id)
        entries.append(_entry(fleet, job.id, model))
        headlines.append(_headline(model))
    if as_json:
        print_json({"models": entries})
        return
    print(f"{len(entries)} model{'s' * (len(entries) != 1)}")
    print_table(
        ["MODEL", "TASK", "LIVE", "EPSILON", "ON HELD-OUT ROWS", "WHEN IT WAS MADE"],
        [
            [
                entry["id"],
                entry["task"],
                "held" if entry["held"] else "yes" if entry["live"] else None,
                "off" if entry["epsilon"] is None else f"{entry['epsilon']:.3g}",
                headline,
                entry["promotion"],
            ]
            for entry, headline in zip(entries, headlines, strict=True)
        ],
    )


def _headline(model: Model) -> str | None:
    if not model.evaluation:
        return None
    name = headline_metric(model.priorities)
    return with_margin(name, model.evaluation.metrics[name])


def _show(fleet: Fleet, job: int, as_json: bool) -> None:
    model = fleet.jobs.model(job)
    entry = _entry(fleet, job, model)
    if as_json:
        print_json(entry)
        return
    state = "live" if entry["live"] else "not live"
    print(f"Model {job} of {entry['task']!r} is {state}.")
    print(f"It predicts {model.label!r} from {len(model.features)} features.")
    print(describe_privacy(model))
    if entry["note"]:
        print(f"Note: {entry['note']}.")
    if evaluation := model.evaluation:
        print(describe_evaluation(evaluation), end="\n\n" if model.classes else "\n")
        print_table(
            ["TRUE \\ PREDICTED", *model.classes],
            [
                [name, *(f"{cell.value:.0f} ± {cell.margin:.0f}" for cell in row)]
                for name, row in zip(model.classes, evaluation.confusion, strict=True)
            ],
        )
