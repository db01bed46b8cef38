"""The kinds of view, and the two measures of it that need no network: sharpness and stillness."""

import enum

import cv2

from relook.perception.detail import Detail

GLINT = 0.03  # in log brightness; a stronger edge counts for no more, or glints would pass for sharpness
FROZEN_AFTER = 0.5  # seconds
NOISE_LEVEL, NOISY_SHARE, MEAN_NOISE = 4, 0.004, 1.3  # grey levels, after scaling has averaged most away


class View(enum.StrEnum):
    """What a frame shows. Only a clear view counts as inspection."""

    CLEAR = "clear"
    BLURRED = "blurred"
    WALL_CONTACT = "wall_contact"  # red-out too
    FOULED = "fouled"  # a dirty lens, bubbles, or under water
    FROZEN = "frozen"
    NO_PICTURE = "no_picture"


def sharpness(detail: Detail) -> float:
    """How much fine detail the wall shows. It ranks clear frames of one scene, and has no unit."""
    fine = cv2.absdiff(detail.brightness, cv2.blur(detail.brightness, (3, 3)))
    return cv2.mean(cv2.min(fine, GLINT), detail.inside)[0]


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
