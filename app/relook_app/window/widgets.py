"""Short ways to make the usual widgets."""

from collections.abc import Callable
from pathlib import Path

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QBoxLayout, QFileDialog, QLabel, QLayout, QPushButton, QWidget

Part = QWidget | QLayout | None  # None is a stretch


def label(role: str, text: str = "", wrap: bool = True) -> QLabel:
    """Plain text always: file names and error messages must not be read as markup."""
    widget = QLabel(text)
    widget.setObjectName(role)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setWordWrap(wrap)
    return widget


def show_text(widget: QLabel, text: str) -> None:
    """Set a label's text, and hide it while that is empty."""
    widget.setText(text)
    widget.setVisible(bool(text))


def button(text: str, action: Callable[[], object], role: str = "") -> QPushButton:
    """A button that never takes the keyboard's focus."""
    widget = QPushButton(text)
    widget.setObjectName(role)
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # or a pedal that sends Space would press it
    widget.clicked.connect(lambda: action())
    return widget


def row(*parts: Part, parent: QWidget | None = None, grows: Part = None) -> QBoxLayout:
    """Lay parts out from left to right. `grows` takes the spare room."""
    return _box(QBoxLayout.Direction.LeftToRight, parts, parent, grows)


def column(*parts: Part, parent: QWidget | None = None, grows: Part = None) -> QBoxLayout:
    """Lay parts out from top to bottom. `grows` takes the spare room."""
    return _box(QBoxLayout.Direction.TopToBottom, parts, parent, grows)


def set_look(widget: QWidget, **properties: object) -> None:
    """Properties that the style sheet selects by."""
    for name, value in properties.items():
        if widget.property(name) != value and (style := widget.style()):
            widget.setProperty(name, value)
            style.polish(widget)


def ask_path(
    parent: QWidget, title: str, then: Callable[[Path], object], save_as: str = "", folder: bool = False
) -> None:
    """Never modal: the picture and the keys go on working."""
    dialog = QFileDialog(parent, title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setFileMode(QFileDialog.FileMode.Directory if folder else QFileDialog.FileMode.ExistingFile)
    if save_as:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setFileMode(QFileDialog.FileMode.AnyFile)
        dialog.setDefaultSuffix(Path(save_as).suffix)
        dialog.selectFile(save_as)
    dialog.fileSelected.connect(lambda name: then(Path(name)))
    dialog.show()


def _box(
    direction: QBoxLayout.Direction, parts: tuple[Part, ...], parent: QWidget | None, grows: Part
) -> QBoxLayout:
    layout = QBoxLayout(direction, parent)
    layout.setContentsMargins(0, 0, 0, 0)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part, part is grows)
        else:
            layout.addWidget(part, part is grows)
    return layout
