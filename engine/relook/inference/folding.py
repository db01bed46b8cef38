"""Constant folding of a model's ONNX graph, and the changes of precision that the runtimes need."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from relook.inference.base import RuntimeUnavailableError
from relook.inference.extras import first_line
from relook.inference.model import Model

Constants = dict[str, npt.NDArray[Any]]
Types = dict[str, onnx.TypeProto.Tensor]

# Their sums and exponentials lose too much in FP16, and a strongly typed network never widens by itself.
IN_FP32 = ("LayerNormalization", "Softmax")


@dataclass
class FoldedGraph:
    """A graph whose nodes all depend on the picture. Callers edit `nodes` and `constants` in place."""

    source: onnx.ModelProto
    nodes: list[NodeProto]
    constants: Constants
    types: Types

    @classmethod
    def of(cls, model: Model) -> "FoldedGraph":
        """Fold a model's graph."""
        try:
            source = onnx.shape_inference.infer_shapes(onnx.load_from_string(model.content))
            graph = source.graph
            types = {
                one.name: one.type.tensor_type for one in (*graph.input, *graph.value_info, *graph.output)
            }
            constants = {weight.name: numpy_helper.to_array(weight) for weight in graph.initializer}
            nodes = _without_constant_nodes(source, types, constants)
            return cls(source=source, nodes=nodes, constants=constants, types=types)
        except (
            onnx.shape_inference.InferenceError,
            LookupError,
            RuntimeError,
            TypeError,
            ValueError,
        ) as error:
            raise RuntimeUnavailableError(
                f"{model.path}: its graph is damaged ({first_line(error)}); export it again"
            ) from error

    def serialise(self) -> bytes:
        """The graph as an ONNX file, without metadata or unused constants."""
        source, used = self.source, {name for node in self.nodes for name in node.input}
        weights = [
            numpy_helper.from_array(value, name) for name, value in self.constants.items() if name in used
        ]
        graph = helper.make_graph(
            self.nodes, source.graph.name, source.graph.input, source.graph.output, weights
        )
        return helper.make_model(
            graph, ir_version=source.ir_version, opset_imports=source.opset_import
        ).SerializeToString()


def graph_for_tensorrt(model: Model) -> bytes:
    """The folded graph, with its norms and softmaxes in FP32. It computes the same."""
    folded = FoldedGraph.of(model)
    folded.nodes = [part for node in folded.nodes for part in _widened(node, folded.types)]
    return folded.serialise()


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


def _without_constant_nodes(model: onnx.ModelProto, types: Types, constants: Constants) -> list[NodeProto]:
    """Move what no picture changes into `constants`, so that every bias and size is known when building."""
    opsets = {opset.domain: opset.version for opset in model.opset_import}
    remaining = []
    for node in model.graph.node:
        given = {name: constants.get(name) for name in node.input if name}
        if node.op_type in ("Shape", "CastLike") and given[node.input[-1]] is None:
            given[node.input[-1]] = _placeholder(types.get(node.input[-1]))  # its values are not read
        if any(value is None for value in given.values()):
            remaining.append(node)
        else:
            results = ReferenceEvaluator(node, opsets=opsets).run(None, given)
            constants.update(zip(node.output, map(np.asarray, results), strict=True))
    return remaining


def _placeholder(kind: onnx.TypeProto.Tensor | None) -> npt.NDArray[Any] | None:
    if kind is None or not kind.HasField("shape") or not all(side.dim_value for side in kind.shape.dim):
        return None
    zero = np.zeros((), helper.tensor_dtype_to_np_dtype(kind.elem_type))
    return np.broadcast_to(zero, [side.dim_value for side in kind.shape.dim])
