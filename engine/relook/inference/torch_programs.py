"""Running a .pt2 program without running any code from its file.

`torch.export.load` unpickles sample inputs and weights, evaluates shape expressions, loads compiled
libraries, and pastes names and guards from the file into Python source. So it is not used. The graph is
JSON and the weights are raw bytes; they are read here, and only known tensor operations are called.
"""

import io
import json
import pickle
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from relook.inference.base import RuntimeUnavailableError

SCHEMA = 8  # the major version of the graph's JSON
SAMPLE_INPUTS = "data/sample_inputs/model.pt"
PLAIN_PARTS = re.compile(
    r"archive_format|archive_version|byteorder|\.data/\w+|extra/[\w.]+|models/model\.json"
    r"|data/weights/(weight_\d+|model_weights_config\.json)"
    r"|data/constants/(tensor_\d+|model_constants_config\.json)"
)
# Not all of ATen: it also has operations that read and write files, or skip bounds checks.
OPERATIONS = re.compile(
    r"torch\.ops\.aten\.((?:"
    r"add|sub|mul|div|neg|pow|sqrt|rsqrt|exp|clamp|sum|mean|amax|matmul|bmm|linear|conv2d|conv_transpose2d"
    r"|batch_norm|layer_norm|group_norm|rms_norm|dropout|softmax|scaled_dot_product_attention"
    r"|relu|relu6|prelu|gelu|silu|sigmoid|tanh|hardtanh|hardswish|hardsigmoid"
    r"|avg_pool2d|max_pool2d|adaptive_avg_pool2d|upsample_(?:nearest|bilinear|bicubic)2d|pixel_shuffle|pad"
    r"|to|alias|clone|contiguous|view|reshape|flatten|unflatten|permute|transpose|squeeze|unsqueeze|expand"
    r"|slice|select|cat|stack|chunk|split|split_with_sizes|unbind"
    r")_?)\.([A-Za-z]\w*)"
)
# It asserts the device and type that the program was exported with, which are ours to change.
SKIPPED = "torch.ops.aten._assert_tensor_metadata.default"
DTYPES = {1: torch.uint8, 4: torch.int32, 5: torch.int64, 6: torch.float16, 7: torch.float32, 12: torch.bool}
MEMORY_FORMATS = {1: torch.contiguous_format, 2: torch.channels_last, 4: torch.preserve_format}
LITERALS = ("as_int", "as_ints", "as_float", "as_floats", "as_bool", "as_bools", "as_string")

Tensors = dict[str, torch.Tensor]
Argument = Callable[[Tensors], Any]


@dataclass(frozen=True)
class Step:
    operation: Callable[..., Any]
    arguments: dict[str, Argument]
    results: list[str]


class Program:
    """The program in `content`, on `device`, computing in `dtype` wherever it was exported in FP16."""

    def __init__(self, content: bytes, path: Path, device: torch.device, dtype: torch.dtype) -> None:
        self._path, self._device, self.dtype = path, device, dtype
        self._dtypes = {code: dtype if kind is torch.float16 else kind for code, kind in DTYPES.items()}
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                parts = {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}
            self._read(parts)
        except (zipfile.BadZipFile, LookupError, TypeError, ValueError, AttributeError) as error:
            raise self._refusal("the program is damaged") from error

    def __call__(self, pictures: torch.Tensor) -> list[torch.Tensor]:
        tensors = {**self._weights, self._input: pictures}
        for step in self._steps:
            result = step.operation(**{name: get(tensors) for name, get in step.arguments.items()})
            results = [result] if isinstance(result, torch.Tensor) else result
            tensors.update(zip(step.results, results, strict=True))
        return [tensors[name] for name in self._outputs]

    def _read(self, parts: dict[str, bytes]) -> None:
        for name, part in parts.items():
            if not (_holds_only_tensors(part) if name == SAMPLE_INPUTS else PLAIN_PARTS.fullmatch(name)):
                raise self._unsafe(repr(name))
        program = json.loads(parts["models/model.json"])
        if program["schema_version"]["major"] != SCHEMA:
            raise self._refusal("the program is in a format that this Relook does not read")
        if program.get("guards_code"):
            raise self._unsafe("guards")

        stored = self._read_tensors(parts, "weights") | self._read_tensors(parts, "constants")
        graph, signature = program["graph_module"]["graph"], program["graph_module"]["signature"]
        inputs = [_only_entry(entry) for entry in signature["input_specs"]]
        self._weights = {
            spec["arg"]["name"]: stored[spec[f"{kind}_name"]] for kind, spec in inputs if kind != "user_input"
        }
        (self._input,) = _names([spec["arg"] for kind, spec in inputs if kind == "user_input"])
        self._outputs = _names(graph["outputs"])
        self._steps = [self._step(node) for node in graph["nodes"] if node["target"] != SKIPPED]

    def _read_tensors(self, parts: dict[str, bytes], kind: str) -> Tensors:
        tensors = {}
        for name, entry in json.loads(parts[f"data/{kind}/model_{kind}_config.json"])["config"].items():
            if entry["use_pickle"]:
                raise self._unsafe(f"the pickled {name!r}")
            meta = entry["tensor_meta"]
            raw = bytearray(parts[f"data/{kind}/{entry['path_name']}"])
            sizes, strides = ([side["as_int"] for side in meta[key]] for key in ("sizes", "strides"))
            flat = torch.frombuffer(raw, dtype=DTYPES[meta["dtype"]])
            tensor = flat.as_strided(sizes, strides, meta["storage_offset"]["as_int"])
            # A picture arrives channels last, and weights in another order would be copied at each call.
            order = torch.channels_last if tensor.ndim == 4 else torch.preserve_format
            tensors[name] = tensor.to(self._device, self._dtypes[meta["dtype"]], memory_format=order)
        return tensors

    def _step(self, node: dict[str, Any]) -> Step:
        if not (known := OPERATIONS.fullmatch(node["target"])):
            raise self._unsafe(f"a call of {node['target']!r}")
        operation = getattr(getattr(torch.ops.aten, known[1]), known[2])
        arguments = {entry["name"]: self._argument(*_only_entry(entry["arg"])) for entry in node["inputs"]}
        return Step(operation, arguments, _names(node["outputs"]))

    def _argument(self, kind: str, value: Any) -> Argument:
        if kind == "as_tensor":
            return lambda tensors: tensors[value["name"]]
        if kind == "as_tensors":
            return lambda tensors: [tensors[each["name"]] for each in value]
        fixed = {"as_none": None, "as_device": self._device, "as_layout": torch.strided}
        if kind in fixed:
            value = fixed[kind]
        elif kind == "as_scalar_type":
            value = self._dtypes[value]
        elif kind == "as_memory_format":
            value = MEMORY_FORMATS[value]
        elif kind not in LITERALS:
            raise self._unsafe(f"an argument of the kind {kind!r}")
        return lambda _: value

    def _unsafe(self, part: str) -> RuntimeUnavailableError:
        return self._refusal(f"refused, because it holds {part}, which could run code")

    def _refusal(self, cause: str) -> RuntimeUnavailableError:
        return RuntimeUnavailableError(f"{self._path}: {cause}; make one with `relook-train export`")


def _holds_only_tensors(pickled: bytes) -> bool:
    """Disassembles the pickle, and does not load it."""
    try:
        return not torch.serialization.get_unsafe_globals_in_checkpoint(io.BytesIO(pickled))
    except (ValueError, RuntimeError, pickle.UnpicklingError):
        return False


def _only_entry(union: dict[str, Any]) -> tuple[str, Any]:
    (entry,) = union.items()
    return entry


def _names(values: list[dict[str, Any]]) -> list[str]:
    tensors = (value["as_tensors"] if "as_tensors" in value else [value["as_tensor"]] for value in values)
    return [tensor["name"] for group in tensors for tensor in group]
