"""Overlap between outlines and masks, at any threshold and by the papers' protocol."""

import cv2
import numpy as np

from relook.arrays import Floats, Image
from relook.labels.annotations import fill_boxes
from relook.scoring.overlap import FrameScore, Overlap
from relook.scoring.settings import SCORING

MIN_SCORE, MAX_THRESHOLD = 0.02, 0.999  # a higher one would be quiet only by finding nothing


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


def box_dice(drawn: Image, boxes: Image) -> float:
    """The Dice of the boxes around a mask's blobs with a mask of filled boxes."""
    blobs = cv2.connectedComponentsWithStats(drawn)[2][1:].tolist()
    around = fill_boxes([(x, y, x + w, y + h) for x, y, w, h, _ in blobs], (drawn.shape[1], drawn.shape[0]))
    return Overlap.between(around, boxes).dice


def outlined_share(frames: list[FrameScore], threshold: float) -> float:
    """The share of frames with any outline."""
    return float(np.mean([frame.peak >= threshold for frame in frames]))


def mean_dice(frames: list[FrameScore], threshold: float) -> float:
    """Over the frames, each counting the same."""
    return float(np.mean([frame.overlap(threshold).dice for frame in frames]))


def found_share(frames: list[FrameScore], threshold: float) -> float:
    """The share of frames that are hit, as `relook score` counts it."""
    return float(np.mean([frame.overlap(threshold).dice >= SCORING.hit_dice for frame in frames]))


def quiet_threshold(polyp_free: list[FrameScore], allowed_share: float) -> float:
    """The threshold at which at most this share of polyp-free frames has an outline."""
    peaks = [1.0, *sorted((frame.peak for frame in polyp_free), reverse=True), 0.0]
    allowed = int(allowed_share * len(polyp_free))
    return min(max((peaks[allowed] + peaks[allowed + 1]) / 2, MIN_SCORE), MAX_THRESHOLD)
