"""The events that a procedure's state is folded from. Each is also a line of events.jsonl.

A `Finding` or an `Alert` is an event too: the rules' latest decision on it. The user's marks lie over
those decisions and never replace them, which is why any mark can be taken back.
"""

import uuid
from dataclasses import replace
from typing import TypeVar

from msgspec import Struct, field

from relook.procedure.records import Alert, ExaminedBy, Finding, Status

Item = TypeVar("Item", bound=Finding | Alert)


class Event(Struct, frozen=True, kw_only=True, tag_field="event"):
    """The base of all stored events. A subclass names its `tag`, and is then written and read by that."""


class Withdrawal(Event, frozen=True, tag="withdrawal"):
    """The withdrawal's start as it was given beforehand, and since when stretches are checked."""

    start: float | None = field(name="from")
    stretches_from: float | None
    estimated: bool = False  # nobody gave it, and Relook recognised the caecum


class Mark(Event, frozen=True, kw_only=True):
    """The user's word, which holds until an `Undo` names it."""

    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    time: float = 0.0  # seconds into the procedure from which it holds
    made_at: str | None = None  # the date and time of a correction; None for a mark made during the procedure

    def correct(self, item: Item) -> Item:
        """A finding or an alert as this mark leaves it."""
        return item


class StatusMark(Mark, frozen=True, kw_only=True, tag="status_mark"):
    """Settles a finding with its alert, or an alert that has no finding. MISSED opens them again.

    The user's word on a finding also undoes its merging into another.
    """

    status: Status = Status.EXAMINED
    finding: int | None = None
    alert: int | None = None

    @classmethod
    def on(cls, item: Finding | Alert, status: Status) -> "StatusMark":
        """The mark that gives a finding or an alert this status."""
        if isinstance(item, Finding):
            return cls(status=status, finding=item.id)
        return cls(status=status, finding=item.finding, alert=item.id)

    def correct(self, item: Item) -> Item:
        """Set a finding's status, and resolve or reopen an alert."""
        if isinstance(item, Finding) and item.id == self.finding:
            examined_by = ExaminedBy.USER if self.status is Status.EXAMINED else None
            return replace(item, status=self.status, examined_by=examined_by, merged_into=None)
        if isinstance(item, Alert) and (
            item.id == self.alert or (self.finding and item.finding == self.finding)
        ):
            if self.status is Status.MISSED:
                return replace(item, resolved_at=None, dismissed=False, withdrawn=False)
            if item.is_open:
                dismissed = self.status is Status.DISMISSED
                return replace(item, resolved_at=max(self.time, item.raised_at), dismissed=dismissed)
        return item


class TreatmentMark(StatusMark, frozen=True, kw_only=True, tag="treatment_mark"):
    """Starts or ends a treatment. Its finding, if it has one, counts as examined."""

    treating: bool
    automatic: bool = False  # Relook ended it, because the scope had left the place


class WithdrawalMark(Mark, frozen=True, kw_only=True, tag="withdrawal_mark"):
    """The withdrawal starts at its `time`."""


class Undo(Event, frozen=True, tag="undo"):
    """Takes back the mark with this id."""

    mark: str
    made_at: str | None = None


StateEvent = Finding | Alert | Withdrawal | Mark | Undo
