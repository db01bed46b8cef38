"""Findings, whether each was examined, and the alert for one that was not."""

from typing import Any

from relook.perception.features import FrameFeatures
from relook.perception.view import View
from relook.procedure.records import Alert, AlertKind, ExaminedBy, Finding, Status
from relook.procedure.state import ProcedureState
from relook.thresholds import AlertSettings
from relook.timing import INSTANT
from relook.tracking.polyp import Exit, TrackedPolyp


class MissedPolypRule:
    """Turns the evidence on each tracked polyp into its finding and its alert.

    Args:
        state: Takes the decisions.
        examined_after: Seconds of inspection that count as an examination.
        settings: The thresholds.
    """

    def __init__(self, state: ProcedureState, examined_after: float, settings: AlertSettings) -> None:
        self._state, self._examined_after, self._settings = state, examined_after, settings
        self._may_alert: dict[int, bool] = {}  # by finding
        self._searched_at = 0.0

    def update(self, frame: FrameFeatures, polyps: list[TrackedPolyp]) -> None:
        """Decide on each polyp, once the tracker has taken this frame."""
        for polyp in reversed(polyps):
            if polyp.last_seen == frame.time:
                self._record(polyp, frame)
        for polyp in polyps:
            if polyp.time_inspected >= self._examined_after - INSTANT:
                self._examine(polyp, ExaminedBy.TIME_IN_VIEW, frame)
            elif polyp.was_frozen_on and frame.view is not View.FROZEN:
                self._examine(polyp, ExaminedBy.FREEZE, frame)
            elif (
                self._may_alert[polyp.id]
                and not frame.tool  # the alert waits until the tool has gone
                and polyp.exit is Exit.LEFT
                and frame.is_after(polyp.last_seen, self._settings.alert_after)
            ):
                self._raise_alert(polyp, frame)

    def merge(self, frame: FrameFeatures, earlier: TrackedPolyp, later: TrackedPolyp) -> None:
        """Make the later finding an alias of the earlier, which has absorbed it, and withdraw its alert."""
        self._record(earlier, frame)
        self._state.amend(Finding, later.id, merged_into=earlier.id)
        if (alert := self._state.alert_of(later.id)) and alert.is_open:
            self._state.amend(Alert, alert.id, resolved_at=frame.time, withdrawn=True)
        if examined_by := self._state.get(Finding, later.id).examined_by:
            self._examine(earlier, examined_by, frame)

    def conclude(self, frame: FrameFeatures, polyps: list[TrackedPolyp]) -> None:
        """Raise the alerts that were still waiting, as no frame follows this one."""
        for polyp in polyps:
            if self._may_alert[polyp.id] and polyp.exit is not Exit.FADED:
                self._raise_alert(polyp, frame)

    def directions(self, frame: FrameFeatures, polyps: list[TrackedPolyp]) -> dict[int, int]:
        """Each open alert's id with the clock direction to its polyp now, where that is known."""
        settings = self._settings
        alerted = {
            alert.id: polyp
            for polyp in polyps
            if (alert := self._state.alert_of(polyp.id)) and alert.resolved_at is None
        }
        if alerted and frame.view is View.CLEAR and frame.is_after(self._searched_at, settings.search_every):
            newest = alerted[max(alerted)]
            if newest.place is None and not frame.is_after(newest.last_seen, settings.search_for):
                self._searched_at = frame.time
                newest.locate_by_wall(frame)
        clocks = ((alert, polyp.place.clock(frame.field)) for alert, polyp in alerted.items() if polyp.place)
        return {alert: clock for alert, clock in clocks if clock}

    def _record(self, polyp: TrackedPolyp, frame: FrameFeatures) -> None:
        evidence: dict[str, Any] = {
            "last_seen": polyp.last_seen,
            "time_in_view": polyp.time_in_view,
            "best_frame_at": polyp.thumbnail.time,
            "thumbnail": polyp.thumbnail,
            "outline": polyp.best_outline,
        }
        if polyp.id in self._may_alert:
            self._state.amend(Finding, polyp.id, **evidence)
            return
        self._may_alert[polyp.id] = True
        self._state.apply(
            Finding(id=polyp.id, first_seen=polyp.first_seen, confirmed_at=frame.time, **evidence)
        )

    def _status(self, finding_id: int) -> Status:
        return self._state.get(Finding, finding_id).status

    def _examine(self, polyp: TrackedPolyp, by: ExaminedBy, frame: FrameFeatures) -> None:
        if self._status(polyp.id) is Status.MISSED:
            self._state.amend(Finding, polyp.id, status=Status.EXAMINED, examined_by=by)
            if alert := self._state.alert_of(polyp.id):
                self._state.amend(Alert, alert.id, resolved_at=frame.time)

    def _raise_alert(self, polyp: TrackedPolyp, frame: FrameFeatures) -> None:
        is_flash = polyp.time_in_view < self._settings.min_time_in_view - INSTANT
        if is_flash or self._status(polyp.id) is not Status.MISSED:
            return
        place, self._may_alert[polyp.id] = polyp.place or polyp.locate_by_wall(frame), False
        self._state.apply(
            Alert(
                id=self._state.next_id(Alert),
                kind=AlertKind.MISSED_POLYP,
                finding=polyp.id,
                since=polyp.last_seen,
                raised_at=frame.time,
                clock=place.clock(frame.field) if place else None,
                thumbnail=polyp.thumbnail,
                outline=polyp.best_outline,
            )
        )
