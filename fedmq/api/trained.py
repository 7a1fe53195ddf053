"""A model that predicts as a fitted scikit-learn estimator does."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedmq.api.inputs import feature_matrix, label_vector
from fedmq.exports import read_model, save_model
from fedmq.scoring import score
from fedmq_core.errors import UserError
from fedmq_core.learning.model import Model
from fedmq_core.learning.rows import Rows, class_key
from fedmq_core.privacy.accounting import Protection
from fedmq_core.records import Floats

AnyPath = str | PathLike[str]


class TrainedModel:
    """`X` is rows of features in natural units, with NaN, None or one of `missing` for a gap.

    It is a 2-D array or nested lists in the order of `feature_names_in_`, or a data frame or a
    mapping with those columns among its own.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self.label = model.label
        self.classes_ = _class_labels(model.classes)  # empty for a linear model
        self.feature_names_in_ = np.array(model.features, object)
        self.n_features_in_ = len(model.features)
        self.missing = list(model.missing)  # numbers that stand for no reading
        self.recipe = model.recipe  # how readings became the features, if they were not columns
        self.evaluation = model.evaluation
        kept = Protection(**model.model_dump(include=set(Protection.model_fields)))
        self.guarantee = None if kept.epsilon is None else kept

    def __repr__(self) -> str:
        kind = f"{len(self.classes_)} classes" if self._model.classes else "linear"
        kept = self.guarantee
        privacy = (
            f"protects {kept.protects} at epsilon {kept.epsilon:.3g}" if kept else "privacy off"
        )
        summary = f"{self.n_features_in_} features, {kind}, {privacy}"
        return f"<{type(self).__name__} of {self.label!r}: {summary}>"

    def predict(self, X: Any) -> NDArray[Any]:
        """One of `classes_` for each row, or a number from a linear model."""
        predicted = self._model.predict(feature_matrix(X, self._model.features))
        return self.classes_[predicted] if self._model.classes else predicted

    def predict_proba(self, X: Any) -> Floats:
        """A column for each of `classes_`. `predict` may pick a rare class over a likelier one."""
        if not self._model.classes:
            raise UserError(f"{self.label!r} is measured, so it has no probabilities. Use predict.")
        return self._model.predict_proba(feature_matrix(X, self._model.features))

    def score(self, X: Any, y: Any) -> float:
        """Accuracy, or R² for a linear model. R² is NaN if `y` never varies."""
        features = feature_matrix(X, self._model.features)
        scores = score(self._model, Rows(features, label_vector(y, self._model, len(features))))
        return scores.get("accuracy" if self._model.classes else "r2", np.nan)

    def save(self, path: AnyPath) -> None:
        """As ONNX if `path` ends in .onnx, as a C header if in .h, and otherwise as JSON."""
        save_model(self._model, Path(path))


def load_model(path: AnyPath) -> TrainedModel:
    """Reads a JSON model file."""
    return TrainedModel(read_model(Path(path)))


def _class_labels(classes: list[str]) -> NDArray[Any]:
    """Integers if all are, since comparing "1" with 1 gives False and no warning."""
    keys = [class_key(name) for name in classes]
    if all(isinstance(key, float) and key.is_integer() and abs(key) < 2**53 for key in keys):
        return np.array(keys).astype(np.int64)
    return np.array(classes, object)
