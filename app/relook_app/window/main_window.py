"""The window: it holds one page at a time, and gives it the keys."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt6.QtCore import QTimer
from PyQt6.QtGui import (
    QCloseEvent,
    QDragEnterEvent,
    QDropEvent,
    QIcon,
    QKeyEvent,
    QKeySequence,
    QResizeEvent,
    QShortcut,
)
from PyQt6.QtWidgets import QLayout, QMainWindow, QWidget

import relook_assets
from relook.console import describe
from relook.errors import RelookError
from relook.live.capture import check_source
from relook.report import wording
from relook.review.recording import Recording
from relook.storage.writer import Disk
from relook.video.addresses import without_secrets
from relook.video.devices import Mode
from relook_app.actions import Action
from relook_app.preferences import Preferences
from relook_app.window import theme
from relook_app.window.context import Context
from relook_app.window.home_page import HomePage
from relook_app.window.key_sheet import KeySheet
from relook_app.window.live_page import LivePage
from relook_app.window.memory import protect_none, release_memory
from relook_app.window.overrides import Overrides
from relook_app.window.recovery import RecoveryOffer
from relook_app.window.replay_page import ReplayPage
from relook_app.window.settings_dialog import SettingsDialog
from relook_app.window.sounds import Speaker
from relook_app.window.stage import REFRESH_MS, Stage
from relook_app.window.unsaved import UnsavedWarning
from relook_app.window.widgets import ask_path, button, column, label, row

SPACING = 8


class MainWindow(QMainWindow):
    """The one window. `complaint` is a warning to start with, and `disk` saves every page's records."""

    def __init__(
        self, overrides: Overrides, preferences: Preferences, complaint: str = "", disk: Disk | None = None
    ) -> None:
        super().__init__()
        protect_none()
        self.context = Context(preferences, overrides, Speaker(self), disk or Disk())
        if complaint:
            self.context.warn(complaint)
        self.page: Stage | HomePage | None = None
        self.key_sheet: KeySheet | None = None
        self._shortcuts: list[QShortcut] = []
        self._scale = 0.0
        self._handlers: dict[Action, Callable[[], object]] = {
            Action.MUTE: self._toggle_sounds,
            Action.OPEN: self._ask_for_recording,
            Action.FULL_SCREEN: lambda: self.showNormal() if self.isFullScreen() else self.showFullScreen(),
            Action.KEYS: self._toggle_keys,
        }
        self.offer = RecoveryOffer(self.context, self.replay, self._take_up)
        self.unsaved = UnsavedWarning(self.context.disk)
        self.hint, self._home = label("quiet", wrap=False), button("Start page", self.go_home, "small")
        buttons = self._home, button("Settings", self.open_settings, "small")
        body, footer = QWidget(), row(*buttons, self.hint, None, label("quiet", wording.NOTICE, wrap=False))
        self._layout = column(self.offer, self.unsaved, footer, parent=body)
        self.setCentralWidget(body)
        self.setAcceptDrops(True)
        self.setWindowIcon(QIcon(str(relook_assets.ICON)))
        self.setMinimumSize(960, 560)
        self.resize(1340, 720)
        self._restyle()
        self._bind_keys()
        timer = QTimer(self)
        timer.timeout.connect(self._refresh)
        timer.start(REFRESH_MS)

    def go_home(self) -> None:
        """Show the start page."""
        self._open("", lambda: HomePage(self.context, partial(self.go_live, check_first=True), self.replay))

    def go_live(self, source: str, mode: Mode | None = None, check_first: bool = False) -> None:
        """Show a live source. With `check_first`, a new one begins with the room check."""

        def make_page() -> LivePage:
            check_source(source)
            return LivePage(self.context, source, mode, check_first)

        self._open(without_secrets(source), make_page)

    def replay(
        self, path: Path, withdrawal_from: float | None = None, opened: Recording | None = None
    ) -> None:
        """Show a recording or a stored record. `opened` is given where that was begun before Qt started."""

        def make_page() -> ReplayPage:
            given, saved = self.context.overrides, self.context.preferences
            recording = opened or given.open_recording(path, saved, self.context.disk, withdrawal_from)
            if path != relook_assets.DEMO_CLIP:
                saved.remember(recording.path)
            return ReplayPage(self.context, recording)

        self._open(path.name, make_page)

    def open_settings(self) -> SettingsDialog:
        """Show the settings dialog, and return it."""
        dialog = self.findChild(SettingsDialog) or SettingsDialog(
            self, self.context.preferences, self._on_settings
        )
        self._space_out()
        dialog.show()
        return dialog

    def act(self, action: Action) -> None:
        """Do what an action's key does on the present page."""
        page = self.page
        if isinstance(page, LivePage) and page.check.pedal.isChecked():
            page.check.echo(self.context.key(action), action)
        elif action is Action.CONTINUE and self.offer.go_on.isVisible():
            self.offer.go_on.click()
        elif handler := self._handlers.get(action):
            handler()
        elif isinstance(page, Stage):
            page.act(action)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        """Only keys with no action come here."""
        if event and isinstance(self.page, LivePage) and self.page.check.pedal.isChecked():
            self.page.check.echo(QKeySequence(event.keyCombination()).toString(), None)

    def dragEnterEvent(self, event: QDragEnterEvent | None) -> None:
        """Accept a dragged file or folder."""
        if event and _dropped(event):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent | None) -> None:
        """Open a dropped file or folder."""
        if event and (path := _dropped(event)):
            self.replay(path)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        """Scale the type with the window."""
        self._restyle()

    def closeEvent(self, event: QCloseEvent | None) -> None:
        """End the page's work. If a record cannot be saved, stay open once, with a warning."""
        self.hide()
        if isinstance(self.page, Stage):
            self.page.shut()
        self.context.disk.flush()
        if event and self.context.disk.unsaved and not self.unsaved.close_was_refused:
            self.unsaved.close_was_refused = True
            event.ignore()
            self.go_home()
            self.show()

    @property
    def _is_in_procedure(self) -> bool:
        return isinstance(self.page, LivePage) and self.page.is_in_procedure

    def _may_leave(self) -> bool:
        if self._is_in_procedure:
            self.context.say(f"End the procedure first, with {self.context.key(Action.END)}")
        return not self._is_in_procedure

    def _open(self, title: str, make_page: Callable[[], Stage | HomePage]) -> None:
        """A page that cannot be made leaves the present one as it is."""
        if not self._may_leave():
            return
        try:
            page = make_page()
        except (RelookError, OSError) as error:
            self.context.warn(describe(error))
            if self.page is None:
                self.go_home()
            return
        if self.page:
            if isinstance(self.page, Stage):
                self.page.shut()
            self._layout.removeWidget(self.page)
            self.page.hide()
            self.page.destroyed.connect(lambda: QTimer.singleShot(0, release_memory))
            self.page.deleteLater()
        self.page = page
        self._layout.insertWidget(2, page, 1)
        self.setWindowTitle(f"{title} · Relook" if title else "Relook")
        self._space_out()
        self._refresh()
        page.refresh()
        if title:
            self.context.preferences.save()

    def _ask_for_recording(self) -> None:
        if self._may_leave():
            ask_path(self, "Open a recording", self.replay)

    def _take_up(self, folder: Path) -> None:
        if isinstance(self.page, LivePage):
            self.page.take_up(folder)

    def _refresh(self) -> None:
        is_first = isinstance(self.page, LivePage) and self.page.is_before_next_patient
        self.offer.present(is_first, self._is_in_procedure)
        self.unsaved.refresh()
        self._home.setEnabled(isinstance(self.page, Stage) and not self._is_in_procedure)
        muted = "" if self.context.preferences.sounds else " · Sounds are muted"
        self.hint.setText(f"{self.context.key(Action.KEYS)} shows the keys{muted}")
        if isinstance(self.page, HomePage):
            self.page.refresh()

    def _on_settings(self) -> None:
        self.context.preferences.save()
        self._bind_keys()
        if isinstance(self.page, LivePage):
            self.page.apply_config()

    def _bind_keys(self) -> None:
        for shortcut in self._shortcuts:
            shortcut.setEnabled(False)
            shortcut.deleteLater()
        self._shortcuts = [
            QShortcut(QKeySequence(self.context.preferences.key(action)), self) for action in Action
        ]
        for action, shortcut in zip(Action, self._shortcuts, strict=True):
            # A foot resting on a pedal must not dismiss one alert after another.
            shortcut.setAutoRepeat(action in (Action.BACK, Action.FORWARD))
            shortcut.activated.connect(partial(self.act, action))

    def _toggle_sounds(self) -> None:
        saved = self.context.preferences
        saved.sounds = not saved.sounds
        saved.save()
        self.context.say("Sounds are on" if saved.sounds else "Sounds are muted")

    def _toggle_keys(self) -> None:
        was_shown = self.key_sheet is not None and self.key_sheet.isVisible()
        if self.key_sheet:
            self.key_sheet.hide()
            self.key_sheet.deleteLater()
        self.key_sheet = None
        if isinstance(self.page, Stage) and not was_shown:
            usable = [action for action in Action if action in self._handlers | self.page.handlers]
            self.key_sheet = KeySheet(self, self.page.panel, self.context, usable)
        elif not was_shown:
            self.open_settings()

    def _restyle(self) -> None:
        if (scale := theme.scale_for(self.width(), self.height())) != self._scale:
            self._scale = scale
            self.setStyleSheet(theme.style(scale))
            self._space_out()

    def _space_out(self) -> None:
        spacing = round(SPACING * self._scale)
        self._layout.setContentsMargins(*[spacing] * 4)
        for layout in self.findChildren(QLayout):
            if layout.spacing():
                layout.setSpacing(spacing)


def _dropped(event: QDropEvent) -> Path | None:
    data = event.mimeData()
    return next((Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()), None) if data else None
