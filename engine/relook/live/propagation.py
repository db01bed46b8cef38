"""The picture does not wait for its analysis, so outlines from an earlier frame are moved onto it."""

from dataclasses import replace

from relook.perception.detail import SIDE, Detail
from relook.perception.field import FieldOfView
from relook.perception.motion import MotionEstimator
from relook.perception.outlines import Outline
from relook.timing import OLDEST_OUTLINE
from relook.video.frame import Frame


def propagate_outlines(
    outlines: tuple[Outline, ...], field: FieldOfView, analysed: Frame, shown: Frame
) -> tuple[Outline, ...]:
    """Move outlines from the analysed frame to the shown one. Where that motion is lost, none are left."""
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
