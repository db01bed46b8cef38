"""All that the logic is told about one frame."""

from dataclasses import dataclass

from relook.perception.field import FieldOfView
from relook.perception.motion import Motion
from relook.perception.outlines import Outline
from relook.perception.recognition import Appearance
from relook.perception.thumbnail import Thumbnail
from relook.perception.view import View

LONGEST_STEP = 0.25  # seconds; a frame vouches for no more time than this
RECORDING_GAP = 1.5  # seconds between frames; longer is a pause in the recording
INSTANT = 1e-3  # timestamps are rounded, so durations are compared with this much grace


@dataclass(frozen=True)
class Moment:
    time: float
    gap: float  # seconds since the frame before
    field: FieldOfView
    view: View
    crispness: float
    motion: Motion | None  # since the frame before; None where it was lost
    outlines: list[Outline]  # weak ones too
    appearance: Appearance
    portrait: Thumbnail

    @property
    def step(self) -> float:
        return min(self.gap, LONGEST_STEP)

    def is_after(self, start: float, seconds: float) -> bool:
        return self.time - start >= seconds - INSTANT
