"""One procedure's findings and alerts, brought up to date by each frame and by the user."""

from collections.abc import Callable
from dataclasses import replace

from relook.findings.identity import Verdict, is_at_examined_place, recognise
from relook.findings.ledger import Ledger, Mark
from relook.findings.moment import INSTANT, Moment
from relook.findings.place import Place
from relook.findings.polyp import Polyp
from relook.findings.records import Alert, AlertKind, Finding, Status
from relook.findings.stretches import StretchWatch
from relook.findings.tracks import Track, Tracker
from relook.findings.treatment import Treatment
from relook.perception.outlines import Outline
from relook.perception.view import View
from relook.settings import Settings

REMEMBERED = 24  # findings that can be recognised again; it bounds the work for a frame
PATIENCE = 0.15  # seconds that a doubtful match may hold back its outline
AT_HAND_FOR = 3.0  # seconds unseen, within which a polyp can still be the one that is treated
SEARCH_EVERY, SEARCH_FOR = 1.0, 60.0  # seconds, for the place of the newest alert once it is lost


class Procedure:
    """Not thread-safe: one thread gives it the frames and the user's marks."""

    def __init__(self, threshold: float, settings: Settings) -> None:
        self.settings, self.ledger = settings, Ledger()
        self.outlines: tuple[Outline, ...] = ()
        self.directions: dict[int, int] = {}  # an open alert's id, and where to turn now if that is known
        self._threshold, self._tracker = threshold, Tracker(threshold)
        self._stretches = StretchWatch(self.ledger)
        self._treatment: Treatment | None = None
        self._polyps: list[Polyp] = []  # latest first
        self._undoing: list[Callable[[], None]] = []
        self._moment: Moment | None = None
        self._time = self._searched_at = 0.0

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.ledger.findings

    @property
    def alerts(self) -> tuple[Alert, ...]:
        return self.ledger.alerts

    @property
    def is_treating(self) -> bool:
        return self._treatment is not None

    def update(self, moment: Moment, at_end: bool = False) -> None:
        """`at_end` marks a recording's last frame, after which nothing can be examined any more."""
        self._moment, self._time = moment, moment.time
        for polyp in self._polyps:
            polyp.place = polyp.place and polyp.place.followed(moment)
        if self._treatment:
            if self._treatment.is_over(moment):
                self._set_treatment(None)
            return
        tracks = self._tracker.update(moment)
        seen = self._assign(tracks, moment)
        for polyp in self._polyps:
            self._advance(polyp, seen.get(polyp.id), moment)
        if at_end:
            self.conclude()

        start = self.settings.withdrawal_from
        if start is not None and moment.time >= start - INSTANT:
            self._stretches.update(moment)
        self.outlines = tuple(
            _as_drawn(track, moment) for track in tracks if track.finding and track.is_drawn(moment)
        )
        self._point_at_open_alerts(moment)

    def conclude(self) -> None:
        """No frame follows, so alerts that were still waiting are raised."""
        for polyp in self._polyps:
            if self._moment and polyp.is_alert_due(self._moment, at_end=True):
                self._raise_alert(polyp, self._moment)

    def start_withdrawal(self) -> None:
        """From now, unless it has begun already."""
        before = self.settings
        if before.withdrawal_from is None or before.withdrawal_from > self._time:
            self.settings = replace(before, withdrawal_from=self._time)
            self._undoing.append(lambda: self._take_back_withdrawal(before))

    def toggle_treating(self) -> None:
        """A polyp that is being treated has been examined."""
        before = self._treatment
        polyp = None if before else self._polyp_at_hand()
        restore = self.ledger.undoably(lambda: self._examine(polyp))
        self._sync_polyps()
        self._set_treatment(None if before else Treatment(polyp.place if polyp else None))

        def undo() -> None:
            restore()
            self._set_treatment(before)

        self._undoing.append(undo)

    def mark_examined(self, finding_id: int) -> None:
        self.mark(lambda ledger, time: ledger.settle(finding_id, Status.EXAMINED, time))

    def dismiss_finding(self, finding_id: int) -> None:
        self.mark(lambda ledger, time: ledger.settle(finding_id, Status.DISMISSED, time))

    def dismiss_alert(self, alert_id: int) -> None:
        if self.ledger.alert(alert_id).is_open:
            self.mark(lambda ledger, time: ledger.answer(alert_id, Status.DISMISSED, time))

    def mark(self, mark: Mark) -> None:
        self._undoing.append(self.ledger.undoably(lambda: mark(self.ledger, self._time)))
        self._sync_polyps()

    def undo(self) -> bool:
        """Take back the user's last mark. False if there is none."""
        if not self._undoing:
            return False
        self._undoing.pop()()
        self._sync_polyps()
        return True

    def _polyp_at_hand(self) -> Polyp | None:
        """A snare or a splash may have hidden it just now, but it must not have left by the rim."""
        if (moment := self._moment) is None:
            return None
        recent = [polyp for polyp in self._polyps if not moment.is_after(polyp.last_seen, AT_HAND_FOR)]
        near = [
            polyp for polyp in recent if polyp.place is None or moment.field.depth(polyp.place.centre) > 0
        ]
        return max(near, key=lambda polyp: (polyp.last_seen, polyp.latest.place.radius), default=None)

    def _examine(self, polyp: Polyp | None) -> None:
        if polyp and polyp.status is not Status.EXAMINED:
            self.ledger.settle(polyp.id, Status.EXAMINED, self._time)

    def _set_treatment(self, treatment: Treatment | None) -> None:
        self._treatment, self._tracker = treatment, Tracker(self._threshold)
        self.outlines, self.directions = (), {}
        self._stretches.start_afresh()

    def _take_back_withdrawal(self, settings: Settings) -> None:
        self.settings = settings
        self._stretches.start_afresh()
        for alert in self.alerts:
            if alert.kind is AlertKind.UNSEEN_STRETCH:
                self.ledger.resolve(alert.id, self._time, dismissed=True)

    def _sync_polyps(self) -> None:
        for polyp in self._polyps:
            finding = self.ledger.finding(polyp.id)
            polyp.status, polyp.examined_by = finding.status, finding.examined_by

    def _assign(self, tracks: list[Track], moment: Moment) -> dict[int, Outline]:
        """Give each new track a finding. Returns each finding's largest outline in this frame."""
        seen: dict[int, Outline] = {}
        outlined = (track for track in tracks if track.last_seen == moment.time)
        for track in sorted(outlined, key=lambda track: (track.finding is None, -track.outline.radius)):
            if track.finding is None and (polyp := self._polyp_for(track, set(seen), moment)):
                polyp.adopt(track, moment)
            if track.finding is not None:
                seen.setdefault(track.finding, track.outline)
        return seen

    def _polyp_for(self, track: Track, in_view: set[int], moment: Moment) -> Polyp | None:
        """None while a few more frames may yet show it to be an earlier finding."""
        here = Place.of(track.outline)
        polyp = recognise(here, self._polyps, in_view, moment)
        if polyp is Verdict.DOUBTFUL:
            track.doubted_since = track.doubted_since or moment.time
            if not moment.is_after(track.doubted_since, PATIENCE) and not moment.timing.is_slow:
                return None
        if isinstance(polyp, Verdict):
            may_alert = not is_at_examined_place(here, self._polyps, moment)
            polyp = Polyp(self.ledger.next_finding, track, moment, may_alert)
            self.ledger.enter(polyp.record())
        self._polyps = [polyp, *(other for other in self._polyps if other is not polyp)]
        if len(self._polyps) > REMEMBERED:
            self._polyps.remove(min(self._polyps, key=lambda other: _worth_remembering(other, moment)))
        return polyp

    def _advance(self, polyp: Polyp, outline: Outline | None, moment: Moment) -> None:
        if outline:
            polyp.seen(outline, moment)
            self.ledger.enter(polyp.record())
        else:
            polyp.not_seen(moment)
        if polyp.status is not Status.MISSED:
            return
        if examined_by := polyp.examination(moment, self.settings.examined_after):
            self.ledger.settle(polyp.id, Status.EXAMINED, moment.time, examined_by)
            self._sync_polyps()
        elif polyp.is_alert_due(moment, at_end=False):
            self._raise_alert(polyp, moment)

    def _raise_alert(self, polyp: Polyp, moment: Moment) -> None:
        place, finding = polyp.place or polyp.locate_by_wall(moment), polyp.record()
        polyp.alert = self.ledger.raise_alert(
            AlertKind.MISSED_POLYP,
            finding.last_seen,
            moment.time,
            finding.portrait,
            finding.id,
            finding.outline,
            place.clock(moment.field) if place else None,
        )

    def _point_at_open_alerts(self, moment: Moment) -> None:
        alerted = {p.alert: p for p in self._polyps if p.alert is not None and p.status is Status.MISSED}
        if alerted and moment.view is View.CLEAR and moment.is_after(self._searched_at, SEARCH_EVERY):
            newest = alerted[max(alerted)]
            if newest.place is None and not moment.is_after(newest.last_seen, SEARCH_FOR):
                self._searched_at = moment.time
                newest.locate_by_wall(moment)
        clocks = ((alert, polyp.place.clock(moment.field)) for alert, polyp in alerted.items() if polyp.place)
        self.directions = {alert: clock for alert, clock in clocks if clock}


def _worth_remembering(polyp: Polyp, moment: Moment) -> tuple[bool, bool, float]:
    just_seen = not moment.is_after(polyp.last_seen, 5)
    return just_seen, polyp.alert is not None and polyp.status is Status.MISSED, polyp.last_seen


def _as_drawn(track: Track, moment: Moment) -> Outline:
    field = moment.field
    points = track.outline.points.clip(field.origin, field.origin + field.size)
    points.flags.writeable = False
    return Outline(points, track.outline.score, track.finding)
