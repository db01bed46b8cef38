"""How the picture looks: other scopes' colours, and what motion and recording do to video."""

import cv2
import numpy as np
from numpy.random import Generator

from relook.arrays import Image

NARROW_BAND_SHARE = 0.08
GREY = np.full((3, 3), 1 / 3)


def recolour(picture: Image, inside: Image, rng: Generator) -> Image:
    """Move the mean colour anywhere among real scopes', so that colour cannot name the hospital."""
    mean = np.array(cv2.mean(picture, inside)[:3]) + 1
    mixing = GREY + (np.eye(3) - GREY) * rng.uniform(0.75, 1.25)
    draw = rng.random()
    if draw < NARROW_BAND_SHARE:  # that light has no red: green drives the screen's red, blue the rest
        mixing = np.array([[0.1, 0.9, 0], [0, 0.3, 0.7], [0, 0.1, 0.9]])
        target = np.array([1, rng.uniform(0.8, 1.1), rng.uniform(0.65, 1)])
    elif draw < 0.65:
        green = rng.uniform(0.52, 0.85)
        target = np.array([1, green, green * rng.uniform(0.55, 1.05)])
    else:
        target = mixing @ mean * rng.uniform(0.93, 1.07, 3)
    brightness = np.clip(mean[0] * np.exp(rng.uniform(-0.4, 0.25)), 55, 190)
    gain = target / target[0] * brightness / (mixing @ mean).clip(1)
    picture = cv2.transform(picture, gain.clip(0.3, 2.5)[:, None] * mixing)

    curve = 255 * np.linspace(0, 1, 256) ** np.exp(rng.uniform(-0.3, 0.3))
    curve = 110 + (curve - 110) * rng.uniform(0.8, 1.15)
    return cv2.LUT(picture, curve.clip(0, 255).astype(np.uint8))


def add_glints(picture: Image, rng: Generator) -> Image:
    """Clusters of them, anywhere: a wet wall has them as a polyp does."""
    side, glints = len(picture), np.zeros(picture.shape[:2], np.uint8)
    for middle in rng.uniform(0.1, 0.9, (rng.integers(1, 4), 2)) * side:
        spread, lean = rng.uniform(0.008, 0.05, 2) * side, rng.uniform(0, 180)
        for place in rng.normal(middle, spread, (rng.integers(2, 10), 2)):
            axes = np.exp(rng.uniform(0, 1.5)) * np.array([rng.uniform(1, 2), 1]) * side / 288
            cv2.ellipse(
                glints, (place.tolist(), axes.tolist(), lean + rng.normal(0, 25)), 255, -1, cv2.LINE_AA
            )
    # A processor's sharpening leaves a dark edge around each.
    halo = cv2.GaussianBlur(glints, (0, 0), 1.5) * rng.uniform(0, 0.9) / 255
    white = cv2.GaussianBlur(glints, (0, 0), 0.5)[..., None] / 255
    return (picture * (1 - halo[..., None]) * (1 - white) + 252 * white).astype(np.uint8)


def degrade(picture: Image, rng: Generator) -> Image:
    faults = (_defocus, _smear, _comb, _fringe, _sharpen, _shade, _grain, _compress)
    for index in sorted(rng.choice(len(faults), rng.integers(1, 4), replace=False)):
        picture = faults[index](picture, rng)
    return picture


def _defocus(picture: Image, rng: Generator) -> Image:
    return cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.5, 1.8))


def _smear(picture: Image, rng: Generator) -> Image:
    x, y = rng.integers(-5, 6, 2).tolist()
    path = cv2.line(np.zeros((11, 11), np.float32), (5 - x, 5 - y), (5 + x, 5 + y), 1)
    return cv2.filter2D(picture, -1, path / path.sum())


def _comb(picture: Image, rng: Generator) -> Image:
    """Interlacing: the two fields show different moments, and scaling partly blends them."""
    later = np.roll(picture, rng.integers(-5, 6, 2).tolist(), (0, 1))
    combed = cv2.addWeighted(picture, 0.5, later, 0.5, 0)
    combed[::2] = cv2.addWeighted(picture[::2], 0.65, later[::2], 0.35, 0)
    return combed


def _fringe(picture: Image, rng: Generator) -> Image:
    """Scopes that flash red, green and blue in turn split moving edges into colours."""
    shift = rng.integers(-2, 3, 2)
    red, green, blue = cv2.split(picture)
    return cv2.merge([np.roll(red, shift.tolist(), (0, 1)), green, np.roll(blue, (-shift).tolist(), (0, 1))])


def _sharpen(picture: Image, rng: Generator) -> Image:
    amount = rng.uniform(0.4, 1.5)
    return cv2.addWeighted(picture, 1 + amount, cv2.GaussianBlur(picture, (0, 0), 1.5), -amount, 0)


def _shade(picture: Image, rng: Generator) -> Image:
    light = cv2.resize(rng.uniform(70, 160, (3, 3)).astype(np.uint8), picture.shape[1::-1])
    return cv2.multiply(picture, cv2.merge([light] * 3), scale=1 / 128)


def _grain(picture: Image, rng: Generator) -> Image:
    noise = rng.standard_normal((*picture.shape[:2], 1), np.float32) * rng.uniform(1, 5)
    return (picture + noise).clip(0, 255).astype(np.uint8)


def _compress(picture: Image, rng: Generator) -> Image:
    encoded = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 85))])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
