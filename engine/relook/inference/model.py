"""Model files: one ONNX graph with named outputs, and in its metadata all that is needed to use it."""

import base64
import hashlib
import json
import zipfile
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import cv2
import numpy as np

import relook_assets
from relook.arrays import Floats, Image
from relook.errors import RelookError
from relook.files import require_file
from relook.images import png_as_text, png_from_text
from relook.settings import SENSITIVITIES

FORMAT = 2  # format 1 had one unnamed output and no checksum
INPUT = "picture"
LOGITS = "logits"  # a segmenter's output, and the only output in format 1
METADATA_KEY = "relook"
PROGRAM_METADATA = "relook.json"  # the extra file of a .pt2 program
GRAPH_FIELD, METADATA_FIELD = 7, 14  # protobuf's numbers for ModelProto.graph and .metadata_props
MAX_BYTES = 2**31  # protobuf's limit
ZEROED_BLOCK = bytes(4096)  # what a failed copy or a bad disk block leaves

Outputs: TypeAlias = dict[str, Floats]  # float32, by output name, without the batch axis


@dataclass(frozen=True, eq=False)
class Example:
    """A picture, and the outputs that a healthy runtime gives for it."""

    picture: Image
    outputs: Outputs


@dataclass(frozen=True, eq=False)
class Model:
    """A network that takes one square RGB picture and gives any number of named outputs."""

    name: str
    size: int  # the input is 1 x size x size x RGB, uint8
    thresholds: dict[str, float]  # operating points by name, for whoever reads the outputs; may be empty
    architecture: dict[str, Any]  # the settings from which training builds the network again
    origin: dict[str, Any]  # the recipe, data and commit that made it
    self_check: list[Example] = field(repr=False)
    path: Path = Path()
    content: bytes = field(default=b"", repr=False)  # the whole file
    int8_ranges: Floats | None = field(default=None, repr=False)  # lowest, mean and highest, by channel

    @property
    def threshold(self) -> float:
        """A segmenter's threshold at normal sensitivity."""
        return self.thresholds["normal"]

    @property
    def output_shapes(self) -> dict[str, tuple[int, ...]]:
        """Each output's shape without the batch axis, in the network's order."""
        return {name: values.shape for name, values in self.self_check[0].outputs.items()}

    @property
    def is_program(self) -> bool:
        """Whether this is a .pt2 program, which only the torch runtime takes."""
        return self.content.startswith(b"PK")

    @cached_property
    def digest(self) -> str:
        """A short hash of the file, which names it in caches and reports."""
        return hashlib.sha256(self.content).hexdigest()[:16]

    def metadata(self, graph: bytes = b"") -> str:
        """The JSON to store beside this serialised ONNX graph. A .pt2 file has checksums of its own."""
        stored = {key: getattr(self, key) for key in ("name", "size", "thresholds", "architecture", "origin")}
        stored["self_check"] = [
            {"png": png_as_text(one.picture), "outputs": {n: _packed(v) for n, v in one.outputs.items()}}
            for one in self.self_check
        ]
        if self.int8_ranges is not None:
            stored["int8_ranges"] = _packed(self.int8_ranges)
        return json.dumps({"format": FORMAT, "graph_crc32": zlib.crc32(graph), **stored})


def shipped_models() -> dict[str, Path]:
    """The segmenters that `--model` takes by name."""
    return {path.stem: path for path in sorted(relook_assets.MODELS.glob("*.onnx"))}


def load_model(name_or_path: str | Path = "fast") -> Model:
    """Load a segmenter: one that ships, by its name, or a file from `relook-train export`."""
    model = read_model(name_or_path)
    if LOGITS not in model.output_shapes or not model.thresholds.keys() >= set(SENSITIVITIES):
        raise RelookError(
            f"{model.path}: not a segmenter, which has the output {LOGITS!r} and a threshold for each "
            f"sensitivity; the models that ship are: {', '.join(shipped_models())}"
        )
    return model


def read_model(name_or_path: str | Path) -> Model:
    """Read a model file with any outputs, and check that its content is undamaged."""
    shipped = shipped_models()
    path = shipped.get(str(name_or_path), Path(name_or_path))
    if not path.exists():
        raise RelookError(f"{path}: no such model file; the models that ship are: {', '.join(shipped)}")
    require_file(path)
    if path.stat().st_size >= MAX_BYTES:
        raise RelookError(f"{path}: not a Relook model: it is over 2 GB")
    content = path.read_bytes()
    text, graph = (_program_metadata(path), b"") if content.startswith(b"PK") else _split_onnx(path, content)
    try:
        stored = json.loads(text)
        if stored["format"] > FORMAT:
            raise RelookError(f"{path}: made by a newer Relook; upgrade to use it")
        model = Model(
            name=stored["name"],
            size=int(stored["size"]),
            thresholds={name: float(value) for name, value in stored["thresholds"].items()},
            architecture=stored["architecture"],
            origin=stored["origin"],
            self_check=[_example(example) for example in stored["self_check"]],
            path=path,
            content=content,
            int8_ranges=_unpacked(stored["int8_ranges"]) if "int8_ranges" in stored else None,
        )
        if not model.output_shapes or not all(0 < value < 1 for value in model.thresholds.values()):
            raise ValueError
        damaged = _has_hole(graph) if stored["format"] == 1 else zlib.crc32(graph) != stored["graph_crc32"]
    except (LookupError, AttributeError, TypeError, ValueError, cv2.error) as error:
        raise RelookError(f"{path}: not a Relook model: its metadata is damaged") from error
    if damaged:
        raise RelookError(f"{path}: its weights are damaged; copy, install or export it again")
    return model


def _example(stored: dict[str, Any]) -> Example:
    outputs = stored.get("outputs", {LOGITS: stored})  # format 1 holds its one output beside the picture
    return Example(
        picture=png_from_text(stored["png"], cv2.IMREAD_COLOR_RGB),
        outputs={name: _unpacked(values) for name, values in outputs.items()},
    )


def _packed(values: Floats) -> dict[str, Any]:
    return {"shape": values.shape, "float16": base64.b64encode(values.astype("<f2").tobytes()).decode()}


def _unpacked(stored: dict[str, Any]) -> Floats:
    values = np.frombuffer(base64.b64decode(stored["float16"]), "<f2")
    return values.reshape(stored["shape"]).astype(np.float32)


def _has_hole(graph: bytes) -> bool:
    """For a file with no checksum: whether a block of zeros lies amid learned weights."""
    if ZEROED_BLOCK not in graph:
        return False
    import onnx
    from google.protobuf.message import DecodeError

    try:
        tensors = [tensor.raw_data for tensor in onnx.GraphProto.FromString(graph).initializer]
    except DecodeError:
        return True
    # A mask, or a bias that is all zero, has only a few distinct bytes.
    return any(ZEROED_BLOCK in raw and len(set(raw)) > 16 for raw in tensors)


def _split_onnx(path: Path, content: bytes) -> tuple[bytes, bytes]:
    """Relook's metadata and the graph, read as bare protobuf: importing onnx takes a fifth of a second."""
    from google.protobuf.empty_pb2 import Empty
    from google.protobuf.message import DecodeError
    from google.protobuf.unknown_fields import UnknownFieldSet

    def fields(message: bytes) -> list[tuple[int, Any]]:
        return [(one.field_number, one.data) for one in UnknownFieldSet(Empty.FromString(message))]

    try:
        parts = fields(content)
        for entry in (dict(fields(data)) for number, data in parts if number == METADATA_FIELD):
            if entry[1] == METADATA_KEY.encode():  # an entry's fields are its key and its value
                return entry[2], dict(parts)[GRAPH_FIELD]
    except (DecodeError, KeyError, TypeError) as error:
        raise RelookError(f"{path}: not a Relook model: not an ONNX file, or a damaged one") from error
    raise RelookError(f"{path}: not a Relook model: it has no Relook metadata; see `relook-train export`")


def _program_metadata(path: Path) -> bytes:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.read(next(n for n in archive.namelist() if n.endswith(f"/{PROGRAM_METADATA}")))
    except (zipfile.BadZipFile, StopIteration) as error:
        raise RelookError(f"{path}: not a Relook model; `relook-train export` makes one") from error
