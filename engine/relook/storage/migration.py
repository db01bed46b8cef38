"""A journal for a report folder that has none: one from `analyze` before 0.4.0, or an exported one."""

import base64
import json
import re
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np

from relook.errors import RelookError
from relook.perception.field import FieldOfView
from relook.storage.journal import REPORT, read_report
from relook.storage.record import FORMAT
from relook.storage.schema import Json, field_json

_PICTURE = re.compile(r'<img src="data:image/jpeg;base64,([^"]*)".*?<polygon points="([^"]*)"', re.DOTALL)


def journal_from_reports(folder: Path) -> bytes:
    """The lines of events.jsonl that hold what report.json, frames.jsonl and the page's pictures do."""
    try:
        events = _events(folder, read_report(folder))
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise RelookError(f"{folder / REPORT}: is damaged, or not one of Relook's reports") from error
    head, *tail = (json.dumps(event).encode() for event in events)
    frames = (folder / "frames.jsonl").read_bytes().splitlines()
    return b"\n".join([head, *(b'{"event": "frame", ' + line[1:] for line in frames), *tail, b""])


def _events(folder: Path, report: Json) -> list[Json]:
    source, page = report["source"], folder / "report.html"
    # The page shows each open alert, and then each finding.
    pictures = iter(_PICTURE.findall(page.read_text("utf-8", "replace")) if page.exists() else ())
    of_alerts = {one["id"]: next(pictures, None) for one in report["alerts"] if one["resolved_at"] is None}
    of_findings = {one["id"]: next(pictures, None) for one in report["findings"]}
    checked = report.get("unseen_stretches_from", report["withdrawal_from"])
    estimate = report.get("withdrawal_estimated_from")
    started = datetime.fromtimestamp((folder / REPORT).stat().st_mtime).astimezone()
    extra = {key: report[key] for key in ("version", "digests", "annotated") if key in report}
    parts = [(part["name"], part["from"]) for part in source.get("parts", ())]
    return [
        {"event": "start", "format": FORMAT, "started": started.isoformat()},
        {"event": "source", "name": source["name"], "extra": extra},
        *(
            {"event": "method", "from": model.pop("from", 0), "model": model, "settings": report["settings"]}
            for model in report.get("models", [report["model"]])
        ),
        {"event": "withdrawal", "stretches_from": checked}
        | (
            {"from": report["withdrawal_from"]} if estimate is None else {"from": estimate, "estimated": True}
        ),
        *({"event": "damage", "what": what} for what in source["damage"]),
        *(
            {"event": "finding", **one, "picture": _picture(of_findings.get(one["id"]), one["best_frame_at"])}
            for one in (*report["findings"], *report.get("merged_findings", ()))
        ),
        *(
            {
                "event": "alert",
                **one,
                "picture": _picture(
                    of_alerts.get(one["id"]) or of_findings.get(one["finding"]), one["since"]
                ),
            }
            for one in report["alerts"]
        ),
        *report.get("marks", ()),
        {"event": "end", "duration": source["duration"], "parts": parts},
    ]


def _picture(shown: tuple[str, str] | None, time: float) -> Json | None:
    """On the page, an outline is in hundredths of its picture."""
    pixels = shown and cv2.imdecode(np.frombuffer(base64.b64decode(shown[0]), np.uint8), cv2.IMREAD_GRAYSCALE)
    if shown is None or pixels is None:
        return None
    field = FieldOfView.whole(*np.shape(pixels)[::-1])
    points = (
        np.array([point.split(",") for point in shown[1].split()], float).reshape(-1, 2) / 100 * field.size
    )
    outline = {"points": points.tolist(), "score": 1.0} if len(points) else None
    return {"time": time, "jpeg": shown[0], "outline": outline, **field_json(field)}
