"""The story of one finding: how long it was looked at, and how it went out of view."""

import enum
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from relook.findings.moment import DELIBERATE_FREEZE, INSTANT, Moment
from relook.findings.place import Place
from relook.findings.records import ExaminedBy, Finding, Status
from relook.findings.tracks import Track
from relook.perception.outlines import Outline
from relook.perception.recognition import Appearance, Surround
from relook.perception.view import View
from relook.timing import LONGEST_STEP

AWAY_FROM_RIM = 0.12  # spans, from the rim to the polyp's centre
ALERT_EVIDENCE = 0.35  # seconds outlined; most false flashes are shorter
ALERT_AFTER = 1.3  # seconds gone; a splash or a wobble is over by then
EXIT_KNOWN_AFTER = 0.6  # seconds; what is still there by then has faded, not left
HIDDEN_FOR = 0.25  # seconds of unusable view; a stray bad frame hides nothing
STILL_THERE = 0.5  # the likeness of a spot to itself, when nothing has come in front of it
SIGHTING_EVERY = 0.2  # seconds
BRIDGED_GAP = 2.0  # seconds that the network may overlook a polyp which stays in view


class Exit(enum.Enum):
    LEFT = "by the rim, or hidden"
    FADED = "in clear view"


@dataclass(frozen=True)
class Sighting:
    appearance: Appearance
    place: Place
    time: float

    @cached_property
    def surround(self) -> Surround:
        return self.appearance.around(self.place.centre, self.place.radius)


class Polyp:
    def __init__(self, finding_id: int, track: Track, moment: Moment, may_alert: bool) -> None:
        self.id, self.first_seen, self.confirmed_at = finding_id, track.first_seen, moment.time
        self.last_seen = moment.time
        self.status: Status = Status.MISSED
        self.examined_by: ExaminedBy | None = None
        self.alert: int | None = None
        self.place: Place | None = Place.of(track.outline)
        self.latest = self._best = Sighting(moment.appearance, self.place, moment.time)
        self._earlier = deque([self.latest], 2)
        self._may_alert = may_alert
        self._portrait, self._portrait_outline, self._portrait_merit = moment.portrait, track.outline, 0.0
        self._outlined = self._inspected = self._overlooked = self._hidden = 0.0
        self._exit: Exit | None = None
        self._frozen_on, self._frozen_for = False, 0.0

    @property
    def sightings(self) -> list[Sighting]:
        """The very last one is often half hidden or cut by the rim."""
        return list(dict.fromkeys((self.latest, self._earlier[0], self._best)))

    def record(self) -> Finding:
        times = self.first_seen, self.confirmed_at, self.last_seen
        picture = self._portrait, self._portrait_outline
        return Finding(self.id, *times, self.status, self.examined_by, self._outlined, *picture)

    def adopt(self, track: Track, moment: Moment) -> None:
        """Take on a newly confirmed track, and the time that confirming it took."""
        track.finding = self.id
        away = moment.time - self.last_seen
        uncounted = min(track.seen_for, away) if away else track.seen_for
        self._outlined += uncounted - self._step(moment)  # `seen` adds this frame

    def seen(self, outline: Outline, moment: Moment) -> None:
        self.place = Place.of(outline)
        depth = moment.field.depth(outline.centre)
        self._outlined += self._step(moment)
        if self._exit is not Exit.LEFT and not moment.is_after(self.last_seen, BRIDGED_GAP):
            self._inspected += self._overlooked
        self._inspected += self._step(moment) * self._is_inspectable(moment)
        self._frozen_for = self._frozen_for + moment.step if moment.view is View.FROZEN else 0.0
        self._frozen_on |= self._frozen_for >= DELIBERATE_FREEZE - INSTANT
        self.last_seen, self._overlooked, self._hidden, self._exit = moment.time, 0.0, 0.0, None
        if moment.view is not View.CLEAR:
            return
        self.latest = Sighting(moment.appearance, self.place, moment.time)
        if moment.is_after(self._earlier[-1].time, SIGHTING_EVERY):
            self._earlier.append(self.latest)
        merit = outline.score * moment.crispness * min(max(depth, 0.01), 0.3) * outline.radius**0.5
        if merit > self._portrait_merit:
            self._best = self.latest
            self._portrait, self._portrait_outline, self._portrait_merit = moment.portrait, outline, merit

    def not_seen(self, moment: Moment) -> None:
        self._frozen_for *= moment.view is View.FROZEN
        self._overlooked += moment.step * self._is_inspectable(moment)
        if self._exit is None:
            self._exit = self._how_it_went(moment)
            if self._exit:
                self._portrait.jpeg()  # lets its frame go

    def examination(self, moment: Moment, examined_after: float) -> ExaminedBy | None:
        """What, if anything, makes it count as examined by now."""
        if self._inspected >= examined_after - INSTANT:
            return ExaminedBy.TIME_IN_VIEW
        # A freeze that ends in no picture was a failing signal, not a closer look.
        self._frozen_on &= moment.view is not View.NO_PICTURE
        return ExaminedBy.FREEZE if self._frozen_on and moment.view is not View.FROZEN else None

    def is_alert_due(self, moment: Moment, at_end: bool) -> bool:
        deserved = self._may_alert and self._outlined >= ALERT_EVIDENCE - INSTANT
        if self.alert is not None or self.status is not Status.MISSED or not deserved:
            return False
        if at_end:
            return self._exit is not Exit.FADED
        return self._exit is Exit.LEFT and moment.is_after(self.last_seen, ALERT_AFTER)

    def locate_by_wall(self, moment: Moment) -> Place | None:
        """Find its place again from the wall that was around it, whether or not it is in view itself."""
        place = next(self.places_by_wall(moment), None)
        self.place = place or self.place
        return place

    def places_by_wall(self, moment: Moment) -> Iterator[Place]:
        """One for each sighting whose wall is in view. They differ where its track once strayed."""
        for sighting in self.sightings:
            if motion := sighting.appearance.find_in(moment.appearance):
                yield sighting.place.moved(motion)

    def _step(self, moment: Moment) -> float:
        """A slow source's whole interval counts only if the polyp was there at both its ends."""
        was_there = 0 < moment.time - self.last_seen <= moment.gap + INSTANT
        return moment.step if was_there else min(moment.step, LONGEST_STEP)

    def _is_inspectable(self, moment: Moment) -> bool:
        in_view = self.place is not None and moment.field.depth(self.place.centre) >= AWAY_FROM_RIM
        return in_view and moment.view is View.CLEAR

    def _how_it_went(self, moment: Moment) -> Exit | None:
        usable = moment.view in (View.CLEAR, View.FROZEN)
        self._hidden += moment.step * (not usable)
        if self._hidden >= HIDDEN_FOR - INSTANT or (self.place and self.place.is_at_rim(moment.field)):
            return Exit.LEFT
        if not usable or not moment.is_after(self.last_seen, EXIT_KNOWN_AFTER):
            return None
        place = self.place or self.locate_by_wall(moment)
        if place is None or place.is_at_rim(moment.field):
            return Exit.LEFT
        # Only the spot itself and its nearest wall: a fold may cover it and leave the rest in view.
        then = self.latest.place
        before = self.latest.appearance.around(then.centre, then.radius / 2)
        now = moment.appearance.around(place.centre, place.radius / 2)
        return Exit.FADED if before.likeness(now) >= STILL_THERE else Exit.LEFT
