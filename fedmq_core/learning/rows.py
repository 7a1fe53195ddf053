"""A task's view of a table: which columns it needs, and the rows that they make."""

import math
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Protocol, Self, TypeVar, cast

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from fedmq_core.learning.recipe import Recipe
from fedmq_core.privacy.periods import READING, Period
from fedmq_core.records import Flags, Floats, Integers, Record, Text

MAX_FEATURES = 2000
MAX_CLASSES = 100
NO_CLASS = -1
MAX_ROWS = 10**7  # from one device in one job
_MADE_UP_ROWS = 64
_CHUNK_ROWS = 4096

Holdout = Annotated[float, Field(ge=0, le=0.5)]  # the share of rows that training never sees
RowCap = Annotated[int, Field(ge=1, le=MAX_ROWS)]
Sentinels = Annotated[list[float], Field(max_length=20)]  # numbers that stand for no reading
NameAndUnit = Annotated[list[Text], Field(min_length=2, max_length=2)]
Features = Annotated[list[Text], Field(min_length=1, max_length=MAX_FEATURES)]
Classes = Annotated[list[Text], Field(max_length=MAX_CLASSES)]  # none for a measured label
Labels = NDArray[Any]  # integer positions in the classes, or measured values
Derived = TypeVar("Derived")


def fold(text: str) -> str:
    """`text` without the differences of case, spacing and Unicode form that people do not mean."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def class_key(label: str) -> str | float:
    """Equal for the spellings of one class: "1" and "1.0", or "on" and " On"."""
    with suppress(ValueError):
        if math.isfinite(number := float(label)):
            return number
    return fold(label).removesuffix(".")


def _check_distinct(what: str, names: Sequence[str], key: Callable[[str], Hashable]) -> None:
    counts = Counter(map(key, names))
    for name in names:
        if counts[key(name)] > 1:
            raise ValueError(f"{what} lists {name!r} more than once. Keep one")


class Schema(Record):
    label: Text
    classes: Classes
    features: Features
    missing: Sentinels = Field(default_factory=list)
    units: list[NameAndUnit] | None = None  # None in format 1, whose cells count as written
    recipe: Recipe | None = None  # None: each record of a table is a row

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if fold(self.label) in map(fold, self.features):
            raise ValueError(
                f"the label {self.label!r} is also a feature. "
                + ("Give the label a name of its own" if self.recipe else "Remove it from features")
            )
        if len(self.classes) == 1:
            raise ValueError("classes lists only one. Add the others")
        _check_distinct("features", self.features, str)
        _check_distinct("classes", self.classes, class_key)
        if self.recipe and self.recipe.features != self.features:
            raise ValueError("the recipe does not make the features")
        if self.recipe and self.recipe.target.has_condition and len(self.classes) != 2:
            raise ValueError("a condition makes two classes")
        return self

    @property
    def sensors(self) -> list[str]:
        """What a device must read to make the features."""
        return [each.name for each in self.recipe.inputs] if self.recipe else self.features

    @property
    def label_sensor(self) -> str:
        return self.recipe.target.name if self.recipe else self.label

    @cached_property
    def measured(self) -> dict[str, str | None]:
        """By their folded names: the sensors that give numbers, with any unit that is stated."""
        target = self.recipe and self.recipe.target
        is_measured = not self.classes or (target and target.has_condition and not target.equals)
        names = [*self.sensors, *[self.label_sensor] * bool(is_measured)]
        units = {fold(name): unit for name, unit in self.units or ()}
        return {fold(it): units.get(fold(it)) for it in names if self.units is not None}

    @property
    def shortest_period(self) -> Period:
        return self.recipe.shortest_period if self.recipe else READING

    @property
    def wanted_label(self) -> str:
        return f"one of {self.classes}" if self.classes else "a number"

    @property
    def scaled_columns(self) -> list[str]:
        return self.features if self.classes else [*self.features, self.label]

    @property
    def weight_shape(self) -> tuple[int, int]:
        """A row for each feature and one for the bias. Only over two classes need more columns."""
        return len(self.features) + 1, len(self.classes) if len(self.classes) > 2 else 1

    @property
    def weight_count(self) -> int:
        return math.prod(self.weight_shape)


class Blocks(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, number: int, /) -> "Rows": ...

    def __iter__(self) -> Iterator["Rows"]: ...


class RowBlocks(Protocol):
    """Rows of which only one block at a time need be in memory. No period is in two blocks."""

    @property
    def blocks(self) -> Blocks: ...

    @property
    def labelled(self) -> int:
        """How many periods have a row that is not blank."""

    @property
    def places(self) -> int:
        """How many rows there are, blank or not."""

    @property
    def copies(self) -> int:
        """How many times over they may hold one reading."""


@dataclass(frozen=True)
class Rows:
    features: Floats  # a row each, in natural units; NaN where a value is missing
    labels: Labels
    periods: Integers | None = None  # a number for each row's; without, each is its own period
    memo: list[Any] = field(default_factory=list, compare=False, repr=False)
    copies: ClassVar[int] = 1

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        periods = [part.periods for part in parts if part.periods is not None]
        return cls(
            np.concatenate([part.features for part in parts]),
            np.concatenate([part.labels for part in parts]),
            np.concatenate(periods) if periods else None,
        )

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, which: slice | Flags | Integers) -> "Rows":
        periods = None if self.periods is None else self.periods[which]
        return Rows(self.features[which], self.labels[which], periods)

    def in_periods(self, periods: Integers) -> "Rows":
        """The rows of each period must stand together."""
        return Rows(self.features, self.labels, periods)

    @cached_property
    def starts(self) -> Integers:
        """Of each period's rows."""
        if self.periods is None:
            return np.arange(len(self), dtype=np.int64)
        return run_starts(self.periods)

    def by_period(self, terms: Floats) -> Floats:
        """Adds up the rows' `terms` in each period."""
        return terms if self.periods is None else np.add.reduceat(terms, self.starts)

    def by_row(self, values: Floats) -> Floats:
        """Gives each row its period's value."""
        if self.periods is None:
            return values
        return values.repeat(np.diff(self.starts, append=len(self)), axis=0)

    def shares(self, usable: Flags) -> Floats:
        """What each row counts for: a period counts once, as the mean of its `usable` rows."""
        counts = usable.astype(np.float64)
        if self.periods is not None:
            counts /= self.by_row(np.maximum(self.by_period(counts), 1))
        return counts

    def periods_with(self, usable: Flags) -> int:
        return int(np.count_nonzero(self.by_period(usable.astype(np.float64))))

    @cached_property
    def chunks(self) -> list["Rows"]:
        """Small, to keep temporary arrays so. Each has a memo, for as long as these rows last."""
        edges = [*self.starts[run_starts(self.starts // _CHUNK_ROWS)].tolist(), len(self)]
        return [self[start:stop] for start, stop in pairwise(edges)]

    def derived(self, made_with: Sequence[Any], derive: Callable[[], Derived]) -> Derived:
        """From the features and those arrays. The last is kept, as each round needs the same."""
        if not (self.memo and all(map(_is_the_same, self.memo[0], made_with))):
            self.memo.clear()
            self.memo.extend([made_with, derive()])
        return cast(Derived, self.memo[1])

    @property
    def blocks(self) -> Sequence["Rows"]:
        return [self]

    @property
    def labelled(self) -> int:
        return self.periods_with(self.usable)

    @property
    def places(self) -> int:
        return len(self)

    @cached_property
    def have_a_reading(self) -> Flags:
        return np.logical_not(np.isnan(self.features).all(axis=1))

    @property
    def usable(self) -> Flags:
        """A row without a label is blank, but keeps its place, and takes as long as any other."""
        return ~np.isnan(self.labels) if self.labels.dtype.kind == "f" else self.labels != NO_CLASS


def run_starts(numbers: Integers) -> Integers:
    """Where each run of equal numbers starts."""
    return np.flatnonzero(np.diff(numbers, prepend=numbers[:1] - 1)).astype(np.int64)


def _is_the_same(one: Any, other: Any) -> bool:
    return one is other or np.array_equal(one, other)


def made_up_rows(schema: Schema) -> Rows:
    """The same on every machine, so that the answer to any question about them is known."""
    numbers = np.arange(_MADE_UP_ROWS)
    features = np.sin(np.outer(numbers + 1, np.arange(len(schema.features)) + 1))
    return Rows(features, numbers % len(schema.classes) if schema.classes else np.cos(numbers))
