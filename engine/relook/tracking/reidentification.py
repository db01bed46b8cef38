"""Re-identification: whether a new track is a polyp that was seen before.

In doubt it is not: a finding too many costs a glance, and a wrong match silences a real polyp.
"""

import enum
import math
from dataclasses import dataclass

from relook.perception.requests import Pictures, Similarity, Spot
from relook.thresholds import ReidentificationSettings
from relook.tracking.place import Place
from relook.tracking.polyp import TrackedPolyp


class NoMatch(enum.Enum):
    """Why no earlier polyp is named."""

    NEW = "it is like none of them"
    NEAR_MISS = "a better frame may yet match it"


@dataclass(frozen=True)
class Reidentifier:
    """Matches by place, then by the wall around, then by appearance."""

    pictures: Pictures
    settings: ReidentificationSettings

    def match(self, here: Spot, polyps: list[TrackedPolyp], in_view: set[int]) -> TrackedPolyp | NoMatch:
        """Name the polyp at a new track's spot.

        Args:
            here: The track's detection in the present frame.
            polyps: The candidates, latest first.
            in_view: The ids of those that already have a detection in this frame.
        """
        settings, frame = self.settings, here.frame
        for polyp in sorted(polyps, key=lambda polyp: _distance(polyp.place, here)):
            place = polyp.place
            if place and polyp.id in in_view and _distance(place, here) <= place.radius + here.radius:
                return polyp  # one polyp, outlined in two pieces
            is_sure = place and place.uncertainty <= settings.sure_place and polyp.id not in in_view
            if place and is_sure and self._coincide(place, here):
                radii = place.radius, polyp.latest.radius, here.radius
                if max(radii) <= settings.max_resize * min(radii):
                    return polyp

        unplaced = []
        for polyp in (polyp for polyp in polyps if polyp.id not in in_view):
            if polyp.locate_by_wall(frame) is None:
                unplaced.append(polyp)
            elif any(self._coincide(place, here) for place in polyp.places_by_wall(frame)):
                return polyp

        margins = {
            polyp: max(self.pictures.answer(Similarity(here, then)) for then in polyp.sightings)
            - self._similarity_needed(polyp, here)
            for polyp in unplaced
            if not frame.is_after(polyp.last_seen, settings.similarity_lasts)
        }
        likeliest = max(margins, key=margins.__getitem__, default=None)
        if likeliest is None or margins[likeliest] < -settings.near_miss:
            return NoMatch.NEW
        return likeliest if margins[likeliest] >= 0 else NoMatch.NEAR_MISS

    def neighbours(self, here: Spot, polyps: list[TrackedPolyp]) -> list[int]:
        """The ids of the polyps that were lately seen right beside a spot."""
        reach = here.radius + self.settings.neighbour_distance * here.frame.field.span
        return [
            polyp.id
            for polyp in polyps
            if polyp.place
            and not here.frame.is_after(polyp.last_seen, self.settings.neighbour_seconds)
            and _distance(polyp.place, here) <= polyp.place.radius + reach
        ]

    def _similarity_needed(self, polyp: TrackedPolyp, here: Spot) -> float:
        settings, frame = self.settings, here.frame
        if polyp.place:
            return (
                settings.similarity_at_place
                if self._coincide(polyp.place, here)
                else settings.similarity_anywhere
            )
        is_near = any(
            _distance(then, here) <= settings.nearby_distance * frame.field.span for then in polyp.sightings
        )
        is_recent = not frame.is_after(polyp.last_seen, settings.nearby_seconds)
        return settings.similarity_nearby if is_near and is_recent else settings.similarity_anywhere

    def _coincide(self, place: Place, here: Spot) -> bool:
        slack = (place.uncertainty + self.settings.slack) * here.frame.field.span
        return _distance(place, here) <= max(place.radius, here.radius) + slack


def _distance(place: Place | Spot | None, here: Spot) -> float:
    return abs(place.centre - here.centre) if place else math.inf
