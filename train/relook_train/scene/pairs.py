"""Pairs of crops of one polyp, which teach the re-identification embedding."""

import math
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from relook.arrays import Floats, Image
from relook.perception.scene import crop_side
from relook_train.data.labelled_image import LabelledImage
from relook_train.data.optics import add_glints, degrade, recolour
from relook_train.data.screens import add_black_box
from relook_train.scene import effects
from relook_train.scene.painting import largest_outline, pixel_grid, smooth_noise
from relook_train.scene.sources import Sources
from relook_train.scene.tools import draw_tool

TRACK_SHARE = 0.22  # of pairs are two frames of one recording; there are few, and more would be memorised
DECOY_SHARE = 0.25  # of pairs with a neighbour show another place in the neighbour's picture


def polyp_pair(sources: Sources, side: int, seed: list[int], index: int) -> tuple[list[Image], int]:
    """Two crops of one polyp, and a number that only crops of that polyp have.

    An odd `index` may give a decoy instead: a place beside the polyp of the index before it. That is a
    negative with the same scope, colours and surroundings, as a neighbouring polyp would be.
    """
    rng = np.random.default_rng([*seed, index])
    is_decoy = index % 2 == 1 and rng.random() < DECOY_SHARE
    chooser = np.random.default_rng([*seed, index - is_decoy, 1])
    tracks = [track for track in sources.polyps if track]
    if tracks and (None not in sources.polyps or chooser.random() < TRACK_SHARE):
        number = int(chooser.integers(len(tracks)))
        frames = sources.polyps[tracks[number]]
        samples = [frames[i] for i in chooser.integers(len(frames), size=2)]
    else:
        still = int(chooser.integers(len(sources.polyps[None])))
        number, samples = len(tracks) + still, [sources.polyps[None][still]] * 2
    images = [sources.images.of(sample) for sample in samples]
    outlines = [largest_outline(image.polyp) for image in images]
    if is_decoy and (moved := _moved_aside(outlines[0], images[0], rng)) is not None:
        number, images, outlines = -1 - index, [images[0]] * 2, [moved] * 2
    return [_crop(image, outline, side, rng) for image, outline in zip(images, outlines, strict=True)], number


def _moved_aside(outline: Floats, image: LabelledImage, rng: Generator) -> Floats | None:
    extent = max(np.ptp(outline, axis=0).max(), 0.12 * image.size.min())
    for angle in rng.uniform(0, math.tau, 6):
        moved = outline + extent * rng.uniform(1.1, 1.8) * np.array([math.cos(angle), math.sin(angle)])
        if (np.abs(moved.mean(0) / image.size - 0.5) < 0.36).all():
            return moved
    return None


def _crop(image: LabelledImage, outline: Floats, side: int, rng: Generator) -> Image:
    """What `polyp_crop` would give from another distance and angle, with a sloppy box and other light."""
    homography = np.eye(3)
    homography[:2, 2] = -outline.mean(0)
    homography = _viewpoint(rng) @ homography
    seen = cv2.perspectiveTransform(outline[None], homography)[0]
    sloppiness = 0.25 if rng.random() < 0.2 else 0.08
    low, high = np.array([seen.min(0), seen.max(0)]) + rng.normal(0, sloppiness, (2, 2)) * np.ptp(
        seen, axis=0
    )
    span = math.sqrt(image.size.prod()) * math.exp(rng.uniform(-0.55, 0.1))
    zoom = side / crop_side(float(np.abs(high - low).max()), span)
    left, top = (side - 1) / 2 - zoom * (low + high) / 2
    view = image.warped(np.array([[zoom, 0, left], [0, zoom, top], [0, 0, 1]]) @ homography, side)
    view = _deformed(view, rng)

    picture = view.picture
    if rng.random() < 0.12:
        picture = effects.dye(picture, rng, centre=rng.normal(0, 0.15, 2))
    if rng.random() < 0.7:
        picture = recolour(picture, view.inside, rng)
    for change, share in ((effects.relight, 0.6), (add_glints, 0.3)):
        picture = change(picture, rng) if rng.random() < share else picture
    if rng.random() < 0.12:
        picture = draw_tool(picture, rng, aim=rng.normal(0, 0.12, 2))[0]
    if rng.random() < 0.7:
        picture = degrade(picture, rng)
    if rng.random() < 0.2:  # the field's rim cuts the crop
        (x, y), angle = pixel_grid(side), rng.uniform(0, math.tau)
        view = view.behind(
            (x * math.cos(angle) + y * math.sin(angle) < rng.uniform(0.15, 0.5)) * np.uint8(255)
        )
    if rng.random() < 0.1:
        view = add_black_box(view, rng)
    return cv2.bitwise_and(picture, picture, mask=view.inside)


def _viewpoint(rng: Generator) -> Floats:
    """Roll and foreshortening about the origin. A real view is never mirrored."""
    roll, tilt = (
        np.vstack([cv2.getRotationMatrix2D((0, 0), a, 1), (0, 0, 1)]) for a in rng.uniform(0, 360, 2)
    )
    squash = math.exp(rng.uniform(0, 0.3))
    oblique = np.diag([squash, 1 / squash, 1])
    return np.asarray(roll @ oblique @ tilt)


def _deformed(view: LabelledImage, rng: Generator) -> LabelledImage:
    """The wall slopes away and moves, and a raised polyp shifts against what lies behind it."""
    side = len(view.picture)
    raised = cv2.blur(view.polyp, (side // 6,) * 2).astype(np.float32) / 255
    parallax, wobble = rng.normal(0, 0.05, 2).tolist(), rng.uniform(0.005, 0.035)
    depth = 1 + sum(axis * rng.uniform(-0.4, 0.4) for axis in pixel_grid(side))
    x, y = (
        side * (axis / depth + 0.5 + wobble * smooth_noise(side, 5, rng) + shift * (1 - raised))
        for axis, shift in zip(pixel_grid(side), parallax, strict=True)
    )
    picture, inside = (
        cv2.remap(layer, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        for layer in (view.picture, view.inside)
    )
    return replace(view, picture=picture, inside=(inside > 250) * np.uint8(255))
