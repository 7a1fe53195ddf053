"""The registry of a fleet's models."""

from argparse import Namespace
from pathlib import Path

from coordinator.catalogue import Catalogue, Document, Headline
from coordinator.fleet import Fleet
from fedmq.exports import C_HEADER, ONNX, read_model, save_model
from fedmq.wording import (
    counted,
    describe_evaluation,
    describe_privacy,
    epsilon_or_off,
    with_margin,
)
from fedmq_core.command_line import print_json, print_table
from fedmq_core.errors import UserError
from fedmq_core.learning.model import Estimate, Model
from fedmq_core.settings import suggest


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
            _list(Catalogue(fleet.database), name, options.json)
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


def _list(catalogue: Catalogue, task: str | None, as_json: bool) -> None:
    entries = catalogue.finished()
    if task and (tasks := sorted({entry["task"] for entry in entries})) and task not in tasks:
        raise UserError(f"no task named {task!r} has a model. {suggest(task, tasks)}")
    entries = [entry for entry in entries if task in (None, entry["task"])]
    if as_json:
        print_json({"models": [entry | catalogue.description(entry["id"]) for entry in entries]})
        return
    print(counted(len(entries), "model"))
    print_table(
        [
            "MODEL",
            "TASK",
            "LIVE",
            "PROTECTS",
            "EPSILON",
            "ON HELD-OUT ROWS",
            "VERDICT WHEN TRAINED",
        ],
        [_line(entry, catalogue.headline(entry["id"])) for entry in entries],
    )


def _line(entry: Document, headline: Headline) -> list[object]:
    protects, epsilon, score = headline
    return [
        entry["id"],
        entry["task"],
        "held" if entry["held"] else "yes" if entry["live"] else None,
        protects,
        epsilon_or_off(epsilon),
        score and with_margin(score["metric"], Estimate.model_validate(score)),
        entry["promotion"],
    ]


def _show(fleet: Fleet, job: int, as_json: bool) -> None:
    model, catalogue = fleet.jobs.model(job), Catalogue(fleet.database)
    entry = catalogue.entry(job)
    if as_json:
        print_json(entry | catalogue.description(job))
        return
    state = "live" if entry["live"] else "not live"
    print(f"Model {job} of {entry['task']!r} is {state}.")
    print(f"It predicts {model.label!r} from {len(model.features)} features.")
    print(describe_privacy(model))
    if entry["note"]:
        print(f"Note: {entry['note']}.")
    if evaluation := model.evaluation:
        print(describe_evaluation(evaluation, model.period), end="\n\n" if model.classes else "\n")
        print_table(
            ["TRUE \\ PREDICTED", *model.classes],
            [
                [name, *(f"{cell.value:.0f} ± {cell.margin:.0f}" for cell in row)]
                for name, row in zip(model.classes, evaluation.confusion, strict=True)
            ],
        )
