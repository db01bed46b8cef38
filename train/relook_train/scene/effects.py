"""Synthetic changes to a view: some make it unusable, and others must not."""

import math
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from relook.arrays import Floats, Image
from relook_train.data.labelled_image import LabelledImage
from relook_train.data.optics import add_glints
from relook_train.data.screens import add_black_box, add_rim, add_text
from relook_train.scene.painting import (
    blend,
    lit,
    pick_colour,
    pixel_grid,
    shaded,
    smooth_noise,
    tinted,
)

RED_OUT = ((235, 85, 35), (200, 60, 40), (225, 130, 90), (230, 150, 130), (150, 45, 30), (250, 190, 140))
MURK = ((190, 150, 60), (150, 110, 50), (200, 180, 110), (140, 130, 60), (215, 190, 165), (190, 130, 70))
DYES = ((0.45, 0.95, 1.35), (0.3, 0.6, 1.1), (0.6, 1.1, 1.25), (0.55, 0.5, 1.0), (0.5, 0.95, 0.9))  # gains
GRAPHICS = ((40, 180, 140), (20, 20, 170), (90, 90, 90), (235, 235, 235), (60, 120, 220))


def blur(picture: Image, rng: Generator) -> Image:
    """Far out of focus, or smeared by a fast sweep."""
    side = len(picture)
    half = cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    if rng.random() < 0.45:
        half = cv2.GaussianBlur(half, (0, 0), side * rng.uniform(0.009, 0.024))
    else:
        reach, angle = round(side * rng.uniform(0.025, 0.065)), rng.uniform(0, math.pi)
        x, y = round(reach * math.cos(angle)), round(reach * math.sin(angle))
        path = np.zeros((2 * reach + 1,) * 2, np.float32)
        cv2.line(path, (reach - x, reach - y), (reach + x, reach + y), 1)
        half = cv2.filter2D(half, -1, path / path.sum())
    return cv2.resize(half, (side, side), interpolation=cv2.INTER_CUBIC)


def touch_wall(picture: Image, rng: Generator) -> Image:
    """The lens against the wall: a glow with no detail, and perhaps a sliver of the view at one side."""
    side = len(picture)
    colour = pick_colour(RED_OUT, rng) if rng.random() < 0.6 else np.array(cv2.mean(picture)[:3]) * 1.4
    x, y = pixel_grid(side)
    angle = rng.uniform(0, math.tau)
    slope = x * math.cos(angle) + y * math.sin(angle) + 0.06 * smooth_noise(side, 3, rng)
    light = 1 - rng.uniform(0, 1.1) * slope - rng.uniform(0, 1) * (x * x + y * y)
    glow = shaded(colour, light + rng.uniform(0, 0.1) * smooth_noise(side, rng.integers(3, 9), rng))
    if rng.random() < 0.3:
        beyond = tinted(cv2.blur(picture, (5, 5)), [rng.uniform(0.1, 0.7)] * 3)
        glow = blend(glow, beyond, (slope - rng.uniform(0.28, 0.45)) * rng.uniform(5, 25))
    return cv2.blur(add_glints(glow, rng), (3, 3)) if rng.random() < 0.2 else glow


def foul(picture: Image, rng: Generator) -> Image:
    """Murky water or stool over most of the lens, at times with bubbles."""
    side = len(picture)
    murk = shaded(pick_colour(MURK, rng), 1 + 0.12 * smooth_noise(side, rng.integers(3, 12), rng))
    opacity = rng.uniform(0.55, 0.9) + 0.2 * smooth_noise(side, rng.integers(3, 7), rng)
    fouled = blend(cv2.GaussianBlur(picture, (0, 0), rng.uniform(1.5, 4)), murk, opacity)
    marks = fouled.copy()
    for x, y, radius in rng.uniform(0, (side, side, side / 9), (rng.integers(12), 3)).astype(int).tolist():
        cv2.circle(marks, (x, y), radius, (250, 240, 220) if radius > 5 else (110, 80, 30), 2)
    return cv2.addWeighted(fouled, 0.5, cv2.blur(marks, (3, 3)), 0.5, 0)


def dye(picture: Image, rng: Generator, centre: Floats) -> Image:
    """A blue lift around `centre`, in shares from the picture's centre, or dye sprayed over everything."""
    x, y = pixel_grid(len(picture))
    radius = rng.uniform(0.15, 0.45) if rng.random() < 0.8 else 1.0
    depth = 1 - np.hypot(x - float(centre[0]), y - float(centre[1])) / radius
    opacity = (rng.uniform(2, 5) * depth + 0.3 * smooth_noise(len(picture), 8, rng)).clip(0, 1)
    return blend(picture, tinted(picture, DYES[rng.integers(len(DYES))]), opacity * rng.uniform(0.6, 1))


def soil(picture: Image, donor: Image, rng: Generator) -> tuple[Image, float]:
    """Carry the stool of a poorly prepared `donor` over to this picture. Also gives the share covered."""
    red, green, blue = cv2.split(cv2.blur(donor, (5, 5)).astype(np.float32))
    yellowness = (2 * green - red - blue) / (red + 20)  # mucosa is below 0, and stool above
    opacity = ((yellowness - rng.uniform(0, 0.05)) * 15).clip(0, 1) * (red > 30)
    return blend(picture, donor, opacity), float(opacity.mean())


def relight(picture: Image, rng: Generator) -> Image:
    """The scope's lamp from another place."""
    return lit(picture, np.exp(rng.uniform(0.1, 0.35) * smooth_noise(len(picture), 3, rng)))


def add_screen(view: LabelledImage, rng: Generator, share: float) -> LabelledImage:
    """Add each of a rim, a blanked box and text with the chance `share`, and more seldom a coloured panel."""
    if rng.random() < share / 5:
        panel = view.picture.copy()
        panel[add_black_box(view, rng).inside != view.inside] = pick_colour(GRAPHICS, rng)
        view = replace(view, picture=panel)
    for add in (add_rim, add_black_box, add_text):
        view = add(view, rng) if rng.random() < share else view
    return view


def hide_corner(image: LabelledImage, mirrored: bool) -> LabelledImage:
    """Hide the lower left box and the left strip of text, which would give a picture's set away.

    They are blanked, or else replaced by a mirror image of the tissue beside them.
    """
    height, width = image.inside.shape
    strip, right, top = round(0.2 * width), round(0.4 * width), round(0.62 * height)
    picture, inside = image.picture.copy(), image.inside.copy()
    for layer in (picture, inside):
        layer[:top, :strip] = cv2.flip(layer[:top, strip : 2 * strip], 1) if mirrored else 0
        layer[top:, :right] = cv2.flip(layer[2 * top - height : top, :right], 0) if mirrored else 0
    return replace(image, picture=picture, inside=inside)
