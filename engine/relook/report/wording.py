"""The words that people read, the same in the window, the report and the annotated video."""

from relook.findings.records import Alert, AlertKind, ExaminedBy, Finding, Status
from relook.perception.view import View

NOTICE = "Research software, not a certified medical device."
NOT_CHECKED = "Unseen stretches were not checked: no withdrawal was marked."
TREATING = "Treating: not analysed"

VIEWS = {
    View.CLEAR: "Clear view",
    View.BLURRED: "Blurred",
    View.WALL_CONTACT: "Wall contact or red-out",
    View.FROZEN: "Frozen picture",
    View.NO_PICTURE: "No endoscopic picture",
}
_EXAMINED = {
    ExaminedBy.TIME_IN_VIEW: "examined in clear view",
    ExaminedBy.FREEZE: "examined on a frozen picture",
    ExaminedBy.USER: "marked as examined by the user",
}


def hindrance(view: View, treating: bool) -> str:
    return TREATING if treating else VIEWS[view]


def finding_state(finding: Finding) -> str:
    if finding.examined_by:
        return _EXAMINED[finding.examined_by]
    return "dismissed by the user" if finding.status is Status.DISMISSED else "seen briefly"


def alert_title(alert: Alert) -> str:
    if alert.kind is AlertKind.MISSED_POLYP:
        return f"Possible polyp {alert.finding}, seen briefly"
    return "A stretch of wall went by unseen"


def alert_advice(alert: Alert, clock: int | None) -> str:
    if alert.kind is AlertKind.UNSEEN_STRETCH:
        return "Go back to the last clear view"
    return f"Turn toward {clock} o'clock" if clock else "Direction unknown"


def timestamp(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def ago(seconds: float) -> str:
    return f"{seconds:.0f} s ago" if seconds < 90 else f"{seconds / 60:.0f} min ago"
