"""Outlines joined from frame to frame, following the scope's motion."""

from dataclasses import dataclass, replace

from relook.findings.moment import INSTANT, Moment
from relook.perception.outlines import Outline, to_logit, to_probability
from relook.perception.view import View

CONFIRM_AFTER = 0.1  # seconds outlined; longer is quieter and later
CONVICTION = 0.25  # logits above the threshold, times seconds; a doubtful outline must last longer
MARGINS = (0.5, 4.0)  # logits; so conviction takes from 0.06 s to half a second
FIRST_FRAME = 0.04  # seconds at most, so that one frame alone confirms nothing at any rate
FORGETTING = 0.3  # logits, between strong outlines; scattered flashes must not add up
KEEP_MARGIN = 2.5  # logits below the starting threshold on which a track lives
DRAWN_FOR = 0.25  # seconds that a lost outline is still drawn, moving with the picture
UNCONFIRMED_LIFE, CONFIRMED_LIFE = 0.15, 0.5  # seconds without an outline
MAX_GROWTH = 2.5  # of the radius, between one outline and the next
ANCHORED_FOR = 0.3  # seconds for which a track prefers the place of a stronger outline than its last
BLIND_REACH = 0.08  # spans that a polyp may jump in a frame whose motion was lost


@dataclass(eq=False)
class Track:
    outline: Outline  # the last one, moved with the picture since
    anchor: Outline  # the strongest recent one: an outline may merge with a fold's, and part from it again
    anchored_at: float
    first_seen: float
    last_seen: float
    conviction: float = 0.0
    seen_for: float = 0.0  # seconds outlined at all
    followed: bool = True  # whether the motion has been known ever since the last outline
    is_confirmed: bool = False
    finding: int | None = None
    doubted_since: float | None = None  # whether it is an earlier finding

    @classmethod
    def begun(cls, outline: Outline, time: float) -> "Track":
        return cls(outline, outline, time, time, time)

    def follow(self, moment: Moment) -> None:
        self.followed &= moment.motion is not None and moment.view is not View.WALL_CONTACT
        if (motion := moment.motion) is not None:
            self.outline, self.anchor = (
                replace(one, points=motion.moved(one.points)) for one in (self.outline, self.anchor)
            )

    def claim(self, outline: Outline, moment: Moment) -> None:
        if (
            outline.score >= self.anchor.score
            or not self.followed
            or moment.is_after(self.anchored_at, ANCHORED_FOR)
        ):
            self.anchor, self.anchored_at = outline, moment.time
        self.outline, self.last_seen, self.followed = outline, moment.time, True

    def is_drawn(self, moment: Moment) -> bool:
        return self.last_seen == moment.time or (
            self.followed
            and not moment.is_after(self.last_seen, DRAWN_FOR)
            and moment.view is not View.NO_PICTURE
            and moment.field.depth(self.outline.centre) > 0
        )


def keep_threshold(start_threshold: float) -> float:
    return to_probability(to_logit(start_threshold) - KEEP_MARGIN)


class Tracker:
    def __init__(self, start_threshold: float) -> None:
        self._start_threshold = start_threshold
        self._tracks: list[Track] = []

    def update(self, moment: Moment) -> list[Track]:
        """The confirmed tracks that are alive at this moment."""
        self._tracks = [track for track in self._tracks if _survives(track, moment)]
        for track in self._tracks:
            track.follow(moment)

        unclaimed = [] if moment.view is View.NO_PICTURE else list(moment.outlines)
        pairs = [
            (self._mismatch(t, outline, moment), t, outline) for t in self._tracks for outline in unclaimed
        ]
        # Confirmed tracks choose first, so that a fragment cannot take a polyp's outline from it.
        for mismatch, track, outline in sorted(pairs, key=lambda pair: (not pair[1].is_confirmed, pair[0])):
            if mismatch <= 1 and track.last_seen < moment.time and outline in unclaimed:
                unclaimed.remove(outline)
                track.claim(outline, moment)
        self._tracks += [Track.begun(outline, moment.time) for outline in unclaimed]
        for track in self._tracks:
            self._weigh(track, moment)
        return [track for track in self._tracks if track.is_confirmed]

    def _mismatch(self, track: Track, outline: Outline, moment: Moment) -> float:
        """Up to 1 where the outline can be this track's, and up to a half where it fits the anchor."""
        leeway = 0 if track.followed else BLIND_REACH * moment.field.span
        is_weak = outline.score < track.anchor.score / 2
        is_flood = outline.radius > MAX_GROWTH * track.anchor.radius and outline.score < self._start_threshold
        if is_flood or (is_weak and MAX_GROWTH * outline.radius < track.outline.radius):
            return 2
        from_anchor, from_last = (
            abs(outline.centre - earlier.centre) / (max(earlier.radius, outline.radius) + leeway)
            for earlier in (track.anchor, track.outline)
        )
        return from_anchor / 2 if from_anchor <= 1 else (1 + from_last) / 2

    def _weigh(self, track: Track, moment: Moment) -> None:
        outlined = track.last_seen == moment.time
        seconds = min(moment.step, FIRST_FRAME) if track.first_seen == moment.time else moment.step
        track.seen_for += seconds * outlined
        margin = to_logit(track.outline.score) - to_logit(self._start_threshold)
        # A polyp often comes into view in a blur, which is evidence; but only a clear frame decides.
        if outlined and margin >= 0 and moment.view in (View.CLEAR, View.BLURRED):
            track.conviction += seconds * min(max(margin, MARGINS[0]), MARGINS[1])
            enough = track.seen_for >= CONFIRM_AFTER - INSTANT and track.conviction >= CONVICTION
            track.is_confirmed |= (enough or moment.timing.is_slow) and moment.view is View.CLEAR
        elif not track.is_confirmed:
            track.conviction = max(track.conviction - FORGETTING * moment.step, 0)
            if not track.conviction:  # weak outlines count only as the run-up to strong ones
                track.first_seen = max(track.first_seen, min(moment.time - CONFIRM_AFTER, track.last_seen))
                track.seen_for = min(track.seen_for, CONFIRM_AFTER)


def _survives(track: Track, moment: Moment) -> bool:
    # After a blind spell, what stands at its place may be another polyp.
    life = CONFIRMED_LIFE if track.is_confirmed and track.followed else UNCONFIRMED_LIFE
    # Waiting for the next frame is not the network's fault, or a slow machine would confirm nothing.
    waited = moment.step if moment.timing.follows_pause or not moment.timing.is_slow else moment.gap
    return not moment.is_after(track.last_seen, life + waited)
