"""Still pictures on disk."""

import base64
import struct
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from relook.arrays import Image
from relook.errors import RelookError
from relook.files import require_file, written_whole

MAX_PIXELS = 8192 * 4320
PHOTOMETRIC, SAMPLES, RGB = 262, 277, 2  # two TIFF tags, and a value of the first
WRITTEN_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp"})
IMAGE_SUFFIXES = WRITTEN_SUFFIXES | {".jfif"}


def list_images(folder: Path) -> list[Path]:
    """The pictures directly in a folder, sorted by name, without hidden ones."""
    return sorted(
        path
        for path in folder.iterdir()
        if path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")
    )


def read_image(path: Path) -> Image:
    """The picture as 8-bit RGB, turned as its EXIF tag asks."""
    pixels = decode_image(path)
    if pixels.dtype != np.uint8:  # ten or twelve bits are stored in sixteen, and floats run to 1 or 255
        full = next((top for top in (1, 255, 1023, 4095) if pixels.max() <= top), 65535)
        pixels = cv2.convertScaleAbs(pixels, alpha=255 / full)
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)


def decode_image(path: Path, flags: int = cv2.IMREAD_COLOR_BGR | cv2.IMREAD_ANYDEPTH) -> Image:
    """The picture as OpenCV decodes it with these flags: by default BGR, at the file's own depth."""
    require_file(path)
    _refuse_huge(path)
    content = bytearray(path.read_bytes())  # imread cannot open every Windows file name
    with suppress(struct.error):
        _mend_clinicdb_tiff(content)
    with suppress(cv2.error):
        if (pixels := cv2.imdecode(np.frombuffer(content, np.uint8), flags)) is not None:
            return pixels
    raise RelookError(f"{path}: not a readable picture")


def _refuse_huge(path: Path) -> None:
    """From its header: OpenCV would first fill the memory."""
    import PIL.Image

    try:
        with PIL.Image.open(path, formats=("PNG", "JPEG", "TIFF", "BMP", "WEBP")) as header:
            if header.width * header.height <= MAX_PIXELS:
                return
    except PIL.Image.DecompressionBombError:
        pass
    except (OSError, ValueError):
        return
    raise RelookError(f"{path}: has more pixels than 8192x4320, the most that Relook takes")


def _mend_clinicdb_tiff(content: bytearray) -> None:
    """CVC-ClinicDB's files hold three colours but are tagged as grey, and would be read as red alone."""
    if order := {b"II*\0": "<", b"MM\0*": ">"}.get(bytes(content[:4])):
        (start,) = struct.unpack_from(f"{order}I", content, 4)
        places = [start + 2 + 12 * entry for entry in range(*struct.unpack_from(f"{order}H", content, start))]
        tags = {
            tag: (value, at)
            for at in places
            for tag, value in [struct.unpack_from(f"{order}H6xH", content, at)]
        }
        if tags.get(SAMPLES, (1,))[0] == 3 and tags.get(PHOTOMETRIC, (RGB,))[0] < RGB:
            struct.pack_into(f"{order}H", content, tags[PHOTOMETRIC][1] + 8, RGB)


def encode_image(image: Image, suffix: str) -> bytes:
    """An RGB or grey picture as the bytes of a file with this suffix, such as ".png"."""
    bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image
    return cv2.imencode(suffix, bgr)[1].tobytes()


def png_as_text(image: Image) -> str:
    """A picture as a PNG in base64, for storing in JSON."""
    return base64.b64encode(encode_image(image, ".png")).decode()


def png_from_text(text: str, flags: int) -> Image:
    """Undo `png_as_text`. `flags` are those of `cv2.imdecode`."""
    return np.asarray(cv2.imdecode(np.frombuffer(base64.b64decode(text), np.uint8), flags), np.uint8)


def write_image(path: Path, image: Image, private: bool = False) -> None:
    """Write an RGB or grey picture, whole or not at all. If `private`, only its owner can read it."""
    with written_whole(path, private) as partial:
        partial.write_bytes(encode_image(image, path.suffix))
