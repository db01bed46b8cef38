"""A recording from end to end: view quality, findings, alerts, and where it is playing."""

from PyQt6.QtCore import QRectF, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PyQt6.QtWidgets import QFrame

from relook.perception.view import View
from relook.procedure.records import Finding, Status
from relook.storage.record import Record
from relook_app.window import theme

COLUMNS = 500
VIEW_COLOURS = {
    View.CLEAR: QColor("#1f6f68"),
    View.BLURRED: QColor("#7b8794"),
    View.WALL_CONTACT: QColor("#b3404c"),
    View.FOULED: QColor("#a07a3c"),
    View.FROZEN: QColor("#5b8def"),
    View.NO_PICTURE: QColor("#000000"),
}
STATUS_COLOURS = {Status.EXAMINED: theme.OUTLINE, Status.MISSED: theme.ALERT, Status.DISMISSED: theme.QUIET}
LEGEND = (
    "Upper lane: findings, and alerts as thin marks.\n"
    "Lower lane: teal is a clear view, grey blurred, red wall "
    "contact,\nbrown fouled, blue frozen, black no picture, white treating, and dark grey not analysed."
)


class TimelineBar(QFrame):
    """Two lanes to click or drag in: findings and alerts above, and the view below."""

    sought = pyqtSignal(float)
    finding_chosen = pyqtSignal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("timeline")
        self.setToolTip(LEGEND)
        self._record, self._duration, self._time = Record(), 1.0, 0.0

    def present(self, record: Record, duration: float, time: float) -> None:
        """Show a record of this duration, with the position at `time`. Both are in seconds."""
        self._record, self._duration, self._time = record, max(duration, 1e-3), time
        self.update()

    def area_of(self, finding: Finding) -> QRectF:
        """Where a finding is drawn."""
        left, lane = self._x(finding.first_seen), self.height() / 2
        return QRectF(left, 0, max(self._x(finding.last_seen) - left, 0.8 * lane), 0.9 * lane)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        """Choose the finding that was clicked, or else seek."""
        hits = [
            f for f in self._record.state.findings if event and self.area_of(f).contains(event.position())
        ]
        if hits:
            self.finding_chosen.emit(hits[-1])
        else:
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        """Seek to the pointer."""
        if event:
            self.sought.emit(min(max(event.position().x() / self.width(), 0), 1) * self._duration)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        """Draw both lanes and the position."""
        record, lane, thin = self._record, self.height() / 2, self.height() / 20
        with QPainter(self) as painter:
            painter.fillRect(QRectF(0, 1.1 * lane, self.width(), 0.7 * lane), theme.RAISED)
            for step in range(COLUMNS):
                time, width = (step + 0.5) / COLUMNS * self._duration, self.width() / COLUMNS
                if time <= record.timeline.end and (run := record.timeline.run_at(time)):
                    colour = theme.TEXT if run.treating else VIEW_COLOURS[run.view]
                    painter.fillRect(QRectF(step * width, 1.1 * lane, width + 0.5, 0.7 * lane), colour)
            if record.state.withdrawal_from is not None:
                painter.fillRect(
                    QRectF(self._x(record.state.withdrawal_from), 1.9 * lane, self.width(), thin), theme.QUIET
                )
            painter.setPen(theme.GROUND)
            for finding in sorted(record.state.findings, key=lambda f: f.first_seen - f.last_seen):
                painter.fillRect(self.area_of(finding), STATUS_COLOURS[finding.status])
                painter.drawText(self.area_of(finding), Qt.AlignmentFlag.AlignCenter, str(finding.id))
            for alert in record.state.alerts:
                colour = theme.ALERT if alert.is_open else theme.QUIET
                painter.fillRect(QRectF(self._x(alert.raised_at) - thin, 0, 1.5 * thin, 0.9 * lane), colour)
            painter.fillRect(
                QRectF(min(self._x(self._time), self.width() - thin), 0, thin, 2 * lane), theme.TEXT
            )

    def _x(self, time: float) -> float:
        return time / self._duration * self.width()
