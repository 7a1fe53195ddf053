"""A model as an ONNX graph of standard operators.

It works in float64, as fedmq does: float32 cannot hold a reading such as 52.1234 ± 0.001 closely
enough to give the same predictions.
"""

import json
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from fedmq.wording import describe_privacy
from fedmq_core import __version__
from fedmq_core.learning.model import Model
from fedmq_core.learning.predictor import INPUT_LIMIT, class_scores
from fedmq_core.privacy.accounting import Protection

OPSET = 13  # old, so that old runtimes load it


class _Ending(NamedTuple):
    """What follows the standardised `inputs`."""

    constants: dict[str, ArrayLike]
    nodes: list[NodeProto]
    outputs: list[ValueInfoProto]


def onnx_graph(model: Model) -> ModelProto:
    ending = _logistic(model) if model.classes else _linear(model)
    constants: dict[str, ArrayLike] = {
        "centre": model.centre,
        "spread": model.spread,
        "lowest": -INPUT_LIMIT,
        "highest": INPUT_LIMIT,
        **ending.constants,
    }
    nodes = [helper.make_node("IsNaN", ["features"], [missing := "missing"])]
    for number, value in enumerate(model.sentinels):
        sentinel, found, either = (f"{name}_{number}" for name in ("sentinel", "found", "missing"))
        constants[sentinel] = np.where(model.is_reading, value, np.nan)  # nothing equals NaN
        nodes.append(helper.make_node("Equal", ["features", sentinel], [found]))
        nodes.append(helper.make_node("Or", [missing, found], [either]))
        missing = either
    nodes += [
        helper.make_node("Where", [missing, "centre", "features"], ["filled"]),
        helper.make_node("Sub", ["filled", "centre"], ["centred"]),
        helper.make_node("Div", ["centred", "spread"], ["standardised"]),
        helper.make_node("Clip", ["standardised", "lowest", "highest"], ["inputs"]),
        *ending.nodes,
    ]
    graph = helper.make_graph(
        nodes,
        "fedmq",
        [_batch("features", TensorProto.DOUBLE, len(model.features))],
        ending.outputs,
        [numpy_helper.from_array(np.array(value, float), key) for key, value in constants.items()],
    )
    exported = helper.make_model_gen_version(
        graph,
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="fedmq",
        producer_version=__version__,
        doc_string=describe_privacy(model),
    )
    metadata = model.model_dump(include={"label", "features", "classes"})
    metadata |= model.model_dump(include={"missing", "recipe"}, exclude_defaults=True)
    metadata["privacy"] = model.model_dump(
        include={*Protection.model_fields, "unit"}, exclude_defaults=True
    )
    helper.set_model_props(exported, {key: json.dumps(value) for key, value in metadata.items()})
    return exported


def _logistic(model: Model) -> _Ending:
    weights = class_scores(model.calibrated.matrix)
    return _Ending(
        {"weights": weights[:-1], "bias": weights[-1], "log_priorities": np.log(model.priorities)},
        [
            helper.make_node("Gemm", ["inputs", "weights", "bias"], ["scores"]),
            helper.make_node("Softmax", ["scores"], ["probabilities"], axis=1),
            helper.make_node("Add", ["scores", "log_priorities"], ["deciding"]),
            helper.make_node("ArgMax", ["deciding"], ["prediction"], axis=1, keepdims=0),
        ],
        [
            _batch("prediction", TensorProto.INT64),
            _batch("probabilities", TensorProto.DOUBLE, len(model.classes)),
        ],
    )


def _linear(model: Model) -> _Ending:
    weights, label = model.calibrated.matrix[:, 0], model.calibrated.label_scaling
    assert label
    return _Ending(
        {
            "weights": weights[:-1],
            "bias": weights[-1],
            "label_centre": label.centre,
            "label_spread": label.spread,
        },
        [
            helper.make_node("MatMul", ["inputs", "weights"], ["weighted"]),
            helper.make_node("Add", ["weighted", "bias"], ["score"]),
            helper.make_node("Mul", ["score", "label_spread"], ["scaled"]),
            helper.make_node("Add", ["scaled", "label_centre"], ["prediction"]),
        ],
        [_batch("prediction", TensorProto.DOUBLE)],
    )


def _batch(name: str, element_type: int, *row_shape: int) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, element_type, ["rows", *row_shape])
