"""A job from start to end: counts, census, scaling, vetting, curvature, training, evaluation."""

from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np

from coordinator.strategies.calibration import calibrate, uncalibrated
from coordinator.strategies.evaluation import evaluate_classes, evaluate_measures
from coordinator.strategies.headcount import Headcount
from coordinator.strategies.period_search import PeriodSearch
from coordinator.strategies.progress import Fit, Progress
from coordinator.strategies.purse import CENSUS_SHARE, RECOUNT_SHARE, Exhausted, Purse, Spent
from coordinator.strategies.scaling import Survey
from coordinator.strategies.strategy import strategy_for
from coordinator.strategies.suspects import suspects_in
from coordinator.strategies.vetting import leaves_enough
from coordinator.strategies.whitening import PASSES, Whitening
from fedmq_core.learning.model import Model
from fedmq_core.learning.predictor import Predictor, with_offsets
from fedmq_core.learning.questions import Question
from fedmq_core.learning.questions.counts import Census, Histogram, Magnitudes, PeriodCount
from fedmq_core.learning.questions.crowding import Crowding
from fedmq_core.learning.questions.evaluation import Errors, Outcomes
from fedmq_core.learning.questions.training import Curvature
from fedmq_core.privacy.accounting import Protection
from fedmq_core.privacy.door import Total
from fedmq_core.tasks.task import Task

Stage = Literal[
    "count", "census", "scaling", "vetting", "curvature", "training", "evaluation", "drill"
]


class Step(NamedTuple):
    stage: Stage
    question: Question
    spend: float | None  # see Guarantee; None with privacy off


class Rival(NamedTuple):
    job: int
    model: Model


class Plan:
    def __init__(self, task: Task, start: Model | None = None, rival: Rival | None = None) -> None:
        """The features of `start` and of the `rival` must be among the task's."""
        self._task = task
        self._start = start
        self._rival = rival
        self._place = {name: position for position, name in enumerate(task.columns.scaled_columns)}
        self._ranges = {self._place[name]: ends for name, ends in task.ranges.items()}
        self._strategy = strategy_for(task)
        self.rounds = self._strategy.rounds
        self._purses = {
            trains_on_all: Purse(task, self.rounds, self._strategy.period_reach, trains_on_all)
            for trains_on_all in (False, True)
        }
        self.reserve = self._purses[False].reserve()

    def start(self) -> Progress:
        columns, start, place = self._task.columns, self._start, self._place
        ranges = {
            column: (low / 2 + high / 2, high / 2 - low / 2)
            for column, (low, high) in self._ranges.items()
        }
        settled = {place[name]: scale for name, scale in start.scales().items()} if start else {}
        return Progress(
            search=PeriodSearch.start(self._task),
            survey=Survey.start(len(place), settled, ranges, noisy=self._task.privacy.enabled),
            whitening=Whitening(dimension=len(columns.features) + 1),
            fit=Fit.at(np.zeros(columns.weight_count)),
        )

    def next_step(self, progress: Progress, spent: Spent) -> Step | None:
        """None when the job is complete, the budget has run out, or there is nothing to learn."""
        step, screen = self._next_step(progress, spent), progress.vetting.screen
        if step and screen and not step.question.screen:
            return step._replace(question=step.question.replace(screen=screen))
        return step

    def _next_step(self, progress: Progress, spent: Spent) -> Step | None:
        purse = self._purses[progress.search.trains_on_all]
        headcount, whitening = progress.headcount, progress.whitening
        survey, vetting = progress.survey, progress.vetting
        if not progress.search.is_over:
            return Step("count", PeriodCount(), purse.share(progress.search.share, spent))
        if progress.search.shortage:
            return None
        if headcount is None or headcount.needs_recount:
            census = Census(classes=len(self._task.classes))
            share = RECOUNT_SHARE if headcount else CENSUS_SHARE
            return Step("census", census, purse.share(share, spent))
        if not headcount.found_rows:
            return None
        histogram = survey.question()
        if histogram and (survey.unsized or purse.may_zoom(spent, afresh=bool(vetting.screen))):
            return Step("scaling", histogram, purse.for_histogram(histogram, headcount, spent))
        classes = len(self._task.classes)
        if doubt := survey.glance(survey.unseen) if survey.unseen else vetting.question(classes):
            return Step("vetting", doubt, purse.for_vetting(doubt, headcount, spent))
        if not (self._task.classes or survey.label_scaling):
            return None
        if self._strategy.whitens and whitening.passes < len(PASSES):
            curvature = whitening.question(progress.predictor(progress.fit.weights).scaling)
            return Step("curvature", curvature, purse.share(PASSES[whitening.passes].share, spent))
        with suppress(Exhausted):
            if rounds_left := self.rounds - progress.fit.rounds:
                spend = purse.for_training(rounds_left, spent)
                return Step("training", self._strategy.ask(progress), spend)
        with suppress(Exhausted):
            if self._task.evaluation.holdout and progress.fit.rounds and not progress.evaluation:
                return Step("evaluation", self._examination(progress), purse.for_evaluation(spent))
        return None

    def advance(self, progress: Progress, step: Step, total: Total) -> Progress:
        """Raises ValueError if the sum would carry the model past what numbers can hold."""
        asked, rival = step.question, self._rival.job if self._rival else None
        if step.stage == "vetting":
            return self._after_vetting(progress, step, total)
        match asked:
            case PeriodCount():
                search = progress.search.after(total, step.spend or 0, self._task)
                return progress.replace(search=search)
            case Census():
                return self._after_census(progress, step, total)
            case Magnitudes() | Histogram():
                survey = progress.survey.after(asked, total, progress.counted.rows_in(total))
                if progress.unscreened and survey.are_constant(progress.vetting.distorted):
                    return progress.unscreened  # what was screened out is all that they have to say
                return self._suspecting(progress.replace(survey=survey), asked, total)
            case Curvature():
                whitening = progress.whitening.after(total, progress.counted.rows_in(total))
                return progress.replace(whitening=whitening)
            case Outcomes():
                evaluation = evaluate_classes(asked, total, progress.counted, rival)
                return progress.replace(evaluation=evaluation, calibration=calibrate(asked, total))
            case Errors():
                return progress.replace(evaluation=evaluate_measures(asked, total, rival))
        return progress.replace(fit=self._strategy.learn(progress, total))

    def model(self, progress: Progress, protection: Protection) -> Model:
        deciding = self._deciding(progress)
        weights, priorities, label = deciding.matrix, np.empty(0), deciding.label_scaling
        if self._task.classes:
            calibration = progress.calibration or uncalibrated(progress.counted.priorities)
            offsets = np.array(calibration.offsets)
            weights = with_offsets(weights * calibration.sharpening, offsets)
            priorities = np.exp(offsets.max() - offsets)
        columns = self._task.columns
        return Model(
            format=2,
            **dict(columns),
            **dict(protection.after(self._start)),
            centre=deciding.scaling.centre.tolist(),
            spread=deciding.scaling.spread.tolist(),
            weights=weights.tolist(),
            priorities=priorities.tolist(),
            label_centre=float(label.centre[0]) if label else None,
            label_spread=float(label.spread[0]) if label else None,
            evaluation=progress.evaluation,
        )

    def _after_census(self, progress: Progress, step: Step, total: Total) -> Progress:
        task = self._task
        headcount = Headcount.read(total, step.spend, task, progress.headcount)
        if headcount.recounted:  # in place of a zoom, so that a job never takes over 30 rounds
            progress = progress.replace(survey=progress.survey.with_a_zoom_less())
        if self._start is None:
            return progress.replace(headcount=headcount)
        weights = self._start.widened(task.columns).calibrated.matrix
        if task.classes:
            weights = with_offsets(weights, np.log(headcount.emphasis)) * self._strategy.overshoot
        return progress.replace(headcount=headcount, fit=Fit.at(weights))

    def _suspecting(
        self, progress: Progress, asked: Magnitudes | Histogram, total: Total
    ) -> Progress:
        suspects = suspects_in(asked, total, progress.counted.rows_in(total), self._ranges)
        return progress.replace(vetting=progress.vetting.suspecting(suspects))

    def _after_vetting(self, progress: Progress, step: Step, total: Total) -> Progress:
        survey, vetting = progress.survey, progress.vetting
        match step.question:
            case Histogram() as glance if survey.unseen:
                progress = progress.replace(survey=survey.replace(unseen=[]))
                return self._suspecting(progress, glance, total)
            case Histogram() as pinpointing:
                return progress.replace(vetting=vetting.after_pinpointing(pinpointing, total))
            case Crowding():
                vetting = vetting.after_crowding(total, progress.counted.rows_in(total))
                return progress.replace(vetting=vetting, unscreened=None)
        unscreened = progress.replace(vetting=vetting.dismissed())
        headcount = Headcount.read(total, step.spend, self._task).replace(recounted=True)
        if not leaves_enough(progress.counted, headcount):
            return unscreened
        progress = progress.replace(vetting=vetting.upheld(), headcount=headcount)
        if not vetting.distorted:
            return progress
        survey = survey.afresh(vetting.distorted, self.start().survey)
        return progress.replace(survey=survey, unscreened=unscreened)

    def _deciding(self, progress: Progress) -> Predictor:
        """The model so far, with the help for rare classes that training has not given them."""
        trained, headcount = progress.predictor(progress.fit.model), progress.counted
        if not self._task.classes:
            return trained
        owed = np.log(headcount.priorities) - np.log(headcount.emphasis)
        weights = with_offsets(trained.matrix / self._strategy.overshoot, owed - owed.min())
        return trained.replace(weights=weights)

    def _examination(self, progress: Progress) -> Outcomes | Errors:
        deciding = self._deciding(progress)
        rival = self._rival.model.widened(self._task.columns).deciding if self._rival else None
        fields = {**dict(deciding), "on_training_rows": progress.search.trains_on_all or None}
        if self._task.classes:
            return Outcomes(**fields, rival=rival, priorities=progress.counted.priorities)
        bias_alone = np.append(np.zeros(len(self._task.columns.features)), deciding.weights[-1])
        return Errors(**fields, rival=rival or deciding.replace(weights=bias_alone))
