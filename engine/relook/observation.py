"""What Relook knows after one frame. The window, the commands and the Python API all read this."""

from collections.abc import Mapping
from dataclasses import dataclass

from relook.findings.records import Alert, Finding
from relook.perception.field import FieldOfView
from relook.perception.outlines import Outline
from relook.perception.view import View


@dataclass(frozen=True, slots=True)
class Observation:
    index: int
    time: float  # seconds from the first frame
    field: FieldOfView
    view: View
    outlines: tuple[Outline, ...]
    findings: tuple[Finding, ...]  # all so far
    alerts: tuple[Alert, ...]  # all so far
    directions: Mapping[int, int]  # an open alert's id, and the clock direction now, where it is known
    screen: tuple[int, int]  # the displayed frame's width and height
    withdrawal_from: float | None = None
    treating: bool = False  # then nothing is outlined or counted
    still: bool = False  # the picture has not moved for a while, whatever it shows

    @property
    def open_alerts(self) -> list[Alert]:
        return [alert for alert in self.alerts if alert.is_open]
