"""Image matching: SIFT for two views of one place, and correlation for two views of one spot."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from relook.arrays import Floats, Image
from relook.perception.detail import SIDE, Detail
from relook.perception.field import FieldOfView
from relook.perception.motion import Motion, aligned_correlation


@dataclass(frozen=True)
class MatchingSettings:
    """When two views match. Laxer values know more places again, and may take one for another."""

    keypoints: int = 400  # in a picture, at most
    ratio_test: float = 0.88  # a match's distance, as a share of the runner-up's
    ransac_tolerance: float = 0.025  # spans
    min_inliers: int = 5  # enough if the aligned pictures correlate too
    sure_inliers: int = 9  # enough alone if they are spread out; unrelated pictures reach 6
    min_correlation: float = 0.25  # unrelated pictures reach 0.08, and more with lettering
    standing_still: float = 0.01  # spans; a match that moved less may be lettering
    beyond_lettering: float = 0.17  # spans from the rim, where lettering seldom reaches
    min_spread: float = 0.05  # spans, as the deviation of the inliers along their narrow axis
    inner_ring: float = 0.5  # of a polar patch, in the spot's radii
    outer_ring: float = 5.0  # likewise
    min_shared: float = 0.25  # of two patches; slivers at the rim correlate by chance
    max_zoom: int = 3  # rings between two patches: about a third
    max_roll: int = 5  # spokes between two patches: about 40 degrees


SETTINGS = MatchingSettings()
RINGS, SPOKES = 24, 48  # the size of a polar patch


@dataclass(frozen=True, eq=False)
class Descriptors:
    """A square picture of the field. Its costly descriptors are made when first compared."""

    picture: Image
    field: FieldOfView

    def find_in(self, later: "Descriptors") -> Motion | None:
        """The motion that brings this view onto the later one; None unless they surely share some wall."""
        (points, descriptors), (later_points, later_descriptors) = self._keypoints, later._keypoints
        if min(len(points), len(later_points)) < SETTINGS.min_inliers:
            return None
        # One match for each later point: many onto one would agree on a collapse.
        pairs = {
            best.trainIdx: best.queryIdx
            for best, runner_up in cv2.BFMatcher().knnMatch(descriptors, later_descriptors, 2)
            if best.distance < SETTINGS.ratio_test * runner_up.distance
        }
        before, after = points[list(pairs.values())], later_points[list(pairs)]
        span = later.field.span
        moved = np.hypot(*(after - before).T) > SETTINGS.standing_still * span
        # Lettering laid over the picture matches itself anywhere in the colon, and may outvote the wall.
        for chosen in (np.ones_like(moved), moved):
            motion, inliers = Motion.fitted(before[chosen], after[chosen], SETTINGS.ransac_tolerance * span)
            if len(inliers) < SETTINGS.min_inliers:
                return None
            warp = motion.between_pictures(self.field, later.field, SIDE)
            if (
                _spread_over(inliers, later.field)
                or aligned_correlation(self._levelled, later._levelled, warp) >= SETTINGS.min_correlation
            ):
                return motion
        return None

    def patch(self, centre: complex, radius: float) -> "PolarPatch":
        """A spot of this radius and the wall around it. Both arguments are in the frame's pixels."""
        radii = radius * np.geomspace(SETTINGS.inner_ring, SETTINGS.outer_ring, RINGS)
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
        finder = cv2.SIFT.create(SETTINGS.keypoints, contrastThreshold=0.01)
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
        scores[_correlated(self.known, other.known) < SETTINGS.min_shared * self.known.size] = 0
        return float(
            scores[
                np.ix_(
                    range(-SETTINGS.max_zoom, SETTINGS.max_zoom + 1),
                    range(-SETTINGS.max_roll, SETTINGS.max_roll + 1),
                )
            ].max()
        )


def _spread_over(points: Floats, field: FieldOfView) -> bool:
    """Whether enough of them lie across the middle of the field, as lettering does not."""
    inner = np.array([point for point in points if field.depth(complex(*point)) >= SETTINGS.beyond_lettering])
    return (
        len(points) >= SETTINGS.sure_inliers
        and len(inner) >= SETTINGS.min_inliers
        and np.linalg.eigvalsh(np.cov(inner.T))[0] >= (SETTINGS.min_spread * field.span) ** 2
    )


def _blurred(rings: Floats) -> Floats:
    lap = SPOKES // 4
    return cv2.GaussianBlur(np.pad(rings, ((0, 0), (lap, lap)), mode="wrap"), (0, 0), 4)[:, lap:-lap]


def _correlated(first: Floats, second: Floats) -> Floats:
    shape = (RINGS + 2 * SETTINGS.max_zoom + 2, SPOKES)  # spokes wrap around; rings must not
    return np.fft.irfft2(np.fft.rfft2(first, shape) * np.fft.rfft2(second, shape).conj(), shape)
