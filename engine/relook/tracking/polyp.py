"""The evidence on one polyp: how long it was looked at, and how it went out of view."""

import enum
from collections import deque
from collections.abc import Iterable, Iterator

from relook.arrays import Floats
from relook.perception.features import FrameFeatures
from relook.perception.requests import Pictures, Similarity, Spot, WallMatch
from relook.perception.view import View
from relook.thresholds import TrackingSettings
from relook.timing import INSTANT, LONGEST_STEP
from relook.tracking.place import Place
from relook.tracking.tracks import Track


class Exit(enum.Enum):
    """How a polyp went out of view."""

    LEFT = "by the rim, or hidden"
    FADED = "in clear view"


class TrackedPolyp:
    """What the frames say about one finding, over all its tracks. Its status is the procedure's to keep.

    Attributes:
        id: The finding's id.
        place: Where it is now, in view or not; None when that is not known.
        close_up_for: Seconds for which the scope still counts as right at it, once it has filled the view.
        seen_with: The ids of the polyps that were seen apart from it in one frame.
        latest: Its last clear view.
        gallery: A few clear views from further back, to know it by when it was seen from another side.
        embeddings: Its latest appearances, oldest first.
        unfollowed_since: When the motion was first lost since the last of those, if it was.
        thumbnail: Its best frame, in which `best_outline` is its outline.
        time_in_view: Seconds for which it was detected.
        time_inspected: Seconds for which it was in clear view, away from the rim.
        was_frozen_on: Whether the user froze the picture on it.
        exit: None while it is in view, and until it is known how it went.
    """

    def __init__(
        self,
        finding_id: int,
        track: Track,
        frame: FrameFeatures,
        pictures: Pictures,
        settings: TrackingSettings,
    ) -> None:
        self.id, self._pictures, self._settings = finding_id, pictures, settings
        self.first_seen, self.last_seen = track.first_seen, frame.time
        self.place: Place | None = Place(track.outline.centre, track.outline.radius)
        self.close_up_for = 0.0
        self.embeddings: deque[Floats] = deque(maxlen=settings.embeddings)
        self.unfollowed_since: float | None = None
        self.seen_with: set[int] = set()
        self.latest = self._best = Spot(frame, track.outline.centre, track.outline.radius)
        self._earlier = deque([self.latest], 2)
        self.gallery = deque([self.latest], 3)
        self.thumbnail, self.best_outline, self._best_merit = pictures.thumbnail(), track.outline, 0.0
        self.time_in_view = self.time_inspected = self._overlooked = self._hidden = 0.0
        self.exit: Exit | None = None
        self.was_frozen_on = False
        self._radius = track.outline.radius  # of its last strong detection

    @property
    def sightings(self) -> list[Spot]:
        """Up to three views to know it by. The very last one is often half hidden, or cut by the rim."""
        return list(dict.fromkeys((self.latest, self._earlier[0], self._best)))

    @property
    def is_well_seen(self) -> bool:
        """Whether it was outlined for longer than most false findings are."""
        return self.time_in_view >= self._settings.well_seen

    def resemblance(self, embedding: Floats | None) -> float | None:
        """The cosine similarity of an embedding to the nearest of its own; None without both."""
        if embedding is None or not self.embeddings:
            return None
        return max(float(own @ embedding) for own in self.embeddings)

    def adopt(self, track: Track, frame: FrameFeatures) -> None:
        """Take on a newly confirmed track, and the time that confirming it took."""
        track.finding = self.id
        away = frame.time - self.last_seen
        uncounted = min(track.seen_for, away) if away else track.seen_for
        self.time_in_view += uncounted - self._step(frame)  # `update` adds this frame

    def absorb(self, other: "TrackedPolyp") -> None:
        """Take on the evidence of a later finding that has turned out to be this polyp."""
        self.time_in_view += other.time_in_view
        self.time_inspected += other.time_inspected
        self.was_frozen_on |= other.was_frozen_on
        self.seen_with |= other.seen_with
        self.embeddings.extend(other.embeddings)
        if other.last_seen > self.last_seen:
            self.last_seen, self.place, self.exit = other.last_seen, other.place, other.exit
            self._radius, self._overlooked, self._hidden = other._radius, other._overlooked, other._hidden
            self._earlier.append(self.latest)
            self.latest, self.close_up_for = other.latest, other.close_up_for

    def follow(self, frame: FrameFeatures) -> None:
        """Move its place with the camera. Call with every frame, before `update`."""
        self.place = self.place and self.place.followed(frame, self._settings)
        if frame.motion is None and self.unfollowed_since is None:
            self.unfollowed_since = frame.time
        # So close, glints lead the motion astray, and only its loss says that the scope may have gone.
        spent = frame.gap * (1 if frame.motion else self._settings.close_up_unfollowed)
        is_blind = frame.view in (View.WALL_CONTACT, View.NO_PICTURE)
        self.close_up_for = 0.0 if is_blind else max(self.close_up_for - spent, 0.0)

    def update(self, frame: FrameFeatures, track: Track | None) -> None:
        """Take the next frame, with the track that has its detection there, if one does."""
        if track:
            self._on_detection(frame, track)
        elif self.place or not self.exit:
            self._overlooked += frame.step * self._is_inspectable(frame)
            self.exit = self.exit or self._judge_exit(frame)
            if self.exit is Exit.FADED and self._slides_out(frame):
                self.exit = Exit.LEFT
        # A freeze that ends in no picture was a failing signal, not a closer look.
        self.was_frozen_on = self.was_frozen_on and frame.view is not View.NO_PICTURE

    def is_at_hand(self, frame: FrameFeatures) -> bool:
        """Whether its place is in view. One that is not known is, only until the polyp counts as gone."""
        place = self.place or self.locate_by_wall(frame)
        return frame.field.depth(place.centre) > 0 if place else self.exit is None

    def locate_by_wall(self, frame: FrameFeatures) -> Place | None:
        """Find its place again from the wall that was around it, whether or not it is in view itself."""
        place = next(self.places_by_wall(frame), None)
        self.place = place or self.place
        return place

    def places_by_wall(self, frame: FrameFeatures, more: Iterable[Spot] = ()) -> Iterator[Place]:
        """One place for each sighting whose wall is in view. They differ where its track once strayed."""
        for sighting in dict.fromkeys((*self.sightings, *more)):
            if motion := self._pictures.answer(WallMatch(sighting.frame, frame)):
                yield Place(sighting.centre, sighting.radius).moved(motion)

    def _on_detection(self, frame: FrameFeatures, track: Track) -> None:
        detection, step = track.outline, self._step(frame)
        # A weakening outline shrinks to a part of the polyp, and says little about the whole.
        is_whole = track.is_strong or detection.radius * self._settings.max_shrink >= self._radius
        self._radius = detection.radius if track.is_strong else self._radius
        self.place = Place(detection.centre, detection.radius if is_whole else self._radius)
        if track.is_strong and self._radius >= self._settings.close_up * frame.field.span:
            self.close_up_for = self._settings.close_up_lasts
        self.time_in_view += step
        if self.exit is not Exit.LEFT and not frame.is_after(self.last_seen, self._settings.bridged_gap):
            self.time_inspected += self._overlooked
        self.time_inspected += step * self._is_inspectable(frame)
        self.was_frozen_on |= frame.frozen_for >= self._settings.deliberate_freeze - INSTANT
        self.last_seen, self._overlooked, self._hidden, self.exit = frame.time, 0.0, 0.0, None
        if frame.view is not View.CLEAR or not is_whole:
            return
        if track.is_strong and (embedding := frame.embedding_of(detection)) is not None:
            self.embeddings.append(embedding)
            self.unfollowed_since = None
        self.latest = Spot(frame, detection.centre, detection.radius)
        if frame.is_after(self._earlier[-1].frame.time, self._settings.sighting_every):
            self._earlier.append(self.latest)
        if frame.is_after(self.gallery[-1].frame.time, self._settings.gallery_every):
            self.gallery.append(self.latest)
        centrality = min(max(frame.field.depth(detection.centre), 0.01), 0.3)
        merit = detection.score * frame.sharpness * centrality * detection.radius**0.5
        if merit > self._best_merit:
            self._best, self._best_merit = self.latest, merit
            self.thumbnail, self.best_outline = self._pictures.thumbnail(), detection

    def _step(self, frame: FrameFeatures) -> float:
        """A slow source's whole interval counts only if the polyp was there at both its ends."""
        was_there = 0 < frame.time - self.last_seen <= frame.gap + INSTANT
        return frame.step if was_there else min(frame.step, LONGEST_STEP)

    def _is_inspectable(self, frame: FrameFeatures) -> bool:
        depth = frame.field.depth(self.place.centre) if self.place and frame.view is View.CLEAR else 0
        return depth >= self._settings.away_from_rim

    def _slides_out(self, frame: FrameFeatures) -> bool:
        """Whether it reaches the rim so soon after fading that the network may only have overlooked it."""
        settings, place = self._settings, self.place
        return (
            place is not None
            and self.is_well_seen
            and not frame.is_after(self.last_seen, settings.bridged_gap)
            and frame.field.depth(place.centre) < settings.away_from_rim
        )

    def _judge_exit(self, frame: FrameFeatures) -> Exit | None:
        settings, usable = self._settings, frame.view in (View.CLEAR, View.FROZEN)
        self._hidden += frame.step * (not usable)
        if self._hidden >= settings.hidden_for - INSTANT or (
            self.place and self.place.is_at_rim(frame.field)
        ):
            return Exit.LEFT
        if not usable or not frame.is_after(self.last_seen, settings.exit_known_after):
            return None
        place = self.place or self.locate_by_wall(frame)
        if place is None or place.is_at_rim(frame.field):
            return Exit.LEFT
        # Only the spot itself and its nearest wall: a fold may cover it and leave the rest in view.
        before = Spot(self.latest.frame, self.latest.centre, self.latest.radius / 2)
        similarity = self._pictures.answer(Similarity(before, Spot(frame, place.centre, place.radius / 2)))
        return Exit.FADED if similarity >= settings.still_there else Exit.LEFT
