"""DICOM endoscopic video. Only its pixels and their timing are read, never the patient's details."""

import io
import struct
from itertools import accumulate
from pathlib import Path

import cv2
import numpy as np
import pydicom
from pydicom import encaps, uid
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut
from pydicom.pixels.utils import pixel_array

from relook.arrays import Image
from relook.errors import RelookError
from relook.video.base import Video
from relook.video.demuxing import ByteRanges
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
    TypeError,
    ValueError,
    struct.error,
)


def open_dicom(path: Path, rate: float | None) -> Video:
    """Open a DICOM video. `rate`, in frames a second, is used only if the file has no timing of its own."""
    try:
        with path.open("rb") as file:
            header = pydicom.dcmread(file, stop_before_pixels=True)
            require_size(header.Columns, header.Rows, path)
            syntax, start = header.file_meta.TransferSyntaxUID, file.tell() + PIXEL_DATA_HEADER
            fragments = _fragments(file, start) if syntax.is_encapsulated else ()
        count, steps = int(header.get("NumberOfFrames") or 1), _frame_time_vector(header)
        step = float(np.median(steps)) if steps else _frame_time(header)
        rate, pixel_aspect = 1 / step if step > 0 else rate, _pixel_aspect(header)
    except FAULTS as error:
        raise RelookError(f"{path}: a DICOM file with no video, or a damaged one") from error
    if syntax in uid.MPEGTransferSyntaxes:
        return VideoFile(path, rate=rate, ranges=fragments, stated_frames=count)
    if not 1 < count <= path.stat().st_size or not rate:
        raise RelookError(f"{path}: a DICOM still, or a video that states no frame rate; see --frame-rate")
    _require_decoder(path, syntax)

    def decode_jpeg(index: int) -> Image:
        """Several times as quick as pydicom, which parses the whole file again for each frame."""
        with path.open("rb") as file:
            if len(fragments) == count:
                file.seek(fragments[index][0])
                jpeg = file.read(fragments[index][1])
            else:
                file.seek(start)
                jpeg = encaps.get_frame(file, index, number_of_frames=count)
        return np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB), np.uint8)

    def read(index: int) -> Image:
        try:
            is_jpeg = syntax == uid.JPEGBaseline8Bit
            return _as_rgb(decode_jpeg(index) if is_jpeg else pixel_array(path, index=index), header)
        except (*FAULTS, cv2.error) as error:
            raise RelookError(f"{path}: frame {index} cannot be decoded") from error

    steps += [1 / rate] * (count - 1 - len(steps))
    times = list(accumulate(steps[: count - 1], initial=0.0))
    return PictureVideo(path, times=times, rate=rate, read=read, pixel_aspect=pixel_aspect)


def _fragments(file: io.BufferedReader, start: int) -> ByteRanges:
    """Where the bytes of each fragment of encapsulated pixel data lie."""
    file.seek(start)
    encaps.parse_basic_offsets(file)
    fragments = []
    for offset in encaps.parse_fragments(file)[1]:
        file.seek(offset + ITEM_HEADER // 2)
        fragments.append((offset + ITEM_HEADER, int.from_bytes(file.read(4), "little")))
    return tuple(fragments)


def _require_decoder(path: Path, syntax: uid.UID) -> None:
    try:
        if get_decoder(syntax).is_available:
            return
        remedy = 'install one with: pip install "pylibjpeg[all]"'
    except NotImplementedError:
        remedy = "export it again as H.264, JPEG or uncompressed frames"
    raise RelookError(f"{path}: there is no decoder for its frames, which are {syntax.name}; {remedy}")


def _frame_time_vector(header: pydicom.Dataset) -> list[float]:
    """The seconds from each frame to the next, if the file lists them. Its first entry is always 0."""
    steps = np.atleast_1d(header.get("FrameTimeVector") or 0)[1:].astype(float) / 1000
    return np.maximum(steps, 1e-4).tolist() if steps.any() else []  # times must rise


def _frame_time(header: pydicom.Dataset) -> float:
    """The seconds between frames, or 0 if the file does not say."""
    rate = header.get("CineRate") or header.get("RecommendedDisplayFrameRate")
    return float(header.get("FrameTime") or 0) / 1000 or (1 / float(rate) if rate else 0)


def _pixel_aspect(header: pydicom.Dataset) -> float:
    """A pixel's width over its height. Both attributes give the height first."""
    height, width = map(float, header.get("PixelAspectRatio") or header.get("PixelSpacing") or (1, 1))
    return width / height if height > 0 and 1 / 4 <= width / height <= 4 else 1.0


def _as_rgb(picture: Image, header: pydicom.Dataset) -> Image:
    kind, bits = header.get("PhotometricInterpretation"), header.BitsStored
    if kind == "PALETTE COLOR":
        picture = apply_color_lut(picture, header)[..., :3]
        # Some writers put 8-bit colours into a palette's 16-bit entries.
        bits = 16 if picture.max() > 255 else 8
    if picture.dtype != np.uint8:
        picture = (picture >> max(bits - 8, 0)).astype(np.uint8)
    if kind == "MONOCHROME1":  # its lowest value is white
        picture = ~picture
    return cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB) if picture.ndim == 2 else np.ascontiguousarray(picture)
