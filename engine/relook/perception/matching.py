"""Image matching: SIFT for two views of one place, and correlation for two views of one spot."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from relook.arrays import Floats, Image
from relook.perception.detail import SIDE, Detail
from relook.perception.field import FieldOfView
from relook.perception.motion import Motion, aligned_correlation

KEYPOINTS = 400
RATIO_TEST = 0.88  # a match counts when the runner-up is this much further
RANSAC_TOLERANCE = 0.025  # spans
# Unrelated pictures reach 6 inliers and a correlation of 0.08; more of both with lettering.
MIN_INLIERS, SURE_INLIERS, MIN_CORRELATION = 5, 9, 0.25
STANDING_STILL, BEYOND_LETTERING, MIN_SPREAD = 0.01, 0.17, 0.05  # spans

RINGS, SPOKES = 24, 48
INNER, OUTER = 0.5, 5.0  # in the polyp's radii
MIN_SHARED = 0.25  # of the rings; two slivers at the rim correlate by chance
MAX_ZOOM, MAX_ROLL = 3, 5  # in rings and spokes: about a third, and 40 degrees


@dataclass(frozen=True, eq=False)
class Descriptors:
    """A square picture of the field. Its costly descriptors are made when first compared."""

    picture: Image
    field: FieldOfView

    def find_in(self, later: "Descriptors") -> Motion | None:
        """The motion that brings this view onto the later one; None unless they surely share some wall."""
        (points, descriptors), (later_points, later_descriptors) = self._keypoints, later._keypoints
        if min(len(points), len(later_points)) < MIN_INLIERS:
            return None
        # One match for each later point: many onto one would agree on a collapse.
        pairs = {
            best.trainIdx: best.queryIdx
            for best, runner_up in cv2.BFMatcher().knnMatch(descriptors, later_descriptors, 2)
            if best.distance < RATIO_TEST * runner_up.distance
        }
        before, after = points[list(pairs.values())], later_points[list(pairs)]
        span = later.field.span
        moved = np.hypot(*(after - before).T) > STANDING_STILL * span
        # Lettering laid over the picture matches itself anywhere in the colon, and may outvote the wall.
        for chosen in (np.ones_like(moved), moved):
            motion, inliers = Motion.fitted(before[chosen], after[chosen], RANSAC_TOLERANCE * span)
            if len(inliers) < MIN_INLIERS:
                return None
            warp = motion.between_pictures(self.field, later.field, SIDE)
            if (
                _spread_over(inliers, later.field)
                or aligned_correlation(self._levelled, later._levelled, warp) >= MIN_CORRELATION
            ):
                return motion
        return None

    def patch(self, centre: complex, radius: float) -> "PolarPatch":
        """A spot of this radius and the wall around it. Both arguments are in the frame's pixels."""
        radii = radius * np.geomspace(INNER, OUTER, RINGS)
        points = centre + radii[:, None] * np.exp(2j * np.pi * np.arange(SPOKES) / SPOKES)
        cells = (np.stack([points.real, points.imag], -1) - self.field.origin) * (SIDE / self.field.size)
        across, down = (cells - 0.5).astype(np.float32).transpose(2, 0, 1).copy()
        detail = Detail.of(self.picture, self.field)
        without_glints = cv2.GaussianBlur(cv2.medianBlur(detail.brightness, 5), (0, 0), 1)
        rings, inside = (
            cv2.remap(layer, across, down, cv2.INTER_LINEAR) for layer in (without_glints, detail.inside)
        )
        return PolarPatch.of(rings, (inside == 255).astype(float))

    @cached_property
    def _levelled(self) -> Image:
        return Detail.of(self.picture, self.field).levelled

    @cached_property
    def _keypoints(self) -> tuple[Floats, Floats]:
        finder = cv2.SIFT.create(KEYPOINTS, contrastThreshold=0.01)
        found, descriptors = finder.detectAndCompute(self._levelled, self.field.mask_at(SIDE, SIDE))
        return self.field.to_screen(np.array([point.pt for point in found]).reshape(-1, 2), SIDE), descriptors


@dataclass(frozen=True, eq=False)
class PolarPatch:
    """A spot and the wall around it, in log-polar rings: there, a roll or a zoom is only a shift."""

    relief: Floats
    known: Floats  # 1 where a ring lies on the field

    @classmethod
    def of(cls, rings: Floats, known: Floats) -> "PolarPatch":
        """From the brightness sampled along rings, with the lighting taken out."""
        relief = (rings - _blurred(rings * known) / _blurred(known).clip(1e-3)) * known
        relief /= np.abs(relief) + 2 * np.abs(relief).sum() / max(known.sum(), 1) + 1e-6
        # Every polyp is a round bump; only what differs along a ring tells one from another.
        return cls(
            (relief - relief.sum(1, keepdims=True) / known.sum(1, keepdims=True).clip(1)) * known, known
        )

    def similarity(self, other: "PolarPatch") -> float:
        """Their correlation at the best roll and zoom.

        Coarser than `find_in`, so it survives a change of viewpoint, and is weaker evidence for that.
        """
        energy = _correlated(self.relief**2, other.known) * _correlated(self.known, other.relief**2)
        scores = _correlated(self.relief, other.relief) / np.sqrt(energy.clip(1))
        scores[_correlated(self.known, other.known) < MIN_SHARED * self.known.size] = 0
        return float(scores[np.ix_(range(-MAX_ZOOM, MAX_ZOOM + 1), range(-MAX_ROLL, MAX_ROLL + 1))].max())


def _spread_over(points: Floats, field: FieldOfView) -> bool:
    """Whether enough of them lie across the middle of the field, as lettering does not."""
    inner = np.array([point for point in points if field.depth(complex(*point)) >= BEYOND_LETTERING])
    return (
        len(points) >= SURE_INLIERS
        and len(inner) >= MIN_INLIERS
        and np.linalg.eigvalsh(np.cov(inner.T))[0] >= (MIN_SPREAD * field.span) ** 2
    )


def _blurred(rings: Floats) -> Floats:
    lap = SPOKES // 4
    return cv2.GaussianBlur(np.pad(rings, ((0, 0), (lap, lap)), mode="wrap"), (0, 0), 4)[:, lap:-lap]


def _correlated(first: Floats, second: Floats) -> Floats:
    shape = (RINGS + 2 * MAX_ZOOM + 2, SPOKES)  # spokes wrap around; rings must not
    return np.fft.irfft2(np.fft.rfft2(first, shape) * np.fft.rfft2(second, shape).conj(), shape)
