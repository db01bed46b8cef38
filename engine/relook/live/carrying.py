"""The picture does not wait for its analysis, so outlines from an earlier frame are moved onto it."""

from dataclasses import replace

from relook.perception.detail import SIDE, Detail
from relook.perception.field import FieldOfView
from relook.perception.motion import MotionEstimator
from relook.perception.outlines import Outline
from relook.video.frame import Frame

OLDEST_OUTLINE = 0.12  # seconds


def carried(
    outlines: tuple[Outline, ...], field: FieldOfView, analysed: Frame, shown: Frame
) -> tuple[Outline, ...]:
    """None are drawn where it is not known where they went."""
    if not outlines or shown.index == analysed.index:
        return outlines
    if shown.time - analysed.time > OLDEST_OUTLINE or shown.width != analysed.width:
        return ()
    estimator = MotionEstimator()
    _, motion = (
        estimator.update(Detail.of(f.part(field.box, SIDE, SIDE), field), field) for f in (analysed, shown)
    )
    return (
        tuple(replace(outline, points=motion.moved(outline.points)) for outline in outlines) if motion else ()
    )
