"""`fedmq predict` and the Python API beside pandas with scikit-learn, and the exports."""

import filecmp
import json
from pathlib import Path

import numpy as np

import fedmq
from benchmarks.wide.bench import titled
from benchmarks.wide.logs import SIZES, SPELLINGS, USUAL, Log
from benchmarks.wide.stopwatch import COUNTS, predict_seconds
from fedmq_core.learning.model import Model
from fedmq_core.privacy.accounting import Protection
from tests.support.fleets import run

PEER = Path(__file__).with_name("peer.py")
MODELS = {"Usual": USUAL, "100 features": Log(features=100), "40 classes": Log(classes=40)}


def model_file(bench, log):
    """With random weights, and spreads so wide that no reading is clipped."""
    schema, path = log.task().columns, bench.folder() / "model.json"
    Model(
        **dict(schema),
        **dict(Protection.of(None, 0, "shared")),
        format=1,
        centre=[22.0] * log.features,
        spread=[2.0 * log.classes] * log.features,
        weights=np.random.default_rng(0).normal(size=schema.weight_shape).tolist(),
        priorities=[1.0] * log.classes,
    ).save(path)
    return path


def _pipeline(bench, model):
    run(bench.peer_python, PEER, "convert", model, pipeline := model.with_suffix(".joblib"))
    return pipeline


def predict(bench):
    for title, log in (SIZES | SPELLINGS).items():
        model, file = model_file(bench, log), bench.file(log)
        ours = bench.cost("fedmq", "predict", model, file)
        printed = bench.output.rename(model.with_suffix(".csv"))
        pipeline = _pipeline(bench, model)
        theirs = bench.cost(bench.peer_python, PEER, "predict", pipeline, file, log.style)
        assert filecmp.cmp(printed, bench.output, shallow=False), "the two outputs differ"
        ratios = {name: ours[name] / theirs[name] for name in ours}
        yield title, titled("fedmq", ours) | titled("peer", theirs) | titled("ratio of", ratios)


def api(bench):
    """The pipeline does what fedmq does. The bare regression neither scales nor fills gaps."""
    for title, log in MODELS.items():
        model = model_file(bench, log)
        theirs = json.loads(run(bench.peer_python, PEER, "api", _pipeline(bench, model)).stdout)
        ours = predict_seconds(fedmq.load_model(model))
        for count, *seconds in zip(COUNTS, ours, *theirs, strict=True):
            names = ["fedmq ms", "pipeline ms", "bare regression ms"]
            figures = {name: 1000 * each for name, each in zip(names, seconds, strict=True)}
            yield f"{title}, rows: {count:,}", figures


def export(bench):
    largest = {"2,000 features, 100 classes": Log(features=2000, classes=100)}
    for title, log in ({"Usual": USUAL} | largest).items():
        model = model_file(bench, log)
        for suffix in (".json", ".h", ".onnx"):
            target = model.with_name(f"exported{suffix}")
            yield f"{title}, {suffix}", bench.cost("fedmq", "export", model, "--out", target)
