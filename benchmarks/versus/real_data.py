"""The measures that need a real data set: DIR/train/DEVICE.csv and DIR/test.csv, label last."""

import itertools
import time

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from benchmarks.versus import meter
from benchmarks.versus.ours import Ours
from benchmarks.versus.workload import accuracy, descend, with_bias
from tests.support.data import table_task, write_table

MARGIN = 0.005
MOST_ROUNDS = 1000
RATES, EPOCHS, BATCH = (0.03, 0.1, 0.3, 1.0), (1, 5), 32


class DataSet:
    def __init__(self, folder):
        files = [*sorted(folder.glob("train/*.csv")), folder / "test.csv"]
        cells = [np.loadtxt(file, str, delimiter=",", skiprows=1) for file in files]
        classes = np.unique(np.concatenate([each[:, -1] for each in cells]))
        *self.tables, self.test = (
            (each[:, :-1].astype(float), np.searchsorted(classes, each[:, -1])) for each in cells
        )
        self.shape = self.test[0].shape[1], len(classes)

    def standardised(self):
        """Which Flower gets for free, and fedmq spends rounds on."""
        pooled = np.concatenate([features for features, _ in self.tables])
        centre, spread = pooled.mean(axis=0), pooled.std(axis=0)
        return [((rows - centre) / spread, labels) for rows, labels in (*self.tables, self.test)]


def slow_links(bench):
    """A whole private job, beside the time that its exchanges spend on the wire."""
    data = bench.data
    ours = Ours(bench.folder(), data.tables, metered=True)
    with ours:
        ours.start_devices()
        for _, delay in itertools.product(bench.turns, (0.05, 0.1)):
            ours.wire.delay, started = delay, time.perf_counter()
            report = ours.train(table_task(*data.shape, privacy={"epsilon": 2}), "--wait")
            seconds = time.perf_counter() - started
            exchanges = 2 + 2 * report["rounds"]  # the offer and a set-up, then two a round
            title = f"A private job at {1000 * delay:.0f} ms each way, beside the wire alone, s"
            bench.note(title, seconds, exchanges * 2 * delay)
            time.sleep(2)


def convergence(bench):
    """To within half a point of the accuracy of pooling all the rows."""
    data = bench.data
    *tables, (features, labels) = data.standardised()
    test = with_bias(features), labels
    goal = accuracy(_pooled(tables, data.shape[1]), *test) - MARGIN
    step, rounds = _tuned(tables, data.shape[1], test, goal)
    with bench.flower(tables, MOST_ROUNDS + 20, metered=True, step=step) as flower:
        flower.start_devices()
        bytes_a_round = meter.usage_per_round(flower, 1, max(rounds, 20)).device_bytes
        scores = [accuracy(weights, *test) for weights in flower.weights()[:MOST_ROUNDS]]
    rounds = next((done for done, score in enumerate(scores, 1) if score >= goal), len(scores))
    print(f"the goal is {goal:.2%}; FedAvg with {step} has {max(scores):.2%} by round {rounds}")

    test_file = write_table(bench.folder() / "test.csv", *data.test)
    with Ours(bench.folder(), data.tables, metered=True) as ours:
        ours.start_devices()
        for steps in range(1, 20):
            time.sleep(2)
            task = table_task(*data.shape, False, evaluation={"holdout": 0})
            before = ours.wire.bytes
            report = ours.train(task, "--rounds", steps, "--test", test_file)
            if report["accuracy"] >= goal:
                break
        our_bytes = (ours.wire.bytes - before) / len(tables)
    assert report["accuracy"] >= goal
    bench.note("Rounds to half a point from pooled accuracy", report["rounds"], rounds)
    bench.note("A device's bytes in those rounds", our_bytes, rounds * bytes_a_round)


def _pooled(tables, classes):
    """As scikit-learn's LogisticRegression does by default."""
    features, labels = map(np.concatenate, zip(*tables, strict=True))
    inputs, wanted = with_bias(features).astype(float), np.eye(classes)[labels]
    penalised = np.append(np.ones(features.shape[1]), 0)[:, None]

    def loss(flat):
        weights = flat.reshape(-1, classes)
        logs, shrunk = log_softmax(inputs @ weights, axis=1), weights * penalised
        gradient = inputs.T @ (np.exp(logs) - wanted) + shrunk
        return (shrunk**2).sum() / 2 - (logs * wanted).sum(), gradient.ravel()

    start = np.zeros(inputs.shape[1] * classes)
    return minimize(loss, start, jac=True, method="L-BFGS-B").x.reshape(-1, classes)


def _tuned(tables, classes, test, goal):
    """FedAvg's best settings, judged on the test rows, and the rounds that they take."""
    tables = [(with_bias(features), labels) for features, labels in tables]
    sizes = [len(labels) for _, labels in tables]
    steps = [{"rate": r, "epochs": e, "batch": BATCH} for r, e in itertools.product(RATES, EPOCHS)]
    models = [np.zeros((test[0].shape[1], classes), np.float32) for _ in steps]
    for done in range(1, MOST_ROUNDS + 1):
        for weights, step in zip(models, steps, strict=True):
            local = [descend(weights, *table, **step, seed=done) for table in tables]
            weights[:] = np.average(local, axis=0, weights=sizes)
        scores = [accuracy(weights, *test) for weights in models]
        if max(scores) >= goal:
            break
    return steps[np.argmax(scores)], done
