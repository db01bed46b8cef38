"""Camera motion: how the wall moved across the screen, as a shift, a roll and a zoom."""

import cmath
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from relook.arrays import Floats, Image
from relook.perception.detail import SIDE, Detail
from relook.perception.field import FieldOfView

GRID = 7  # points a side; more follow the wall better and cost more
WINDOW = (15, 15)


@dataclass(frozen=True)
class MotionSettings:
    """When camera motion is trusted. Stricter values lose it more often, and are wrong less often."""

    ransac_tolerance: float = 0.016  # spans; loose, because near folds move faster than far wall
    min_inliers: float = 0.3  # share of the points
    min_correlation: float = 0.25  # of the two pictures, once aligned


SETTINGS = MotionSettings()

_STEPS = np.linspace(0.14 * SIDE, 0.86 * SIDE, GRID, dtype=np.float32)
_POINTS = np.stack(np.meshgrid(_STEPS, _STEPS), -1).reshape(-1, 2)
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.05)


@dataclass(frozen=True)
class Motion:
    """A similarity transform. Call it with a point of the displayed frame, x + iy, for where that went."""

    scale: float = 1.0
    angle: float = 0.0  # radians, clockwise on the screen
    shift: complex = 0j  # pixels, applied last

    @classmethod
    def fitted(cls, before: Floats, after: Floats, tolerance: float) -> tuple["Motion", Floats]:
        """The motion on which most pairs of points agree, by RANSAC, and where those ended up."""
        if len(before) < 3:
            return cls(), after[:0]
        matrix, inliers = cv2.estimateAffinePartial2D(before, after, ransacReprojThreshold=tolerance)
        if matrix is None or not 0.2 < abs(rotation := complex(*matrix[:, 0])) < 5:
            return cls(), after[:0]
        return cls(*cmath.polar(rotation), complex(*matrix[:, 2])), after[inliers.ravel() > 0]

    def __call__(self, point: complex) -> complex:
        """Move one point."""
        return self._rotation * point + self.shift

    def moved(self, points: Floats) -> Floats:
        """Move an n x 2 array of points."""
        return points @ self._matrix[:2, :2].T + self._matrix[:2, 2]

    def between_pictures(self, before: FieldOfView, after: FieldOfView, side: int) -> Floats:
        """As an affine warp from one square picture of a field to another."""
        return (_placement(after, side)[1] @ self._matrix @ _placement(before, side)[0])[:2]

    @cached_property
    def _rotation(self) -> complex:
        return cmath.rect(self.scale, self.angle)

    @cached_property
    def _matrix(self) -> Floats:
        cos, sin = self._rotation.real, self._rotation.imag
        return np.array([[cos, -sin, self.shift.real], [sin, cos, self.shift.imag], [0, 0, 1]])


@lru_cache(maxsize=8)
def _placement(field: FieldOfView, side: int) -> tuple[Floats, Floats]:
    """From the picture to the screen, and back."""
    (across, down), (left, top) = field.size / side, field.to_screen(np.zeros(2), side)
    matrix = np.array([[across, 0, left], [0, down, top], [0, 0, 1]])
    return matrix, np.linalg.inv(matrix)


def aligned_correlation(before: Image, after: Image, warp: Floats) -> float:
    """The correlation of two levelled pictures where they overlap, once the first is warped."""
    moved = cv2.warpAffine(before, warp, after.shape[::-1], borderValue=(128,)).astype(np.float32) - 128
    other = np.where(moved == 0, 0, after.astype(np.float32) - 128)
    return float(np.vdot(moved, other) / (np.linalg.norm(moved) * np.linalg.norm(other) + 1e-6))


class MotionEstimator:
    """Fits the motion to sparse optical flow. Call `update` with each frame, in order."""

    def __init__(self) -> None:
        self._before: tuple[Image, FieldOfView] | None = None

    def update(self, detail: Detail, field: FieldOfView) -> Motion | None:
        """The motion since the last frame, or None when the two cannot be told to show one place."""
        now = detail.levelled
        previous, self._before = self._before, (now, field)
        if previous is None:
            return None
        before, field_before = previous
        if field_before is not field:
            refit = Motion().between_pictures(field_before, field, SIDE)
            before = cv2.warpAffine(before, refit, (SIDE, SIDE), borderValue=(128,))

        after, followed, _ = cv2.calcOpticalFlowPyrLK(
            before, now, _POINTS, _POINTS.copy(), winSize=WINDOW, maxLevel=3, criteria=_STOP
        )
        pairs = (field.to_screen(points[followed.ravel() > 0], SIDE) for points in (_POINTS, after))
        motion, inliers = Motion.fitted(next(pairs), next(pairs), SETTINGS.ransac_tolerance * field.span)
        if len(inliers) < SETTINGS.min_inliers * len(_POINTS):
            return None
        correlation = aligned_correlation(before, now, motion.between_pictures(field, field, SIDE))
        return motion if correlation >= SETTINGS.min_correlation else None
