"""Simulated readings in natural units."""

import csv

import numpy as np

from fedmq_core.tasks.task import Task

FEATURES = ["pressure", "vibration", "temperature"]
CLASSES = ["fault", "idle", "running"]
CENTRES = np.array([1013.0, 0.002, 21.0])
SPREADS = np.array([4.0, 0.0003, 2.0])


def readings(rows, seed, classes=(0, 1, 2)):
    generator = np.random.default_rng(seed)
    labels = generator.choice(classes, rows)
    return CENTRES + SPREADS * (3 * np.eye(3)[labels] + generator.normal(size=(rows, 3))), labels


def write_rows(path, features, labels, names=FEATURES):
    with path.open("w", newline="") as file:
        rows = (
            [*row, CLASSES[label]] for row, label in zip(features.tolist(), labels, strict=True)
        )
        csv.writer(file).writerows([[*names, "state"], *rows])
    return path


def write_readings(path, rows=1000, seed=0, classes=(0, 1, 2)):
    return write_rows(path, *readings(rows, seed, classes))


def write_table(path, features, labels):
    """With features f0, f1, ... and the label y."""
    header = ",".join([*(f"f{number}" for number in range(features.shape[1])), "y"])
    np.savetxt(path, np.column_stack([features, labels]), "%.13g", ",", header=header, comments="")
    return path


def table_task(features, classes=None, private=True, **sections):
    kind = {"classes": list(range(classes))} if classes else {"model": "linear"}
    names = [f"f{number}" for number in range(features)]
    return Task.model_validate(
        {"label": "y", "features": names, **kind, "privacy": {"enabled": private}, **sections}
    )


def accuracy(model, classes=(0, 1, 2)):
    features, labels = readings(2000, seed=999, classes=classes)
    return (model.predict(features) == labels).mean()


def task(private=True, rounds=5, **sections):
    return Task.model_validate(
        {
            "label": "state",
            "classes": CLASSES,
            "features": FEATURES,
            "privacy": {"enabled": private},
            "training": {"rounds": rounds},
            **sections,
        }
    )
