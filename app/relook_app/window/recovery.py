"""The offer of a procedure that a crash cut short."""

import time
from collections.abc import Callable
from pathlib import Path

from PyQt6.QtWidgets import QFrame

from relook.console import describe
from relook.errors import RelookError
from relook.live.room import RoomSettings
from relook.review.recording import recover
from relook.storage.journal import EVENTS, unfinished_procedures
from relook_app.window.context import Context
from relook_app.window.widgets import button, label, row


class RecoveryOffer(QFrame):
    """Offers to continue it, review it, or only write its report."""

    def __init__(
        self, context: Context, review: Callable[[Path], object], take_up: Callable[[Path], object]
    ) -> None:
        super().__init__()
        self.setObjectName("offer")
        self._context = context
        self._waiting = unfinished_procedures(context.preferences.folder.expanduser())
        self.text = label("message")
        self.review = button("Review it", lambda: review(self._waiting.pop()))
        self.go_on = button("Continue it", lambda: take_up(self._waiting.pop()))
        self.file = button("Only write its report", self._write_report)
        row(self.text, self.go_on, self.review, self.file, parent=self, grows=self.text)

    def present(self, may_go_on: bool, is_in_procedure: bool) -> None:
        """Show the choices that are possible now, or hide."""
        self.setVisible(bool(self._waiting))
        if self._waiting:
            events = self._waiting[-1] / EVENTS
            self.text.setText(f"Relook stopped during the procedure {self._waiting[-1].name}.")
            self.go_on.setVisible(
                may_go_on
                and events.exists()
                and time.time() - events.stat().st_mtime < RoomSettings.same_patient
            )
            for slow in (self.review, self.file):  # either would hold up the live picture
                slow.setVisible(not is_in_procedure)

    def _write_report(self) -> None:
        try:
            recover(self._waiting.pop(), self._context.disk)
        except (RelookError, OSError) as error:
            self._context.warn(describe(error))
