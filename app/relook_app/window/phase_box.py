"""The procedure's phase, and the withdrawal timer."""

from PyQt6.QtCore import QRectF, Qt
from PyQt6.QtGui import QPainter, QPaintEvent
from PyQt6.QtWidgets import QFrame

from relook_app.window import theme
from relook_app.window.widgets import column, label, row, show_text

MARKS, LONGEST = (6, 9), 10.5  # minutes


class TimerMarks(QFrame):
    """A bar of the withdrawal time, with marks at the published targets."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("marks")
        self.minutes = 0.0

    def paintEvent(self, event: QPaintEvent | None) -> None:
        """Draw the bar and its marks."""
        width, bar = self.width(), self.height() / 4
        with QPainter(self) as painter:
            painter.fillRect(QRectF(0, 0, width, bar), theme.RAISED)
            colour = theme.OUTLINE if self.minutes >= MARKS[0] else theme.QUIET
            painter.fillRect(QRectF(0, 0, width * min(self.minutes / LONGEST, 1), bar), colour)
            for mark in MARKS:
                at = width * mark / LONGEST
                painter.fillRect(QRectF(at - bar / 6, 0, bar / 3, 1.4 * bar), theme.TEXT)
                painter.setPen(theme.OUTLINE if self.minutes >= mark else theme.QUIET)
                area = QRectF(at - width / 8, 1.3 * bar, width / 4, 2.7 * bar)
                painter.drawText(area, Qt.AlignmentFlag.AlignCenter, f"{mark} min")


class PhaseBox(QFrame):
    """The phase, the timer and a hint."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("box")
        self.phase, self.timer = label("phase", wrap=False), label("timer", wrap=False)
        self.hint, self._marks = label("hint"), TimerMarks()
        column(row(self.phase, None, self.timer), self._marks, self.hint, parent=self)

    def present(self, phase: str, withdrawal_seconds: float | None, hint: str = "") -> None:
        """Show a phase. The timer is hidden without `withdrawal_seconds`."""
        self.phase.setText(phase)
        show_text(self.hint, hint)
        seconds = int(withdrawal_seconds or 0)
        show_text(self.timer, "" if withdrawal_seconds is None else f"{seconds // 60}:{seconds % 60:02}")
        self._marks.setVisible(withdrawal_seconds is not None)
        if self._marks.minutes != seconds / 60:
            self._marks.minutes = seconds / 60
            self._marks.update()
