"""A polyp that a tool is held at has been seen, whether or not the user says so."""

from collections import defaultdict
from dataclasses import dataclass

from relook.perception.features import FrameFeatures
from relook.procedure.records import Alert, ExaminedBy, Finding, Status
from relook.procedure.state import ProcedureState
from relook.timing import INSTANT
from relook.tracking.polyp import TrackedPolyp


@dataclass(frozen=True)
class ToolSettings:
    """When a tool is at a polyp. Laxer values may silence a polyp that the tool only passed."""

    tool_at_polyp: float = 0.5  # the probability of a tool in a cell that the polyp's box touches
    tool_examines_after: float = 1.0  # seconds of that
    hidden_by_tool_for: float = 1.0  # seconds undetected, in which the tool can still be at it


SETTINGS = ToolSettings()


class ToolRule:
    """Counts a polyp as examined once a tool has been at it for long enough."""

    def __init__(self, state: ProcedureState) -> None:
        self._state = state
        self._seconds: dict[int, float] = defaultdict(float)  # with the tool at it, by finding

    def update(self, frame: FrameFeatures, polyps: list[TrackedPolyp]) -> None:
        """Take the next frame, once each polyp has its finding."""
        if not frame.tool:
            self._seconds.clear()  # stray false tools must not add up
            return
        for polyp in polyps:
            self._seconds[polyp.id] += frame.step * self._is_tool_at(polyp, frame)
            is_due = self._seconds[polyp.id] >= SETTINGS.tool_examines_after - INSTANT
            if is_due and self._state.get(Finding, polyp.id).status is Status.MISSED:
                self._state.amend(Finding, polyp.id, status=Status.EXAMINED, examined_by=ExaminedBy.TOOL)
                if alert := self._state.alert_of(polyp.id):
                    self._state.amend(Alert, alert.id, resolved_at=frame.time)

    def _is_tool_at(self, polyp: TrackedPolyp, frame: FrameFeatures) -> bool:
        place, field = polyp.place, frame.field
        is_lost = frame.is_after(polyp.last_seen, SETTINGS.hidden_by_tool_for)
        if frame.scene is None or place is None or is_lost or field.depth(place.centre) <= 0:
            return False
        centre = (place.centre.real, place.centre.imag) - field.origin
        (left, top), (right, bottom) = (
            (centre + reach) / field.size for reach in (-place.radius, place.radius)
        )
        return frame.scene.tool_within(left, top, right, bottom) >= SETTINGS.tool_at_polyp
