"""Findings and alerts as callers see them: values that never change."""

import enum
from dataclasses import dataclass, field

from relook.perception.outlines import Outline
from relook.perception.thumbnail import Thumbnail


class Status(enum.StrEnum):
    MISSED = "missed"  # not examined so far
    EXAMINED = "examined"
    DISMISSED = "dismissed"


class ExaminedBy(enum.StrEnum):
    TIME_IN_VIEW = "time_in_view"
    FREEZE = "freeze"
    USER = "user"


class AlertKind(enum.StrEnum):
    MISSED_POLYP = "missed_polyp"
    UNSEEN_STRETCH = "unseen_stretch"


@dataclass(frozen=True)
class Finding:
    id: int
    first_seen: float
    confirmed_at: float
    last_seen: float
    status: Status
    examined_by: ExaminedBy | None
    time_in_view: float
    portrait: Thumbnail = field(compare=False, repr=False)  # its best frame
    outline: Outline | None = field(compare=False, repr=False)  # in that frame, unless it was lost to damage


@dataclass(frozen=True)
class Alert:
    id: int
    kind: AlertKind
    finding: int | None
    since: float  # when the polyp was last seen, or the view last clear
    raised_at: float
    clock: int | None  # where to turn when it was raised; 12 is up
    portrait: Thumbnail = field(compare=False, repr=False)
    outline: Outline | None = field(default=None, compare=False, repr=False)
    resolved_at: float | None = None
    dismissed: bool = False

    @property
    def is_open(self) -> bool:
        return self.resolved_at is None
