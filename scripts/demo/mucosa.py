"""The healthy wall's texture: vessels, mottling and the ripple of its wet film."""

import math

import cv2
import numpy as np

from .colon import RADIUS
from .maths import Floats, blur, column, noise, sample, smoothstep

WIDTH, HEIGHT = 2048, 4096
TEXEL = math.tau * RADIUS / WIDTH
LEVELS = 5  # each half the size of the last, so that the distant wall does not shimmer
LEVEL_BIAS = 0.4  # fine detail fades with distance, as it does through a real lens

COLOUR = column(0.81, 0.325, 0.245)  # linear RGB
FOLD_VEIL = 0.4  # the share of the vessels' contrast that a fold hides
FOLD_COLOUR = column(0.96, 0.41, 0.295)
BLOOD = column(0.17, 0.9, 0.74)  # what it absorbs of each channel
VEIN = column(0.75, 0.72, 0.35)  # deeper blood looks blue

# For each layer of vessels: trees, a trunk's length and width in texels, generations, blur, strength.
# Harder or darker vessels read as a lesion to small networks.
ARTERIES = ((230, 640, 4.8, 2, 2.2, 0.4), (8000, 170, 2.2, 1, 1.3, 0.33))
VEINS = (130, 560, 11.0, 2, 6.0, 0.19)
BARE_ARTERIES = (330, 400, 3.4, 3, 1.1, 0.6)
THIN_PATCH = (2.05, 6.4, 1.1, 1.8)  # where those show: the texture's angle and depth, and a reach in each
STRIDE = 5  # texels between a vessel's points


class Mucosa:
    """The wall's texture: its colour, vessels and wet film."""

    def __init__(self, rng: np.random.Generator) -> None:
        shape = (HEIGHT, WIDTH)
        trunks, twigs = (_vessels(rng, *layer) for layer in ARTERIES)
        thin = _thin_patch()
        blood = trunks + twigs
        for size, strength in ((16, 0.034), (4, 0.075)):
            blood += strength * (1 - 0.55 * thin) * noise(rng, shape, size)
        blood -= np.mean(blood)
        ripples = [0.8 * noise(rng, shape, 70, 24) + 0.45 * noise(rng, shape, 9) for _ in range(2)]
        veins = _vessels(rng, *VEINS) + 0.04 * noise(rng, shape, 300)
        blood += thin * (_vessels(rng, *BARE_ARTERIES) - 0.5 * trunks)
        level = cv2.merge([blood, veins, *ripples])
        # Levels lie one below another, repeated sideways, so one look-up reaches any of them.
        levels = []
        for index in range(LEVELS):
            levels.append(np.tile(level, (1, 2**index, 1)))
            level = cv2.resize(level, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        self._atlas = np.concatenate(levels)

    def look_up(self, angle: Floats, z: Floats, fold: Floats, footprint: Floats) -> tuple[Floats, Floats]:
        """Colours, and the film's slope in two directions, for pixels `footprint` wide on the wall."""
        level = np.clip(np.log2(footprint / TEXEL) + LEVEL_BIAS, 0, LEVELS - 1.001)
        finer = np.floor(level)
        scale = np.exp2(-finer)
        x, y = angle * (WIDTH / math.tau), z / TEXEL % HEIGHT
        sharp, soft = (
            sample(self._atlas, x * s - 0.5, y * s - 0.5 + 2 * HEIGHT * (1 - s)) for s in (scale, scale / 2)
        )
        texels = sharp + (soft - sharp) * (level - finer)
        thickness = np.minimum(fold, 1)  # folds are paler
        # Vessels lie under the surface, so they show best from close by and face on.
        clarity = np.clip(0.85 * TEXEL / footprint, 0.55, 1.4) * (1 - FOLD_VEIL * smoothstep(0.05, 0.5, fold))
        absorbed = (BLOOD * texels[0] + VEIN * texels[1]) * clarity
        return (COLOUR + (FOLD_COLOUR - COLOUR) * thickness) * np.exp(-absorbed), texels[2:]


def _thin_patch() -> Floats:
    """1 on the stretch of wall that the scope studies closely, fading to 0 around it."""
    angle, z, around, along = THIN_PATCH
    across = (np.arange(WIDTH, dtype=np.float32) * (math.tau / WIDTH) - angle) / around
    down = (np.arange(HEIGHT, dtype=np.float32)[:, None] * TEXEL - z) / along
    return smoothstep(1.4, 0.8, np.hypot(across, down))


def _vessels(
    rng: np.random.Generator,
    trees: int,
    length: float,
    width: float,
    generations: int,
    softness: float,
    strength: float,
) -> Floats:
    canvas = np.zeros((HEIGHT, 2 * WIDTH), np.uint8)

    def grow(start: Floats, course: float, length: float, width: float, generations: int) -> None:
        steps = max(round(length * rng.uniform(0.6, 1.3) / STRIDE), 4)
        meander = np.convolve(rng.normal(0, 0.24, steps + 3), np.ones(4), "valid")
        courses = course + np.cumsum(rng.normal(0, 0.08, steps)) + meander
        path = start + STRIDE * np.cumsum(np.stack([np.cos(courses), np.sin(courses)], 1), 0)
        sixteenths = (np.vstack([start, path]) * 16).astype(np.int32)
        # A vessel tapers and fades towards its end.
        for part, taper in enumerate((1.0, 0.8, 0.55)):
            piece = sixteenths[part * steps // 3 : (part + 1) * steps // 3 + 1]
            ink = min(110 * width * taper, 255)
            cv2.polylines(canvas, [piece], False, ink, max(round(width * taper * 0.7), 1), cv2.LINE_AA, 4)
        for fork in rng.integers(steps // 6, steps, 3 if generations > 1 else 2 * generations):
            turn = rng.choice((-1, 1)) * rng.uniform(0.5, 1.1)
            grow(path[fork], courses[fork] + turn, length * 0.52, width * 0.66, generations - 1)

    for _ in range(trees):
        root = rng.uniform((WIDTH / 2, 0), (3 * WIDTH / 2, HEIGHT))
        grow(root, rng.uniform(0, math.tau), length, width * rng.uniform(0.7, 1.2), generations)
    drawn = blur(canvas, softness)
    return np.maximum(drawn[:, :WIDTH], drawn[:, WIDTH:]).astype(np.float32) * (strength / 255)
