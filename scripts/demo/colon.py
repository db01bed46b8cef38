"""The colon's shape: a radius for each angle and depth, about a winding centre line."""

import math

import cv2
import numpy as np

from .maths import Floats, blur, noise, sample, unit

LENGTH = 32.0
RADIUS = 2.35
ROWS, COLUMNS = 1600, 512  # along the colon and around it
ROW_STEP, COLUMN_STEP = LENGTH / ROWS, math.tau / COLUMNS

# The centre line's sway in x and in y: reach, radians per centimetre, and where it turns.
SWAYS = ((-2.5, 0.2, 7.6), (-1.0, 0.23, 10.5))

# Three crescents make each ring, which gives the lumen its rounded triangle.
# A ring is its depth, then how far each crescent stands out from the wall.
RINGS = (
    (2.2, 0.6, 0.6, 0.6),
    (4.9, 0.55, 0.35, 0.55),
    (7.3, 0.75, 0.55, 0.6),
    (9.3, 1.05, 0.6, 0.7),
    (11.9, 0.7, 0.8, 0.75),
    (13.7, 0.75, 0.85, 0.9),
    (15.6, 0.8, 0.9, 0.8),
    (17.6, 0.9, 0.8, 0.9),
    (19.8, 0.8, 0.9, 0.9),
    (22.0, 0.9, 0.9, 0.8),
    (24.5, 0.9, 0.9, 0.9),
)
FOLD_WIDTH = 0.19
FOLD_REACH = 1.55  # radians to each side, so neighbouring crescents overlap
WRINKLE_DEPTH = 0.008
TWIST = 0.045  # radians per centimetre


def centre(z: Floats) -> list[Floats]:
    """The centre line's x and y at each depth, in centimetres."""
    return [reach * np.cos(rate * (z - turn)) for reach, rate, turn in SWAYS]


def heading(z: Floats) -> list[Floats]:
    """The centre line's slope in x and in y at each depth."""
    return [-reach * rate * np.sin(rate * (z - turn)) for reach, rate, turn in SWAYS]


class Colon:
    """The wall as a table of radii, with folds and wrinkles drawn from `rng`."""

    def __init__(self, rng: np.random.Generator) -> None:
        shape = (ROWS, COLUMNS)
        folds = _folds(rng)
        wrinkles = noise(rng, shape, 220, 14) * np.clip(noise(rng, shape, 120, 90) + 0.5, 0, 1.5)
        self._radius = RADIUS - folds + 0.05 * noise(rng, shape, 110, 130) + WRINKLE_DEPTH * wrinkles
        around = (np.roll(self._radius, -1, 1) - np.roll(self._radius, 1, 1)) / (2 * COLUMN_STEP)
        along = np.gradient(self._radius, ROW_STEP, axis=0)
        # Laying the texture by distance over the wall keeps it from smearing on the folds' flanks.
        extra = np.cumsum(np.hypot(1, along) - 1, 0) * ROW_STEP
        # Its differences around the colon would add up to a shear, so they are let go slowly.
        slide = extra - cv2.blur(extra - extra.mean(1, keepdims=True), (1, 151))
        self._relief = cv2.merge([around, along, slide, blur(folds, 2)])

    def point(self, angle: float, z: float) -> Floats:
        """The place on the wall, as 3 x 1."""
        depth = np.array([z], np.float32)
        radius = sample(self._radius, np.array([angle / COLUMN_STEP]), depth / ROW_STEP)
        x, y = centre(depth)
        return np.stack([x + radius * math.cos(angle), y + radius * math.sin(angle), depth])

    def clearance(self, points: Floats) -> Floats:
        """How far inside the wall each point lies, measured straight out from the centre line."""
        _, _, radius, angle = _polar(points)
        return sample(self._radius, angle / COLUMN_STEP, points[2] / ROW_STEP) - radius

    def surface(self, points: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """At points on the wall: normals, the texture's angle and depth, and the height of any fold."""
        x, y, radius, angle = _polar(points)
        around, along, slide, fold = sample(self._relief, angle / COLUMN_STEP, points[2] / ROW_STEP)
        turn = around / radius
        normal_x, normal_y = (-x - turn * y) / radius, (turn * x - y) / radius
        drift_x, drift_y = heading(points[2])
        normals = unit(np.stack([normal_x, normal_y, along - normal_x * drift_x - normal_y * drift_y]))
        return normals, angle, points[2] + slide, fold


def _polar(points: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    centre_x, centre_y = centre(points[2])
    x, y = points[0] - centre_x, points[1] - centre_y
    radius, angle = cv2.cartToPolar(x[None], y[None])
    return x, y, radius[0], angle[0]


def _folds(rng: np.random.Generator) -> Floats:
    angle = np.arange(COLUMNS, dtype=np.float32) * COLUMN_STEP
    z = np.arange(ROWS, dtype=np.float32)[:, None] * ROW_STEP
    cubes = np.zeros((ROWS, COLUMNS), np.float32)
    for depth, *heights in RINGS:
        near = np.abs(z[:, 0] - depth) < 2.5
        for side, height in enumerate(heights):
            middle = side * math.tau / 3 + TWIST * (depth - LENGTH / 4) + rng.uniform(-0.15, 0.15)
            off = (angle - middle + math.pi) % math.tau - math.pi
            crest = depth + rng.uniform(-0.3, 0.3) + rng.uniform(-0.35, 0.35) * np.sin(off)
            crescent = np.cos(np.clip(off / FOLD_REACH, -1, 1) * math.pi / 2) ** 2
            distance = (z[near] - crest) / FOLD_WIDTH
            # A thin ridge on a broad foot, which rounds the pouches between the rings.
            profile = 0.68 / np.cosh(distance) + 0.32 * np.exp(-((distance / 3.2) ** 2))
            cubes[near] += (height * crescent * profile) ** 3
        cubes[near] += (0.08 * np.exp(-(((z[near] - depth) / 0.6) ** 2))) ** 3
    return np.cbrt(cubes)  # a soft maximum, so that crescents merge without a crease
