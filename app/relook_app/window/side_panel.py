"""Open alerts and findings, beside the picture so that they cover no tissue."""

from collections.abc import Callable
from functools import partial

from PyQt6.QtCore import Qt, QTimer
from PyQt6.QtWidgets import QScrollArea, QWidget

from relook.findings.records import Alert, Finding, Status
from relook.observation import Observation
from relook.report import wording
from relook.report.marks import shown_alert
from relook_app.window.cards import Card, CardList, Choices, Entry, Record
from relook_app.window.widgets import column

SETTLING_MS = 300  # a jump changes which alerts stand above the findings


class SidePanel(QScrollArea):
    def __init__(
        self, on_choice: Callable[[Record], object], for_findings: Choices, for_alerts: Choices
    ) -> None:
        super().__init__()
        self.chosen: Record | None = None
        self._on_choice = on_choice

        def cards(heading: str, choices: Choices, is_large: bool = False) -> CardList:
            return CardList(heading, partial(Card, is_large=is_large, choose=self.choose, choices=choices))

        self.alert, self.open_alerts = cards("LOOK AGAIN", for_alerts, True), cards("STILL OPEN", for_alerts)
        self.findings, self.on_the_way_in = (
            cards("FINDINGS", for_findings),
            cards("SEEN ON THE WAY IN", for_findings),
        )
        content = QWidget()
        content.setObjectName("list")
        column(self.alert, self.open_alerts, self.findings, self.on_the_way_in, None, parent=content)
        self.setWidget(content)
        self.setWidgetResizable(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def present(
        self, seen: Observation | None, findings: tuple[Finding, ...], withdrawal_from: float | None
    ) -> None:
        shown = seen and shown_alert(seen)
        if shown and shown.id not in self.alert.cards:
            self.ensureVisible(0, 0)
        alerts = (
            [self._alert_entry(alert, seen, alert is shown) for alert in seen.open_alerts] if seen else []
        )
        self.alert.fill([entry for entry in alerts if entry.record is shown])
        self.open_alerts.fill([entry for entry in alerts if entry.record is not shown])

        in_view = {outline.finding for outline in seen.outlines} if seen else set()
        entries = [
            (f.confirmed_at < (withdrawal_from or 0), self._finding_entry(f, f.id in in_view))
            for f in findings
        ]
        self.findings.fill([entry for is_earlier, entry in entries if not is_earlier])
        self.on_the_way_in.fill([entry for is_earlier, entry in entries if is_earlier])

    def choose(self, record: Record) -> None:
        self.chosen = record
        self._on_choice(record)
        lists = (self.findings, self.on_the_way_in) if isinstance(record, Finding) else ()
        for card in (one.cards[record.id] for one in lists if record.id in one.cards):
            QTimer.singleShot(SETTLING_MS, card.come_into_view)

    def _is_chosen(self, record: Record) -> bool:
        return self.chosen is not None and (type(self.chosen), self.chosen.id) == (type(record), record.id)

    def _alert_entry(self, alert: Alert, seen: Observation, is_shown: bool) -> Entry:
        advice, ago = (
            wording.alert_advice(alert, seen.directions.get(alert.id)),
            wording.ago(seen.time - alert.since),
        )
        return Entry(
            wording.alert_title(alert), f"{advice}\n{ago}" if is_shown else ago, alert, self._is_chosen(alert)
        )

    def _finding_entry(self, finding: Finding, in_view: bool) -> Entry:
        state = "in view" if in_view and finding.status is Status.MISSED else wording.finding_state(finding)
        detail = f"{state.capitalize()}\n{wording.timestamp(finding.first_seen)}"
        return Entry(f"Possible polyp {finding.id}", detail, finding, self._is_chosen(finding))
