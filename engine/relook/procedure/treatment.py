"""A polypectomy, which lasts until the scope has left its place."""

import math
from collections import deque

from relook.perception.features import FrameFeatures
from relook.perception.requests import Pictures, Similarity, WallMatch
from relook.perception.view import View
from relook.thresholds import RuleSettings
from relook.timing import INSTANT
from relook.tracking.place import Place


class TreatmentSite:
    """Follows the treated place by camera motion, and finds it again by its wall.

    With no place given, it is the middle of the next clear view.
    """

    def __init__(self, place: Place | None, pictures: Pictures, rules: RuleSettings) -> None:
        self._place, self._radius = place, place.radius if place else 0.0
        self._pictures, self._rules = pictures, rules
        # Only recent views: treatment changes the place, so old ones no longer match.
        self._keyframes: deque[tuple[FrameFeatures, Place]] = deque(maxlen=rules.alerts.keyframes)
        self._away, self._looked_at = 0.0, -math.inf

    def update(self, frame: FrameFeatures) -> bool:
        """Take the next frame. Returns whether the scope has left for good."""
        self._place = self._place and self._place.followed(frame, self._rules.tracking)
        if frame.view is View.CLEAR and frame.is_after(self._looked_at, self._rules.alerts.keyframe_every):
            self._looked_at = frame.time
            self._place = self._place or self._find(frame)
            if self._place and self._is_in_view(frame):
                self._keyframes.append((frame, Place(self._place.centre, self._place.radius)))
        if self._is_in_view(frame):
            self._away = 0.0
        elif frame.view in (View.CLEAR, View.NO_PICTURE):
            self._away += frame.step
        return self._away >= self._rules.alerts.left_after - INSTANT

    def _is_in_view(self, frame: FrameFeatures) -> bool:
        place, zoom = self._place, self._rules.alerts.max_zoom
        return bool(
            place and frame.field.depth(place.centre) > 0 and 1 / zoom < place.radius / self._radius < zoom
        )

    def _find(self, frame: FrameFeatures) -> Place | None:
        if not self._keyframes:
            self._radius = frame.field.span / 10
            return Place(frame.field.centre, self._radius)
        for view, place in reversed(self._keyframes):
            if motion := self._pictures.answer(WallMatch(view, frame)):
                return place.moved(motion)
        alike = (
            place
            for view, place in self._keyframes
            if self._pictures.answer(Similarity.of_views(view, frame)) >= self._rules.alerts.same_view
        )
        return next(alike, None)
