"""Photometric augmentation: other scopes' colours, and what motion and recording do to video."""

import cv2
import numpy as np
from numpy.random import Generator

from relook.arrays import Image

NARROW_BAND_SHARE = 0.08
GREY = np.full((3, 3), 1 / 3)


def recolour(picture: Image, inside: Image, rng: Generator) -> Image:
    """Move the mean colour anywhere among real scopes', so that colour cannot name the hospital."""
    mean = np.array(cv2.mean(picture, inside)[:3]) + 1
    mixing = GREY + (np.eye(3) - GREY) * rng.uniform(0.65, 1.35)
    draw = rng.random()
    if draw < NARROW_BAND_SHARE:  # that light has no red: green drives the screen's red, blue the rest
        mixing = np.array([[0.1, 0.9, 0], [0, 0.3, 0.7], [0, 0.1, 0.9]])
        target = np.array([1, rng.uniform(0.8, 1.1), rng.uniform(0.65, 1)])
    elif draw < 0.65:
        green = rng.uniform(0.45, 0.9)
        target = np.array([1, green, green * rng.uniform(0.5, 1.1)])
    else:
        target = mixing @ mean * rng.uniform(0.93, 1.07, 3)
    brightness = np.clip(mean[0] * np.exp(rng.uniform(-0.4, 0.25)), 55, 205)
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
    halo = cv2.convertScaleAbs(cv2.GaussianBlur(glints, (0, 0), 1.5), alpha=rng.uniform(0, 0.9))
    white = cv2.GaussianBlur(glints, (0, 0), 0.5)
    kept = cv2.multiply(cv2.bitwise_not(halo), cv2.bitwise_not(white), scale=1 / 255)
    return cv2.add(cv2.multiply(picture, cv2.merge([kept] * 3), scale=1 / 255), cv2.merge([white] * 3))


def degrade(picture: Image, rng: Generator) -> Image:
    """Apply one to three of the faults that video has and chosen stills lack."""
    faults = (_expose, _haze, _shade, _defocus, _smear, _coarsen, _comb, _fringe, _sharpen, _grain, _compress)
    for index in sorted(rng.choice(len(faults), rng.integers(1, 4), replace=False)):
        picture = faults[index](picture, rng)
    return picture


def _expose(picture: Image, rng: Generator) -> Image:
    """The automatic light lags: a near wall is blown out, and a far one is dark."""
    return cv2.convertScaleAbs(picture, alpha=rng.choice((rng.uniform(0.45, 0.8), rng.uniform(1.3, 2))))


def _haze(picture: Image, rng: Generator) -> Image:
    """A smeared lens, or water, scatters the light."""
    glow = cv2.resize(cv2.resize(picture, (4, 4), interpolation=cv2.INTER_AREA), picture.shape[1::-1])
    share = rng.uniform(0.15, 0.5)
    return cv2.addWeighted(picture, 1 - share, glow, share, 0)


def _coarsen(picture: Image, rng: Generator) -> Image:
    """Older scopes have too few pixels to show a polyp's surface pattern."""
    zoom = rng.uniform(0.35, 0.75)
    return cv2.resize(cv2.resize(picture, None, fx=zoom, fy=zoom), picture.shape[1::-1])


def _defocus(picture: Image, rng: Generator) -> Image:
    return cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.5, 2.4))


def _smear(picture: Image, rng: Generator) -> Image:
    step = rng.uniform(-1.2, 1.2, 2)
    for doubling in (1, 2, 4):  # the mean of eight shifted copies
        shift = np.rint(step * doubling).astype(int)
        halves = (np.roll(picture, part.tolist(), (0, 1)) for part in (shift // 2, shift // 2 - shift))
        picture = cv2.addWeighted(next(halves), 0.5, next(halves), 0.5, 0)
    return picture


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
    noise, strength = rng.integers(256, size=picture.shape[:2], dtype=np.uint8), rng.uniform(0.015, 0.07)
    return cv2.addWeighted(picture, 1, cv2.merge([noise] * 3), strength, -127.5 * strength)


def _compress(picture: Image, rng: Generator) -> Image:
    encoded = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 85))])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
