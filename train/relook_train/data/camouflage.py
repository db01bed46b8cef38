"""Most polyps in the public sets are redder than their wall. Those that get missed are not."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from relook.arrays import Floats
from relook_train.data.scene import Scene

GRID = (42, 42)


def camouflage(view: Scene, rng: Generator) -> Scene:
    """The view with its polyp in the colour of the wall around it; its shading and texture stay."""
    if not view.polyp.any():
        return view
    picture, polyp, inside = (
        cv2.resize(layer, GRID, interpolation=cv2.INTER_AREA).astype(np.float32)
        for layer in (view.picture, view.polyp, view.inside)
    )
    wall = (255 - polyp) * (inside > 250)
    change = np.log(_local_colour(picture, wall) / _local_colour(picture, polyp)).clip(-0.7, 0.7)
    change -= change.mean(2, keepdims=True) * rng.uniform(0.5, 1)
    strength = cv2.GaussianBlur(view.polyp, (0, 0), 2.5)[..., None] * np.float32(rng.uniform(0.6, 1.1) / 255)
    gain = np.exp(cv2.resize(change, view.polyp.shape[::-1]) * strength)
    return replace(view, picture=(view.picture * gain).clip(0, 255).astype(np.uint8))


def _local_colour(picture: Floats, weights: Floats) -> Floats:
    total, weight = (
        cv2.GaussianBlur(layer, (0, 0), 5) for layer in ((picture + 8) * weights[..., None], weights)
    )
    return total / (weight[..., None] + 1e-6) + 1e-3
