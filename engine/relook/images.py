"""Still pictures on disk."""

from pathlib import Path

import cv2
import numpy as np

from relook.arrays import Image
from relook.errors import RelookError
from relook.files import require_file, written_whole

IMAGE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp"})


def list_images(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.iterdir()
        if path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")
    )


def read_image(path: Path) -> Image:
    """The picture as 8-bit RGB, turned as its EXIF tag asks."""
    require_file(path)
    # imdecode rather than imread, which cannot open every Windows file name.
    image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB)
    if image is None:
        raise RelookError(f"{path}: not a readable picture")
    return image


def encode_image(image: Image, suffix: str) -> bytes:
    bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image
    return cv2.imencode(suffix, bgr)[1].tobytes()


def write_image(path: Path, image: Image, private: bool = False) -> None:
    with written_whole(path, private) as partial:
        partial.write_bytes(encode_image(image, path.suffix))
