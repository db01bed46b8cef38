"""The lines of events.jsonl, in both directions. docs/reports.md describes them."""

import base64
import json
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from relook.errors import RelookError
from relook.findings.ledger import Ledger, with_id
from relook.findings.records import Alert, AlertKind, ExaminedBy, Finding, Status
from relook.images import png_as_text, png_from_text
from relook.observation import Observation
from relook.perception.field import FieldOfView
from relook.perception.outlines import Outline
from relook.perception.thumbnail import Thumbnail
from relook.perception.view import View
from relook.report.document import Method, alert_json, finding_json, frame_json, outline_json
from relook.report.history import History

FORMAT = 1
EVENTS = "events.jsonl"
UNKNOWN_METHOD = Method(
    dict.fromkeys(("name", "digest", "runtime", "precision"), "unknown"),
    dict.fromkeys(("sensitivity", "threshold", "examined_after")),
)

Event = dict[str, Any]


def start_event(started: datetime) -> Event:
    return {"event": "start", "format": FORMAT, "started": started.isoformat()}


def withdrawal_event(start: float | None, stretches_from: float | None) -> Event:
    return {"event": "withdrawal", "from": start, "stretches_from": stretches_from}


def method_event(method: Method) -> Event:
    return {"event": "method", **asdict(method)}


class Changes:
    """Gives events for what differs from all that it has given before."""

    def __init__(self, known: Ledger) -> None:
        self._records = {(type(record), record.id): record for record in known.records}
        self._field: FieldOfView | None = None

    def of_frame(self, observation: Observation) -> list[Event]:
        events: list[Event] = []
        if observation.field is not self._field:
            self._field = observation.field
            events.append({"event": "field", "screen": observation.screen, **_field_json(observation.field)})
        directions = {"directions": dict(observation.directions)} if observation.directions else {}
        return [*events, {"event": "frame", **frame_json(observation), **directions}]

    def of_records(self, ledger: Ledger) -> list[Event]:
        events: list[Event] = []
        for record in ledger.records:
            known = self._records.get((type(record), record.id))
            is_pictured = known is not None and known.portrait is record.portrait
            if known != record or not is_pictured:
                self._records[type(record), record.id] = record
                events.append(
                    _record_json(record) | ({} if is_pictured else {"picture": _picture_json(record)})
                )
        return events


@dataclass
class Stored:
    """A procedure, as far as its events reach."""

    started: datetime
    history: History = field(default_factory=History)
    recording_from: float | None = None  # the procedure's time at the video's first frame


def read_events(folder: Path) -> Stored:
    path = folder / EVENTS
    with path.open("rb") as lines:
        try:
            start = json.loads(lines.readline())
            if start["format"] > FORMAT:
                raise RelookError(f"{folder}: made by a newer Relook; upgrade to open it")
            reader = _Reader(Stored(datetime.fromisoformat(start["started"])))
        except (KeyError, TypeError, ValueError) as error:
            raise RelookError(f"{path}: not a procedure's events, or damaged from its first line") from error
        for line in lines:
            try:
                reader.take(json.loads(line))
            except (LookupError, TypeError, ValueError, RelookError, cv2.error):
                reader.stored.history.damage.append(
                    f"an event at {reader.stored.history.end:.0f} s is damaged"
                )
    history = reader.stored.history
    history.method = history.method or (UNKNOWN_METHOD if history.damage else None)
    history.damage = list(dict.fromkeys(history.damage))
    return reader.stored


class _Reader:
    def __init__(self, stored: Stored) -> None:
        self.stored = stored
        self._field, self._screen = FieldOfView.whole(1, 1), (1, 1)

    def take(self, event: Event) -> None:
        history = self.stored.history
        match event.pop("event"):
            case "frame":
                history.add(self._observation(event))
            case "field":
                self._field, self._screen = _field(event), tuple(event["screen"])
            case "finding":
                history.ledger.enter(self._finding(event))
            case "alert":
                history.ledger.enter(self._alert(event))
            case "withdrawal":
                history.withdrawal_from, history.stretches_from = event["from"], event["stretches_from"]
            case "method":
                history.method = Method(**event)
            case "recording" if self.stored.recording_from is None:
                self.stored.recording_from = event["from"]
            case "damage":
                history.damage.append(str(event["what"]))

    def _observation(self, event: Event) -> Observation:
        outlines = tuple(map(_outline, event["outlines"]))
        directions = {int(alert): clock for alert, clock in event.get("directions", {}).items()}
        seen = self._field, View(event["view"]), outlines, (), (), directions, self._screen
        return Observation(
            len(self.stored.history.frames), event["time"], *seen, None, "treating" in event, "still" in event
        )

    def _finding(self, event: Event) -> Finding:
        picture = _picture(event, with_id(self.stored.history.ledger.findings, int(event["id"])))
        times = event["first_seen"], event["confirmed_at"], event["last_seen"]
        state = Status(event["status"]), event["examined_by"] and ExaminedBy(event["examined_by"])
        return Finding(int(event["id"]), *times, *state, event["time_in_view"], *picture)

    def _alert(self, event: Event) -> Alert:
        picture = _picture(event, with_id(self.stored.history.ledger.alerts, int(event["id"])))
        raised = event["finding"], event["since"], event["raised_at"], event["clock"]
        resolved = event["resolved_at"], event["dismissed"]
        return Alert(int(event["id"]), AlertKind(event["kind"]), *raised, *picture, *resolved)


def _record_json(record: Finding | Alert) -> Event:
    if isinstance(record, Finding):
        return {"event": "finding", **finding_json(record)}
    return {"event": "alert", **alert_json(record)}


def _picture_json(record: Finding | Alert) -> dict[str, Any]:
    portrait, outline = record.portrait, record.outline and outline_json(record.outline)
    jpeg = base64.b64encode(portrait.jpeg()).decode()
    return {"time": portrait.time, "jpeg": jpeg, "outline": outline, **_field_json(portrait.field)}


def _picture(event: Event, earlier: Finding | Alert | None) -> tuple[Thumbnail, Outline | None]:
    if not (picture := event.get("picture")):
        time = event["best_frame_at" if "best_frame_at" in event else "since"]
        # With no earlier one, the line that held its picture was damaged.
        return (earlier.portrait, earlier.outline) if earlier else (Thumbnail.blank(time), None)
    portrait = Thumbnail(_field(picture), picture["time"], base64.b64decode(picture["jpeg"]))
    return portrait, picture["outline"] and _outline(picture["outline"])


def _field_json(found: FieldOfView) -> dict[str, Any]:
    return {"box": found.box, "shape": png_as_text(found.mask)}


def _field(stored: dict[str, Any]) -> FieldOfView:
    return FieldOfView(tuple(stored["box"]), png_from_text(stored["shape"], cv2.IMREAD_GRAYSCALE))


def _outline(stored: dict[str, Any]) -> Outline:
    return Outline(np.array(stored["points"], float), stored["score"], stored["finding"])
