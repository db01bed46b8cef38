"""Geometric augmentation. Where the scope points: turned, nearer or further, with polyps in view or not."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from relook.arrays import Floats
from relook_train.data.labelled_image import LabelledImage
from relook_train.data.screens import add_rim

OBLIQUE = 0.35  # the most by which the scale may differ between a view's two edges


def whole_view(image: LabelledImage, side: int, rng: Generator) -> LabelledImage:
    """About what the endoscopist saw."""
    angle = 90.0 * rng.integers(4)
    if rng.random() < 0.25:
        return _look(image, side, np.array([0.5, 0.5]), np.ones(2), angle, rng)
    window = math.exp(rng.uniform(-0.25, 0.35)) * np.exp(rng.uniform(-0.12, 0.12, 2))
    angle += rng.uniform(-45, 45) * (rng.random() < 0.6)
    return _look(image, side, rng.uniform(0.4, 0.6, 2), window, angle, rng)


def close_up(
    image: LabelledImage, side: int, rng: Generator, of_wall: float = 0.5, filling: float = 0.0
) -> LabelledImage:
    """Part of the picture, behind a rim of its own.

    It shows healthy wall with the chance `of_wall`, and otherwise the polyp, which fills up to two thirds
    of it with the chance `filling`.
    """
    polyp, inside = (cv2.resize(layer, (32, 32)) > 127 for layer in (image.polyp, image.inside))
    window = rng.uniform(0.33, 0.8)
    if polyp.any() and rng.random() >= of_wall:
        window, aside = min(max(window, 1.5 * math.sqrt(polyp.mean())), 1), 0.42
        if filling and rng.random() < filling:
            window, aside = min(max(math.sqrt(polyp.mean() / rng.uniform(0.12, 0.65)), 0.3), 1), 0.25
        centre = np.argwhere(polyp).mean(0)[::-1] / 32 + rng.uniform(-aside, aside, 2) * window
    else:
        wall = np.pad(inside & ~polyp, 1).astype(np.uint8)
        room = cv2.distanceTransform(wall, cv2.DIST_L2, 3)[1:-1, 1:-1] / 32
        window = max(min(window, 2.2 * room.max()), 0.3)
        spots = np.argwhere(room >= min(0.4 * window, room.max()))
        centre = (rng.choice(spots)[::-1] + rng.random(2)) / 32
    centre = centre.clip(0.4 * window, 1 - 0.4 * window)
    view = _look(image, side, centre, window * np.exp(rng.uniform(-0.12, 0.12, 2)), rng.uniform(0, 360), rng)
    return add_rim(view, rng)


def _look(
    image: LabelledImage, side: int, centre: Floats, window: Floats, angle: float, rng: Generator
) -> LabelledImage:
    """`centre` and `window` are shares of the image. Half of the views are mirrored, and half are oblique."""
    across, down = 1 / (window * image.size)
    to_window = np.diag([across, down, 1.0])
    to_window[:2, 2] = (0.5 / image.size - centre) / window
    turn = np.vstack([cv2.getRotationMatrix2D((0, 0), angle, 1), (0, 0, 1)])
    turn[0] *= rng.choice((-1, 1))
    turn[2, :2] = rng.uniform(-OBLIQUE, OBLIQUE, 2) * rng.integers(2)
    to_pixels = np.array([[side, 0, (side - 1) / 2], [0, side, (side - 1) / 2], [0, 0, 1]])
    return image.warped(to_pixels @ turn @ to_window, side)
