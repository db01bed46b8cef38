"""Drawn instruments. No public mask outlines a tool, so these teach the network where one is."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from relook.arrays import Floats, Image
from relook_train.scene.painting import blend, lit, pick_colour, pixel_grid, shaded, smooth_noise

PALE = ((245, 245, 240), (215, 225, 240), (175, 200, 235), (235, 240, 200), (235, 215, 195), (200, 185, 175))
COLOURED = ((40, 90, 200), (50, 160, 160), (60, 150, 80), (230, 200, 60), (120, 80, 170), (45, 45, 55))
METAL = ((170, 170, 175), (120, 115, 110), (190, 170, 150), (80, 70, 65))


def draw_tool(picture: Image, rng: Generator, aim: Floats | None = None) -> tuple[Image, Floats]:
    """The picture with a catheter, snare, needle or forceps in it, and the tool's opacity.

    `aim` is where the tool points, in shares of the picture from its centre.
    """
    side = len(picture)
    bearing = rng.uniform(0.15, 0.85) * math.pi if rng.random() < 0.6 else rng.uniform(0, math.tau)
    entry = 0.62 * np.array([math.cos(bearing), math.sin(bearing)])
    tip = (entry * rng.uniform(-0.1, 0.55) if aim is None else aim) + rng.normal(0, 0.05, 2)
    length = float(np.hypot(*(tip - entry)))
    ahead = (tip - entry) / length
    x, y = pixel_grid(side)
    x, y, (dx, dy) = x - float(entry[0]), y - float(entry[1]), ahead.tolist()
    along = (x * dx + y * dy) / length  # 0 at the rim, and 1 at the tip
    near_radius = rng.uniform(0.04, 0.16)
    tip_radius = near_radius * rng.uniform(0.15, 0.45) * min(0.45 / length, 1.6)
    radius = near_radius + (tip_radius - near_radius) * along.clip(0, 1)
    across = (y * dx - x * dy + rng.normal(0, 0.04) * along * (1 - along)) / radius
    reach = np.hypot(across, (along - 1).clip(0) * (length / tip_radius / rng.uniform(0.3, 1)))
    opacity = ((1 - reach) * radius * (side / rng.uniform(0.8, 3.5))).clip(0, 1)

    palette = (PALE, PALE, PALE, COLOURED, METAL)[rng.integers(5)]
    light = 1 - rng.uniform(0.1, 0.55) * np.minimum(np.square(across - rng.uniform(-0.4, 0.4)), 1.5)
    light *= rng.uniform(0.85, 1.35) - rng.uniform(0, 0.5) * along
    if rng.random() < 0.5:  # a highlight along the shaft
        light += rng.uniform(0.2, 0.9) * (1 - np.abs(across - rng.uniform(-0.5, 0.5)) * 5).clip(0)
    if palette is METAL or rng.random() < 0.15:  # a coil, or depth marks
        light *= 1 + rng.uniform(0.1, 0.4) * np.sin(rng.uniform(15, 80) * (along**2 + 0.03 * across**2))
    if rng.random() < 0.3:  # the wire inside a clear sheath
        light *= 1 - rng.uniform(0.2, 0.5) * (np.abs(across) < 0.35)
    shaft = shaded(pick_colour(palette, rng), light)
    if rng.random() < 0.3:
        band = shaded(pick_colour(METAL + COLOURED, rng), light)
        shaft = blend(shaft, band, (along - rng.uniform(0.6, 0.9)) * 40)

    wires = _working_end(side, (tip + 0.5) * side, ahead * side, tip_radius, rng)
    if wires.any():
        glitter = 1 + rng.uniform(0.1, 0.5) * smooth_noise(side, 30, rng)
        picture = blend(picture, shaded(pick_colour(METAL + METAL + COLOURED[:2], rng), glitter), wires)
        if rng.random() < 0.12:  # an open snare's sheath may be out of view
            return picture, wires
    shadow = np.roll(opacity, rng.integers(-6, 7, 2).tolist(), (0, 1))
    picture = lit(picture, 1 - rng.uniform(0, 0.45) * cv2.blur(shadow, (7, 7)))
    return blend(picture, shaft, opacity * min(rng.uniform(0.6, 1.6), 1)), np.maximum(opacity, wires)


def _working_end(side: int, tip: Floats, ahead: Floats, radius: float, rng: Generator) -> Floats:
    """The opacity of a snare's loop, a pair of jaws or a needle, or of nothing."""
    kind, thickness = rng.random(), 1
    if kind < 0.35:
        turn, length = np.linspace(0, math.tau, 24), rng.uniform(0.15, 0.55)
        forward = length * (1 - np.cos(turn)) / 2
        sideways = length * rng.uniform(0.2, 0.55) * np.sin(turn) * np.sin(turn / 2)
        path, thickness = (
            np.column_stack([forward, sideways + rng.normal(0, 0.3) * forward]),
            int(rng.integers(1, 3)),
        )
    elif kind < 0.55:
        length, gape = radius * rng.uniform(1.5, 3.5), radius * rng.uniform(0, 3)
        path = np.array([(length, gape), (length / 2, 0.8 * gape), (0, 0), (length / 2, -0.8 * gape)])
        path, thickness = np.vstack([path, (length, -gape)]), max(round(radius * side), 2)
    else:
        path = np.array([(0, 0), (rng.uniform(0.03, 0.1), 0)])
    drawn = np.zeros((side, side), np.uint8)
    if kind < 0.65:
        points = tip + path @ np.array([ahead, (-ahead[1], ahead[0])])
        cv2.polylines(drawn, [points.round().astype(np.int32)], False, 255, thickness, cv2.LINE_AA)
    return drawn.astype(np.float32) / 255
