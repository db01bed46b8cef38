"""DICOM endoscopic video. Only its pixels and their timing are read, never the patient's details."""

import io
import struct
from bisect import bisect_right
from itertools import accumulate
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pydicom
from pydicom import encaps, uid
from pydicom.pixels.utils import pixel_array

from relook.arrays import Image
from relook.errors import RelookError
from relook.video.base import Video
from relook.video.file import VideoFile
from relook.video.frame import require_size
from relook.video.pictures import PictureVideo

PIXEL_DATA_HEADER, ITEM_HEADER = 12, 8  # bytes
FAULTS = (
    pydicom.errors.InvalidDicomError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    ValueError,
    struct.error,
)


class Fragments(io.RawIOBase):
    """The stream that a DICOM file holds in pieces, read in place: it can be gigabytes long."""

    def __init__(self, path: Path, pieces: list[tuple[int, int]]) -> None:
        self._file, self._pieces, self._at = path.open("rb"), pieces, 0
        self._starts = [0, *accumulate(length for _, length in pieces)]

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._at = max(offset + (0, self._at, self._starts[-1])[whence], 0)
        return self._at

    def readinto(self, buffer: Any) -> int:
        index = bisect_right(self._starts, self._at) - 1
        if index == len(self._pieces):
            return 0
        self._file.seek(self._pieces[index][0] + self._at - self._starts[index])
        count = self._file.readinto(memoryview(buffer)[: self._starts[index + 1] - self._at])
        self._at += count
        return count

    def close(self) -> None:
        self._file.close()


def open_dicom(path: Path, rate: float | None) -> Video:
    try:
        with path.open("rb") as file:
            header = pydicom.dcmread(file, stop_before_pixels=True)
            require_size(header.Columns, header.Rows, path)
            syntax, start = header.file_meta.TransferSyntaxUID, file.tell() + PIXEL_DATA_HEADER
            pieces = _pieces(file, start) if syntax.is_encapsulated else []
        if syntax in uid.MPEGTransferSyntaxes:
            return VideoFile(path, io.BufferedReader(Fragments(path, pieces)))
        count = int(header.get("NumberOfFrames") or 1)
        step = 1 / rate if rate else _frame_time(header)
    except FAULTS as error:
        raise RelookError(f"{path}: a DICOM file with no video, or a damaged one") from error
    if not 1 < count <= path.stat().st_size or not step > 0:
        raise RelookError(f"{path}: a DICOM still, or a video that states no frame rate; see --frame-rate")

    def read(index: int) -> Image:
        try:
            if syntax != uid.JPEGBaseline8Bit:
                return _as_rgb(pixel_array(path, index=index), header.BitsStored)
            with path.open("rb") as file:
                file.seek(pieces[index][0] if len(pieces) == count else start)
                whole = len(pieces) == count
                jpeg = (
                    file.read(pieces[index][1])
                    if whole
                    else encaps.get_frame(file, index, number_of_frames=count)
                )
            return _as_rgb(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB), 8)
        except (*FAULTS, cv2.error) as error:
            raise RelookError(f"{path}: frame {index} cannot be decoded") from error

    return PictureVideo(path, [index * step for index in range(count)], 1 / step, read)


def _pieces(file: io.BufferedReader, start: int) -> list[tuple[int, int]]:
    """Where each fragment's bytes lie, and how many they are."""
    file.seek(start)
    encaps.parse_basic_offsets(file)
    pieces = []
    for offset in encaps.parse_fragments(file)[1]:
        file.seek(offset + ITEM_HEADER // 2)
        pieces.append((offset + ITEM_HEADER, int.from_bytes(file.read(4), "little")))
    return pieces


def _frame_time(header: pydicom.Dataset) -> float:
    if steps := header.get("FrameTimeVector"):
        return float(np.mean(steps[1:])) / 1000
    rate = header.get("CineRate") or header.get("RecommendedDisplayFrameRate")
    return float(header.get("FrameTime") or 0) / 1000 or (1 / float(rate) if rate else 0)


def _as_rgb(picture: Any, bits: int) -> Image:
    picture = (picture >> max(bits - 8, 0)).astype(np.uint8) if picture.dtype != np.uint8 else picture
    return cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB) if picture.ndim == 2 else np.ascontiguousarray(picture)
