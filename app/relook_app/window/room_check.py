"""The check before the first procedure: field, mode, pedal and sound."""

from collections.abc import Callable
from itertools import cycle

from PyQt6.QtCore import Qt, QTimer
from PyQt6.QtWidgets import QComboBox, QFrame

from relook.arrays import Shares
from relook.live.capture import Capture
from relook.video.devices import MODES, Mode
from relook_app.actions import MEANINGS, Action
from relook_app.preferences import SMALLEST_FIELD, SourceSetUp
from relook_app.window.context import Context
from relook_app.window.video_view import VideoView
from relook_app.window.widgets import button, column, label, row
from relook_assets import FINDING_SOUND, MISSED_SOUND

PEDAL_TEST_MS = 30_000
FIELD_HINT = "The corner marks should enclose the endoscopic picture, and no patient details."


class RoomCheck(QFrame):
    """The check's controls. It calls `changed` after each change, and `done` at the end."""

    def __init__(
        self,
        context: Context,
        set_up: SourceSetUp,
        capture: Capture,
        view: VideoView,
        changed: Callable[[], object],
        done: Callable[[], object],
    ) -> None:
        super().__init__()
        self.setObjectName("box")
        self._context, self._set_up, self._capture, self._changed = context, set_up, capture, changed
        self._sounds = cycle([(FINDING_SOUND, "a new finding"), (MISSED_SOUND, "a missed polyp")])
        self.hint = label("detail", FIELD_HINT)
        self.correct = button(
            "Correct the field", lambda: self.hint.setText("Drag a box around the picture.")
        )
        self.pedal = button(
            "Test the pedal", lambda: self.hint.setText("Press each pedal. Nothing is marked.")
        )
        self.sound, self.done = button("Test the sound", self._test_sound), button("Done", done, "primary")
        for toggle in (self.correct, self.pedal):
            toggle.setCheckable(True)
        pedal_test = QTimer(self)  # left on, it would swallow every key
        pedal_test.timeout.connect(lambda: self.pedal.setChecked(False))
        self.pedal.toggled.connect(lambda: pedal_test.start(PEDAL_TEST_MS))
        self.correct.toggled.connect(view.ask_for_box)
        view.box_drawn.connect(self._set_field)

        self.mode = QComboBox()
        self.mode.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.mode.addItems(dict.fromkeys(["Best mode", *map(str, MODES), set_up.mode or "Best mode"]))
        self.mode.setCurrentText(set_up.mode or "")
        self.mode.currentIndexChanged.connect(self._set_mode)
        fields = row(self.correct, button("Automatic", lambda: self._set_field(None)))
        tests = row(self.pedal, self.sound)
        column(label("title", "Room check"), self.hint, fields, tests, self.mode, self.done, parent=self)
        self.mode.setVisible(capture.is_device)

    def echo(self, key: str, action: Action | None) -> None:
        """Say what a pressed pedal would do."""
        meaning = MEANINGS[action].words if action else "does nothing yet; give it an action under Settings"
        self.hint.setText(f"{key}: {meaning}.")

    def put_away(self) -> None:
        """Hide, and end any test that is running."""
        self.hide()
        self.hint.setText(FIELD_HINT)
        self.pedal.setChecked(False)
        self.correct.setChecked(False)

    def _test_sound(self) -> None:
        sound, meaning = next(self._sounds)
        self._context.speaker.play(sound)
        self.hint.setText(self._context.speaker.prepare() or f"That was the sound for {meaning}.")

    def _set_field(self, box: Shares | None) -> None:
        if box and min(box[2] - box[0], box[3] - box[1]) < SMALLEST_FIELD:
            self.hint.setText("That box is too small. Drag from one corner of the picture to the other.")
            return
        self._set_up.field = box
        self.correct.setChecked(False)
        self.hint.setText(FIELD_HINT)
        self._changed()

    def _set_mode(self, index: int) -> None:
        self._set_up.mode = self.mode.currentText() if index else None
        self._capture.reopen(Mode.parse(self._set_up.mode) if self._set_up.mode else None)
        self._changed()
