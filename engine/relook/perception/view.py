"""Whether a frame lets the wall be inspected. docs/alerts.md gives the frames that set these limits."""

import enum
from typing import NamedTuple

import cv2
import numpy as np

from relook.arrays import Floats, Image
from relook.perception.detail import Detail

MIN_LIT = 0.1  # of the field
LIT_LEVEL = 22
GLINT = 0.15
MIN_TEXTURE = 0.0032  # lower lets red-outs pass; higher rejects smooth, healthy wall
# Light falls off steeply across a wall that the scope touches, so such a picture needs more detail.
SHADING, MIN_RELIEF = (0.1, 0.3), (0.0076, 0.0128)
MIN_SHARPNESS, MIN_EVENNESS = 0.44, 0.25

FROZEN_AFTER = 0.5  # seconds
NOISE_LEVEL, NOISY_SHARE, MEAN_NOISE = 4, 0.004, 1.3  # grey levels, after scaling has averaged most away

_AROUND_GLINTS = np.ones((7, 7), np.uint8)


class View(enum.StrEnum):
    """What a frame shows. Only a clear view counts as inspection."""

    CLEAR = "clear"
    BLURRED = "blurred"
    WALL_CONTACT = "wall_contact"  # red-out too
    FOULED = "fouled"  # a dirty lens, bubbles, or under water
    FROZEN = "frozen"
    NO_PICTURE = "no_picture"


class Quality(NamedTuple):
    """The judgement of one frame."""

    view: View
    sharpness: float  # ranks clear frames of one scene, and has no unit


def judge_view(detail: Detail) -> Quality:
    """Everything but FROZEN, which takes more than one frame."""
    lit = cv2.bitwise_and(detail.inside, cv2.threshold(detail.grey, LIT_LEVEL, 255, cv2.THRESH_BINARY)[1])
    if cv2.countNonZero(lit) <= MIN_LIT * cv2.countNonZero(detail.inside):
        return Quality(View.NO_PICTURE, 0)
    texture, relief = _texture(detail, lit)
    if _is_foreign(detail, lit, texture, relief):
        return Quality(View.NO_PICTURE, 0)
    shading = cv2.meanStdDev(detail.brightness, mask=detail.inside)[1].item()
    if texture < MIN_TEXTURE or relief < np.interp(shading, SHADING, MIN_RELIEF):
        return Quality(View.WALL_CONTACT, 0)
    sharpness = sum(_sharpness(detail.brightness, lit, across) for across in (True, False)) / 2
    blurred = sharpness < MIN_SHARPNESS or _evenness(detail.levelled) < MIN_EVENNESS
    return Quality(View.BLURRED if blurred else View.CLEAR, sharpness * texture)


def _texture(detail: Detail, lit: Image) -> tuple[float, float]:
    """The typical and the strong detail. Percentiles, because a red-out has glints and edges too."""
    band = cv2.absdiff(cv2.blur(detail.brightness, (3, 3)), cv2.blur(detail.brightness, (7, 7)))
    glints = cv2.dilate((detail.contrast > GLINT).view(np.uint8), _AROUND_GLINTS)
    wall = (lit[::2, ::2] > 0) & (glints[::2, ::2] == 0)
    values = np.sort(band[::2, ::2][wall if np.count_nonzero(wall) > 200 else lit[::2, ::2] > 0])
    if not len(values):
        return 0, 0
    return float(values[len(values) // 2]), float(values[len(values) * 9 // 10])


def _sharpness(brightness: Floats, lit: Image, across: bool) -> float:
    """Fine detail against coarse detail, across the picture or down it."""
    fine, coarse = (cv2.blur(brightness, (reach, 1) if across else (1, reach)) for reach in (3, 7))
    return cv2.norm(brightness, fine, cv2.NORM_L2, lit) / (cv2.norm(fine, coarse, cv2.NORM_L2, lit) + 1e-6)


def _evenness(levelled: Image) -> float:
    """1 where detail runs every way, and near 0 where a fast sweep has drawn it out into streaks."""
    across, down = (slope[::2, ::2].astype(np.float32).ravel() for slope in cv2.spatialGradient(levelled))
    total = float(across @ across + down @ down)
    lean = float(np.hypot(across @ across - down @ down, 2 * (across @ down)))
    return (total - lean) / (total + lean + 1e-6)


def _is_foreign(detail: Detail, lit: Image, texture: float, relief: float) -> bool:
    """Outside what tissue looks like under white light, narrow-band light or dye."""
    red, green, blue = detail.colour[::4, ::4][lit[::4, ::4] > 0].T.astype(np.float32) + 10
    if not len(red):
        return True
    total = red + green + blue
    redness, yellowness = (red - green) / total, (green - blue) / total
    reddish, yellowish = float(redness.mean()), float(yellowness.mean())
    variety = float(np.sqrt(redness.var() + yellowness.var()))
    hard_edges = int(np.count_nonzero(detail.contrast < -0.3)) / cv2.countNonZero(detail.inside)
    pale = reddish < 0.07 and (yellowish < 0.06 or reddish < -0.15)
    return (
        variety > 0.25  # colour bars
        or yellowish < -0.2  # bluer than dye: a card, gowns and drapes
        or abs(reddish) + abs(yellowish) + variety < 0.012  # grey
        or hard_edges > 0.075  # furniture, lettering
        or (pale and (texture < 0.002 or relief > 4.4 * texture))  # plain surfaces, with or without edges
    )


class FreezeDetector:
    """Compares with the start of the stillness, not the last frame, so slow drift is not a freeze."""

    def __init__(self) -> None:
        self._reference: Detail | None = None
        self._since = 0.0

    def update(self, detail: Detail, time: float) -> bool:
        """Whether the picture has been still for `FROZEN_AFTER` by this frame."""
        if self._reference is None or not _same_within_noise(self._reference, detail):
            self._reference, self._since = detail, time
        return time - self._since >= FROZEN_AFTER - 1e-6


def _same_within_noise(before: Detail, now: Detail) -> bool:
    change = cv2.bitwise_and(cv2.absdiff(before.grey, now.grey), now.inside)
    area = cv2.countNonZero(now.inside)
    changed = cv2.countNonZero(cv2.threshold(change, NOISE_LEVEL, 1, cv2.THRESH_BINARY)[1])
    return changed <= NOISY_SHARE * area and cv2.sumElems(change)[0] <= MEAN_NOISE * area
