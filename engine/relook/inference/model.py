"""A model file: one ONNX graph, with everything needed to use and check it in its metadata."""

import base64
import hashlib
import json
import zipfile
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import relook_assets
from relook.arrays import Floats, Image
from relook.errors import RelookError
from relook.files import require_file
from relook.images import png_as_text, png_from_text
from relook.settings import SENSITIVITIES

FORMAT = 1
METADATA_KEY = "relook"
PROGRAM_METADATA = "relook.json"  # the extra file of a .pt2 program
METADATA_FIELD = 14  # ModelProto.metadata_props
MAX_BYTES = 2**31  # protobuf's limit


@dataclass(frozen=True, eq=False)
class Example:
    """A picture, and the logits that a healthy runtime gives for it."""

    picture: Image
    logits: Floats

    def to_json(self) -> dict[str, Any]:
        return {"png": png_as_text(self.picture), **_packed(self.logits)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Example":
        return cls(png_from_text(stored["png"], cv2.IMREAD_COLOR_RGB), _unpacked(stored))


def _packed(values: Floats) -> dict[str, Any]:
    return {"shape": values.shape, "float16": base64.b64encode(values.astype("<f2").tobytes()).decode()}


def _unpacked(stored: dict[str, Any]) -> Floats:
    return (
        np.frombuffer(base64.b64decode(stored["float16"]), "<f2").reshape(stored["shape"]).astype(np.float32)
    )


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    size: int  # the input is 1 x size x size x RGB, uint8
    thresholds: dict[str, float]  # for each sensitivity
    architecture: dict[str, Any]
    origin: dict[str, Any]
    self_check: list[Example] = field(repr=False)
    path: Path = Path()
    content: bytes = field(default=b"", repr=False)
    int8_ranges: Floats | None = field(default=None, repr=False)  # lowest, mean and highest, by channel

    @property
    def threshold(self) -> float:
        return self.thresholds["normal"]

    @property
    def output_shape(self) -> tuple[int, ...]:
        """Maps x height x width, without the batch."""
        return self.self_check[0].logits.shape

    @property
    def is_program(self) -> bool:
        """Whether this is a .pt2 program, which only the torch runtime takes."""
        return self.content.startswith(b"PK")

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest()[:16]

    def metadata(self) -> str:
        plain = {key: getattr(self, key) for key in ("name", "size", "thresholds", "architecture", "origin")}
        if self.int8_ranges is not None:
            plain["int8_ranges"] = _packed(self.int8_ranges)
        return json.dumps({"format": FORMAT, **plain, "self_check": [e.to_json() for e in self.self_check]})


def shipped_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted(relook_assets.MODELS.glob("*.onnx"))}


def load_model(name_or_path: str | Path = "fast") -> Model:
    shipped = shipped_models()
    path = shipped.get(str(name_or_path), Path(name_or_path))
    if not path.exists():
        raise RelookError(f"{path}: no such model file; the models that ship are: {', '.join(shipped)}")
    require_file(path)
    if path.stat().st_size >= MAX_BYTES:
        raise RelookError(f"{path}: not a Relook model: it is over 2 GB")
    content = path.read_bytes()
    text = _program_metadata(path) if content.startswith(b"PK") else _onnx_metadata(path, content)
    try:
        stored = json.loads(text)
        if stored["format"] > FORMAT:
            raise RelookError(f"{path}: made by a newer Relook; upgrade to use it")
        examples = [Example.from_json(example) for example in stored["self_check"]]
        thresholds = {name: float(stored["thresholds"][name]) for name in SENSITIVITIES}
        if not all(0 < threshold < 1 for threshold in thresholds.values()) or not examples:
            raise ValueError
        described = stored["architecture"], stored["origin"], examples
        ranges = _unpacked(stored["int8_ranges"]) if "int8_ranges" in stored else None
        return Model(stored["name"], int(stored["size"]), thresholds, *described, path, content, ranges)
    except (KeyError, TypeError, ValueError, cv2.error) as error:
        raise RelookError(f"{path}: not a Relook model: its metadata is damaged") from error


def _onnx_metadata(path: Path, content: bytes) -> str:
    """Read as bare protobuf: importing onnx and parsing the graph would take a fifth of a second."""
    from google.protobuf.empty_pb2 import Empty
    from google.protobuf.message import DecodeError
    from google.protobuf.unknown_fields import UnknownFieldSet

    try:
        for part in UnknownFieldSet(Empty.FromString(content)):
            if part.field_number == METADATA_FIELD:
                key, *value = (one.data for one in UnknownFieldSet(Empty.FromString(part.data)))
                if key == METADATA_KEY.encode():
                    return b"".join(value).decode()
    except (DecodeError, TypeError, ValueError) as error:
        raise RelookError(f"{path}: not a Relook model: not an ONNX file, or a damaged one") from error
    raise RelookError(f"{path}: not a Relook model: it has no Relook metadata; see `relook-train export`")


def _program_metadata(path: Path) -> str:
    try:
        with zipfile.ZipFile(path) as archive:
            name = next(name for name in archive.namelist() if name.endswith(f"extra/{PROGRAM_METADATA}"))
            return archive.read(name).decode()
    except (zipfile.BadZipFile, StopIteration) as error:
        raise RelookError(f"{path}: not a Relook model; `relook-train export` makes one") from error
