"""Detections joined from frame to frame, following the camera's motion."""

from dataclasses import dataclass, replace

from relook.perception.features import FrameFeatures
from relook.perception.outlines import Outline, to_logit, to_probability
from relook.perception.view import View
from relook.thresholds import TrackingSettings
from relook.timing import INSTANT


@dataclass(eq=False)
class Track:
    """One thing, detected in a run of frames. Times are in seconds."""

    outline: Outline  # the last detection, moved with the picture since
    anchor: Outline  # the strongest recent one: an outline may merge with a fold's, and part from it again
    anchored_at: float
    first_seen: float
    last_seen: float
    evidence: float = 0.0  # logits above the threshold, times seconds
    seen_for: float = 0.0  # seconds detected at all
    followed: bool = True  # whether the motion has been known ever since the last detection
    is_strong: bool = False  # whether the last detection scored above the threshold
    is_confirmed: bool = False
    finding: int | None = None
    undecided_since: float | None = None  # whether it is an earlier finding


def keep_threshold(threshold: float, settings: TrackingSettings) -> float:
    """The lowest score that keeps a track alive, where `threshold` is the lowest that confirms one."""
    return to_probability(to_logit(threshold) - settings.keep_margin)


class Tracker:
    """Greedy association by position, in which weak detections keep a track alive but never confirm it.

    Trackers from libraries count frames and assume steady motion of boxes. Here the rate varies, and the
    camera moves far more than the polyp does.
    """

    def __init__(self, threshold: float, settings: TrackingSettings) -> None:
        self._threshold, self._settings, self._min_score = (
            threshold,
            settings,
            keep_threshold(threshold, settings),
        )
        self.tracks: list[Track] = []

    def update(self, frame: FrameFeatures) -> list[Track]:
        """Take the next frame. Returns the confirmed tracks that are alive in it."""
        self.tracks = [track for track in self.tracks if self._survives(track, frame)]
        for track in self.tracks:
            track.followed &= frame.motion is not None and frame.view is not View.WALL_CONTACT
            if (motion := frame.motion) is not None:
                track.outline, track.anchor = (
                    replace(one, points=motion.moved(one.points)) for one in (track.outline, track.anchor)
                )

        detections = () if frame.view is View.NO_PICTURE else frame.detections
        unmatched = [detection for detection in detections if detection.score >= self._min_score]
        pairs = [(self._cost(track, one, frame), track, one) for track in self.tracks for one in unmatched]
        # Confirmed tracks choose first, so that a fragment cannot take a polyp's detection from it.
        for cost, track, detection in sorted(pairs, key=lambda pair: (not pair[1].is_confirmed, pair[0])):
            if cost <= 1 and track.last_seen < frame.time and detection in unmatched:
                unmatched.remove(detection)
                self._extend(track, detection, frame)
        self.tracks += [
            Track(
                outline=one, anchor=one, anchored_at=frame.time, first_seen=frame.time, last_seen=frame.time
            )
            for one in unmatched
        ]
        for track in self.tracks:
            self._weigh(track, frame)
        return [track for track in self.tracks if track.is_confirmed]

    def outlines(self, frame: FrameFeatures) -> tuple[Outline, ...]:
        """What to draw on the present frame: each finding's tracks, for a moment after they are lost too."""
        return tuple(
            _clipped(track, frame) for track in self.tracks if track.finding and self._is_drawn(track, frame)
        )

    def _is_drawn(self, track: Track, frame: FrameFeatures) -> bool:
        return track.last_seen == frame.time or (
            track.followed
            and not frame.is_after(track.last_seen, self._settings.drawn_for)
            and frame.view is not View.NO_PICTURE
            and frame.field.depth(track.outline.centre) > 0
        )

    def _survives(self, track: Track, frame: FrameFeatures) -> bool:
        if frame.is_slow and not (track.is_confirmed or track.is_strong):
            return False  # a weak detection so long ago is no run-up to anything
        # After a blind spell, what stands at its place may be another polyp.
        is_safe = track.is_confirmed and track.followed
        life = self._settings.confirmed_life if is_safe else self._settings.tentative_life
        # Waiting for the next frame is not the network's fault, or a slow source would confirm nothing.
        waited = frame.gap if frame.is_slow and not frame.follows_pause else frame.step
        return not frame.is_after(track.last_seen, life + waited)

    def _cost(self, track: Track, detection: Outline, frame: FrameFeatures) -> float:
        """Up to 1 where the detection can be this track's, and up to a half where it fits the anchor."""
        growth = self._settings.max_growth
        leeway = 0 if track.followed else self._settings.blind_reach * frame.field.span
        is_flood = detection.radius > growth * track.anchor.radius and detection.score < self._threshold
        is_fragment = (
            detection.score < track.anchor.score / 2 and growth * detection.radius < track.outline.radius
        )
        if is_flood or is_fragment:
            return 2
        from_anchor, from_last = (
            abs(detection.centre - earlier.centre) / (max(earlier.radius, detection.radius) + leeway)
            for earlier in (track.anchor, track.outline)
        )
        return from_anchor / 2 if from_anchor <= 1 else (1 + from_last) / 2

    def _extend(self, track: Track, detection: Outline, frame: FrameFeatures) -> None:
        if (
            detection.score >= track.anchor.score
            or not track.followed
            or frame.is_after(track.anchored_at, self._settings.anchored_for)
        ):
            track.anchor, track.anchored_at = detection, frame.time
        track.outline, track.last_seen, track.followed = detection, frame.time, True

    def _weigh(self, track: Track, frame: FrameFeatures) -> None:
        settings, detected = self._settings, track.last_seen == frame.time
        seconds = min(frame.step, settings.first_frame) if track.first_seen == frame.time else frame.step
        track.seen_for += seconds * detected
        margin = to_logit(track.outline.score) - to_logit(self._threshold)
        track.is_strong = margin >= 0
        # A polyp often comes into view in a blur, which is evidence; but only one that may be clear decides.
        decides = frame.view is View.CLEAR or frame.may_be_clear
        if detected and margin >= 0 and (decides or frame.view in (View.BLURRED, View.FOULED)):
            track.evidence += seconds * min(max(margin, settings.margin_range[0]), settings.margin_range[1])
            enough = (
                track.seen_for >= settings.confirm_after - INSTANT and track.evidence >= settings.min_evidence
            )
            track.is_confirmed |= (enough or frame.is_slow) and decides
        elif not track.is_confirmed:
            track.evidence = max(track.evidence - settings.evidence_decay * frame.step, 0)
            if not track.evidence:  # weak detections count only as the run-up to strong ones
                track.first_seen = max(
                    track.first_seen, min(frame.time - settings.confirm_after, track.last_seen)
                )
                track.seen_for = min(track.seen_for, settings.confirm_after)


def _clipped(track: Track, frame: FrameFeatures) -> Outline:
    points = track.outline.points.clip(frame.field.origin, frame.field.origin + frame.field.size)
    points.flags.writeable = False
    return replace(track.outline, points=points, finding=track.finding)
