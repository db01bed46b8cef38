"""Small drawing steps that the synthetic examples share. Pictures are square, uint8 and RGB."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from relook.arrays import Floats, Image
from relook_train.data.labelled_image import LabelledImage


@cache
def pixel_grid(side: int) -> tuple[Floats, Floats]:
    """Each pixel's x and y, from -0.5 to 0.5."""
    x, y = np.meshgrid(*[(np.arange(side, dtype=np.float32) + 0.5) / side - 0.5] * 2)
    return x, y


def smooth_noise(side: int, cells: int | np.integer, rng: Generator) -> Floats:
    """Noise with a deviation near 1, and about this many features across."""
    coarse = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)


def blend(picture: Image, layer: Image, opacity: Floats) -> Image:
    """Lay `layer` over the picture. Each pixel's opacity is clipped to between 0 and 1."""
    weight = opacity.clip(0, 1).astype(np.float32, copy=False)
    return cv2.blendLinear(layer, picture, weight, 1 - weight)


def shaded(colour: Sequence[float] | Floats, light: Floats) -> Image:
    """One colour, multiplied by each pixel's light."""
    level = cv2.max(light.astype(np.float32, copy=False), 0)
    return cv2.merge([cv2.convertScaleAbs(level, alpha=float(channel)) for channel in colour])


def lit(picture: Image, light: Floats) -> Image:
    """The picture, multiplied by each pixel's light."""
    return cv2.multiply(picture, shaded((100, 100, 100), light), scale=0.01)


def tinted(picture: Image, gains: Sequence[float] | Floats) -> Image:
    """The picture with red, green and blue each multiplied by its gain."""
    return cv2.transform(picture, np.diag(gains))


def pick_colour(palette: Sequence[tuple[int, int, int]], rng: Generator) -> Floats:
    """A colour near one of the palette's."""
    return np.multiply(palette[int(rng.integers(len(palette)))], rng.uniform(0.93, 1.07, 3)).clip(0, 255)


def unlabelled(picture: Image) -> LabelledImage:
    """A picture with no polyp, which fills its field."""
    empty = np.zeros(picture.shape[:2], np.uint8)
    return LabelledImage(picture=picture, polyp=empty, inside=~empty)


def largest_outline(mask: Image) -> Floats:
    """The points around the mask's largest region."""
    contours = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return max(contours, key=cv2.contourArea)[:, 0].astype(float)
