"""The findings and alerts of one procedure, and what becomes of them."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import TypeVar

from relook.errors import RelookError
from relook.findings.records import Alert, AlertKind, ExaminedBy, Finding, Status
from relook.perception.outlines import Outline
from relook.perception.thumbnail import Thumbnail

Mark = Callable[["Ledger", float], None]  # a user's word, given at that time
Record = TypeVar("Record", bound=Finding | Alert)
_ID = attrgetter("id")


@dataclass
class Ledger:
    """Its tuples are replaced and never changed, so any thread may read them.

    They are in order of id. An id is missing where a stored procedure was damaged.
    """

    findings: tuple[Finding, ...] = ()
    alerts: tuple[Alert, ...] = ()

    @property
    def records(self) -> tuple[Finding | Alert, ...]:
        return *self.findings, *self.alerts

    @property
    def next_finding(self) -> int:
        return max([_next_id(self.findings), *((alert.finding or 0) + 1 for alert in self.alerts)])

    def finding(self, finding_id: int) -> Finding:
        if (finding := with_id(self.findings, finding_id)) is None:
            raise RelookError(f"there is no finding {finding_id}")
        return finding

    def alert(self, alert_id: int) -> Alert:
        if (alert := with_id(self.alerts, alert_id)) is None:
            raise RelookError(f"there is no alert {alert_id}")
        return alert

    def enter(self, record: Finding | Alert) -> None:
        """A new one, or the latest state of an earlier one."""
        if isinstance(record, Finding):
            self.findings = _entered(self.findings, record)
        else:
            self.alerts = _entered(self.alerts, record)

    def raise_alert(
        self,
        kind: AlertKind,
        since: float,
        time: float,
        portrait: Thumbnail,
        finding: int | None = None,
        outline: Outline | None = None,
        clock: int | None = None,
    ) -> int:
        portrait.jpeg()  # lets its frame go
        self.enter(Alert(_next_id(self.alerts), kind, finding, since, time, clock, portrait, outline))
        return self.alerts[-1].id

    def resolve(self, alert_id: int, time: float, dismissed: bool = False) -> None:
        if (alert := self.alert(alert_id)).is_open:
            self.enter(replace(alert, resolved_at=max(time, alert.raised_at), dismissed=dismissed))

    def settle(self, finding_id: int, status: Status, time: float, by: ExaminedBy = ExaminedBy.USER) -> None:
        """Its alert follows: resolved, or open again if the finding is missed after all."""
        examined_by = by if status is Status.EXAMINED else None
        self.enter(replace(self.finding(finding_id), status=status, examined_by=examined_by))
        for alert in self.alerts:
            if alert.finding == finding_id and status is Status.MISSED:
                self._reopen(alert)
            elif alert.finding == finding_id:
                self.resolve(alert.id, time, dismissed=status is Status.DISMISSED)

    def answer(self, alert_id: int, status: Status, time: float) -> None:
        """The user's word on an alert, and so on its finding if it has one."""
        alert = self.alert(alert_id)
        if alert.finding is not None and with_id(self.findings, alert.finding):
            self.settle(alert.finding, status, time)
        elif status is Status.MISSED:
            self._reopen(alert)
        else:
            self.resolve(alert_id, time, dismissed=status is Status.DISMISSED)

    def _reopen(self, alert: Alert) -> None:
        self.enter(replace(alert, resolved_at=None, dismissed=False))

    def undoably(self, change: Callable[[], None]) -> Callable[[], None]:
        """Make the change, and give what takes it back without losing what happens in between."""
        before = replace(self)
        change()
        findings = [old for old in before.findings if old != self.finding(old.id)]
        alerts = [old for old in before.alerts if old != self.alert(old.id)]

        def undo() -> None:
            for finding in findings:
                self.enter(
                    replace(self.finding(finding.id), status=finding.status, examined_by=finding.examined_by)
                )
            for alert in alerts:
                self.enter(alert)

        return undo


def with_id(records: tuple[Record, ...], wanted: int) -> Record | None:
    index = bisect_left(records, wanted, key=_ID)
    return records[index] if index < len(records) and records[index].id == wanted else None


def _entered(records: tuple[Record, ...], record: Record) -> tuple[Record, ...]:
    earlier = records[: bisect_left(records, record.id, key=_ID)]
    return *earlier, record, *records[bisect_right(records, record.id, key=_ID) :]


def _next_id(records: tuple[Record, ...]) -> int:
    return records[-1].id + 1 if records else 1
