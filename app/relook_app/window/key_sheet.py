"""The keys, shown for a while over the side panel, where they cover no tissue."""

from collections.abc import Iterable

from PyQt6.QtCore import Qt, QTimer
from PyQt6.QtWidgets import QFrame, QGridLayout, QWidget

from relook_app.actions import MEANINGS, Action
from relook_app.window.context import Context
from relook_app.window.widgets import label

SHOWN_MS = 15_000  # with both hands on the scope, nobody should have to put it away


class KeySheet(QFrame):
    """Lists the keys of these actions, and hides by itself."""

    def __init__(self, parent: QWidget, over: QWidget, context: Context, actions: Iterable[Action]) -> None:
        super().__init__(parent)
        self.setObjectName("sheet")
        grid = QGridLayout(self)
        for line, action in enumerate(actions):
            key = label("key", context.key(action), wrap=False)
            key.setAlignment(Qt.AlignmentFlag.AlignCenter)
            grid.addWidget(key, line, 0)
            grid.addWidget(label("meaning", MEANINGS[action].words, wrap=False), line, 1)
        QTimer.singleShot(SHOWN_MS, self.hide)
        self.show()
        grid.setColumnStretch(1, 1)
        self.resize(over.width(), self.sizeHint().height())
        corner = over.mapTo(parent, over.rect().bottomLeft())
        self.move(corner.x(), max(corner.y() - self.height(), 0))
