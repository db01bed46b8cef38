"""Overlap between outlines and masks, at any threshold and by the papers' protocol."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from relook.arrays import Floats, Image
from relook.perception.outlines import Outline, fill_outlines

MIN_SCORE, MAX_THRESHOLD = 0.02, 0.999  # a higher one would be quiet only by finding nothing
HIT_DICE = 0.2  # with less overlap than this, the outline is on something else


class Overlap(NamedTuple):
    dice: float
    iou: float
    precision: float
    recall: float

    @classmethod
    def of(cls, predicted: Floats | int, both: Floats | int, true: int) -> "Overlap":
        """From pixel counts; arrays of counts are averaged. Nothing against nothing is a perfect match."""

        def share(part: Floats | int, whole: Floats | int) -> float:
            empty = np.equal(predicted, 0) & (true == 0)
            return float(np.mean(np.where(empty, 1, part / np.maximum(whole, 1))))

        union = predicted + true - both
        return cls(
            share(2 * both, predicted + true), share(both, union), share(both, predicted), share(both, true)
        )

    @classmethod
    def between(cls, drawn: Image, truth: Image) -> "Overlap":
        """Of two masks."""
        return cls.of(*(int(np.count_nonzero(mask)) for mask in (drawn, np.logical_and(drawn, truth), truth)))

    @classmethod
    def mean(cls, overlaps: list["Overlap"]) -> "Overlap":
        return cls(*np.mean(overlaps, 0).tolist())


@dataclass(frozen=True)
class FrameScore:
    """One frame's pixel counts as each of its outlines is let in, best first."""

    true: int
    scores: tuple[float, ...]
    counts: tuple[tuple[int, int], ...]  # outlined pixels, and those of them on the polyp

    @classmethod
    def of(cls, outlines: list[Outline], truth: Image) -> "FrameScore":
        drawn, counts = np.zeros_like(truth), [(0, 0)]
        for outline in outlines:
            drawn |= fill_outlines([outline], *truth.shape[::-1])
            counts.append((cv2.countNonZero(drawn), cv2.countNonZero(cv2.bitwise_and(drawn, truth))))
        return cls(cv2.countNonZero(truth), tuple(outline.score for outline in outlines), tuple(counts))

    @classmethod
    def of_mask(cls, drawn: Image, truth: Image) -> "FrameScore":
        counts = int(drawn.sum()), int((drawn & (truth > 0)).sum())
        return cls(cv2.countNonZero(truth), (1.0,) if drawn.any() else (), ((0, 0), counts))

    @property
    def peak(self) -> float:
        return max(self.scores, default=0.0)

    def overlap(self, threshold: float) -> Overlap:
        return Overlap.of(*self.counts[sum(score >= threshold for score in self.scores)], self.true)


def paper_overlap(chances: Floats, truth: Image) -> Overlap:
    """The papers' protocol: stretch the map to 0..1, then average over 256 thresholds.

    Stretching makes every frame show a polyp, so it is done here and nowhere else.
    """
    low, high = float(chances.min()), float(chances.max())
    levels = ((chances - low) * (255 / max(high - low, 1e-12)) + 1e-3).astype(np.uint8)
    predicted, both = (
        np.bincount(pixels, minlength=256)[::-1].cumsum() for pixels in (levels.ravel(), levels[truth > 0])
    )
    return Overlap.of(predicted, both, cv2.countNonZero(truth))


def boundary_error(drawn: Image, truth: Image) -> float:
    """The mean distance in pixels from each mask's edge to the other's. Neither may be empty."""
    x, y, w, h = cv2.boundingRect(cv2.bitwise_or(drawn, truth))
    masks = (np.pad(mask[y : y + h, x : x + w], 1) for mask in (drawn, truth))
    edges = [mask > cv2.erode(mask, np.ones((3, 3), np.uint8)) for mask in masks]
    away = [
        cv2.distanceTransform((~edge).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE) for edge in edges
    ]
    return float(np.concatenate([away[0][edges[1]], away[1][edges[0]]]).mean())


def outlined_share(frames: list[FrameScore], threshold: float) -> float:
    return float(np.mean([frame.peak >= threshold for frame in frames]))


def mean_dice(frames: list[FrameScore], threshold: float) -> float:
    return float(np.mean([frame.overlap(threshold).dice for frame in frames]))


def found_share(frames: list[FrameScore], threshold: float) -> float:
    return float(np.mean([frame.overlap(threshold).dice >= HIT_DICE for frame in frames]))


def quiet_threshold(polyp_free: list[FrameScore], allowed_share: float) -> float:
    """The threshold at which at most this share of polyp-free frames has an outline."""
    peaks = [1.0, *sorted((frame.peak for frame in polyp_free), reverse=True), 0.0]
    allowed = int(allowed_share * len(polyp_free))
    return min(max((peaks[allowed] + peaks[allowed + 1]) / 2, MIN_SCORE), MAX_THRESHOLD)
