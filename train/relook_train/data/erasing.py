"""Polyp-free views from the very scopes that filmed the polyps.

Without them, a network learns to outline whatever is most like a polyp in such a picture.
"""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from relook.arrays import Image
from relook_train.data.labelled_image import LabelledImage

MARGIN = 12  # pixels; takes the polyp's shadow too
LARGEST = 0.2  # of the picture; there is no wall left to cover more with


def erase_polyp(view: LabelledImage, rng: Generator) -> LabelledImage:
    """The view with wall in place of its polyp, or unchanged when there is too little wall."""
    hole = _grown(view.polyp)
    covered = _covered(view, hole, rng) if 0 < (hole > 0).mean() < LARGEST else None
    return view if covered is None else replace(view, picture=covered, polyp=np.zeros_like(view.polyp))


def mend_wall(view: LabelledImage, rng: Generator) -> LabelledImage:
    """The same kind of patch on healthy wall, so that a patch says nothing about polyps."""
    side = len(view.picture)
    centre, axes = (rng.uniform(*span, 2) * side for span in ((0.2, 0.8), (0.06, 0.18)))
    hole = cv2.ellipse(np.zeros_like(view.polyp), (centre.tolist(), (2 * axes).tolist(), 0), 255, cv2.FILLED)
    covered = None if (hole & _grown(view.polyp)).any() else _covered(view, hole, rng)
    return view if covered is None else replace(view, picture=covered)


def _grown(polyp: Image) -> Image:
    distance = cv2.distanceTransform((polyp < 32).astype(np.uint8), cv2.DIST_L2, 3)
    return (distance < MARGIN).astype(np.uint8) * 255


def _covered(view: LabelledImage, hole: Image, rng: Generator) -> Image | None:
    x, y, w, h = cv2.boundingRect(hole)
    place, side = np.s_[y : y + h, x : x + w], len(hole)
    needed, wall = hole[place] > 0, (view.inside > 0) & (_grown(view.polyp) == 0)
    if max(w, h) >= side or not view.inside[place][needed].all():
        return None
    for _ in range(20):
        top, left = rng.integers(side - h), rng.integers(side - w)
        source = np.s_[top : top + h, left : left + w]
        if wall[source][needed].all():
            patch, target = (view.picture[part].astype(np.float32) + 8 for part in (source, place))
            # Carry the lighting at the hole's edge smoothly across it.
            depth = cv2.distanceTransform(np.pad(hole[place], 1), cv2.DIST_L2, 3)[1:-1, 1:-1, None]
            edge = ((depth > 0) & (depth < MARGIN / 2)).astype(np.float32)
            wanted, given = (_spread(layer * edge) for layer in (target, patch))
            opacity = (depth / (0.7 * MARGIN)).clip(0, 1)
            picture = view.picture.copy()
            picture[place] = (target + (patch * wanted / given - target) * opacity - 8).clip(0, 255)
            return picture
    return None


def _spread(layer: Image) -> Image:
    small = cv2.resize(layer, (12, 12), interpolation=cv2.INTER_AREA)
    near, far = (cv2.GaussianBlur(small, (0, 0), reach) for reach in (1.2, 5))
    return cv2.resize(near + 0.1 * far, layer.shape[1::-1]) + 1e-6
