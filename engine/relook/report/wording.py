"""The words that people read, the same in the window, the report and the annotated video."""

from relook.perception.view import View
from relook.procedure.events import Mark, StatusMark
from relook.procedure.records import ALERT_WORDS, Alert, ExaminedBy, Finding, Status

NOTICE = "Research software, not a certified medical device."
NOT_CHECKED = "Unseen stretches were not checked: no withdrawal was marked."
TREATING = "Treating: not analysed"
CAECUM_OFFER = "This looks like the caecum. Press {caecum} to start the withdrawal."
TOOL = "Tool in view"

VIEWS = {
    View.CLEAR: "Clear view",
    View.BLURRED: "Blurred",
    View.WALL_CONTACT: "Wall contact or red-out",
    View.FOULED: "Fouled lens or under water",
    View.FROZEN: "Frozen picture",
    View.NO_PICTURE: "No endoscopic picture",
}
_EXAMINED = {
    ExaminedBy.TIME_IN_VIEW: "examined in clear view",
    ExaminedBy.FREEZE: "examined on a frozen picture",
    ExaminedBy.TOOL: "examined with a tool at it",
    ExaminedBy.USER: "marked as examined by the user",
}


def hindrance(view: View, treating: bool) -> str:
    """Why a frame could not be inspected."""
    return TREATING if treating else VIEWS[view]


def finding_state(finding: Finding) -> str:
    """What became of a finding."""
    if finding.examined_by:
        return _EXAMINED[finding.examined_by]
    return "dismissed by the user" if finding.status is Status.DISMISSED else "seen briefly"


def alert_title(alert: Alert) -> str:
    """What an alert is about."""
    return ALERT_WORDS[alert.kind][0].format(finding=alert.finding)


def alert_advice(alert: Alert, clock: int | None) -> str:
    """What to do about an alert, given the clock direction if that is known."""
    return f"Turn toward {clock} o'clock" if clock else ALERT_WORDS[alert.kind][1]


def correction(mark: Mark) -> str:
    """What a correction did."""
    if not isinstance(mark, StatusMark):
        return f"the withdrawal starts at {timestamp(mark.time)}"
    target = f"possible polyp {mark.finding}" if mark.finding else "an alert about the wall"
    return f"{target} was {'reopened' if mark.status is Status.MISSED else f'marked as {mark.status}'}"


def timestamp(seconds: float) -> str:
    """A time as m:ss.s."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def ago(seconds: float) -> str:
    """How long ago, roughly."""
    return f"{seconds:.0f} s ago" if seconds < 90 else f"{seconds / 60:.0f} min ago"
