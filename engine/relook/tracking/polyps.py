"""Tracks gathered into polyps, one for each finding."""

from collections.abc import Callable
from itertools import count

from relook.perception.features import FrameFeatures
from relook.perception.requests import Pictures, Spot
from relook.thresholds import RuleSettings
from relook.tracking.polyp import TrackedPolyp
from relook.tracking.reidentification import NoMatch, Reidentifier
from relook.tracking.tracks import Track, Tracker

JUST_SEEN = 5.0  # seconds for which a polyp is the last to be forgotten, as its alert may still be due


class PolypTracker:
    """Gives each confirmed track an earlier polyp or a new one, and keeps the polyps' evidence up to date.

    Args:
        threshold: The score that confirms a track.
        pictures: Answers requests about pixels.
        rules: The thresholds.
        first_id: The id of the first new polyp.
        is_alerted: Whether a finding has an open alert. Such polyps are remembered longest.
    """

    def __init__(
        self,
        threshold: float,
        pictures: Pictures,
        rules: RuleSettings,
        first_id: int,
        is_alerted: Callable[[int], bool],
    ) -> None:
        self.polyps: list[TrackedPolyp] = []  # the latest to be given a track comes first
        self.tracker = Tracker(threshold, rules.tracking)
        self._reidentifier = Reidentifier(pictures, rules.reidentification)
        self._pictures, self._rules, self._ids, self._is_alerted = (
            pictures,
            rules,
            count(first_id),
            is_alerted,
        )

    def follow(self, frame: FrameFeatures) -> None:
        """Move each polyp's place with the camera. Call with every frame, before `update`."""
        for polyp in self.polyps:
            polyp.place = polyp.place and polyp.place.followed(frame, self._rules.tracking)

    def update(self, frame: FrameFeatures) -> None:
        """Take the frame's detections."""
        largest: dict[int, Track] = {}
        detected = (track for track in self.tracker.update(frame) if track.last_seen == frame.time)
        for track in sorted(detected, key=lambda track: (track.finding is None, -track.outline.radius)):
            if track.finding is None and (polyp := self._polyp_for(track, set(largest), frame)):
                polyp.adopt(track, frame)
            if track.finding is not None:
                largest.setdefault(track.finding, track)
        for polyp in self.polyps:
            polyp.update(frame, largest.get(polyp.id))

    def _polyp_for(self, track: Track, in_view: set[int], frame: FrameFeatures) -> TrackedPolyp | None:
        """None while a few more frames may yet show it to be an earlier finding."""
        settings, here = self._rules.reidentification, Spot(frame, track.outline.centre, track.outline.radius)
        polyp = self._reidentifier.match(here, self.polyps, in_view)
        if polyp is NoMatch.NEAR_MISS and not frame.is_slow:
            track.undecided_since = track.undecided_since or frame.time
            if not frame.is_after(track.undecided_since, settings.patience):
                return None
        if isinstance(polyp, NoMatch):
            neighbours = self._reidentifier.neighbours(here, self.polyps)
            polyp = TrackedPolyp(
                next(self._ids), track, frame, neighbours, self._pictures, self._rules.tracking
            )
        self.polyps = [polyp, *(other for other in self.polyps if other is not polyp)]
        if len(self.polyps) > settings.remembered:
            self.polyps.remove(min(self.polyps, key=lambda other: self._priority(other, frame)))
        return polyp

    def _priority(self, polyp: TrackedPolyp, frame: FrameFeatures) -> tuple[bool, bool, float]:
        return not frame.is_after(polyp.last_seen, JUST_SEEN), self._is_alerted(polyp.id), polyp.last_seen
