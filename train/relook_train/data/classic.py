"""The papers' own augmentation."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from relook_train.data.labelled_image import LabelledImage

CHANCE = 0.5  # of each change
SHIFT, BRIGHTNESS, BLUR = 0.1, (0.75, 1.25), (0.5, 2.0)


def classic_view(image: LabelledImage, side: int, rng: Generator) -> LabelledImage:
    """PRAPNet's six: two flips, a quarter turn, a shift, brightness and Gaussian blur."""
    across, down, turned, shifted, lit, blurred = rng.random(6) < CHANCE
    turn = np.diag([1 - 2.0 * across, 1 - 2.0 * down]) @ (
        np.array([[0, -1], [1, 0]]) if turned else np.eye(2)
    )
    middle = np.full(2, (side - 1) / 2)
    offset = middle - turn @ middle + shifted * np.rint(rng.uniform(-SHIFT, SHIFT, 2) * side)
    view = image.scaled(side, side).warped(np.vstack([np.column_stack([turn, offset]), (0, 0, 1)]), side)
    picture = cv2.convertScaleAbs(view.picture, alpha=rng.uniform(*BRIGHTNESS) if lit else 1)
    if blurred:
        picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(*BLUR))
    return replace(view, picture=picture)
