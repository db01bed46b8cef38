"""Restate a model's graph in the terms that TensorRT needs. What it computes stays the same."""

from onnx import NodeProto, TensorProto, helper

from relook.inference.folding import Folded, Types
from relook.inference.model import Model

# Their sums and exponentials lose too much in FP16, and a strongly typed network never widens by itself.
IN_FP32 = ("LayerNormalization", "Softmax")


def graph_for_tensorrt(model: Model) -> bytes:
    folded = Folded.of(model)
    folded.nodes = [part for node in folded.nodes for part in _widened(node, folded.types)]
    return folded.serialised()


def _widened(node: NodeProto, types: Types) -> list[NodeProto]:
    if node.op_type not in IN_FP32:
        return [node]
    result = node.output[0]
    before = [
        helper.make_node("Cast", [name], [f"{result}.fp32.{index}"], to=TensorProto.FLOAT)
        for index, name in enumerate(node.input)
    ]
    node.input[:] = [cast.output[0] for cast in before]
    node.output[0] = f"{result}.fp32"
    return [*before, node, helper.make_node("Cast", [node.output[0]], [result], to=types[result].elem_type)]
