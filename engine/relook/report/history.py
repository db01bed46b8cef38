"""A whole analysis, kept so that any moment of it can be looked up."""

import math
from bisect import bisect_right
from dataclasses import replace

from relook.errors import RelookError
from relook.findings.ledger import Ledger
from relook.findings.moment import INSTANT
from relook.findings.records import Alert, AlertKind
from relook.observation import Observation
from relook.report.document import Method, Report, Source
from relook.report.timeline import Timeline
from relook.video.base import Part


class History:
    """One thread adds to it, and any may read it meanwhile."""

    def __init__(self) -> None:
        self.frames: list[Observation] = []  # without findings and alerts, whose pictures are large
        self.ledger, self.timeline = Ledger(), Timeline()
        self.method: Method | None = None
        self.damage: list[str] = []
        self.parts: tuple[Part, ...] = ()
        self.withdrawal_from: float | None = None
        self.stretches_from: float | None = None  # since when unseen stretches were looked for

    @property
    def end(self) -> float:
        return self.timeline.runs[-1].end if self.timeline.runs else 0.0

    def add(self, observation: Observation) -> None:
        self.timeline.add(observation)
        self.frames.append(replace(observation, findings=(), alerts=()))

    def latest_by(self, time: float) -> Observation | None:
        count = bisect_right(self.frames, time + INSTANT, key=lambda frame: frame.time)
        return self.frames[count - 1] if count else None

    @property
    def alerts(self) -> tuple[Alert, ...]:
        """A stretch counts only during the withdrawal, whose mark may have moved."""
        start = math.inf if self.withdrawal_from is None else self.withdrawal_from - INSTANT
        return tuple(a for a in self.ledger.alerts if a.kind is AlertKind.MISSED_POLYP or a.since >= start)

    def report(self, name: str) -> Report:
        if not self.frames or self.method is None:
            raise RelookError(f"{name}: nothing has been analysed, so there is no report")
        source = Source(name, *self.frames[0].screen, len(self.frames), self.end, self.damage, self.parts)
        alerts = tuple(replace(alert, id=number) for number, alert in enumerate(self.alerts, 1))
        start, checked = self.withdrawal_from, self.stretches_from
        checked = None if start is None or checked is None else max(start, checked)
        return Report(source, self.method, self.timeline, self.ledger.findings, alerts, start, checked)
