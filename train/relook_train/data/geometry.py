"""Where the scope points: turned, nearer or further, with polyps in view, at the rim or out of sight."""

import math
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from relook.arrays import Floats, Image
from relook_train.data.scene import Scene


def whole_view(scene: Scene, side: int, rng: Generator) -> Scene:
    """About what the endoscopist saw."""
    angle = 90.0 * rng.integers(4)
    if rng.random() < 0.25:
        return _look(scene, side, np.array([0.5, 0.5]), np.ones(2), angle, rng)
    window = math.exp(rng.uniform(-0.25, 0.35)) * np.exp(rng.uniform(-0.12, 0.12, 2))
    angle += rng.uniform(-45, 45) * (rng.random() < 0.6)
    return _look(scene, side, rng.uniform(0.4, 0.6, 2), window, angle, rng)


def close_up(scene: Scene, side: int, rng: Generator, of_wall: float = 0.5, filling: float = 0.0) -> Scene:
    """Part of the picture, behind a rim of its own: of healthy wall, or of the polyp, which may fill it."""
    polyp, inside = (cv2.resize(layer, (32, 32)) > 127 for layer in (scene.polyp, scene.inside))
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
    view = _look(scene, side, centre, window * np.exp(rng.uniform(-0.12, 0.12, 2)), rng.uniform(0, 360), rng)
    rim = _rims(side)[rng.integers(len(_rims(side)))]
    return replace(view, polyp=view.polyp & rim, inside=view.inside & rim)


def _look(scene: Scene, side: int, centre: Floats, window: Floats, angle: float, rng: Generator) -> Scene:
    """Centre and window are shares of the scene. Scaling comes first, so that the engine's code does it."""
    size = np.rint(side / window).astype(int)
    scene = scene.scaled(*size.tolist())
    middle = centre * size - 0.5
    warp = cv2.getRotationMatrix2D(middle.tolist(), angle, 1)
    warp[:, 2] += (side - 1) / 2 - middle
    if rng.random() < 0.5:
        warp[0] = (0, 0, side - 1) - warp[0]
    return scene.warped(warp, side)


@cache
def _rims(side: int) -> list[Image]:
    y, x = np.abs(np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j])
    shapes = [x + y < cut for cut in (1.5, 1.6, 1.7, 1.8)] + [np.hypot(x, y) < r for r in (1, 1.1, 1.25)]
    return [shape.astype(np.uint8) * 255 for shape in shapes]
