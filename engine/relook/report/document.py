"""report.json and frames.jsonl. docs/reports.md describes every field."""

import json
from dataclasses import dataclass
from typing import Any

import relook
from relook.findings.records import Alert, Finding
from relook.inference import Runtime
from relook.observation import Observation
from relook.perception.outlines import Outline
from relook.perception.view import View
from relook.report.timeline import Timeline
from relook.report.wording import NOTICE
from relook.settings import Settings
from relook.video.base import Part

FORMAT = 1


@dataclass(frozen=True)
class Source:
    name: str
    width: int
    height: int
    frames: int
    duration: float
    damage: list[str]
    parts: tuple[Part, ...] = ()  # only where the recorder split it into several files


@dataclass(frozen=True)
class Method:
    """What did the analysis, as report.json has it."""

    model: dict[str, Any]
    settings: dict[str, Any]

    @classmethod
    def of(cls, runtime: Runtime, settings: Settings) -> "Method":
        model = runtime.model
        return cls(
            {
                "name": model.name,
                "digest": model.digest,
                "runtime": runtime.name,
                "precision": runtime.precision,
            },
            {
                "sensitivity": settings.sensitivity,
                "threshold": model.thresholds[settings.sensitivity],
                "examined_after": settings.examined_after,
            },
        )


@dataclass(frozen=True)
class Report:
    source: Source
    method: Method
    timeline: Timeline
    findings: tuple[Finding, ...]
    alerts: tuple[Alert, ...]
    withdrawal_from: float | None
    stretches_from: float | None  # later than the withdrawal, where its mark was moved back afterwards

    def to_json(self) -> dict[str, Any]:
        withdrawal = self.timeline.withdrawal(self.withdrawal_from)
        checked = self.timeline.withdrawal(self.stretches_from) is not None
        slow_seconds = sum(gap for at, gap in self.timeline.slow_gaps if at >= (self.stretches_from or 0))
        checked &= slow_seconds <= (withdrawal[0] if withdrawal else 0) / 2
        source = vars(self.source) | {"duration": _seconds(self.source.duration)}
        if parts := source.pop("parts"):
            source["parts"] = [{"name": part.name, "from": _seconds(part.start)} for part in parts]
        return {
            "format": FORMAT,
            "version": relook.__version__,
            "notice": NOTICE,
            "source": source,
            **vars(self.method),
            "withdrawal_from": _seconds(self.withdrawal_from),
            "withdrawal": withdrawal
            and {"seconds": _seconds(withdrawal[0]), "clear_share": round(withdrawal[1], 3)},
            "unseen_stretches_checked": checked,
            "unseen_stretches_from": _seconds(self.stretches_from) if checked else None,
            "limits": self.timeline.limits(),
            "treatments": [[_seconds(start), _seconds(end)] for start, end in self.timeline.treatments()],
            "view_seconds": {view: _seconds(self.timeline.seconds(view)) for view in View},
            "findings": [finding_json(finding) for finding in self.findings],
            "alerts": [alert_json(alert) for alert in self.alerts],
        }


def frame_line(observation: Observation) -> str:
    return json.dumps(frame_json(observation)) + "\n"


def frame_json(observation: Observation) -> dict[str, Any]:
    line: dict[str, Any] = {
        "index": observation.index,
        "time": _seconds(observation.time),
        "view": observation.view,
    }
    line["outlines"] = [outline_json(outline) for outline in observation.outlines]
    flags = {"treating": observation.treating, "still": observation.still}
    return line | {name: True for name, is_set in flags.items() if is_set}


def outline_json(outline: Outline) -> dict[str, Any]:
    return {
        "finding": outline.finding,
        "score": round(outline.score, 4),
        "box": [round(edge, 1) for edge in outline.box],
        "points": outline.points.round(1).tolist(),
    }


def finding_json(finding: Finding) -> dict[str, Any]:
    return {
        "id": finding.id,
        "first_seen": _seconds(finding.first_seen),
        "confirmed_at": _seconds(finding.confirmed_at),
        "last_seen": _seconds(finding.last_seen),
        "status": finding.status,
        "examined_by": finding.examined_by,
        "time_in_view": _seconds(finding.time_in_view),
        "best_frame_at": _seconds(finding.portrait.time),
    }


def alert_json(alert: Alert) -> dict[str, Any]:
    return {
        "id": alert.id,
        "kind": alert.kind,
        "finding": alert.finding,
        "since": _seconds(alert.since),
        "raised_at": _seconds(alert.raised_at),
        "clock": alert.clock,
        "resolved_at": _seconds(alert.resolved_at),
        "dismissed": alert.dismissed,
    }


def _seconds(time: float | None) -> float | None:
    """Every time goes through here, so that two events of one frame have the same."""
    return None if time is None else round(time, 4)
