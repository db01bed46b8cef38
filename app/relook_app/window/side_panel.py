"""Open alerts and findings, beside the picture so that they cover no tissue."""

from collections.abc import Callable
from functools import partial

from PyQt6.QtCore import Qt, QTimer
from PyQt6.QtWidgets import QScrollArea, QWidget

from relook.observation import Observation
from relook.procedure.records import Alert, Finding, Status
from relook.report import wording
from relook.report.style import shown_alert
from relook_app.window.cards import Card, CardList, Choices, Entry, Item, is_same
from relook_app.window.widgets import column

SETTLING_MS = 300  # a jump changes which alerts stand above the findings


class SidePanel(QScrollArea):
    """The lists of cards. Each `Choices` names the buttons of a chosen card."""

    def __init__(
        self, on_choice: Callable[[Item], object], for_findings: Choices, for_alerts: Choices
    ) -> None:
        super().__init__()
        self.chosen: Item | None = None
        self._on_choice = on_choice

        def cards(heading: str, choices: Choices, is_large: bool = False) -> CardList:
            return CardList(heading, partial(Card, is_large=is_large, choose=self.choose, choices=choices))

        self.alert, self.open_alerts = cards("LOOK AGAIN", for_alerts, True), cards("STILL OPEN", for_alerts)
        self.findings, self.on_the_way_in = (
            cards("FINDINGS", for_findings),
            cards("SEEN ON THE WAY IN", for_findings),
        )
        self.merged = cards("MERGED INTO IT", for_findings)
        content = QWidget()
        content.setObjectName("list")
        column(
            self.alert, self.open_alerts, self.findings, self.on_the_way_in, self.merged, None, parent=content
        )
        self.setWidget(content)
        self.setWidgetResizable(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def present(
        self, seen: Observation | None, findings: tuple[Finding, ...], withdrawal_from: float | None
    ) -> None:
        """Show the open alerts of `seen`, and the findings before and during the withdrawal."""
        shown = shown_alert(seen) if seen else None
        if shown and shown.id not in self.alert.cards:
            self.ensureVisible(0, 0)
        alert_entry = partial(self._alert_entry, seen=seen, shown=shown)
        others = [alert for alert in seen.open_alerts if alert is not shown] if seen else []
        self.alert.fill([shown] if shown else [], alert_entry, self.chosen)
        self.open_alerts.fill(others, alert_entry, self.chosen)

        merged, start = seen.merged_findings if seen else (), withdrawal_from or 0
        in_view = {outline.finding for outline in seen.outlines} if seen else set()
        for one in reversed(merged):  # each went into an earlier one
            in_view |= {one.merged_into} if one.id in in_view else set()
        finding_entry = partial(self._finding_entry, in_view=in_view)
        self.findings.fill([f for f in findings if f.confirmed_at >= start], finding_entry, self.chosen)
        self.on_the_way_in.fill([f for f in findings if f.confirmed_at < start], finding_entry, self.chosen)
        # Only those of the chosen finding, so that each polyp has one card.
        chosen = self.chosen.id if isinstance(self.chosen, Finding) else 0
        self.merged.fill([f for f in merged if chosen in (f.id, f.merged_into)], finding_entry, self.chosen)

    def choose(self, item: Item) -> None:
        """Make this the chosen card, and scroll to it."""
        self.chosen = item
        self._on_choice(item)
        if isinstance(item, Finding):
            QTimer.singleShot(SETTLING_MS, self._bring_chosen_into_view)

    def _bring_chosen_into_view(self) -> None:
        for card in (*self.findings.cards.values(), *self.on_the_way_in.cards.values()):
            if card.entry.is_chosen:
                self.ensureWidgetVisible(card, 0, 0)

    def _alert_entry(self, alert: Alert, seen: Observation | None, shown: Alert | None) -> Entry:
        assert seen is not None  # its alerts are the only ones
        detail = wording.ago(seen.time - alert.since)
        if alert is shown:
            detail = f"{wording.alert_advice(alert, seen.directions.get(alert.id))}\n{detail}"
        return Entry(wording.alert_title(alert), detail, alert, is_same(self.chosen, alert))

    def _finding_entry(self, finding: Finding, in_view: set[int | None]) -> Entry:
        is_pending = finding.id in in_view and finding.status is Status.MISSED
        state = "in view" if is_pending else wording.finding_state(finding)
        state = f"the same as {finding.merged_into}" if finding.merged_into else state
        detail = f"{state.capitalize()}\n{wording.timestamp(finding.first_seen)}"
        return Entry(f"Possible polyp {finding.id}", detail, finding, is_same(self.chosen, finding))
