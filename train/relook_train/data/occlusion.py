"""A catheter that reaches into the view. The public stills have few, and treatment is full of them."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from relook_train.data.labelled_image import LabelledImage

SHEATHS = np.array([(235, 235, 230), (130, 185, 215), (205, 215, 200), (150, 150, 155), (90, 150, 120)])
SHADES = 6  # nested bands, from the dark edge to the lit middle


def add_catheter(view: LabelledImage, rng: Generator) -> LabelledImage:
    """Draw a tapering sheath from the rim inwards, often with a wire loop. It hides the polyp behind it."""
    side, picture, polyp = len(view.picture), view.picture.copy(), view.polyp.copy()
    heading = np.exp(1j * rng.uniform(0, 2 * np.pi))
    base = (0.5 + 0.5j + 0.75 * heading) * side
    tip = (0.5 + 0.5j + rng.uniform(0, 0.3) * heading + complex(*rng.normal(0, 0.08, 2))) * side
    width, taper = 1j * heading * side * rng.uniform(0.06, 0.2), rng.uniform(0.25, 0.7)
    if rng.random() < 0.5:
        length = side * rng.uniform(0.15, 0.45)
        middle, axes = tip - heading * length / 2, (length, length * rng.uniform(0.3, 0.8))
        loop = (middle.real, middle.imag), axes, np.angle(heading, deg=True)
        cv2.ellipse(picture, loop, [rng.uniform(70, 210)] * 3, int(rng.integers(1, 3)), cv2.LINE_AA)
    colour = SHEATHS[rng.integers(len(SHEATHS))] * rng.uniform(0.75, 1.2, 3) ** 0.5
    for share in np.linspace(1, 0.2, SHADES):
        half = width * share
        corners = np.array([base - half, base + half, tip + half * taper, tip - half * taper])
        band = np.column_stack([corners.real, corners.imag]).astype(np.int32)
        cv2.fillConvexPoly(picture, band, (colour * (1.05 - 0.4 * share**2)).tolist(), cv2.LINE_AA)
        cv2.fillConvexPoly(polyp, band, 0)
    return replace(view, picture=picture, polyp=polyp)
