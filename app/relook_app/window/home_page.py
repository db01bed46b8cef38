"""Where a source or a recording is chosen."""

from collections.abc import Callable
from pathlib import Path

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QComboBox, QFrame, QListWidget, QListWidgetItem, QWidget

import relook_assets
from relook.storage.journal import EVENTS
from relook.video.addresses import HIDDEN
from relook.video.devices import list_devices
from relook_app.preferences import RECENT
from relook_app.window.context import Context
from relook_app.window.widgets import Part, ask_path, button, column, label, row, set_look, show_text

PATH = Qt.ItemDataRole.UserRole


class HomePage(QWidget):
    """The start page: a live source on the left, and things to review on the right."""

    def __init__(
        self, context: Context, go_live: Callable[[str], object], replay: Callable[..., object]
    ) -> None:
        super().__init__()
        self._context, self._go_live = context, go_live
        self.source, self.recent, self.notice = QComboBox(), QListWidget(), label("notice")
        self.source.setEditable(True)
        if typed := self.source.lineEdit():
            typed.setPlaceholderText("A capture device, or rtsp://…")
            typed.returnPressed.connect(self._start)
        self.source.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.source.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.recent.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.recent.itemClicked.connect(lambda item: replay(item.data(PATH)))
        self.start, self._devices = button("Start", self._start, "primary"), label("quiet")

        live = _box(
            label("phase", "Live procedure"),
            label("detail", "Relook is a second screen. Always steer by the endoscope's own monitor."),
            self.source,
            self._devices,
            None,
            row(button("Look for devices", self._list_sources), self.start),
        )
        choices = row(
            button("Open…", lambda: ask_path(self, "Open a recording", replay)),
            button(
                "Open a folder…", lambda: ask_path(self, "Open a procedure, or frames", replay, folder=True)
            ),
            button("Demo", lambda: replay(relook_assets.DEMO_CLIP, 0)),
        )
        review = _box(
            label("phase", "Review"),
            label("detail", "Open a recording, or drop one here."),
            self.recent,
            choices,
        )
        middle = column(label("headline", "Relook"), row(live, review), self.notice)
        column(None, row(None, middle, None), None, parent=self)
        self._list_sources()
        self._list_recent()
        self.refresh()

    def refresh(self) -> None:
        """Show the current warnings."""
        show_text(self.notice, "\n".join(self._context.warnings))

    def _list_sources(self) -> None:
        devices, last = list_devices(), self._context.preferences.source
        self.source.clear()
        for device in devices:
            self.source.addItem(f"{device.description} ({device.source[-24:]})", device.source)
        if last and self.source.findData(last) < 0:
            self.source.addItem(last, last)
        self.source.setCurrentIndex(max(self.source.findData(last), 0))
        self._devices.setText(
            "Pick a device, or type a stream's address." if devices else "No capture device was found."
        )

    def _list_recent(self) -> None:
        saved = self._context.preferences
        procedures = sorted(saved.folder.expanduser().glob(f"*/{EVENTS}"), reverse=True)[:RECENT]
        for path in dict.fromkeys([*(events.parent for events in procedures), *saved.recent]):
            if path.exists():
                item = QListWidgetItem(f"Procedure {path.name}" if (path / EVENTS).exists() else path.name)
                item.setData(PATH, Path(path))
                self.recent.addItem(item)

    def _start(self) -> None:
        index = self.source.findText(typed := self.source.currentText())
        source = self.source.itemData(index) if index >= 0 else typed.strip().strip("\"'<>")
        if HIDDEN in source:
            self._context.warn(f"Passwords are not stored: type it again in place of {HIDDEN}.")
        elif source:
            self._go_live(source)
        else:
            self._context.warn("Pick a device, or type a stream's address.")


def _box(*parts: Part) -> QFrame:
    box = QFrame()
    box.setObjectName("box")
    set_look(box, roomy=True)
    column(*parts, parent=box)
    return box
