"""Findings and alerts: values that never change.

They are also the schema. Each field but the picture goes under its own name into events.jsonl and
report.json, so a new one needs a default for the records that were stored without it.
"""

import enum
from dataclasses import dataclass, field

from relook.perception.outlines import Outline
from relook.perception.thumbnail import Thumbnail


class Status(enum.StrEnum):
    """What became of a finding."""

    MISSED = "missed"  # not examined so far
    EXAMINED = "examined"
    DISMISSED = "dismissed"


class ExaminedBy(enum.StrEnum):
    """Why a finding counts as examined."""

    TIME_IN_VIEW = "time_in_view"
    FREEZE = "freeze"
    TOOL = "tool"
    USER = "user"


class AlertKind(enum.StrEnum):
    """What an alert is about. Each kind has its words in `ALERT_WORDS`."""

    MISSED_POLYP = "missed_polyp"
    UNSEEN_STRETCH = "unseen_stretch"


# The title, and the advice when no clock direction is known.
ALERT_WORDS = {
    AlertKind.MISSED_POLYP: ("Possible polyp {finding}, seen briefly", "Direction unknown"),
    AlertKind.UNSEEN_STRETCH: ("A stretch of wall went by unseen", "Go back to the last clear view"),
}


@dataclass(frozen=True, kw_only=True)
class Finding:
    """A possible polyp. Times are seconds from the first frame."""

    id: int  # permanent
    first_seen: float
    confirmed_at: float
    last_seen: float
    status: Status = Status.MISSED
    examined_by: ExaminedBy | None = None
    time_in_view: float
    best_frame_at: float
    merged_into: int | None = None  # the earlier finding that it turned out to be
    thumbnail: Thumbnail = field(compare=False, repr=False)  # its best frame
    outline: Outline | None = field(compare=False, repr=False)  # in that frame, unless it was lost to damage


@dataclass(frozen=True, kw_only=True)
class Alert:
    """A call to look again. Times are seconds from the first frame."""

    id: int
    kind: AlertKind
    finding: int | None = None  # without one it is about the wall, and counts only during the withdrawal
    since: float  # when the polyp was last seen, or the view last clear
    raised_at: float
    clock: int | None = None  # where to turn when it was raised; 12 is up
    resolved_at: float | None = None
    dismissed: bool = False
    withdrawn: bool = False  # resolved because its finding was merged into another
    thumbnail: Thumbnail = field(compare=False, repr=False)
    outline: Outline | None = field(default=None, compare=False, repr=False)

    @property
    def is_open(self) -> bool:
        """Whether it has been neither resolved nor dismissed."""
        return self.resolved_at is None
