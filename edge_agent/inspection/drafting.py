"""Drafts a task from samples of readings."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from edge_agent.formats.cells import as_switch
from edge_agent.formats.clock import is_clock_name
from edge_agent.formats.names import find_names
from edge_agent.formats.units import are_convertible
from edge_agent.inspection.draft import Draft
from edge_agent.inspection.rhythm import proposed_rows
from edge_agent.inspection.summary import ColumnSummary, sentinel_hint, spellings, summarise
from edge_agent.rows.feeds import Readings
from edge_agent.rows.scenes import Casting
from fedmq_core.errors import UserError
from fedmq_core.learning.rows import MAX_CLASSES, class_key, fold
from fedmq_core.settings import nearest
from fedmq_core.tasks.task import Task

log = logging.getLogger(__name__)

_COUNTER = re.compile(
    r"#|id|idx|index|row|record|seq|sequence|(entry|row|record).?(id|no|number)|unnamed: \d+"
)
_HOUSEKEEPING = re.compile(
    r"link.?quality|rssi|snr|battery.*|update[._].*|wifi\..*|heap|uptime.*|mqttcount|loadavg|sleep"
    r"|.*_(timeout|sensitivity|calibration|precision|count)|device_temperature"
)
_UNEXPECTED = ("is not in", "mixes")  # reasons to leave a column out
_MOST_CLASSES_WITH_DECIMALS = 10
_MANY_CLASSES = 20

Summaries = dict[str, ColumnSummary]


def draft_task(samples: Sequence[Readings], label: str, model: str | None = None) -> Draft:
    """Takes the classes of all samples, and as features the columns of numbers that all have."""
    first = samples[0]
    if not first.feeds:
        raise UserError(f"{first.name} has no readings to draft a task from.")
    for sample in reversed(samples):
        label = label if sample.marks(label) else find_names(sample.names, [label], sample.name)[0]
    classes = [] if model == "linear" else _classes(samples, label, may_be_measured=not model)
    summaries = [summarise(sample.feeds) for sample in samples]
    features, left_out = _features(samples, summaries, label)
    for name, why in left_out.items():
        log.log(
            logging.WARNING if why.startswith(_UNEXPECTED) else logging.INFO,
            "left out: %r %s",
            name,
            why,
        )
    if not features:
        raise UserError(f"{first.name} has no column of numbers to learn {label!r} from.")
    values: dict[str, Any] = {
        "label": label,
        "model": "logistic" if classes else "linear",
        "classes": classes,
        "features": features,
        "missing": sorted({number for source in first.sources for number in source.missing}),
        "units": _units(summaries, features if classes else [*features, label]),
    }
    task = Task.check(values, source=first.name)
    if not Casting(first, task.columns, labelled=True).scenes or _come_apart(first, features):
        rows = proposed_rows(first.feeds, features, label)
        task = Task.check(values | {"rows": rows}, source=first.name)
    return Draft(task, left_out)


def _come_apart(sample: Readings, features: list[str]) -> bool:
    """Whether messages often carry only some of the features."""
    live = [feed for feed in sample.feeds if feed.source.is_live]
    counts = [each.count for name, each in summarise(live).items() if name in features]
    return bool(counts) and min(counts) < 0.8 * sum(len(feed.stream) for feed in live)


def _units(summaries: list[Summaries], names: list[str]) -> dict[str, str]:
    """The commonest in each column whose cells have any."""
    units: dict[str, Counter[str]] = defaultdict(Counter)
    for name, summary in (item for each in summaries for item in each.items()):
        units[fold(name)] += summary.units
    return {name: unit for name in names for unit, _ in units[fold(name)].most_common(1)}


def _features(
    samples: Sequence[Readings], summaries: list[Summaries], label: str
) -> tuple[list[str], dict[str, str]]:
    folded = [{fold(name): summary for name, summary in each.items()} for each in summaries]
    if hint := sentinel_hint(summaries[0]):
        log.warning("%s", hint)
    chatter = _chatter(samples[0], label)
    features, left_out = [], {}
    others = {fold(name): name for each in summaries[:0:-1] for name in each}
    for name in [*summaries[0], *(others[key] for key in others if key not in folded[0])]:
        if fold(name) == fold(label):
            continue
        found = [
            exact.get(name) or alike.get(fold(name))
            for exact, alike in zip(summaries, folded, strict=True)
        ]
        if why := _why_not_a_feature(name, list(filter(None, found))) or chatter.get(name):
            left_out[name] = why
        elif None in found:
            lacking, having = found.index(None), [bool(each) for each in found].index(True)
            own = [each for each in summaries[lacking] if fold(each) not in folded[having]]
            if spelt := next((each for each in own if _is_spelt_like(each, name)), None):
                raise UserError(
                    f"{samples[lacking].name} has {spelt!r} where {samples[having].name} has "
                    f"{name!r}. Give the column one name and unit in all files, or write a task "
                    "that lists the features."
                )
            left_out[name] = f"is not in {samples[lacking].name!r}"
        else:
            features.append(name)
    return features, left_out


def _is_spelt_like(one: str, other: str) -> bool:
    """As "temp" and "Temperature (°F)" are, and two numbered sensors are not."""
    shorter, longer = sorted((re.sub(r"[\W_]", "", fold(each)) for each in (one, other)), key=len)
    are_numbered = shorter != longer and re.sub(r"\d", "", shorter) == re.sub(r"\d", "", longer)
    return not are_numbered and (shorter in longer or bool(nearest(shorter, [longer])))


def _chatter(sample: Readings, label: str) -> dict[str, str]:
    """What devices say in their messages besides their readings."""
    found = {}
    for feed in (feed for feed in sample.feeds if feed.source.topic):
        has_battery, gives_label = "battery" in feed.names, label in feed.names
        for name in feed.names:
            if gives_label and fold(label) in fold(name):
                found[name] = "may give the label away"
            elif _HOUSEKEEPING.fullmatch(fold(name)) or (has_battery and name == "voltage"):
                found[name] = "looks like a device's housekeeping"
    return found


def _why_not_a_feature(name: str, found: list[ColumnSummary]) -> str | None:
    numbers, words = sum(each.count for each in found), sum(each.words for each in found)
    if words > numbers:
        return f"holds text, such as {max(each.example_word for each in found)!r:.40}"
    if not numbers:
        return "is empty"
    units = [*dict.fromkeys(unit for each in found for unit in each.units)]
    if other := next((each for each in units if not are_convertible(each, units[0])), None):
        return f"mixes {units[0]} and {other}, which cannot be converted"
    ticks = all(each.is_counter_or_clock for each in found if each.count)
    if ticks or is_clock_name(name) or _COUNTER.fullmatch(fold(name)):
        return "looks like a clock or a row counter"
    return None


def _classes(samples: Sequence[Readings], label: str, may_be_measured: bool) -> list[str]:
    """Empty if the label holds measurements."""
    cells = spellings((feed for sample in samples for feed in sample.feeds), label)
    cells += Counter(mark.value for sample in samples for mark in sample.marks(label))
    # Rarest first, so that each class ends up under its most common spelling.
    classes = {class_key(cell): cell for cell, _ in reversed(cells.most_common())}
    if set(map(as_switch, classes)) <= {0, 1}:  # such as ON from one device and true from another
        classes = {as_switch(key): cell for key, cell in classes.items()}
    numbers = [key for key in classes if isinstance(key, float)]
    most = MAX_CLASSES if all(map(float.is_integer, numbers)) else _MOST_CLASSES_WITH_DECIMALS
    if may_be_measured and len(numbers) > max(most, len(classes) / 2):
        log.info("%r holds measurements, so the model is linear; --model logistic overrides", label)
        return []
    if may_be_measured and _MANY_CLASSES < len(numbers) == len(classes):
        log.warning(
            "%r has %d numbers as classes; if they measure something, add --model linear",
            label,
            len(numbers),
        )
    if len(classes) > MAX_CLASSES:
        raise UserError(
            f"{samples[0].name}: {label!r} has over {MAX_CLASSES} different values, "
            "too many for classes. Choose the column that holds each row's class or measurement."
        )
    if (
        len(classes) == 1
        and any(each.is_live for each in samples[0].sources)
        and numbers in ([0], [1])
    ):
        return ["false", "true"]  # a switch that has not moved yet
    if len(classes) < 2:
        raise UserError(
            f"{samples[0].name}: {label!r} holds only {list(classes.values())}, and a task needs "
            "two classes or more. Add a sample file that has the others."
        )
    return [classes[key] for key in sorted(classes, key=lambda key: (isinstance(key, str), key))]
