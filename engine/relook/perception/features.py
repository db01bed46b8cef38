"""What one frame shows, as plain data that can be saved."""

from dataclasses import dataclass

from relook.arrays import Floats
from relook.perception.field import FieldOfView
from relook.perception.motion import Motion
from relook.perception.outlines import Outline
from relook.perception.scene import SceneEstimate
from relook.perception.view import View
from relook.timing import FrameTiming


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FrameFeatures(FrameTiming):
    """All that tracking and the procedure are told about a frame. Positions are in its displayed pixels.

    A field added here is saved and replayed with no further code, if it is made of numbers, arrays and
    dataclasses. Give it a default, so that features saved without it still load.
    """

    index: int
    screen: tuple[int, int]  # the displayed frame's width and height
    field: FieldOfView
    view: View
    sharpness: float  # ranks clear frames of one scene, and has no unit
    motion: Motion | None  # since the frame before; None where it was lost
    detections: tuple[Outline, ...]  # best first, with those too weak to start a track
    still: bool = False  # the picture has not moved for a while, whatever it shows
    frozen_for: float = 0.0  # seconds for which the view has been FROZEN without a break
    scene: SceneEstimate | None = None  # the scene network's latest word
    scene_age: float = 0.0  # seconds since the frame that it is about
    may_be_clear: bool = False  # even if the view is judged unusable, that is too unsure to hide a polyp
    tool: bool = False  # whether an instrument is in view
    embeddings: tuple[Floats, ...] = ()  # of the first few detections, a few times a second

    def embedding_of(self, detection: Outline) -> Floats | None:
        """The appearance of one of `detections`, as a unit vector; None where it was not worked out."""
        pairs = zip(self.detections, self.embeddings, strict=False)
        return next((embedding for one, embedding in pairs if one is detection), None)
