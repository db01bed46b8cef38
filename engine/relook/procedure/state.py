"""The one owner of a procedure's findings, alerts, phase and marks."""

from dataclasses import replace
from functools import reduce
from itertools import filterfalse
from operator import attrgetter
from typing import Any, cast

from relook.errors import RelookError
from relook.procedure.events import Item, Mark, StateEvent, TreatmentMark, Undo, Withdrawal, WithdrawalMark
from relook.procedure.records import Alert, Finding
from relook.timing import INSTANT


class ProcedureState:
    """The fold of a procedure's events. The rules, undo, review and crash recovery all call `apply`.

    One thread changes it. Its tuples are replaced and never changed, so any thread may read them.

    Attributes:
        findings: With the user's marks laid over them, in order of id.
        merged_findings: Likewise, those that turned out to be an earlier one. They are not in `findings`.
        alerts: Likewise. One about the wall is listed only if it falls within the withdrawal.
        marks: The marks that hold, by id, oldest first.
        undone: The ids of the marks that were taken back.
        withdrawal_from: When the withdrawal starts, in seconds.
        is_withdrawal_estimated: Whether that is Relook's own estimate, which any mark overrules.
        stretches_from: Since when unseen stretches were looked for.
        is_treating: Whether a treatment is under way.
    """

    def __init__(self) -> None:
        self.marks: dict[str, Mark] = {}
        self.undone: set[str] = set()
        self._given = Withdrawal(None, None)
        self._decided: dict[type, dict[int, Any]] = {Finding: {}, Alert: {}}  # as the rules left them
        self._untaken: dict[object, StateEvent] = {}
        self._refold()

    def apply(self, event: StateEvent) -> None:
        """Fold in one event."""
        if isinstance(event, Finding | Alert):
            self._untaken[type(event), event.id] = self._decided[type(event)][event.id] = event
            self._marked[type(event)][event.id] = self._with_marks(event)
            self._list(type(event))
            return
        self._untaken[id(event)] = event
        if isinstance(event, Withdrawal):
            self._given = event
        elif isinstance(event, Undo):
            self.marks.pop(event.mark, None)
            self.undone.add(event.mark)
        else:
            self.marks[event.id] = event
        self._refold()

    def amend(self, kind: type[Item], item_id: int, **changes: object) -> None:
        """Decide anew on some fields of a finding or an alert. The user's marks still lie over it."""
        self.apply(replace(self._decided[kind][item_id], **changes))

    def take_events(self) -> list[StateEvent]:
        """The events since the last call, for storing: of each finding and alert, only the latest."""
        events, self._untaken = self._untaken, {}
        return list(events.values())

    def get(self, kind: type[Item], item_id: int) -> Item:
        """The `Finding` or `Alert` with this id. Raises `RelookError` if there is none."""
        if (item := self._marked[kind].get(item_id)) is None:
            raise RelookError(f"there is no {kind.__name__.lower()} {item_id}")
        return cast(Item, item)

    def alert_of(self, finding_id: int) -> Alert | None:
        """A finding's alert, open or not."""
        return self._alert_by_finding.get(finding_id)

    def next_id(self, kind: type[Item]) -> int:
        """An unused id. A damaged record may lack a finding that an alert still names."""
        named = self._alert_by_finding if kind is Finding else ()
        return max([0, *self._decided[kind], *named]) + 1

    def _refold(self) -> None:
        self.withdrawal_from, self.stretches_from = self._given.start, self._given.stretches_from
        self.is_treating, self.is_withdrawal_estimated = False, self._given.estimated
        for mark in self.marks.values():
            if isinstance(mark, WithdrawalMark):
                self.withdrawal_from, self.is_withdrawal_estimated = mark.time, False
                # A correction comes too late to have anything checked.
                self.stretches_from = self.stretches_from if mark.made_at else mark.time
            elif isinstance(mark, TreatmentMark):
                self.is_treating = mark.treating
        self._marked: dict[type, dict[int, Any]] = {
            kind: {item.id: self._with_marks(item) for item in items.values()}
            for kind, items in self._decided.items()
        }
        for kind in self._marked:
            self._list(kind)

    def _with_marks(self, item: Item) -> Item:
        return reduce(lambda marked, mark: mark.correct(marked), self.marks.values(), item)

    def _list(self, kind: type) -> None:
        items = tuple(map(self._marked[kind].__getitem__, sorted(self._marked[kind])))
        if kind is Finding:
            is_merged = attrgetter("merged_into")
            self.findings: tuple[Finding, ...] = tuple(filterfalse(is_merged, items))
            self.merged_findings: tuple[Finding, ...] = tuple(filter(is_merged, items))
            return
        start = self.withdrawal_from
        self.alerts: tuple[Alert, ...] = tuple(
            alert
            for alert in items
            if alert.finding or (start is not None and alert.since >= start - INSTANT)
        )
        self._alert_by_finding: dict[int, Alert] = {alert.finding: alert for alert in items if alert.finding}
