"""What a live procedure and a replay share: the picture on the left, and how things stand on the right."""

from collections.abc import Callable
from contextlib import suppress

from PyQt6.QtCore import Qt, QTimer, pyqtSignal
from PyQt6.QtWidgets import QLayout, QWidget

from relook.observation import Observation
from relook.procedure.events import Mark, StatusMark
from relook.procedure.records import Status as FindingStatus
from relook.report.style import shown_alert
from relook.report.wording import alert_title
from relook_app.actions import Action
from relook_app.window import status
from relook_app.window.context import Context
from relook_app.window.phase_box import PhaseBox
from relook_app.window.side_panel import SidePanel
from relook_app.window.sounds import Chimes
from relook_app.window.video_view import Scene, VideoView
from relook_app.window.widgets import column, label, row, set_look, show_text

REFRESH_MS = 100  # of everything but the picture


class Stage(QWidget):
    """All methods are for the window's thread, but for `wake`."""

    _woken = pyqtSignal()

    def __init__(self, context: Context, panel: SidePanel) -> None:
        super().__init__()
        self.context, self.panel, self.view = context, panel, VideoView(Scene(status.STARTING))
        self.state, self.phase, self.runtime = label("state"), PhaseBox(), label("quiet")
        self.notice, self.message = label("notice"), label("message")
        self.is_hidden = self._is_waking = self.is_closed = False
        self.chimes = Chimes(context.speaker.play)
        self.handlers: dict[Action, Callable[[], object]] = {Action.OVERLAY: self._toggle_overlay}
        self._woken.connect(self._on_woken, Qt.ConnectionType.QueuedConnection)
        self._timer = QTimer(self)
        self._timer.timeout.connect(self.refresh)
        self._timer.start(REFRESH_MS)

    def lay_out(self, below_picture: QLayout, *above_panel: QWidget) -> None:
        """Arrange the page, with its own controls below the picture and above the cards."""
        side = QWidget()
        side.setObjectName("column")
        parts = self.state, self.phase, self.notice, self.message, *above_panel, self.panel, self.runtime
        column(*parts, parent=side, grows=self.panel)
        left = column(self.view, below_picture, grows=self.view)
        row(left, side, parent=self, grows=left)

    def wake(self) -> None:
        """There is something new to show. Any thread may say so, and calls do not queue."""
        if not self._is_waking and not self.is_closed:
            self._is_waking = True
            with suppress(RuntimeError):  # the page has just been deleted
                self._woken.emit()

    def act(self, action: Action) -> None:
        """Do what an action's key does here, if anything."""
        if handler := self.handlers.get(action):
            handler()
            self.refresh()

    def refresh(self) -> None:
        """Bring the whole page up to date."""
        self._show_scene()
        notices = [*self.update_column(), *self.context.warnings]
        show_text(self.notice, "\n".join(notices))
        show_text(self.message, self.context.message)

    def shut(self) -> None:
        """Returns once its threads have stopped, and all is on disk."""
        self.is_closed = True
        self._timer.stop()

    def scene(self) -> Scene:
        """What the picture should show now."""
        raise NotImplementedError

    def update_column(self) -> list[str]:
        """Bring all but the picture up to date, and give the notices."""
        raise NotImplementedError

    @property
    def failure(self) -> str:
        """Why the page's work has stopped; empty if all is well."""
        raise NotImplementedError

    def _on_woken(self) -> None:
        self._is_waking = False
        if not self.is_closed:
            self._show_scene()

    def _show_scene(self) -> None:
        scene = self.scene()
        self.view.present(scene)
        self.state.setText(scene.status.state)
        set_look(self.state, tone=str(scene.status.tone))

    def _toggle_overlay(self) -> None:
        self.is_hidden = not self.is_hidden


def mark_for(action: Action, seen: Observation | None) -> tuple[Mark | None, str]:
    """What confirming or dismissing means now, and words that name what it did.

    It goes to the alert on the large card; without one, to the polyp in view; and only with neither, to the
    newest alert in the list.
    """
    verdict = FindingStatus.EXAMINED if action is Action.CONFIRM else FindingStatus.DISMISSED
    done = "Confirmed" if action is Action.CONFIRM else "Dismissed"
    if seen and seen.outlines and not shown_alert(seen):
        polyp = max(seen.outlines, key=lambda outline: outline.radius).finding or 0
        return StatusMark(status=verdict, finding=polyp), f"{done}: possible polyp {polyp}"
    if seen and seen.open_alerts:
        alert = seen.open_alerts[-1]
        return StatusMark.on(alert, verdict), f"{done}: {alert_title(alert).lower()}"
    return None, "There is no alert, and no polyp in view"
