"""Masks that are stored as pictures."""

from pathlib import Path

import cv2
import numpy as np

from relook.arrays import Image
from relook.errors import RelookError
from relook.images import decode_image

MOST_CLASSES = 32  # a mask no brighter than this holds class numbers


def read_mask(path: Path) -> Image:
    """A mask of 0 and 255, from class numbers, 0/255, any colour, JPEG with ringing, or transparency."""
    blue, green, red = cv2.split(decode_image(path))
    level = np.maximum(np.maximum(red, green), blue)
    if level.min() == level.max():
        alpha = np.atleast_3d(decode_image(path, cv2.IMREAD_UNCHANGED))[..., 3:]
        level = alpha[..., 0] if alpha.size and alpha.min() < alpha.max() else level
    peak, is_lossy = level.max(), path.suffix.lower() in (".jpg", ".jpeg")
    sample = level[::8, ::8]
    if (
        np.mean((sample > peak / 4) & (sample < peak * 0.75)) > 0.2
        and len(np.unique(sample)) > 2 * MOST_CLASSES
    ):
        raise RelookError(f"{path}: is a photograph, not a mask")
    above = peak / 2 if peak > MOST_CLASSES else MOST_CLASSES if is_lossy and peak > 1 else 0
    return (level > above).astype(np.uint8) * 255
