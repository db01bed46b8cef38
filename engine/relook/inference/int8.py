"""A model's linear layers in INT8, from ranges that its file holds: no picture is needed here.

Each input channel is shifted and scaled into one range, and the weights take the inverse, as in Xiao et
al., "SmoothQuant", ICML 2023. Convolutions stay as they are: in INT8 ours are slower and less exact.

NNCF and ONNX Runtime's quantiser are not used, because they need calibration pictures and give a second
graph with its own weights. The wheel would carry each model twice, since GPUs run the FP16 graph. The
ranges are a small fraction of that, and files that earlier releases wrote hold only those.
"""

from itertools import count
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper

from relook.arrays import Floats
from relook.inference.base import RuntimeUnavailableError
from relook.inference.folding import Constants, FoldedGraph
from relook.inference.model import Model

WEIGHT_LEVELS = 63  # seven bits: without VNNI, a CPU's sums of eight-bit products overflow
SMOOTHING = 0.6  # how much of a channel's range moves into the weights


def in_fp32(model: Model) -> FoldedGraph:
    """The graph in FP32, as OpenVINO fuses quantisation into no other. It narrows the rest again itself."""
    folded = FoldedGraph.of(model)
    for name, value in folded.constants.items():
        folded.constants[name] = value.astype(np.float32) if value.dtype == np.float16 else value
    for node in folded.nodes:
        if node.op_type == "Cast" and helper.get_node_attr_value(node, "to") == TensorProto.FLOAT16:
            next(attribute for attribute in node.attribute if attribute.name == "to").i = TensorProto.FLOAT
    return folded


def linear_layers(folded: FoldedGraph) -> list[NodeProto]:
    """The products with a constant matrix, in the order in which their ranges are stored."""
    return [node for node in folded.nodes if node.op_type == "MatMul" and node.input[1] in folded.constants]


def int8_graph(model: Model) -> bytes:
    """The ONNX graph with quantise and dequantise nodes around each linear layer."""
    folded = in_fp32(model)
    layers = linear_layers(folded)
    widths = [len(folded.constants[layer.input[1]]) for layer in layers]
    if model.int8_ranges is None or model.int8_ranges.shape != (3, sum(widths)):
        raise RuntimeUnavailableError(f"{model.path}: its INT8 ranges do not fit its graph; export it again")
    for layer, ranges in zip(layers, np.split(model.int8_ranges, np.cumsum(widths)[:-1], 1), strict=True):
        at = next(index for index, node in enumerate(folded.nodes) if node is layer)
        bias = next((n for n in folded.nodes[at:] if n.op_type == "Add" and layer.output[0] in n.input), None)
        folded.nodes[at : at + 1] = _quantised(layer, bias, ranges, folded.constants)
    return folded.serialise()


def _quantised(
    layer: NodeProto, bias: NodeProto | None, ranges: Floats, constants: Constants
) -> list[NodeProto]:
    """The nodes that replace one linear layer. Its bias, if it has one, is corrected in place."""
    low, mean, high = ranges
    weight, name = constants[layer.input[1]].astype(np.float32), layer.output[0]
    spread = (high - low).clip(1e-4)
    step = spread**SMOOTHING / np.abs(weight).max(1).clip(1e-4) ** (1 - SMOOTHING)
    step *= (spread / step).max() / 255
    zero = (low + high) / 2 - 127.5 * step  # spare room goes to both sides
    scaled = weight * step[:, None]
    unit = np.abs(scaled).max(0).clip(1e-12) / WEIGHT_LEVELS
    levels = np.rint(scaled / unit)
    # Makes the answer exact for the mean input, which removes the rounding's bias.
    correction = (mean @ weight - (mean - zero) / step @ (levels * unit)).astype(np.float32)

    def constant(role: str, value: object, kind: type = np.float32) -> str:
        constants[f"{name}.{role}"] = np.asarray(value, kind)
        return f"{name}.{role}"

    def node(operation: str, *inputs: str, **attributes: Any) -> NodeProto:
        return helper.make_node(operation, inputs, [f"{name}.{next(numbers)}"], **attributes)

    numbers, byte = count(), (constant("one", 1), constant("zero_point", 0, np.uint8))
    nodes = [node("Mul", layer.input[0], constant("gain", 1 / step))]
    for operation, *operands in (
        ("Add", constant("offset", -zero / step)),
        ("QuantizeLinear", *byte),
        ("DequantizeLinear", *byte),
    ):
        nodes.append(node(operation, nodes[-1].output[0], *operands))
    weights = node("DequantizeLinear", constant("levels", levels, np.int8), constant("unit", unit), axis=1)
    layer.input[:] = nodes[-1].output[0], weights.output[0]
    if bias and (own := next((one for one in bias.input if one in constants), None)):
        bias.input[:] = name, constant("bias", constants[own] + correction)
        return [*nodes, weights, layer]
    layer.output[0] = f"{name}.uncorrected"
    return [
        *nodes,
        weights,
        layer,
        helper.make_node("Add", [layer.output[0], constant("bias", correction)], [name]),
    ]
