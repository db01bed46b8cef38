"""The settings. Each change is saved as it is made."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QKeySequence
from PyQt6.QtWidgets import QCheckBox, QComboBox, QDialog, QFormLayout, QKeySequenceEdit, QWidget

from relook.inference import RUNTIMES
from relook.inference.model import shipped_models
from relook.settings import SENSITIVITIES
from relook_app.actions import MEANINGS, Action
from relook_app.preferences import Preferences
from relook_app.window.widgets import ask_path, button, column, label, row

WHEN = "Model and runtime hold from the next source, and sensitivity and folder from the next procedure."


class SettingsDialog(QDialog):
    """Edits the preferences in place, and calls `changed` after each edit."""

    def __init__(self, parent: QWidget, preferences: Preferences, changed: Callable[[], object]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Settings")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._preferences, self._changed = preferences, changed
        self.model = self._choice("model", ["auto", *shipped_models()])
        self.sensitivity, self.folder = (
            self._choice("sensitivity", SENSITIVITIES),
            label("quiet", str(preferences.folder)),
        )
        self.sounds = QCheckBox("For a new finding, and a missed polyp")
        self.sounds.setChecked(preferences.sounds)
        self.sounds.toggled.connect(partial(self._set, "sounds"))

        general = QFormLayout()
        pick_model = button("File…", lambda: ask_path(self, "A model file", self._set_model))
        pick_folder = button(
            "Change…", lambda: ask_path(self, "Folder for procedures", self._set_folder, folder=True)
        )
        general.addRow("Model", row(self.model, pick_model, grows=self.model))
        general.addRow("Runtime", self._choice("runtime", ["auto", *RUNTIMES]))
        general.addRow("Sensitivity", self.sensitivity)
        general.addRow("Sounds", self.sounds)
        general.addRow("Procedures", row(self.folder, pick_folder, grows=self.folder))

        self.keys, halves = dict[Action, QKeySequenceEdit](), (QFormLayout(), QFormLayout())
        for index, action in enumerate(Action):
            self.keys[action] = edit = QKeySequenceEdit(QKeySequence(preferences.key(action)))
            edit.setMaximumSequenceLength(1)
            edit.setFinishingKeyCombinations([])  # a pedal may well send Tab
            edit.editingFinished.connect(partial(self._bind, action))
            halves[2 * index >= len(Action)].addRow(MEANINGS[action].words, edit)
        heading = label("heading", "KEYS: CLICK ONE, THEN PRESS THE KEY OR THE PEDAL")
        close = row(label("quiet", WHEN), button("Close", self.close, "primary"))
        close.setStretch(0, 1)
        column(general, heading, row(*halves), close, parent=self).setContentsMargins(
            *[self.fontMetrics().height()] * 4
        )

    def _choice(self, name: str, options: Iterable[str]) -> QComboBox:
        box, current = QComboBox(), getattr(self._preferences, name)
        box.addItems(dict.fromkeys([*options, current]))
        box.setCurrentText(current)
        box.currentTextChanged.connect(partial(self._set, name))
        return box

    def _set(self, name: str, value: object) -> None:
        setattr(self._preferences, name, value)
        self._changed()

    def _set_model(self, path: Path) -> None:
        self.model.addItem(str(path))
        self.model.setCurrentText(str(path))

    def _set_folder(self, path: Path) -> None:
        self.folder.setText(str(path))
        self._set("folder", path)

    def _bind(self, action: Action) -> None:
        if (key := self.keys[action].keySequence().toString()) != self._preferences.key(action):
            self._preferences.bind(action, key)
            for other, edit in self.keys.items():
                edit.setKeySequence(QKeySequence(self._preferences.key(other)))
            self._changed()
