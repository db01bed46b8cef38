"""The two synthetic pictures of a model's self-check: a folded wall, with a polyp and without."""

import numpy as np

from relook.arrays import Image

WALL, POLYP = (225, 135, 105), (235, 125, 105)


def check_pictures(side: int) -> list[Image]:
    """Two synthetic pictures for a model's self-check: bowel wall with a polyp, and without."""
    return [_wall(side, with_polyp=True), _wall(side, with_polyp=False)]


def _wall(side: int, with_polyp: bool) -> Image:
    y, x = np.meshgrid(*[np.linspace(-1, 1, side)] * 2, indexing="ij")
    from_lumen = np.hypot(x + 0.35, y + 0.35)
    height = 0.025 * np.sin(13 * from_lumen + np.sin(3 * x))
    light = np.tanh(1.5 * from_lumen) ** 2
    colour = np.broadcast_to(np.array(WALL, float), (side, side, 3))
    if with_polyp:
        radius = np.hypot(x - 0.3, 1.1 * (y - 0.25)) / 0.27
        dome = np.sqrt((1 - radius**2).clip(0))
        pits = 0.0006 * np.sin(70 * x + 3 * np.sin(40 * y)) * np.sin(70 * y)
        height = np.where(radius < 1, 0.2 * dome + pits, height)
        light *= np.where(radius < 1, 1.05, 1 - 0.4 * np.exp(-6 * np.abs(radius - 1)))
        colour = np.where(radius[..., None] < 1, POLYP, colour)
    facing = 1 / np.sqrt(1 + sum(np.square(slope) for slope in np.gradient(height, 2 / side)))
    glint = 120 * facing**400 * (height > 0.1)
    picture = colour * (light * (0.35 + 0.65 * facing))[..., None] + glint[..., None]
    return (picture * (np.abs(x) + np.abs(y) < 1.65)[..., None]).clip(0, 255).astype(np.uint8)
