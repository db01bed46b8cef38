"""Where something lies on the screen, or beyond it, as the scope moves on."""

import cmath
import math
from dataclasses import dataclass

from relook.perception.features import FrameFeatures
from relook.perception.field import FieldOfView
from relook.perception.motion import Motion
from relook.perception.view import View
from relook.thresholds import TrackingSettings

CENTRED = 0.08  # spans from the middle; so near, there is no direction to turn


@dataclass(frozen=True)
class Place:
    """A circle in the frame's pixels, with its centre as x + iy."""

    centre: complex
    radius: float
    uncertainty: float = 0.0  # how far off it may be, in spans

    def moved(self, motion: Motion, uncertainty: float = 0.0) -> "Place":
        """Where a motion takes it, with that much more uncertainty."""
        return Place(motion(self.centre), self.radius * motion.scale, self.uncertainty + uncertainty)

    def followed(self, frame: FrameFeatures, settings: TrackingSettings) -> "Place | None":
        """Where it is one frame later; None once that cannot be known."""
        if frame.motion is None or frame.view is View.NO_PICTURE:
            return None
        travel = abs(frame.motion(self.centre) - self.centre) / frame.field.span
        drift = settings.blind_drift if frame.view is View.WALL_CONTACT else settings.idle_drift
        place = self.moved(frame.motion, settings.travel_drift * travel + drift * frame.gap)
        return place if place.uncertainty <= settings.max_uncertainty else None

    def is_at_rim(self, field: FieldOfView) -> bool:
        """Whether the rim cuts it, or it lies beyond."""
        return field.depth(self.centre) * field.span < self.radius / 2

    def clock(self, field: FieldOfView) -> int | None:
        """The direction as endoscopists say it: 12 is up, 3 is right."""
        offset = self.centre - field.centre
        if abs(offset) < max(CENTRED, self.uncertainty) * field.span:
            return None
        return round(cmath.phase(offset * 1j) / math.tau * 12) % 12 or 12
