"""A model's graph with everything that no picture changes worked out, ready to be restated."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
from onnx import NodeProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from relook.inference.base import RuntimeUnavailableError
from relook.inference.extras import first_line
from relook.inference.model import Model

Constants = dict[str, npt.NDArray[Any]]
Types = dict[str, onnx.TypeProto.Tensor]


@dataclass
class Folded:
    source: onnx.ModelProto
    nodes: list[NodeProto]
    constants: Constants
    types: Types

    @classmethod
    def of(cls, model: Model) -> "Folded":
        try:
            source = onnx.shape_inference.infer_shapes(onnx.load_from_string(model.content))
            graph = source.graph
            types = {
                one.name: one.type.tensor_type for one in (*graph.input, *graph.value_info, *graph.output)
            }
            constants = {weight.name: numpy_helper.to_array(weight) for weight in graph.initializer}
            return cls(source, _without_constant_nodes(source, types, constants), constants, types)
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

    def serialised(self) -> bytes:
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


def _without_constant_nodes(model: onnx.ModelProto, types: Types, constants: Constants) -> list[NodeProto]:
    """Move what no picture changes into `constants`, so that every bias and size is known when building."""
    opsets = {opset.domain: opset.version for opset in model.opset_import}
    remaining = []
    for node in model.graph.node:
        given = {name: constants.get(name) for name in node.input if name}
        if node.op_type in ("Shape", "CastLike") and given[node.input[-1]] is None:
            given[node.input[-1]] = _stand_in(types.get(node.input[-1]))  # its values are not read
        if any(value is None for value in given.values()):
            remaining.append(node)
        else:
            results = ReferenceEvaluator(node, opsets=opsets).run(None, given)
            constants.update(zip(node.output, map(np.asarray, results), strict=True))
    return remaining


def _stand_in(kind: onnx.TypeProto.Tensor | None) -> npt.NDArray[Any] | None:
    if kind is None or not kind.HasField("shape") or not all(side.dim_value for side in kind.shape.dim):
        return None
    zero = np.zeros((), helper.tensor_dtype_to_np_dtype(kind.elem_type))
    return np.broadcast_to(zero, [side.dim_value for side in kind.shape.dim])
