"""Write a trained network as a model file.

Any `torch.nn.Module` will do that has an `architecture` with a `size`, takes a batch of uint8 RGB squares,
and returns a dict of float32 tensors by output name. A lone tensor is the output "logits".
"""

import copy
import dataclasses
import logging
import warnings
from pathlib import Path
from typing import Any

import onnx
import torch

from relook.errors import RelookError
from relook.files import not_ours, written_whole
from relook.inference import open_runtime
from relook.inference.model import INPUT, LOGITS, METADATA_KEY, PROGRAM_METADATA, Example, Model, read_model
from relook_train.calibration import int8_ranges
from relook_train.check_pictures import check_pictures
from relook_train.data.splits import Split
from relook_train.trained import Trained

OPSET = 20


def export_onnx(trained: Trained, out: Path, calibration: Split | None = None) -> None:
    """Write an ONNX model, with INT8 ranges if there is `calibration` data for a segmenter.

    The graph is FP16 throughout, not only its weights: TensorRT takes its precision from the graph.
    """
    _require_replaceable(out)
    network = _in_half_precision(trained)
    model = dataclasses.replace(_describe(trained, network), int8_ranges=trained.int8_ranges)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            _any_input(network),
            input_names=[INPUT],
            output_names=list(model.output_shapes),
            opset_version=OPSET,
            optimize=False,  # keeps every weight's name, so that training can start from this file
            verbose=False,
        )
    assert program is not None
    graph = program.model_proto
    _drop_exporter_notes(graph)
    onnx.checker.check_model(graph)
    if calibration:
        ranges = int8_ranges(dataclasses.replace(model, content=graph.SerializeToString()), calibration)
        model = dataclasses.replace(model, int8_ranges=ranges)
    graph.metadata_props.add(key=METADATA_KEY, value=model.metadata(graph.graph.SerializeToString()))
    with written_whole(out) as partial:
        partial.write_bytes(graph.SerializeToString())
        open_runtime(read_model(partial), "openvino")  # the self-check: it agrees with PyTorch


def export_program(trained: Trained, out: Path) -> None:
    """Write a .pt2 program. It is FP16, for a GPU; the torch runtime widens it on a CPU."""
    _require_replaceable(out)
    network = _in_half_precision(trained)
    program = torch.export.export(network, _any_input(network))
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)  # holds this machine's paths
    with written_whole(out) as partial, partial.open("wb") as file:
        torch.export.save(
            program, file, extra_files={PROGRAM_METADATA: _describe(trained, network).metadata()}
        )


def _require_replaceable(out: Path) -> None:
    """Only an earlier Relook model is replaced: never a checkpoint, or another tool's ONNX file."""
    try:
        if out.exists():
            read_model(out.absolute())
    except RelookError as error:
        raise not_ours(out) from error


def _in_half_precision(trained: Trained) -> Any:
    network = copy.deepcopy(trained.network).eval().half().requires_grad_(False)
    if not all(weight.isfinite().all() for weight in network.state_dict().values()):
        raise RelookError(f"{trained.name}: some weights are NaN or too large for FP16; training diverged")
    return network


def _any_input(network: Any) -> tuple[torch.Tensor]:
    side = network.architecture.size
    return (torch.zeros(1, side, side, 3, dtype=torch.uint8),)


def _describe(trained: Trained, network: Any) -> Model:
    """The model's metadata, with the outputs that FP32 arithmetic gives for the self-check's pictures."""
    exact, examples = copy.deepcopy(network).float(), []
    for picture in check_pictures(network.architecture.size):
        result = exact(torch.from_numpy(picture)[None])
        outputs = result if isinstance(result, dict) else {LOGITS: result}
        examples.append(Example(picture, {name: batch[0].numpy() for name, batch in outputs.items()}))
    return Model(
        name=trained.name,
        size=network.architecture.size,
        thresholds=trained.thresholds,
        architecture=network.architecture.model_dump(mode="json"),
        origin=trained.origin,
        self_check=examples,
    )


def _drop_exporter_notes(model: onnx.ModelProto) -> None:
    """They hold stack traces, with the paths of the machine that exported."""
    graph = model.graph
    for part in (graph, *graph.node, *graph.initializer, *graph.value_info, *graph.input, *graph.output):
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
