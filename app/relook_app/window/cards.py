"""A finding or an alert as a card, and a list of them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PyQt6.QtCore import QRectF, Qt
from PyQt6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPixmap
from PyQt6.QtWidgets import QFrame, QScrollArea, QWidget

from relook.findings.records import Alert, Finding
from relook_app.window.drawing import draw_outline
from relook_app.window.widgets import button, column, label, row, set_look

Record = Alert | Finding
Choices = dict[str, Callable[[Record], object]]


@dataclass(frozen=True)
class Entry:
    title: str
    detail: str
    record: Record
    is_chosen: bool = False


class Thumbnail(QFrame):
    def __init__(self, role: str) -> None:
        super().__init__()
        self.setObjectName(role)
        self._record: Record | None = None
        self._pixmap = QPixmap()

    def present(self, record: Record) -> None:
        if self._record is None or self._record.portrait is not record.portrait:
            self._record, self._pixmap = record, QPixmap()
            self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if self._record is None:
            return
        field = self._record.portrait.field
        size = field.size * min(self.width() / field.size[0], self.height() / field.size[1])
        corner = (np.array([self.width(), self.height()]) - size) / 2
        if self._pixmap.height() != (height := round(size[1] * self.devicePixelRatioF())):
            self._pixmap.loadFromData(self._record.portrait.jpeg())
            self._pixmap = self._pixmap.scaledToHeight(height, Qt.TransformationMode.SmoothTransformation)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.drawPixmap(QRectF(*corner, *size), self._pixmap, QRectF(self._pixmap.rect()))
            if outline := self._record.outline:
                points = (outline.points - field.origin) * size / field.size + corner
                draw_outline(painter, points, max(self.height() / 130, 1))


class Card(QFrame):
    def __init__(
        self, entry: Entry, is_large: bool, choose: Callable[[Record], object], choices: Choices
    ) -> None:
        """`choices` are buttons, shown while the card is chosen."""
        super().__init__()
        self.setObjectName("card")
        set_look(self, alert=isinstance(entry.record, Alert), large=is_large)
        self.entry, self._choose = entry, choose
        self.title, self.detail = label("title"), label("detail")
        self._picture, self._buttons = Thumbnail("picture" if is_large else "thumbnail"), QWidget()
        self.buttons = {
            words: button(words, lambda act=act: act(self.entry.record), "small")  # type: ignore[misc]
            for words, act in choices.items()
        }
        row(*self.buttons.values(), parent=self._buttons)
        words = column(None, self.title, self.detail, None)
        words.setSpacing(0)
        column((column if is_large else row)(self._picture, words, grows=words), self._buttons, parent=self)

    def fill(self, entry: Entry) -> None:
        self.entry = entry
        self.title.setText(entry.title)
        self.detail.setText(entry.detail)
        self._picture.present(entry.record)
        self._buttons.setVisible(entry.is_chosen and bool(self.buttons))
        set_look(self, chosen=entry.is_chosen)

    def come_into_view(self) -> None:
        holder = self.parentWidget()
        while holder and not isinstance(holder, QScrollArea):
            holder = holder.parentWidget()
        if isinstance(holder, QScrollArea):
            holder.ensureWidgetVisible(self, 0, 0)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        self._choose(self.entry.record)


class CardList(QWidget):
    """Newest first."""

    def __init__(self, heading: str, make_card: Callable[[Entry], Card]) -> None:
        super().__init__()
        self.cards: dict[int, Card] = {}
        self._make_card = make_card
        self._layout = column(label("heading", heading), parent=self)
        self.hide()

    def fill(self, entries: list[Entry]) -> None:
        for key in self.cards.keys() - {entry.record.id for entry in entries}:
            card = self.cards.pop(key)
            self._layout.removeWidget(card)
            card.hide()
            card.deleteLater()
        for entry in entries:
            if (key := entry.record.id) not in self.cards:
                self.cards[key] = self._make_card(entry)
                self._layout.insertWidget(1 + sum(other > key for other in self.cards), self.cards[key])
            self.cards[key].fill(entry)
        self.setVisible(bool(entries))
