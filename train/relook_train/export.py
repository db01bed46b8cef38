"""Write a trained network as a model file."""

import copy
import dataclasses
import logging
import warnings
from pathlib import Path

import onnx
import torch

from relook.errors import RelookError
from relook.files import written_whole
from relook.inference import open_runtime
from relook.inference.model import METADATA_KEY, PROGRAM_METADATA, Example, Model, load_model
from relook_train.calibration import int8_ranges
from relook_train.check_pictures import check_pictures
from relook_train.data.splits import Split
from relook_train.networks import Segmenter
from relook_train.trained import Trained

OPSET = 20


def export_onnx(trained: Trained, out: Path, calibration: Split | None = None) -> None:
    """The graph is FP16 throughout, not only its weights: TensorRT takes its precision from the graph."""
    network = _in_half_precision(trained)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            _any_input(network),
            input_names=["picture"],
            output_names=["logits"],
            opset_version=OPSET,
            optimize=False,  # keeps every weight's name, so that training can start from this file
            verbose=False,
        )
    assert program is not None
    graph = program.model_proto
    _drop_exporter_notes(graph)
    onnx.checker.check_model(graph)
    model = dataclasses.replace(_describe(trained, network), int8_ranges=trained.int8_ranges)
    if calibration:
        ranges = int8_ranges(dataclasses.replace(model, content=graph.SerializeToString()), calibration)
        model = dataclasses.replace(model, int8_ranges=ranges)
    graph.metadata_props.add(key=METADATA_KEY, value=model.metadata())
    with written_whole(out) as partial:
        partial.write_bytes(graph.SerializeToString())
        open_runtime(load_model(partial), "openvino")  # the self-check: it agrees with PyTorch


def export_program(trained: Trained, out: Path) -> None:
    """The program is FP16, for a GPU; the torch runtime widens it on a CPU."""
    network = _in_half_precision(trained)
    program = torch.export.export(network, _any_input(network))
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)  # holds this machine's paths
    with written_whole(out) as partial, partial.open("wb") as file:
        torch.export.save(
            program, file, extra_files={PROGRAM_METADATA: _describe(trained, network).metadata()}
        )


def _in_half_precision(trained: Trained) -> Segmenter:
    network = copy.deepcopy(trained.network).eval().half().requires_grad_(False)
    if not all(weight.isfinite().all() for weight in network.state_dict().values()):
        raise RelookError(f"{trained.name}: some weights are NaN or too large for FP16; training diverged")
    return network


def _any_input(network: Segmenter) -> tuple[torch.Tensor]:
    side = network.architecture.size
    return (torch.zeros(1, side, side, 3, dtype=torch.uint8),)


def _describe(trained: Trained, network: Segmenter) -> Model:
    architecture, exact = network.architecture, copy.deepcopy(network).float()
    examples = [
        Example(picture, exact(torch.from_numpy(picture)[None])[0].numpy())
        for picture in check_pictures(architecture.size)
    ]
    settings = architecture.model_dump(mode="json")
    return Model(trained.name, architecture.size, trained.thresholds, settings, trained.origin, examples)


def _drop_exporter_notes(model: onnx.ModelProto) -> None:
    """They hold stack traces, with the paths of the machine that exported."""
    graph = model.graph
    for part in (graph, *graph.node, *graph.initializer, *graph.value_info, *graph.input, *graph.output):
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
