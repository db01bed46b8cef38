"""A polypectomy, which lasts until the scope has left its place."""

from collections import deque

from relook.findings.moment import INSTANT, Moment
from relook.findings.place import Place
from relook.findings.polyp import Sighting
from relook.findings.stretches import is_same_view
from relook.perception.view import View

LEFT_AFTER = 8.0  # seconds elsewhere; a snare or a bleed can hide the place for several
LOOK_EVERY = 0.5  # seconds
REMEMBERED = 3  # recent views; treatment changes the place, so old ones no longer match
MAX_ZOOM = 4.0  # beyond that, the scope has gone along the colon


class Treatment:
    def __init__(self, place: Place | None) -> None:
        """With no place given, it is the middle of the next clear view."""
        self._place, self._radius = place, place.radius if place else 0.0
        self._views: deque[Sighting] = deque(maxlen=REMEMBERED)
        self._away, self._looked_at = 0.0, -LOOK_EVERY

    def is_over(self, moment: Moment) -> bool:
        """Call with each frame."""
        self._place = self._place and self._place.followed(moment)
        if moment.view is View.CLEAR and moment.is_after(self._looked_at, LOOK_EVERY):
            self._looked_at = moment.time
            self._place = self._place or self._find(moment)
            if self._place and self._is_here(moment):
                place = Place(self._place.centre, self._place.radius)
                self._views.append(Sighting(moment.appearance, place, moment.time))
        if self._is_here(moment):
            self._away = 0.0
        elif moment.view in (View.CLEAR, View.NO_PICTURE):
            self._away += moment.step
        return self._away >= LEFT_AFTER - INSTANT

    def _is_here(self, moment: Moment) -> bool:
        place = self._place
        return bool(
            place
            and moment.field.depth(place.centre) > 0
            and 1 / MAX_ZOOM < place.radius / self._radius < MAX_ZOOM
        )

    def _find(self, moment: Moment) -> Place | None:
        if not self._views:
            self._radius = moment.field.span / 10
            return Place(moment.field.centre, self._radius)
        for then in reversed(self._views):
            if motion := then.appearance.find_in(moment.appearance):
                return then.place.moved(motion)
        return next((v.place for v in self._views if is_same_view(v.appearance, moment.appearance)), None)
