"""Re-identification: whether a new track is a polyp that was seen before.

In doubt it is not: a finding too many costs a glance, and a wrong match silences a real polyp.
"""

import enum
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from relook.arrays import Floats
from relook.perception.features import FrameFeatures
from relook.perception.outlines import Outline
from relook.perception.requests import Pictures, Similarity, Spot
from relook.perception.view import View
from relook.thresholds import ReidentificationSettings
from relook.timing import INSTANT
from relook.tracking.place import Place
from relook.tracking.polyp import TrackedPolyp
from relook.tracking.tracks import Track


class NoMatch(enum.Enum):
    """Why no earlier polyp is named."""

    NEW = "it is like none of them"
    NEAR_MISS = "a better frame may yet match it"


@dataclass(frozen=True)
class Reidentifier:
    """Matches by place, then by the wall around, then by appearance."""

    pictures: Pictures
    settings: ReidentificationSettings
    is_examined: Callable[[int], bool]  # by a finding's id

    def match(
        self, here: Spot, outline: Outline, polyps: list[TrackedPolyp], in_view: dict[int, Track]
    ) -> TrackedPolyp | NoMatch:
        """Name the polyp at a new track's spot.

        Args:
            here: The track's detection in the present frame.
            outline: That detection's outline.
            polyps: The candidates, latest first.
            in_view: By id, the tracks of those that already have a detection in this frame.
        """
        settings, frame = self.settings, here.frame
        nearest_first = sorted(polyps, key=lambda polyp: _distance(polyp.place, here))
        for polyp in nearest_first:
            place, track = polyp.place, in_view.get(polyp.id)
            if track and self.touch(track.outline, outline, frame.field.span):
                return polyp  # one polyp, outlined in two pieces
            is_sure = place and place.uncertainty <= settings.sure_place and not track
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
            elif not _is_apart(polyp.place, here):  # the wall lies at another depth, and moves differently
                unplaced.append(polyp)

        for polyp in nearest_first:
            is_outlined = polyp.id in in_view and in_view[polyp.id].is_strong
            if not is_outlined and self._lies_on(polyp, here) and self.is_examined(polyp.id):
                return polyp  # a closer view of it, or its stalk or wound

        embedding = frame.embedding_of(outline)
        margins = {
            polyp: self._margin(polyp, here, embedding)
            for polyp in unplaced
            if not frame.is_after(polyp.last_seen, settings.similarity_lasts)
        }
        likeliest = max(margins, key=margins.__getitem__, default=None)
        if likeliest is None or margins[likeliest] < -settings.near_miss:
            return NoMatch.NEW
        return likeliest if margins[likeliest] >= 0 else NoMatch.NEAR_MISS

    def touch(self, first: Outline, second: Outline, span: float) -> bool:
        """Whether two outlines of one frame are so close that they are pieces of one polyp."""
        gap = np.linalg.norm(first.points[:, None] - second.points, axis=2).min()
        return bool(gap <= self.settings.touching * span)

    def is_at_same_wall(self, seen: TrackedPolyp, other: TrackedPolyp) -> bool:
        """Whether the wall around a polyp that is in view now puts another finding just there."""
        here = seen.latest
        return any(
            self._coincide(place, here) and self._is_same_size(place, here)
            for place in other.places_by_wall(here.frame, other.gallery)
        )

    def looks_same(self, seen: TrackedPolyp, other: TrackedPolyp) -> bool:
        """Whether a polyp in view is very like a recent finding that is not known to be elsewhere."""
        here, settings = seen.latest, self.settings
        if here.frame.is_after(other.last_seen, settings.similarity_lasts) or _is_apart(other.place, here):
            return False
        latest = [other.resemblance(embedding) or 0.0 for embedding in list(seen.embeddings)[-2:]]
        return len(latest) == 2 and min(latest) >= settings.same_look

    def has_strayed(self, track: Track, polyp: TrackedPolyp, frame: FrameFeatures) -> bool:
        """Whether a track has come out of lost motion on something that looks quite unlike its polyp."""
        if polyp.unfollowed_since is None or not track.is_strong or frame.view is not View.CLEAR:
            return False
        resemblance = polyp.resemblance(frame.embedding_of(track.outline))
        return resemblance is not None and resemblance < self.settings.other_look

    def _margin(self, polyp: TrackedPolyp, here: Spot, embedding: Floats | None) -> float:
        """By how much a spot's appearance is enough for this polyp; negative where it falls short."""
        resemblance = polyp.resemblance(embedding)
        if resemblance is not None and resemblance < self.settings.other_look:
            return -math.inf
        if resemblance is not None and resemblance >= self.settings.same_at_a_glance:
            return resemblance
        similarity = max(self.pictures.answer(Similarity(here, then)) for then in polyp.sightings)
        return similarity - self._similarity_needed(polyp, here)

    def _lies_on(self, polyp: TrackedPolyp, here: Spot) -> bool:
        """Whether a spot is large in a polyp's close-up, or is centred surely within its place."""
        span, place = here.frame.field.span, polyp.place
        if polyp.close_up_for and here.radius >= self.settings.large * span:
            return True
        return (
            place is not None
            and _distance(place, here) <= place.radius + (self.settings.slack - place.uncertainty) * span
        )

    def _is_same_size(self, then: Place | Spot, here: Spot) -> bool:
        return 1 / self.settings.max_resize <= then.radius / here.radius <= self.settings.max_resize

    def _has_stayed(self, polyp: TrackedPolyp, here: Spot) -> bool:
        """Whether it was just there on the screen, at about this size: the scope has hardly moved."""
        frame, last = here.frame, polyp.latest
        # Between the frames of a slow source it may jump anywhere.
        was_in_last_frame = not frame.follows_pause and frame.time - frame.gap <= polyp.last_seen + INSTANT
        has_jumped = frame.is_slow and was_in_last_frame and polyp.is_well_seen
        is_there = not frame.is_after(polyp.last_seen, self.settings.just_left) and _distance(
            last, here
        ) <= max(last.radius, here.radius)
        return (has_jumped or is_there) and self._is_same_size(last, here)

    def _similarity_needed(self, polyp: TrackedPolyp, here: Spot) -> float:
        settings, frame = self.settings, here.frame
        if polyp.place:
            return (
                settings.similarity_at_place
                if self._coincide(polyp.place, here)
                else settings.similarity_anywhere
            )
        if self._has_stayed(polyp, here):
            return settings.similarity_at_place
        is_near = any(
            _distance(then, here) <= settings.nearby_distance * frame.field.span for then in polyp.sightings
        )
        is_recent = not frame.is_after(polyp.last_seen, settings.nearby_seconds)
        return settings.similarity_nearby if is_near and is_recent else settings.similarity_anywhere

    def _coincide(self, place: Place, here: Spot) -> bool:
        slack = (place.uncertainty + self.settings.slack) * here.frame.field.span
        return _distance(place, here) <= max(place.radius, here.radius) + slack


def _is_apart(place: Place | None, here: Spot) -> bool:
    """Whether a place is known, and cannot overlap a spot."""
    return (
        place is not None
        and _distance(place, here) > place.radius + here.radius + place.uncertainty * here.frame.field.span
    )


def _distance(place: Place | Spot | None, here: Spot) -> float:
    return abs(place.centre - here.centre) if place else math.inf
