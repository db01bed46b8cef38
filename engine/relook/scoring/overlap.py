"""Overlap between outlines and ground truth in one picture, at any score threshold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from relook.arrays import Floats, Image
from relook.perception.outlines import Outline, fill_outlines


class Overlap(NamedTuple):
    """The usual measures of a segmentation, each from 0 to 1."""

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

        return cls(
            dice=share(2 * both, predicted + true),
            iou=share(both, predicted + true - both),
            precision=share(both, predicted),
            recall=share(both, true),
        )

    @classmethod
    def between(cls, drawn: Image, truth: Image) -> "Overlap":
        """Of two masks."""
        return cls.of(*(int(np.count_nonzero(mask)) for mask in (drawn, np.logical_and(drawn, truth), truth)))

    @classmethod
    def mean(cls, overlaps: list["Overlap"]) -> "Overlap":
        """Each measure's mean."""
        return cls(*np.mean(overlaps, 0).tolist())


@dataclass(frozen=True, slots=True)
class FrameScore:
    """One frame's pixel counts as each of its outlines is let in, best first."""

    true: int
    scores: tuple[float, ...]
    counts: tuple[tuple[int, int], ...]  # outlined pixels, and those of them on the polyp

    @classmethod
    def of(cls, outlines: list[Outline], truth: Image) -> "FrameScore":
        """From outlines, best first, in the pixels of the mask `truth`."""
        masks = [fill_outlines([outline], *truth.shape[::-1]) for outline in outlines]
        return cls.of_masks(masks, [outline.score for outline in outlines], truth)

    @classmethod
    def of_mask(cls, drawn: Image, truth: Image) -> "FrameScore":
        """From one predicted mask, which has no score."""
        masks = [(drawn > 0).astype(np.uint8) * 255] if drawn.any() else []
        return cls.of_masks(masks, [1.0] * len(masks), truth)

    @classmethod
    def of_masks(cls, masks: Sequence[Image], scores: Sequence[float], truth: Image) -> "FrameScore":
        """From predicted masks of 0 and 255, best first."""
        drawn, counts = np.zeros_like(truth), [(0, 0)]
        for mask in masks:
            drawn |= mask
            counts.append((cv2.countNonZero(drawn), cv2.countNonZero(cv2.bitwise_and(drawn, truth))))
        return cls(cv2.countNonZero(truth), tuple(scores), tuple(counts))

    @property
    def peak(self) -> float:
        """The best outline's score, or 0."""
        return max(self.scores, default=0.0)

    def overlap(self, threshold: float = 0.0) -> Overlap:
        """Of the outlines that score at least `threshold`."""
        return Overlap.of(*self.counts[sum(score >= threshold for score in self.scores)], self.true)
