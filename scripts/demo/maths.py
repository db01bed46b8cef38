"""Array helpers that the other modules share."""

from typing import Any, TypeAlias

import cv2
import numpy as np
import numpy.typing as npt

Floats: TypeAlias = npt.NDArray[Any]
Image: TypeAlias = npt.NDArray[Any]  # uint8: height x width x RGB

REMAP_ROW = 1024  # cv2.remap refuses very long rows, so lists of points are folded


def column(*values: float) -> Floats:
    """A column vector, which broadcasts over arrays of 3 x n points."""
    return np.array(values, np.float32)[:, None]


def dot(a: Floats, b: Floats) -> Floats:
    """The dot products of vectors that are stored as 3 x n."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def unit(vectors: Floats) -> Floats:
    """The same 3 x n vectors, normalised to length 1."""
    return vectors / np.sqrt(dot(vectors, vectors))


def smoothstep(low: float, high: float, values: Floats) -> Floats:
    """Rise smoothly from 0 at `low` to 1 at `high`."""
    share = np.clip((values - low) / (high - low), 0, 1)
    return share * share * (3 - 2 * share)


def blur(picture: Floats, sigma: float) -> Floats:
    """A Gaussian blur; `sigma` is in pixels."""
    return cv2.GaussianBlur(picture, (0, 0), sigma)


def sample(table: Floats, x: Floats, y: Floats) -> Floats:
    """Interpolate a table that wraps around: n values, or channels x n."""
    places = np.zeros((2, x.size // REMAP_ROW + 1, REMAP_ROW), np.float32)
    places[0].reshape(-1)[: x.size], places[1].reshape(-1)[: x.size] = x, y
    found = cv2.remap(table, places[0], places[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    if table.ndim == 2:
        return found.reshape(-1)[: x.size]
    return np.ascontiguousarray(found.reshape(-1, table.shape[2])[: x.size].T)


def noise(rng: np.random.Generator, shape: tuple[int, int], across: float, along: float = 0) -> Floats:
    """Smooth noise of about unit spread that tiles sideways; its blobs' sizes are given in cells."""
    height, width = shape
    columns, rows = max(round(2 * width / across), 2), max(round(2 * height / (along or across)), 2)
    margin = 5
    white = np.pad(rng.standard_normal((rows, columns), np.float32), margin, "wrap")
    # Blurring before enlarging hides the grid.
    coarse = blur(white, 0.9)
    left, top = round(margin * width / columns), round(margin * height / rows)
    fine = cv2.resize(coarse, (width + 2 * left, height + 2 * top), interpolation=cv2.INTER_CUBIC)
    return fine[top : top + height, left : left + width] / coarse.std()
