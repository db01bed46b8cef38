"""Polyps: lobulated domes that grow out of the wall, with a pit pattern in place of vessels."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from .colon import Colon
from .maths import Floats, blur, column, dot, noise, sample, smoothstep, unit

CHART = 512  # texels across the polyp's map
CHART_ZOOM = 0.3 * CHART  # from its crown to its equator
NECK = 0.07  # over this distance the polyp blends into the wall
BLOOD = column(0.3, 0.95, 0.9)


@dataclass(frozen=True)
class PolypSpec:
    """Where a polyp sits, and its shape and appearance."""

    angle: float  # around the colon, clockwise from the right
    z: float
    radii: tuple[float, float, float]  # around the colon, along it, and out of the wall
    lift: float  # of its middle above the wall
    lobes: int
    lobe_depth: float  # as a share of the radius
    pit_size: float  # in texels
    colour: tuple[float, float, float]  # linear RGB


GLIMPSED = PolypSpec(
    angle=0.1,
    z=10.45,
    radii=(0.42, 0.43, 0.34),
    lift=0.08,
    lobes=16,
    lobe_depth=0.1,
    pit_size=8,
    colour=(0.82, 0.285, 0.215),
)
EXAMINED = PolypSpec(
    angle=2.05,
    z=6.15,
    radii=(0.58, 0.46, 0.44),
    lift=0.2,
    lobes=30,
    lobe_depth=0.11,
    pit_size=6.5,
    colour=(0.66, 0.195, 0.15),
)


class Polyp:
    """A polyp's surface and texture, blended into the colon's wall."""

    def __init__(self, rng: np.random.Generator, spec: PolypSpec, colon: Colon) -> None:
        foot = colon.point(spec.angle, spec.z)
        up = colon.surface(foot)[0]
        around = unit(np.cross(up, column(0, 0, 1), axis=0))
        self.centre = foot + spec.lift * up
        self.reach = 1.9 * max(spec.radii)  # takes in the shadow on the wall
        self._colon, self._spec = colon, spec
        self._axes = np.hstack([around, np.cross(up, around, axis=0), up]).T / column(*spec.radii)

        shape = (CHART, CHART)
        lobes = _lobes(rng, spec.lobes)
        self._swell = 1 + spec.lobe_depth * (lobes + 0.3 * noise(rng, shape, 170))
        # The zero crossings of narrow-band noise wind like the pits of an adenoma.
        band = noise(rng, shape, spec.pit_size)
        band -= blur(band, spec.pit_size / 2)
        pits = np.exp(-((band / band.std()) ** 2) * 2.5) - 0.4
        blood = 0.4 * pits + 0.09 * noise(rng, shape, 45) + 0.06 * noise(rng, shape, 14) - 0.3 * lobes
        ripples = [0.7 * noise(rng, shape, 22) + 0.9 * noise(rng, shape, 8) for _ in range(2)]
        self._skin = cv2.merge([blood, *ripples])

    def clearance(self, points: Floats) -> Floats:
        """Like the colon's, for the wall and the polyp together."""
        wall, own = self._colon.clearance(points), self._chart(points)[0]
        overlap = np.maximum(1 - np.abs(wall - own) / NECK, 0)
        return np.minimum(wall, own) - overlap * overlap * (NECK / 4)

    def paint(
        self, points: Floats, colours: Floats, ripples: Floats
    ) -> tuple[Floats, Floats, Floats, Floats]:
        """Cover the wall's colours and ripples; then come normals, and how much of each point is polyp."""
        own, x, y = self._chart(points)
        wall = self._colon.clearance(points)
        share = smoothstep(-NECK, NECK / 2, wall - own)
        skin = sample(self._skin, x, y)
        colours = colours + (column(*self._spec.colour) * np.exp(-BLOOD * skin[0]) - colours) * share
        crease = np.exp(-np.abs(wall - own) / 0.1) * (1 - smoothstep(0.1, 0.25, own))
        colours *= np.exp(-column(0.4, 0.62, 0.62) * crease)
        nudges = 0.008 * np.eye(3, dtype=np.float32)[:, :, None]
        slopes = np.stack([self.clearance(points + n) - self.clearance(points - n) for n in nudges])
        return colours, ripples + (skin[1:] - ripples) * share, unit(slopes), share

    def _chart(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        """Distance from the polyp alone, and the place on its stereographic map."""
        local = self._axes @ (points - self.centre)
        radius = np.sqrt(dot(local, local))
        x, y = local[:2] * (CHART_ZOOM / np.maximum(radius + local[2], 0.1)) + CHART / 2
        return (radius - sample(self._swell, x, y)) * min(self._spec.radii), x, y


def _lobes(rng: np.random.Generator, count: int) -> Floats:
    """Rounded cells with creases between them; zero on average."""
    y, x = (np.mgrid[:CHART, :CHART].astype(np.float32) - CHART / 2) / CHART_ZOOM
    sphere = np.stack([2 * x, 2 * y, 1 - x * x - y * y]) / (1 + x * x + y * y)
    # A jittered golden spiral spreads the cells evenly, yet without a pattern.
    index = np.arange(count)
    height, turn = 1 - 2 * (index + 0.5) / count, index * math.pi * (3 - math.sqrt(5))
    ring = np.sqrt(1 - height**2)
    seeds = unit(
        np.stack([ring * np.cos(turn), ring * np.sin(turn), height]) + rng.normal(0, 0.16, (3, count))
    )
    nearest = np.tensordot(seeds.T, sphere, 1).max(0)
    cells = blur(((nearest - 1) * count / 3).astype(np.float32), 6)
    return cells - cells.mean()
