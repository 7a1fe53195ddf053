"""From noisy counts of a model's outcomes to its scores, each with a margin."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from coordinator.strategies.headcount import Headcount
from fedmq_core.learning.model import Estimate, Evaluation
from fedmq_core.learning.questions.evaluation import ERROR_CAP, Errors, OutcomeParts, Outcomes
from fedmq_core.privacy.door import Total
from fedmq_core.records import Floats


class _Shares(NamedTuple):
    """Of right answers, in one or more groups of rows."""

    values: Floats
    variances: Floats
    rows: Floats
    fewest_rows: Floats  # that the noise makes likely

    @classmethod
    def of(cls, right: Floats, wrong: Floats, right_noise: float, wrong_noise: float) -> "_Shares":
        right, wrong = np.maximum(right, 0), np.maximum(wrong, 0)
        rows, noise = right + wrong, math.hypot(right_noise, wrong_noise)
        fewest = np.maximum(rows - noise, 1)
        # Drawn towards a half, since a few rows that all went one way do not prove certainty.
        cautious = (right + 2 + noise) / (rows + 4 + 2 * noise)
        from_noise = (right_noise * (1 - cautious)) ** 2 + (wrong_noise * cautious) ** 2
        variances = (cautious * (1 - cautious) * np.maximum(rows, 1) + from_noise) / fewest**2
        return cls((right + 1e-9) / (rows + 2e-9), np.minimum(variances, 1 / 4), rows, fewest)

    def mean(self, weights: Floats) -> tuple[float, float]:
        """And its variance."""
        weights = weights / weights.sum()
        return float(self.values @ weights), float(self.variances @ weights**2)


def _estimate(
    value: float, variance: float, lowest: float = 0, highest: float = math.inf
) -> Estimate:
    margin = min(2 * math.sqrt(max(variance, 0)), highest - lowest)
    return Estimate(value=float(min(max(value, lowest), highest)), margin=float(margin))


def evaluate_classes(
    question: Outcomes, total: Total, headcount: Headcount, rival: int | None
) -> Evaluation:
    parts, noise = question.parts(total.values), question.noise_in_parts(total.noise)
    classes, right = len(parts.confusion), parts.confusion.diagonal()
    wrong = parts.confusion.sum(axis=1) - right
    recalls = _Shares.of(right, wrong, total.noise, noise.mistakes)
    all_noise = total.noise * classes**0.5, noise.mistakes * classes**0.5
    overall = _Shares.of(right.sum(keepdims=True), wrong.sum(keepdims=True), *all_noise)

    counted = np.ones(classes)
    if classes - len(headcount.faint_classes) >= 2:
        counted[headcount.faint_classes] = 0
    metrics = {
        "accuracy": _estimate(*overall.mean(np.ones(1)), highest=1),
        "balanced_accuracy": _estimate(*recalls.mean(counted), highest=1),
    }
    if classes == 2 and recalls.rows.min() >= 0.5:
        auc = _best_of(_counted_auc(parts, recalls, noise.reliability), _normal_auc(recalls))
        metrics["auc"] = _estimate(*auc, highest=1)

    importance = np.maximum(headcount.by_class, 0) * headcount.priorities
    importance /= importance.sum()
    if question.rival:
        gain, variance = _lead(parts, recalls, importance, noise.leads, noise.differing)
    else:
        score, variance = recalls.mean(importance)
        gain = score - importance.max()  # what always guessing one class scores at best
    cell_noise = np.where(np.eye(classes), total.noise, noise.mistakes)
    cells = zip(parts.confusion, np.maximum(parts.confusion, 1) + cell_noise**2, strict=True)
    return Evaluation(
        rows=_estimate(parts.confusion.sum(), math.hypot(*all_noise) ** 2),
        metrics=metrics,
        confusion=[list(map(_estimate, *row)) for row in cells],
        rival=rival,
        gain=_estimate(gain, variance, lowest=-1, highest=1),
        held_out=not question.on_training_rows,
    )


def _lead(
    parts: OutcomeParts, recalls: _Shares, importance: Floats, noise: float, differing_noise: float
) -> tuple[float, float]:
    """Only rows on which the two differ can vary it. They are taken to lie where mistakes do."""
    mistakes = (1 - recalls.values) * recalls.rows + 1
    differing = (max(parts.differing, 0) + differing_noise) * mistakes / mistakes.sum()
    variances = (np.maximum(differing, np.abs(parts.leads)) + 1 + noise**2) / recalls.fewest_rows**2
    leads = np.clip(parts.leads / np.maximum(recalls.rows, 1), -1, 1)
    return float(leads @ importance), float(np.minimum(variances, 1) @ importance**2)


def _counted_auc(parts: OutcomeParts, recalls: _Shares, noise: float) -> tuple[float, float]:
    """One less the mean share of the common class that outranks a row of the rare one."""
    common, rare = parts.reliability.reshape(2, -1)
    if recalls.rows[0] < recalls.rows[1]:
        common, rare = rare[::-1], common[::-1]
    first = (common + rare > 3 * noise).argmax()  # the bins below hold only noise
    common, rare = common[first:], rare[first:]
    above = np.clip((common[::-1].cumsum()[::-1] - common / 2) / recalls.rows.max(), 0, 1)
    middle = above.mean()  # measured from here, the noise in the bins weighs least
    rare_rows, fewest = recalls.rows.min(), recalls.fewest_rows.min()
    auc = float(np.clip(1 - middle - rare @ (above - middle) / rare_rows, 0, 1))

    cautious = (auc * rare_rows + 1) / (rare_rows + 2)
    from_rare = (((above - middle) ** 2).sum() + (1 - auc - middle) ** 2) / fewest**2
    from_common = len(common) / 2 / recalls.fewest_rows.max() ** 2
    return auc, float(cautious * (1 - cautious) / fewest + noise**2 * (from_rare + from_common))


def _normal_auc(recalls: _Shares) -> tuple[float, float]:
    """What the recalls imply if each class's scores are normal. Far less noise reaches this one."""
    normal = NormalDist()

    def implied(shares: Floats) -> float:
        distance = sum(map(normal.inv_cdf, np.clip(shares, 1e-3, 1 - 1e-3))) / math.sqrt(2)
        return normal.cdf(distance)

    shares = (recalls.values * recalls.rows + 0.5) / (recalls.rows + 1)
    auc, swings = implied(shares), np.diag(2 * np.sqrt(recalls.variances))
    moves = [max(auc - implied(shares - swing), implied(shares + swing) - auc) for swing in swings]
    if_not_normal = max(auc - shares.prod(), 0) / 3  # no scores at all give less than that
    return auc, (math.hypot(*moves, if_not_normal) / 2) ** 2


def _best_of(*estimates: tuple[float, float]) -> tuple[float, float]:
    """Their weighted mean. They rest on the same rows, so it is no surer than the surest."""
    values, variances = np.array(estimates).T
    return float(np.average(values, weights=variances**-2.0)), float(variances.min())


def evaluate_measures(question: Errors, total: Total, rival: int | None) -> Evaluation:
    assert question.label_scaling
    unit = ERROR_CAP * float(question.label_scaling.spread[0])
    rows = max(float(total.values[0]), 1)
    error, square, capped, lead, lead_square = total.values[1:] / rows
    error, square = np.clip((error, square), 0, 1)
    noise = total.noise / max(rows - total.noise, 1)

    def variance(mean: float, mean_square: float) -> float:
        return (max(mean_square - mean**2, 0) + noise + 1 / rows**2) / rows + noise**2 * (
            1 + mean**2
        )

    # A square varies no more than this if the errors are about normal.
    square_margin = 2 * math.sqrt(variance(square, max(3 * square**2, capped)))
    rmse_margin = math.sqrt(square) - math.sqrt(max(square - square_margin, 0))
    rmse_margin = max(rmse_margin, math.sqrt(square + square_margin) - math.sqrt(square))
    return Evaluation(
        rows=_estimate(rows, total.noise**2),
        metrics={
            "mae": _estimate(unit * error, unit**2 * variance(error, square)),
            "rmse": Estimate(value=unit * math.sqrt(square), margin=unit * rmse_margin),
            "capped": _estimate(capped, variance(capped, capped), highest=1),
        },
        confusion=[],
        rival=rival,
        gain=_estimate(unit * lead, unit**2 * variance(lead, lead_square), lowest=-math.inf),
        held_out=not question.on_training_rows,
    )
