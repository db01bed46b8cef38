"""report.html: one page that needs no other file, and prints well."""

import base64

from relook.perception.view import View
from relook.procedure.records import Alert, AlertKind, Finding, Status
from relook.report import wording
from relook.storage.record import Record
from relook.storage.schema import Json

TIMELINE_STEPS = 1500  # a run shorter than this share of the recording would not show


def render_page(record: Record, report: Json) -> str:
    """The page of a record, whose `report_json` is `report`."""
    import jinja2  # the window starts sooner without it

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("relook.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    duration = record.timeline.end or 1
    templates.filters |= {
        "at": wording.timestamp,
        "percent_along": lambda time: f"{100 * time / duration:.2f}%",
        "jpeg": lambda shown: base64.b64encode(shown.thumbnail.jpeg()).decode(),
        "polygon": _polygon,
    }
    return templates.get_template("page.html").render(
        state=record.state,
        facts=report,
        wording=wording,
        open_alerts=[alert for alert in record.state.alerts if alert.is_open],
        closed_alerts=[alert for alert in record.state.alerts if not alert.is_open],
        examined=sum(finding.status is Status.EXAMINED for finding in record.state.findings),
        stretches=sum(alert.kind is AlertKind.UNSEEN_STRETCH for alert in record.state.alerts),
        unusable=[
            run
            for run in record.timeline.runs
            if (run.treating or run.view is not View.CLEAR)
            and run.end - run.start >= duration / TIMELINE_STEPS
        ],
    )


def _polygon(shown: Finding | Alert) -> str:
    """The outline, in hundredths of its picture."""
    field = shown.thumbnail.field
    points = [] if shown.outline is None else (shown.outline.points - field.origin) / field.size * 100
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
