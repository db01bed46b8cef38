"""The warning that a record is held only in memory, with the offer of another folder."""

from pathlib import Path

from PyQt6.QtWidgets import QFrame

from relook.storage.writer import Disk
from relook_app.window.widgets import ask_path, button, label, row


class UnsavedWarning(QFrame):
    """Shows on every page, for as long as the disk thread has something that it cannot save.

    Attributes:
        close_was_refused: Whether the user has been told that closing the window loses it.
    """

    def __init__(self, disk: Disk) -> None:
        super().__init__()
        self.setObjectName("offer")
        self._disk, self.close_was_refused, self.text = disk, False, label("message")
        self.choose = button(
            "Choose another folder…", lambda: ask_path(self, "Folder for the record", self._move, folder=True)
        )
        row(self.text, self.choose, parent=self, grows=self.text)

    def refresh(self) -> None:
        """Say what is unsaved, or hide."""
        unsaved = self._disk.unsaved
        self.close_was_refused &= bool(unsaved)
        lines = [f"The record {writer.folder.name} cannot be written: {writer.fault}." for writer in unsaved]
        advice = (
            "Closing the window again will lose it." if self.close_was_refused else "Relook keeps trying."
        )
        self.text.setText("\n".join([*lines, advice]))
        self.setVisible(bool(unsaved))

    def _move(self, parent: Path) -> None:
        for writer in self._disk.unsaved:
            writer.move_to(parent)
