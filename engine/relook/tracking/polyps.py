"""Tracks gathered into polyps, one for each finding."""

from collections.abc import Callable, Iterator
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
        is_examined: Whether a finding is examined. What turns up on such a polyp is a part of it.
    """

    def __init__(
        self,
        threshold: float,
        pictures: Pictures,
        rules: RuleSettings,
        first_id: int,
        is_alerted: Callable[[int], bool],
        is_examined: Callable[[int], bool],
    ) -> None:
        self.polyps: list[TrackedPolyp] = []  # the latest to be given a track comes first
        self.tracker = Tracker(threshold, rules.tracking)
        self._reidentifier = Reidentifier(pictures, rules.reidentification, is_examined)
        self._is_examined, self._merged_at = is_examined, 0.0
        self._pictures, self._rules, self._ids, self._is_alerted = (
            pictures,
            rules,
            count(first_id),
            is_alerted,
        )

    def follow(self, frame: FrameFeatures) -> None:
        """Move each polyp's place with the camera. Call with every frame, before `update`."""
        for polyp in self.polyps:
            polyp.follow(frame)

    def update(self, frame: FrameFeatures) -> None:
        """Take the frame's detections."""
        largest: dict[int, Track] = {}
        detected = [track for track in self.tracker.update(frame) if track.last_seen == frame.time]
        for track in detected if frame.embeddings else ():
            self._release_if_strayed(track, frame)
        for track in sorted(detected, key=lambda track: (track.finding is None, -track.outline.radius)):
            if track.finding is None and (polyp := self._polyp_for(track, largest, frame)):
                polyp.adopt(track, frame)
            if track.finding is not None:
                largest.setdefault(track.finding, track)
        for polyp in self.polyps:
            polyp.update(frame, largest.get(polyp.id))
            if polyp.id in largest:
                polyp.seen_with.update(self._apart_from(largest[polyp.id], largest, frame))

    def duplicates(self, frame: FrameFeatures) -> Iterator[tuple[TrackedPolyp, TrackedPolyp]]:
        """Pairs of findings that this frame shows to be one polyp, the earlier first. Call after `update`."""
        settings = self._rules.reidentification
        in_view = [polyp for polyp in self.polyps if polyp.latest.frame is frame]
        if not in_view or not frame.is_after(self._merged_at, settings.merge_every):
            return
        self._merged_at = frame.time
        for seen in in_view:
            candidates = [
                other
                for other in self.polyps
                if other.last_seen < frame.time
                and not frame.is_after(other.last_seen, settings.merge_within)
                and other.id not in seen.seen_with
                and seen.id not in other.seen_with
            ]
            for other in candidates[: settings.merge_candidates]:
                earlier, later = sorted((seen, other), key=lambda polyp: polyp.id)
                # Appearance alone never closes an alert.
                closes_alert = self._is_alerted(later.id) or (
                    self._is_alerted(earlier.id) and self._is_examined(later.id)
                )
                if (
                    not closes_alert and self._reidentifier.looks_same(seen, other)
                ) or self._reidentifier.is_at_same_wall(seen, other):
                    yield earlier, later
                    break

    def merge(self, earlier: TrackedPolyp, later: TrackedPolyp) -> None:
        """Go on with two polyps as one, under the earlier's id."""
        earlier.absorb(later)
        self.polyps = [earlier, *(polyp for polyp in self.polyps if polyp not in (earlier, later))]
        for track in self.tracker.tracks:
            if track.finding == later.id:
                track.finding = earlier.id

    def _release_if_strayed(self, track: Track, frame: FrameFeatures) -> None:
        """Have a track identified anew, so that another polyp at the same spot inherits nothing."""
        for polyp in self.polyps:
            if polyp.id == track.finding and self._reidentifier.has_strayed(track, polyp, frame):
                track.finding, track.undecided_since = None, None
                track.first_seen = max(track.first_seen, polyp.unfollowed_since or 0.0)
                track.seen_for = min(track.seen_for, frame.time - track.first_seen)
                polyp.place = None

    def _apart_from(self, track: Track, in_view: dict[int, Track], frame: FrameFeatures) -> Iterator[int]:
        """A weak detection is no proof of a second polyp: it may be a track that has strayed."""
        for finding, other in in_view.items():
            is_proof = other is not track and track.is_strong and other.is_strong
            if is_proof and not self._reidentifier.touch(track.outline, other.outline, frame.field.span):
                yield finding

    def _polyp_for(
        self, track: Track, in_view: dict[int, Track], frame: FrameFeatures
    ) -> TrackedPolyp | None:
        """None while a few more frames may yet show it to be an earlier finding."""
        settings, here = self._rules.reidentification, Spot(frame, track.outline.centre, track.outline.radius)
        polyp = self._reidentifier.match(here, track.outline, self.polyps, in_view)
        if polyp is NoMatch.NEAR_MISS and not frame.is_slow:
            track.undecided_since = track.undecided_since or frame.time
            if not frame.is_after(track.undecided_since, settings.patience):
                return None
        if isinstance(polyp, NoMatch):
            polyp = TrackedPolyp(next(self._ids), track, frame, self._pictures, self._rules.tracking)
        self.polyps = [polyp, *(other for other in self.polyps if other is not polyp)]
        if len(self.polyps) > settings.remembered:
            self.polyps.remove(min(self.polyps, key=lambda other: self._priority(other, frame)))
        return polyp

    def _priority(self, polyp: TrackedPolyp, frame: FrameFeatures) -> tuple[bool, bool, float]:
        return not frame.is_after(polyp.last_seen, JUST_SEEN), self._is_alerted(polyp.id), polyp.last_seen
