"""Softmax regression, as Flower's devices do it. It needs only NumPy, as both sides import it."""

from typing import NamedTuple

import numpy as np


class Work(NamedTuple):
    devices: int = 10
    rows: int = 500
    features: int = 64
    classes: int = 6

    def tables(self):
        """Of simulated rows, one for each device."""
        truth = np.random.default_rng(0).normal(size=(self.features, self.classes))
        generators = (np.random.default_rng([1, device]) for device in range(self.devices))
        drawn = (each.normal(size=(self.rows, self.features)) for each in generators)
        return [(features.round(4), (features @ truth).argmax(axis=1)) for features in drawn]


def with_bias(features):
    return np.column_stack([features, np.ones(len(features))]).astype(np.float32)


def descend(weights, inputs, labels, rate, epochs, batch, seed):
    weights, shuffler = weights.copy(), np.random.default_rng(seed)
    for _ in range(epochs):
        order = shuffler.permutation(len(labels)) if batch < len(labels) else None
        for first in range(0, len(labels), batch):
            chosen = slice(None) if order is None else order[first : first + batch]
            scores = inputs[chosen] @ weights
            errors = np.exp(scores - scores.max(axis=1, keepdims=True))
            errors /= errors.sum(axis=1, keepdims=True)
            errors[np.arange(len(errors)), labels[chosen]] -= 1
            weights -= rate / len(errors) * inputs[chosen].T @ errors
    return weights


def accuracy(weights, inputs, labels):
    return float(((inputs @ weights).argmax(axis=1) == labels).mean())
