"""What Relook knows after one frame. The window, the commands and the Python API all read this."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType

from relook.perception.field import FieldOfView
from relook.perception.outlines import Outline
from relook.perception.view import View
from relook.procedure.landmarks import Preparation
from relook.procedure.procedure import Procedure
from relook.procedure.records import Alert, Finding


@dataclass(frozen=True, slots=True, kw_only=True)
class Observation:
    """One frame's outlines and view, with all findings and alerts so far. It never changes."""

    index: int
    time: float  # seconds from the first frame
    screen: tuple[int, int]  # the displayed frame's width and height
    field: FieldOfView
    view: View
    outlines: tuple[Outline, ...]
    directions: Mapping[int, int]  # an open alert's id, and the clock direction now, where it is known
    findings: tuple[Finding, ...] = ()
    merged_findings: tuple[Finding, ...] = ()  # those that turned out to be an earlier finding
    alerts: tuple[Alert, ...] = ()
    withdrawal_from: float | None = None
    treating: bool = False  # then nothing is outlined or counted
    still: bool = False  # the picture has not moved for a while, whatever it shows
    tool: bool = False  # an instrument is in view, so alerts wait and the withdrawal timer pauses
    caecum: bool = False  # it was recognised in the last few seconds
    preparation: Preparation | None = None  # over the last few seconds; None where it was not judged

    @classmethod
    def of(cls, procedure: Procedure) -> "Observation":
        """A procedure's latest frame, with whatever the user has marked since."""
        frame, state = procedure.frame, procedure.state
        assert frame is not None
        return cls(
            index=frame.index,
            time=frame.time,
            screen=frame.screen,
            field=frame.field,
            view=frame.view,
            outlines=procedure.outlines,
            directions=MappingProxyType(procedure.directions),
            findings=state.findings,
            merged_findings=state.merged_findings,
            alerts=state.alerts,
            withdrawal_from=state.withdrawal_from,
            treating=state.is_treating,
            still=frame.still,
            tool=frame.tool,
            caecum=procedure.caecum.is_likely,
            preparation=procedure.preparation.grade,
        )

    @property
    def open_alerts(self) -> list[Alert]:
        """The alerts that are neither resolved nor dismissed, oldest first."""
        return [alert for alert in self.alerts if alert.is_open]
