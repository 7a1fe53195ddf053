"""A task's [rows] and [labelling] sections, and the recipe that they make."""

from typing import Annotated, Self

from pydantic import Field, PlainValidator, model_validator

from fedmq_core.durations import seconds
from fedmq_core.learning.recipe import Input, Recipe, Statistic, Target
from fedmq_core.learning.rows import fold
from fedmq_core.records import Text
from fedmq_core.settings import AnyCase, AsText, Settings, suggest

DEFAULT_AGE_IN_ROWS = 5
DEFAULT_STATISTICS: list[Statistic] = ["mean", "std", "min", "max"]
CONDITIONS = {"above", "below", "equals"}


def _check_length(length: object) -> str | int:
    if isinstance(length, str):
        seconds(length)
    elif not (type(length) is int and 1 <= length <= 10**6):
        raise ValueError(
            f'should be a time such as "10s", or a number of records, not {length!r:.40}'
        )
    return length


TimeOrRecords = Annotated[str | int, PlainValidator(_check_length)]
Statistics = Annotated[list[Annotated[Statistic, AnyCase]], Field(min_length=1)]


class SensorRules(Settings):
    max_age: TimeOrRecords | None = None
    statistics: Statistics | None = None


class Labelling(Settings):
    sensor: Text | None = None
    above: float | None = None
    below: float | None = None
    equals: Annotated[Text, AsText] | None = None
    within: TimeOrRecords | None = None

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.equals is not None and (self.above, self.below) != (None, None):
            raise ValueError("equals does not go with above or below. Keep one kind")
        if self.above is not None and self.below is not None and self.above >= self.below:
            raise ValueError("together, above and below mean between. Make above the smaller")
        return self

    @property
    def has_condition(self) -> bool:
        return (self.above, self.below, self.equals) != (None, None, None)


class RowRules(SensorRules):
    every: TimeOrRecords
    window: TimeOrRecords | None = None
    sensors: dict[str, SensorRules] = Field(default_factory=dict)

    def recipe(self, features: list[str], label: str, labelling: Labelling) -> Recipe:
        """Raises ValueError if the rules contradict each other."""
        source = labelling.sensor or label
        self._check_names(features, source, looks_ahead=bool(labelling.within))
        self._check_units(labelling)
        usual = self.statistics or (DEFAULT_STATISTICS if self.window else ["last"])
        inputs = [
            {**self._holding(name), "statistics": self._of(name).statistics or usual}
            for name in features
        ]
        is_a_reading = labelling.has_condition or labelling.within or self._of(source).max_age
        target = {
            **self._holding(source),
            **labelling.model_dump(include=CONDITIONS),
            "within": labelling.within and _amount(labelling.within),
            "skips_blanks": bool(is_a_reading),
        }
        return Recipe(
            unit="records" if self._counts_records else "seconds",
            every=_amount(self.every),
            window=_amount(self.window) if self.window else None,
            inputs=[Input.model_validate(each) for each in inputs],
            target=Target.model_validate(target),
        )

    @property
    def _counts_records(self) -> bool:
        return isinstance(self.every, int)

    def _of(self, name: str) -> SensorRules:
        return self.sensors.get(name, SensorRules())

    def _holding(self, name: str) -> dict[str, object]:
        stated = self._of(name).max_age or self.max_age
        usual = 1 if self._counts_records else round(DEFAULT_AGE_IN_ROWS * _amount(self.every), 6)
        return {"name": name, "max_age": _amount(stated) if stated else usual, "steady": not stated}

    def _check_names(self, features: list[str], source: str, looks_ahead: bool) -> None:
        if fold(source) in map(fold, features) and not looks_ahead:
            raise ValueError(
                f"the label comes from {source!r}, which is also a feature. Remove it from features"
            )
        known = [*features, source]
        for name in self.sensors.keys() - known:
            raise ValueError(f"rows.sensors: {name!r} is not used. {suggest(name, known)}")

    def _check_units(self, labelling: Labelling) -> None:
        ages = [rules.max_age for rules in (self, *self.sensors.values()) if rules.max_age]
        lengths = filter(None, [self.window, labelling.within, *ages])
        if any(isinstance(each, int) != self._counts_records for each in lengths):
            raise ValueError(
                "rows: every, window, max_age and within mix times with numbers of records. "
                'Write them all as times, such as "10s", or all as numbers'
            )
        if ages and self._counts_records:
            raise ValueError('rows: max_age needs rows by time. Write every as a time, as in "1m"')


def _amount(length: str | int) -> float:
    return seconds(length) if isinstance(length, str) else float(length)
