"""Lay one frame's outlines over its labels."""

from dataclasses import dataclass

import numpy as np

from relook.arrays import Image
from relook.labels.annotations import Annotation, Bounds, Size, bounds_of, fill_boxes, union
from relook.observation import Observation
from relook.perception.outlines import Outline, fill_outlines
from relook.scoring.overlap import FrameScore, Overlap
from relook.scoring.settings import SCORING


@dataclass(frozen=True, slots=True)
class Sighting:
    """One labelled polyp in one frame."""

    index: int
    time: float
    box: Bounds  # in pixels of the displayed frame
    area: float  # as a share of the frame
    track: str | None  # as the labels give it
    is_shown_well: bool  # in a clear view, and away from the rim
    hits: dict[int, float]  # the findings that are on it, each with its Dice


@dataclass(frozen=True, slots=True)
class FrameMatch:
    """How a labelled frame's outlines fit its labels."""

    dice: float  # of all its outlines with all its labels
    peak: float  # the best outline's score; 0 with none
    hit_up_to: float  # the highest threshold on scores that leaves it hit; 0 if it is not hit
    sightings: tuple[Sighting, ...]


NOTHING = FrameMatch(dice=1.0, peak=0.0, hit_up_to=0.0, sightings=())


def match_frame(observation: Observation, annotation: Annotation, stored: Size | None = None) -> FrameMatch:
    """Compare masks with masks, or boxes with boxes if a polyp has only a box.

    `stored` is the frame's size in its file, where that differs from the displayed one.
    """
    width, height = observation.screen
    scale = min(SCORING.canvas_side / max(width, height), 1)
    canvas = round(width * scale), round(height * scale)

    def comparable(mask: Image) -> Image:
        return fill_boxes([bounds_of(mask)], canvas) if annotation.has_boxes else mask

    instances = annotation.instances(observation.screen, canvas, stored)
    truths = [comparable(instance.mask) for instance in instances]
    outlines = sorted(observation.outlines, key=lambda outline: -outline.score)
    drawn = [comparable(fill_outlines([Outline(one.points * scale, one.score)], *canvas)) for one in outlines]
    if not truths and not drawn:  # most frames of a procedure
        return NOTHING
    by_finding: dict[int, Image] = {}
    for outline, mask in zip(outlines, drawn, strict=True):
        if outline.finding is not None:
            by_finding[outline.finding] = mask | by_finding.get(outline.finding, 0)

    sightings = []
    for instance, truth in zip(instances, truths, strict=True):
        left, top, right, bottom = (edge / scale for edge in bounds_of(truth))
        depth = observation.field.depth(complex(left + right, top + bottom) / 2)
        overlaps = {finding: Overlap.between(mask, truth).dice for finding, mask in by_finding.items()}
        sightings.append(
            Sighting(
                index=observation.index,
                time=observation.time,
                box=(left, top, right, bottom),
                area=np.count_nonzero(truth) / truth.size,
                track=instance.track,
                is_shown_well=observation.view in ("clear", "frozen") and depth >= SCORING.rim_margin,
                hits={finding: dice for finding, dice in overlaps.items() if dice >= SCORING.hit_dice},
            )
        )
    score = FrameScore.of_masks(drawn, [outline.score for outline in outlines], union(truths, canvas))
    dice = score.overlap().dice
    hitting = (one for one in score.scores if min(dice, score.overlap(one).dice) >= SCORING.hit_dice)
    return FrameMatch(
        dice=dice, peak=score.peak, hit_up_to=max(hitting, default=0.0), sightings=tuple(sightings)
    )
