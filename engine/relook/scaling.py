"""How a network's picture is scaled, in training and at run time."""

import cv2

from relook.arrays import Image

ALIAS_FREE_RATIO = 1.25  # up to here, plain bilinear scaling leaves no visible aliasing


def rescale(image: Image, width: int, height: int) -> Image:
    """Close to INTER_AREA, in a fraction of its time: OpenCV is only quick at exact halving."""
    ratio = max(image.shape[1] / width, image.shape[0] / height)
    factor = 1 if ratio <= ALIAS_FREE_RATIO else 2
    while ratio / factor > 2.5:
        factor *= 2
    image = cv2.resize(image, (width * factor, height * factor), interpolation=cv2.INTER_LINEAR)
    while factor > 1:
        factor //= 2
        image = cv2.resize(image, (width * factor, height * factor), interpolation=cv2.INTER_AREA)
    return image
