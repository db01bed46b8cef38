"""Where something lies on the screen, or beyond it, as the scope moves on."""

import cmath
import math
from dataclasses import dataclass

from relook.findings.moment import Moment
from relook.perception.field import FieldOfView
from relook.perception.motion import Motion
from relook.perception.outlines import Outline
from relook.perception.view import View

DRIFT = 0.15  # of the distance travelled: a colon is not flat, and motion is estimated as if it were
BLIND_DRIFT = 0.5  # spans a second against the wall, where motion is hardly more than a guess
IDLE_DRIFT = 0.004  # spans a second otherwise: the wall itself moves
MAX_DOUBT = 0.6  # spans
CENTRED = 0.08  # spans from the middle; so near, there is no direction to turn


@dataclass(frozen=True)
class Place:
    centre: complex
    radius: float
    doubt: float = 0.0  # how far off it may be, in spans

    @classmethod
    def of(cls, outline: Outline) -> "Place":
        return cls(outline.centre, outline.radius)

    def moved(self, motion: Motion, doubt: float = 0.0) -> "Place":
        return Place(motion(self.centre), self.radius * abs(motion.turn), self.doubt + doubt)

    def followed(self, moment: Moment) -> "Place | None":
        """Where it is one frame later; None once that cannot be known."""
        if moment.motion is None or moment.view is View.NO_PICTURE:
            return None
        travel = abs(moment.motion(self.centre) - self.centre) / moment.field.span
        drift = BLIND_DRIFT if moment.view is View.WALL_CONTACT else IDLE_DRIFT
        place = self.moved(moment.motion, DRIFT * travel + drift * moment.gap)
        return place if place.doubt <= MAX_DOUBT else None

    def is_at_rim(self, field: FieldOfView) -> bool:
        """Cut by it, or beyond it."""
        return field.depth(self.centre) * field.span < self.radius / 2

    def clock(self, field: FieldOfView) -> int | None:
        """The direction as endoscopists say it: 12 is up, 3 is right."""
        offset = self.centre - field.centre
        if abs(offset) < max(CENTRED, self.doubt) * field.span:
            return None
        return round(cmath.phase(offset * 1j) / math.tau * 12) % 12 or 12
