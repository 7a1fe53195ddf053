"""The task file: what to learn, how privately, and how rounds are run."""

import math
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from fedmq_core.errors import UserError
from fedmq_core.learning.model import Model
from fedmq_core.learning.questions.training import Clip, Count, Epochs, Rate
from fedmq_core.learning.rows import MAX_CLASSES, Features, Holdout, RowCap, Schema, Sentinels, fold
from fedmq_core.privacy.accounting import (
    DEFAULT_DELTA,
    DEFAULT_EPSILON,
    Delta,
    Epsilon,
    Guarantee,
    Mechanism,
    Noise,
)
from fedmq_core.privacy.periods import DEVICE, READING, Period, Protect, protect_for_unit
from fedmq_core.privacy.secure_sum.graph import MIN_QUORUM_SHARE, sharers
from fedmq_core.records import Text
from fedmq_core.settings import AnyCase, AsText, Settings, first_mistake, suggest
from fedmq_core.tasks.row_rules import CONDITIONS, Labelling, RowRules
from fedmq_core.tasks.schedule import Schedule

DEFAULT_ROUNDS = 20

Fraction = Annotated[float, Field(gt=0, le=1)]


def _share_of(fraction: float, whole: int) -> int:
    return max(math.ceil(round(fraction * whole, 9)), 1)


class Privacy(Settings):
    enabled: bool = True
    epsilon: Epsilon = DEFAULT_EPSILON
    delta: Delta = DEFAULT_DELTA
    mechanism: Annotated[Mechanism, AnyCase] = "gaussian"
    protect: Protect | None = None  # None: the longest period that the job can afford
    noise: Annotated[Noise, AnyCase] = "shared"

    _from_format_1 = model_validator(mode="before")(staticmethod(protect_for_unit))

    @property
    def period(self) -> Period | None:
        return Period.of(self.protect) if self.protect else None


class Training(Settings):
    strategy: Annotated[Literal["auto", "fedavg", "fedprox", "fedadam"], AnyCase] = "auto"
    rounds: int | None = Field(default=None, ge=1, le=100_000)
    balance: bool = True
    max_rows: RowCap = 1_000_000


class EvaluationRules(Settings):
    holdout: Holdout = 0.1


class RoundRules(Settings):
    fraction: Fraction | None = None
    count: Count | None = None
    min_devices: Count | None = None
    quorum: Fraction = 2 / 3
    timeout: float = Field(default=60.0, gt=0, le=86_400)
    pause: float = Field(default=0.0, ge=0, le=86_400)

    @model_validator(mode="after")
    def _has_one_size(self) -> Self:
        if self.fraction and self.count:
            raise ValueError("fraction and count both size the cohort. Keep one of them")
        return self

    def devices_needed(self, enrolled: int) -> int:
        return self.min_devices or _share_of(0.5, enrolled)

    def cohort_size(self, ready: int) -> int:
        return self.count or _share_of(self.fraction or 1, ready)

    def answers_needed(self, cohort: int) -> int:
        return _share_of(self.quorum, cohort)


class RateStep(Settings):
    rate: Rate
    rounds: Count | None = None


def _as_schedule(rate: object) -> object:
    return [{"rate": rate}] if isinstance(rate, int | float) else rate


class FedAvgSettings(Settings):
    epochs: Epochs = 3
    batch_size: Count = 32
    learning_rate: Rate | None = None
    weighting: Literal["rows", "equal"] = "rows"
    server_rate: Annotated[list[RateStep], BeforeValidator(_as_schedule)] = Field(
        default_factory=list
    )
    proximal: float = Field(default=0.1, ge=0, le=1000)
    clip: Clip = 0.1

    @model_validator(mode="after")
    def _reaches_every_step(self) -> Self:
        if any(step.rounds is None for step in self.server_rate[:-1]):
            raise ValueError(
                "each step of server_rate but the last needs its rounds, "
                "as in [{rate = 0.1, rounds = 10}, {rate = 0.01}]"
            )
        return self

    def server_rate_after(self, rounds_done: int) -> float | None:
        for step in self.server_rate[:-1]:
            rounds_done -= step.rounds or 0
            if rounds_done < 0:
                return step.rate
        return self.server_rate[-1].rate if self.server_rate else None


class Task(Settings):
    format: Literal[1] = 1
    name: Text | None = None
    label: Text
    model: Annotated[Literal["logistic", "linear"], AnyCase] = "logistic"
    classes: list[Annotated[Text, AsText]] = Field(default_factory=list, max_length=MAX_CLASSES)
    features: Features
    missing: Sentinels = Field(default_factory=list)
    units: dict[Text, Text] = Field(default_factory=dict)
    rows: RowRules | None = None
    labelling: Labelling | None = None
    ranges: dict[str, Annotated[list[float], Field(min_length=2, max_length=2)]] = Field(
        default_factory=dict
    )
    privacy: Privacy = Field(default_factory=Privacy)
    training: Training = Field(default_factory=Training)
    evaluation: EvaluationRules = Field(default_factory=EvaluationRules)
    schedule: Schedule | None = None
    round: RoundRules = Field(default_factory=RoundRules)
    fedavg: FedAvgSettings = Field(default_factory=FedAvgSettings)

    @model_validator(mode="before")
    @classmethod
    def _with_classes_of_a_condition(cls, values: Any) -> Any:
        labelling = values.get("labelling")
        if isinstance(labelling, dict) and any(
            labelling.get(key) is not None for key in CONDITIONS
        ):
            return {"classes": ["no", "yes"], **values}
        return values

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        is_yes_or_no = self.model == "logistic" and len(self.classes) == 2
        if self.labelling and self.labelling.has_condition and not is_yes_or_no:
            raise ValueError(
                "a condition under [labelling] makes two classes, no and yes. "
                "Remove model and classes, or give those two your own names"
            )
        if self.model == "logistic" and not self.classes:
            raise ValueError(
                "the key 'classes' is missing. Add a line: classes = [...], "
                'or model = "linear" if the label is a measured number'
            )
        if self.model == "linear" and self.classes:
            raise ValueError('model = "linear" predicts a number. Remove classes')
        for name in self.units:
            if fold(name) not in self.columns.measured:
                raise ValueError(
                    f"units: {name!r} is not a feature. {suggest(name, self.features)}"
                )
        known = self.columns.scaled_columns
        for name, (low, high) in self.ranges.items():
            if name not in known:
                raise ValueError(f"ranges: {name!r} is not a feature. {suggest(name, known)}")
            if not 1e-30 < high - low < 1e30:
                raise ValueError(f"ranges: {name!r} should be [lowest, highest], not {[low, high]}")
        if self._shares_noise and self.round.quorum < MIN_QUORUM_SHARE:
            raise ValueError(
                "shared noise needs a round.quorum of at least a third. "
                'Raise it, or set noise = "local" under [privacy]'
            )
        period, shortest = self.privacy.period, self.columns.shortest_period
        if self.privacy.enabled and period and READING < period < shortest:
            raise ValueError(
                f'protect = "{period}" is too short to hold these [rows], which need "{shortest}". '
                "Name that, or leave protect out, or shorten every, window and within"
            )
        self.guarantee  # noqa: B018 (a schedule may leave too little for one)
        return self

    @property
    def title(self) -> str:
        """Jobs with one title compete for one live model."""
        return self.name or self.label

    @cached_property
    def columns(self) -> Schema:
        rules = self.rows or (RowRules(every=1) if self.labelling else None)
        labelling = self.labelling or Labelling()
        if isinstance(labelling.within, str) and not self.rows:
            raise ValueError('labelling: within needs rows by time. Add [rows] with every = "1m"')
        try:
            recipe = rules.recipe(self.features, self.label, labelling) if rules else None
            return Schema(
                label=self.label,
                classes=self.classes,
                features=recipe.features if recipe else self.features,
                missing=self.missing,
                units=[[name, unit] for name, unit in self.units.items()],
                recipe=recipe,
            )
        except ValidationError as error:
            raise ValueError(first_mistake(error)) from None

    @property
    def guarantee(self) -> Guarantee | None:
        if not self.privacy.enabled:
            return None
        unit = "device" if self.privacy.period == DEVICE else "row"
        asked = Guarantee.model_validate(dict(self.privacy, unit=unit))
        return self.schedule.paced(asked) if self.schedule else asked

    def check_start(self, model: Model) -> None:
        """An earlier model leaks through any that is made from it."""
        if not model.can_widen_to(self.columns):
            raise UserError(
                "the job cannot start from that model. "
                "The task must have its label, its classes in their order, and all its features, "
                "with the same window and labelling."
            )
        if self.privacy.enabled and not (
            model.period and model.period >= (self.privacy.period or READING)
        ):
            trained = f'protect = "{model.period}"' if model.period else "no period protected"
            raise UserError(
                f"that model was trained with {trained if model.epsilon else 'privacy off'}, so "
                "nothing made from it has this task's guarantee. "
                "Start from another model, or change the task's [privacy] to match."
            )

    def shares_noise(self, cohort: int) -> bool:
        """Whether a cohort of this size sums under masks. If not, each adds the whole noise."""
        return self._shares_noise and sharers(cohort, self.round.answers_needed(cohort)) > 0

    @property
    def _shares_noise(self) -> bool:
        return self.privacy.enabled and self.privacy.noise == "shared"
