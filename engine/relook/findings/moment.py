"""All that the logic is told about one frame."""

from dataclasses import dataclass

from relook.perception.field import FieldOfView
from relook.perception.motion import Motion
from relook.perception.outlines import Outline
from relook.perception.recognition import Appearance
from relook.perception.thumbnail import Thumbnail
from relook.perception.view import View
from relook.timing import INSTANT as INSTANT
from relook.timing import FrameTiming

DELIBERATE_FREEZE = 0.6  # seconds of frozen view; a recorder that stutters repeats a frame for less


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
    interval: float = 0.0

    @property
    def timing(self) -> FrameTiming:
        return FrameTiming(self.time, self.gap, self.interval)

    @property
    def step(self) -> float:
        return self.timing.step

    def is_after(self, start: float, seconds: float) -> bool:
        return self.time - start >= seconds - INSTANT
