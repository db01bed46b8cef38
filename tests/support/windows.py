"""Driving the real window."""

import cv2
import numpy as np
from PyQt6.QtGui import QImage, QKeySequence

from relook.inference import Runtime
from relook_app.preferences import load_preferences
from relook_app.window.main_window import MainWindow
from relook_app.window.overrides import Overrides

PATIENCE = 60_000


class Meddled(Runtime):
    """The real runtime, with a hook on its answers."""

    def __init__(self, real):
        super().__init__(real.model)
        self.name, self.precision, self.device = real.name, real.precision, real.device
        self._real, self.meddle = real, lambda logits: logits

    def infer(self, picture):
        return {name: self.meddle(values) for name, values in self._real.infer(picture).items()}


class Driver:
    def __init__(self, qtbot, runtime):
        self.qtbot, self.runtime = qtbot, Meddled(runtime)
        self.window = MainWindow(Overrides(open_runtime=lambda: self.runtime), *load_preferences())
        self.sounds = []
        self.window.context.speaker.play = lambda sound: self.sounds.append(sound.stem)
        qtbot.addWidget(self.window)
        with qtbot.waitActive(self.window):
            self.window.show()

    @property
    def page(self):
        return self.window.page

    def press(self, key):
        self.qtbot.keyClick(self.window, QKeySequence(key)[0].key())

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE)

    def until_state(self, state):
        self.until(lambda: self.page.state.text() == state)

    def until_phase(self, phase):
        self.until(lambda: self.page.phase.phase.text() == phase)

    def shows(self, colour):
        image = self.page.view.grab().toImage().convertToFormat(QImage.Format.Format_RGBA8888)
        pixels = np.frombuffer(image.constBits().asstring(image.sizeInBytes()), np.uint8).reshape(-1, 1, 4)
        return cv2.inRange(pixels[..., :3], np.subtract(colour, 30), np.add(colour, 30)).sum() > 50 * 255
