"""The caecum and the preparation, each judged over some seconds of the scene network's estimates."""

import enum
import math
from dataclasses import dataclass

from relook.perception.features import FrameFeatures
from relook.perception.view import View
from relook.timing import INSTANT


@dataclass(frozen=True)
class LandmarkSettings:
    """When the caecum counts as reached, and the preparation as adequate. Times are seconds of video."""

    caecum: float = 0.95  # the probability from which a view shows it
    caecum_likely_after: float = 1.0  # then the window offers to start the withdrawal
    caecum_offered_for: float = 15.0  # since it was last seen
    caecum_sure_after: float = 3.0  # then a recording's withdrawal starts, as an estimate
    adequate_preparation: float = 0.7  # the mean probability that counts as adequate
    preparation_over: float = 3.0  # how far that mean mostly reaches back


SETTINGS = LandmarkSettings()


class Preparation(enum.StrEnum):
    """How clean the bowel is. Adequate is a Boston score of 2 or 3."""

    ADEQUATE = "adequate"
    INADEQUATE = "inadequate"


class CaecumDetector:
    """Weighs the seconds of clear view that show the caecum against those that do not.

    Attributes:
        is_likely: Whether it was seen just now, for long enough to offer the withdrawal's start.
        is_sure: Whether it is being seen, for long enough to start the withdrawal unasked.
    """

    def __init__(self) -> None:
        self._evidence, self._seen_at = 0.0, -math.inf
        self.is_likely = self.is_sure = False

    def update(self, frame: FrameFeatures) -> None:
        """Take the next frame."""
        if frame.scene and frame.view is View.CLEAR and not frame.tool:
            shows_it = frame.scene.caecum >= SETTINGS.caecum
            evidence = self._evidence + (frame.step if shows_it else -frame.step)
            self._evidence = min(max(evidence, 0), SETTINGS.caecum_sure_after)
            if shows_it and self._evidence >= SETTINGS.caecum_likely_after - INSTANT:
                self._seen_at = frame.time
        self.is_likely = not frame.is_after(self._seen_at, SETTINGS.caecum_offered_for)
        self.is_sure = self._evidence >= SETTINGS.caecum_sure_after - INSTANT


class PreparationGrader:
    """Averages the estimates of the last few seconds in which the wall or its stool could be seen.

    Attributes:
        grade: None before the first such view, and outside the body.
    """

    def __init__(self) -> None:
        self._adequate, self._seconds = 0.0, 0.0
        self.grade: Preparation | None = None

    def update(self, frame: FrameFeatures) -> None:
        """Take the next frame."""
        if frame.view is View.NO_PICTURE:
            self.grade = None
        elif frame.scene and frame.step and frame.view in (View.CLEAR, View.FOULED):
            self._seconds = max(min(self._seconds + frame.step, SETTINGS.preparation_over), frame.step)
            self._adequate += (frame.scene.adequate_preparation - self._adequate) * frame.step / self._seconds
            is_adequate = self._adequate >= SETTINGS.adequate_preparation
            self.grade = Preparation.ADEQUATE if is_adequate else Preparation.INADEQUATE
