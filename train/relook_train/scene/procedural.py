"""Pictures that no scope took: smooth colons, and what a scope or its processor shows outside the body."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from relook.arrays import Floats, Image
from relook.scaling import rescale
from relook_train.data.labelled_image import LabelledImage
from relook_train.data.optics import add_glints
from relook_train.data.screens import add_rim, add_text
from relook_train.scene.painting import (
    blend,
    lit,
    pick_colour,
    pixel_grid,
    shaded,
    smooth_noise,
    tinted,
    unlabelled,
)

MUCOSA = ((215, 135, 125), (225, 135, 105), (205, 140, 135), (220, 120, 90))
SKIN = ((235, 190, 165), (210, 160, 125), (160, 110, 80), (105, 70, 50), (240, 200, 190))
CLOTH = ((70, 130, 180), (60, 140, 120), (140, 185, 215), (225, 225, 220), (40, 70, 130), (130, 110, 190))
BARS = ((1, 1, 1), (1, 1, 0), (0, 1, 1), (0, 1, 0), (1, 0, 1), (1, 0, 0), (0, 0, 1), (0, 0, 0))


def draw_colon(side: int, rng: Generator) -> tuple[Image, Floats]:
    """A smooth tube with folds, vessels and perhaps a polyp, and its lumen in shares from the centre."""
    x, y = pixel_grid(side)
    lumen = rng.normal(0, 0.25, 2)
    right, down = x - float(lumen[0]), y - float(lumen[1])
    bearing, distance = np.arctan2(down, right), np.hypot(right, down)
    nearness = np.tanh(distance * rng.uniform(2, 5))
    light = (0.12 + 0.88 * nearness) * rng.uniform(0.75, 1.05)
    radius, phase, lean = rng.uniform(0.04, 0.12), rng.uniform(0, math.tau), rng.uniform(0, math.tau)
    triangle = 1 + rng.uniform(0, 0.14) * np.cos(3 * bearing + phase)
    for _ in range(rng.integers(3, 8)):
        skew = 1 + rng.uniform(0.05, 0.3) * np.cos(bearing + lean + rng.normal(0, 0.6))
        beyond = distance * triangle * skew / radius - 1  # negative on the lumen's side of the fold's crest
        crest = (beyond * radius * side / 1.5).clip(0, 1)
        shadow = rng.uniform(0.1, 0.4) * np.exp(-np.abs(beyond) * rng.uniform(1, 5))
        light *= 1 - shadow * (1 - crest) + rng.uniform(0, 0.15) * crest * np.exp(-np.abs(beyond) * 8)
        radius *= rng.uniform(1.25, 1.8)
    picture = shaded(pick_colour(MUCOSA, rng), light * (1 + 0.012 * smooth_noise(side, 50, rng)))
    for cells in rng.integers(6, 26, 2):
        course = smooth_noise(side, cells, rng) + 0.2 * smooth_noise(side, 3 * cells, rng)
        vessels = (1 - np.abs(course) * rng.uniform(5, 12)).clip(0) * (0.5 + smooth_noise(side, 9, rng))
        picture = blend(picture, tinted(picture, (0.92, 0.72, 0.75)), vessels * rng.uniform(0.1, 0.7))
    if rng.random() < 0.5:
        left, top = rng.uniform(-0.3, 0.3, 2).tolist()
        reach = np.hypot(x - left, (y - top) * rng.uniform(0.7, 1.4)) / rng.uniform(0.05, 0.22)
        picture = lit(picture, 1 - 0.35 * np.exp(-7 * np.abs(reach - 1)))
        dome = (1 - 0.3 * reach**2) * (1 + rng.uniform(0, 0.07) * smooth_noise(side, 70, rng))
        picture = blend(picture, shaded(pick_colour(MUCOSA, rng), dome), (1 - reach) * 15)
    return add_glints(picture, rng) if rng.random() < 0.6 else picture, lumen


def through_scope(photograph: Image, side: int, rng: Generator, warm: bool) -> LabelledImage:
    """A random square of an everyday photograph in a scope's field, tinted as by its lamp if `warm`."""
    height, width = photograph.shape[:2]
    cut = max(round(min(height, width) * rng.uniform(0.25, 1)), 1)
    top, left = rng.integers(height - cut + 1), rng.integers(width - cut + 1)
    picture = rescale(photograph[top : top + cut, left : left + cut], side, side)
    if warm:
        green = rng.uniform(0.55, 0.9)
        picture = tinted(picture, np.array([1, green, green * rng.uniform(0.6, 1)]) * rng.uniform(0.9, 1.3))
    return add_rim(unlabelled(picture), rng)


def draw_outside(side: int, rng: Generator) -> Image:
    """Colour bars, a menu, drapes, or skin beside a drape."""
    return (_colour_bars, _menu, _drape, _skin, _skin)[rng.integers(5)](side, rng)


def _colour_bars(side: int, rng: Generator) -> Image:
    bars = np.array([BARS[: rng.integers(7, 9)]]) * rng.integers(150, 256)
    picture = cv2.resize(bars.astype(np.uint8), (side, side), interpolation=cv2.INTER_NEAREST)
    if rng.random() < 0.5:
        picture[round(side * rng.uniform(0.6, 0.8)) :] = np.linspace(0, 255, side)[:, None]
    return picture


def _menu(side: int, rng: Generator) -> Image:
    picture = np.full((side, side, 3), rng.uniform(0, 1, 3) * rng.uniform(0, 255), np.uint8)
    for left, top, right, bottom in rng.integers(side, size=(rng.integers(1, 8), 4)).tolist():
        colour = (rng.uniform(0, 200) + rng.uniform(0, 55, 3)).tolist()
        cv2.rectangle(picture, (left, top), (right, bottom), colour, int(rng.choice([cv2.FILLED, 2])))
        picture = add_text(unlabelled(picture), rng).picture
    return picture


def _drape(side: int, rng: Generator) -> Image:
    creases = rng.standard_normal((rng.integers(2, 4), rng.integers(4, 14)), np.float32)
    folds = np.abs(cv2.resize(creases, (side, side), interpolation=cv2.INTER_CUBIC))
    weave = rng.uniform(0, 0.05) * smooth_noise(side, side // 3, rng)
    return shaded(pick_colour(CLOTH, rng), 0.65 + rng.uniform(0.1, 0.35) * folds + weave)


def _skin(side: int, rng: Generator) -> Image:
    x, y = pixel_grid(side)
    cleft = np.exp(-np.abs(x + 0.08 * smooth_noise(side, 3, rng)) * rng.uniform(6, 30))
    pores = rng.uniform(0.015, 0.05) * smooth_noise(side, side // 3, rng)
    light = 0.9 + 0.1 * smooth_noise(side, 3, rng) + pores - rng.uniform(0, 0.6) * cleft
    picture = shaded(pick_colour(SKIN, rng), light)
    steps = rng.normal(0, side / 60, (rng.integers(4, 90), 1, 2)) + rng.normal(0, side / 130, (5, 2))
    hairs = rng.uniform(0, side, (len(steps), 1, 2)) + steps.cumsum(1)
    cv2.polylines(picture, list(hairs.astype(np.int32)), False, (60, 45, 35), 1, cv2.LINE_AA)
    edge = y + 0.08 * smooth_noise(side, 4, rng) - rng.uniform(0, 0.7)
    return blend(picture, _drape(side, rng), edge * 60)
