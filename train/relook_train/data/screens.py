"""What a video processor puts around and over the tissue: its rim, black boxes and text.

Each public set has its own, and some sets have no polyps. Drawn at random on every set, they tell a
network nothing.
"""

import string
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from relook.arrays import Image
from relook_train.data.labelled_image import LabelledImage

CHARACTERS = list(string.ascii_letters + 4 * string.digits + "/:.#  ")
TEXT_COLOURS = ((240, 240, 240), (240, 240, 240), (0, 200, 0), (0, 230, 230), (240, 230, 60))


def add_rim(view: LabelledImage, rng: Generator) -> LabelledImage:
    """Put a square view behind another scope's octagonal or round rim."""
    rims = _rims(len(view.picture))
    return view.behind(rims[rng.integers(len(rims))])


def add_black_box(view: LabelledImage, rng: Generator) -> LabelledImage:
    """Blank a box, as an inset is blanked. Most lie in a corner."""
    side = len(view.picture)
    size = (rng.uniform(0.1, 0.38, 2) * side).astype(int)
    place = rng.integers(2, size=2) if rng.random() < 0.75 else rng.random(2)
    left, top = (place * (side - size)).astype(int)
    opening = np.full_like(view.inside, 255)
    opening[top : top + size[1], left : left + size[0]] = 0
    return view.behind(opening)


def add_text(view: LabelledImage, rng: Generator) -> LabelledImage:
    """Write a column of short lines, most often at the left edge."""
    side, picture = len(view.picture), view.picture.copy()
    left = side * rng.uniform(-0.05, 0.02 if rng.random() < 0.7 else 0.85)
    top, height = side * rng.uniform(0.05, 0.7), side * rng.uniform(0.02, 0.045)
    colour = TEXT_COLOURS[rng.integers(len(TEXT_COLOURS))]
    for line in np.flatnonzero(rng.random(8) < 0.6):
        text = "".join(rng.choice(CHARACTERS, rng.integers(3, 12)))
        origin = round(left), round(top + 1.4 * height * line)
        cv2.putText(picture, text, origin, cv2.FONT_HERSHEY_SIMPLEX, height / 24, colour, 1, cv2.LINE_AA)
    return replace(view, picture=picture)


@cache
def _rims(side: int) -> list[Image]:
    y, x = np.abs(np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j])
    shapes = [x + y < cut for cut in (1.5, 1.6, 1.7, 1.8)] + [np.hypot(x, y) < r for r in (1, 1.1, 1.25)]
    return [shape.astype(np.uint8) * 255 for shape in shapes]
