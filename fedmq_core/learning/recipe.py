"""How readings become rows. It travels with a job, and stays in the model file."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from fedmq_core.durations import microseconds
from fedmq_core.privacy.periods import READING, Kind, Period, round_period
from fedmq_core.records import Record, Text

MAX_REACH_IN_ROWS = 100_000  # more would only make copies of the same few readings

Statistic = Literal["last", "mean", "std", "min", "max", "range", "rms", "slope", "change"]
Length = Annotated[float, Field(ge=1e-6, le=1e9)]


class Sensor(Record):
    name: Text
    max_age: Length  # for how long a reading stands
    steady: bool  # a silence far longer than its recent ones is a gap, though within that age


class Input(Sensor):
    statistics: list[Statistic] = Field(min_length=1)

    @property
    def features(self) -> list[str]:
        return [self.name if each == "last" else f"{each}({self.name})" for each in self.statistics]


class Target(Sensor):
    """Where the label comes from. With a condition, the classes are "no" and "yes"."""

    skips_blanks: bool  # otherwise an empty cell means that there is no label
    within: Length | None = None
    above: float | None = None
    below: float | None = None
    equals: Text | None = None

    @property
    def has_condition(self) -> bool:
        return (self.above, self.below, self.equals) != (None, None, None)


class Recipe(Record):
    unit: Literal["seconds", "records"]  # of every length here
    every: Length
    window: Length | None = None
    inputs: list[Input] = Field(min_length=1)
    target: Target

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if not self.window and any(each.statistics != ["last"] for each in self.inputs):
            raise ValueError('rows: statistics need a window. Add a line such as window = "10m"')
        ages = (sensor.max_age for sensor in (*self.inputs, self.target))
        lengths = filter(None, [self.every, self.window, self.target.within, *ages])
        if self.unit == "records" and any(length % 1 for length in lengths):
            raise ValueError("records are counted in whole numbers")
        if self.unit == "records" and any(it.max_age != 1 for it in (*self.inputs, self.target)):
            raise ValueError(
                "a reading stands only for its own record"
            )  # or it would leave its run
        if self.reach + self.lookahead > MAX_REACH_IN_ROWS * microseconds(self.every):
            raise ValueError(
                f"rows: one reading would feed over {MAX_REACH_IN_ROWS:,} rows. "
                "Raise every, or lower window, max_age and within"
            )
        return self

    @property
    def features(self) -> list[str]:
        return [name for each in self.inputs for name in each.features]

    @property
    def reach(self) -> int:
        """How long before a row the oldest reading in it may be, in millionths of the unit."""
        age = microseconds(max(each.max_age for each in (*self.inputs, self.target)))
        if self.unit == "records":  # a window of records needs none from before its start
            age -= microseconds(1) * bool(self.window)
        return age + microseconds(self.window or 0)

    @property
    def lookahead(self) -> int:
        return microseconds(self.target.within or 0)

    @property
    def shortest_period(self) -> Period:
        """Twice a row's window and look-ahead, so that at least half of all rows fit inside one."""
        ahead = self.target.within or 0
        if self.unit == "seconds":
            return round_period(2 * microseconds(max((self.window or 0) + ahead, self.every)))
        if (records := int((self.window or 1) + ahead)) == 1:
            return READING
        return Period(Kind.RECORDS, int(self.every)).covering(Period(Kind.RECORDS, 2 * records))

    @property
    def meaning(self) -> tuple[object, ...]:
        """Under recipes that agree on this, a feature's or a label's name means the same."""
        target = self.target
        return self.unit, self.window, target.within, target.above, target.below, target.equals
