"""Run a .pt2 program without running any code from its file.

`torch.export.load` unpickles sample inputs and weights, evaluates shape expressions, loads compiled
libraries, and pastes names and guards from the file into Python source. It has no safe mode, so it is not
used. The graph is JSON and the weights are raw bytes. They are read here, and only ATen's operators on
tensors are called. Those are told by their schemas, so a network with a new one needs no change here.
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
# Any public ATen operator that returns tensors may be called, but for these families. They reach files, skip
# bounds checks, swap a tensor's storage, or take raw indices and pointers on trust.
UNSAFE_OPERATORS = re.compile(
    r"file|unsafe|sparse|nested|quantized|fbgemm|mkldnn|cudnn|miopen|backward|^set|resize|shallow_copy"
)
# Assertions about the device and type that the program was exported with, which are ours to change.
SKIPPED = "torch.ops.aten._assert_tensor_metadata.default"
DTYPES = {
    1: torch.uint8,
    2: torch.int8,
    3: torch.int16,
    4: torch.int32,
    5: torch.int64,
    6: torch.float16,
    7: torch.float32,
    8: torch.float64,
    12: torch.bool,
    13: torch.bfloat16,
}
MEMORY_FORMATS = {1: torch.contiguous_format, 2: torch.channels_last, 4: torch.preserve_format}
LITERALS = ("as_int", "as_ints", "as_floats", "as_bool", "as_bools", "as_string", "as_strings")

Tensors = dict[str, torch.Tensor]
Argument = Callable[[Tensors], Any]


@dataclass(frozen=True)
class Step:
    """One node of the graph: an operator, its arguments by name, and the names of its results."""

    operator: Callable[..., Any]
    arguments: dict[str, Argument]
    results: list[str]


class Program(torch.nn.Module):
    """An interpreter for the graph in a .pt2 file."""

    def __init__(self, content: bytes, path: Path, device: torch.device, dtype: torch.dtype) -> None:
        """Read `content` onto `device`, to compute in `dtype` wherever it was exported in FP16."""
        super().__init__()
        self._path, self._device, self.dtype = path, device, dtype
        self._dtypes = {code: dtype if kind is torch.float16 else kind for code, kind in DTYPES.items()}
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                parts = {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}
            self._read(parts)
        except (zipfile.BadZipFile, LookupError, TypeError, ValueError, AttributeError) as error:
            raise self._refusal("the program is damaged") from error

    def forward(self, pictures: torch.Tensor) -> list[torch.Tensor]:
        """The network's outputs for a batch of pictures, in its own order."""
        tensors = {**self._weights, self._input: pictures}
        for step in self._steps:
            result = step.operator(**{name: get(tensors) for name, get in step.arguments.items()})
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
        if (operator := _safe_operator(node["target"])) is None:
            raise self._unsafe(f"a call of {node['target']!r}")
        arguments = {entry["name"]: self._argument(*_only_entry(entry["arg"])) for entry in node["inputs"]}
        return Step(operator=operator, arguments=arguments, results=_names(node["outputs"]))

    def _argument(self, kind: str, value: Any) -> Argument:
        """A call that gives an argument's value, from the tensors that have been computed so far."""
        if kind == "as_tensor":
            return lambda tensors: tensors[value["name"]]
        if kind in ("as_tensors", "as_optional_tensors"):
            names = [each.get("as_tensor", each).get("name") for each in value]
            return lambda tensors: [name and tensors[name] for name in names]
        constants: dict[str, Callable[[], Any]] = dict.fromkeys(LITERALS, lambda: value) | {
            "as_none": lambda: None,
            "as_float": lambda: float(value),  # infinity is stored as text
            "as_device": lambda: self._device,
            "as_layout": lambda: torch.strided,
            "as_scalar_type": lambda: self._dtypes[value],
            "as_memory_format": lambda: MEMORY_FORMATS[value],
        }
        if kind not in constants:
            raise self._unsafe(f"an argument of the kind {kind!r}")
        return lambda _: constants[kind]()

    def _unsafe(self, part: str) -> RuntimeUnavailableError:
        return self._refusal(f"refused, because it holds {part}, which could run code")

    def _refusal(self, cause: str) -> RuntimeUnavailableError:
        return RuntimeUnavailableError(f"{self._path}: {cause}; make one with `relook-train export`")


def _safe_operator(target: str) -> Any:
    """The ATen operator of this name, if it does nothing but compute tensors; else None."""
    if not (found := re.fullmatch(r"torch\.ops\.aten\.(\w+)\.([A-Za-z]\w*)", target)):
        return None
    operator = getattr(getattr(torch.ops.aten, found[1]), found[2])
    # Export leaves a few private operators in a graph: those of Core ATen, and some ways to resize.
    is_public = found[1][0] != "_" or torch.Tag.core in operator.tags or found[1].startswith("_upsample")
    returns = {str(result.type) for result in operator._schema.returns}
    can_skip_checks = any(argument.name == "unsafe" for argument in operator._schema.arguments)
    is_unsafe = can_skip_checks or UNSAFE_OPERATORS.search(found[1])
    return (
        operator
        if is_public and returns and returns <= {"Tensor", "List[Tensor]"} and not is_unsafe
        else None
    )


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
