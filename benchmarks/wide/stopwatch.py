"""Times the method `predict`, in the same way in both environments."""

import json
from functools import partial
from timeit import repeat

import numpy as np

COUNTS = (1, 100_000)


def predict_seconds(estimator):
    """For each number of rows, the best of five turns."""
    seconds = []
    for count in COUNTS:
        rows = np.random.default_rng(0).normal(20, size=(count, estimator.n_features_in_))
        calls = max(200 // count, 1)
        seconds.append(min(repeat(partial(estimator.predict, rows), number=calls)) / calls)
    return seconds


def print_predict_seconds(*estimators):
    print(json.dumps(list(map(predict_seconds, estimators))))
