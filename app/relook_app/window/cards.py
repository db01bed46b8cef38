"""A finding or an alert as a card, and a list of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from PyQt6.QtCore import QRectF, Qt
from PyQt6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPixmap
from PyQt6.QtWidgets import QFrame, QWidget

from relook.procedure.records import Alert, Finding
from relook_app.window.drawing import draw_outline
from relook_app.window.widgets import button, column, label, row, set_look

NEWEST = 30  # cards in a list

Item = Alert | Finding
R = TypeVar("R", Alert, Finding)
Choices = dict[str, Callable[[Item], object]]


@dataclass(frozen=True)
class Entry:
    """What one card shows."""

    title: str
    detail: str
    item: Item
    is_chosen: bool = False


class ThumbnailView(QFrame):
    """A finding's or an alert's picture, with its outline."""

    def __init__(self, role: str) -> None:
        super().__init__()
        self.setObjectName(role)
        self._item: Item | None = None
        self._pixmap = QPixmap()

    def present(self, item: Item) -> None:
        """Show this item's picture."""
        if self._item is None or self._item.thumbnail is not item.thumbnail:
            self._item, self._pixmap = item, QPixmap()
            self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        """Draw the picture, decoding it only when it or its size has changed."""
        if self._item is None:
            return
        field = self._item.thumbnail.field
        size = field.size * min(self.width() / field.size[0], self.height() / field.size[1])
        corner = (np.array([self.width(), self.height()]) - size) / 2
        if self._pixmap.height() != (height := round(size[1] * self.devicePixelRatioF())):
            self._pixmap.loadFromData(self._item.thumbnail.jpeg())
            self._pixmap = self._pixmap.scaledToHeight(height, Qt.TransformationMode.SmoothTransformation)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.drawPixmap(QRectF(*corner, *size), self._pixmap, QRectF(self._pixmap.rect()))
            if outline := self._item.outline:
                points = (outline.points - field.origin) * size / field.size + corner
                draw_outline(painter, points, max(self.height() / 130, 1))


class Card(QFrame):
    """One finding or alert. A click chooses it."""

    def __init__(
        self, entry: Entry, is_large: bool, choose: Callable[[Item], object], choices: Choices
    ) -> None:
        """`choices` are buttons, shown while the card is chosen."""
        super().__init__()
        self.setObjectName("card")
        set_look(self, alert=isinstance(entry.item, Alert), large=is_large)
        self.entry, self._choose = entry, choose
        self.title, self.detail = label("title"), label("detail")
        self._picture, self._buttons = ThumbnailView("picture" if is_large else "thumbnail"), QWidget()
        self.buttons = {
            words: button(words, lambda act=act: act(self.entry.item), "small")  # type: ignore[misc]
            for words, act in choices.items()
        }
        row(*self.buttons.values(), parent=self._buttons)
        words = column(None, self.title, self.detail, None)
        words.setSpacing(0)
        column((column if is_large else row)(self._picture, words, grows=words), self._buttons, parent=self)

    def fill(self, entry: Entry) -> None:
        """Show the item's latest state."""
        self.entry = entry
        self.title.setText(entry.title)
        self.detail.setText(entry.detail)
        self._picture.present(entry.item)
        self._buttons.setVisible(entry.is_chosen and bool(self.buttons))
        set_look(self, chosen=entry.is_chosen)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        """Choose this card."""
        self._choose(self.entry.item)


class CardList(QWidget):
    """Newest first. Each card costs time at every refresh, so older ones wait behind a button."""

    def __init__(self, heading: str, make_card: Callable[[Entry], Card]) -> None:
        super().__init__()
        self.cards: dict[int, Card] = {}
        self.earlier = button("", self._unfold, "small")
        self._make_card, self._is_unfolded = make_card, False
        self._layout = column(label("heading", heading), self.earlier, parent=self)
        self.hide()

    def fill(self, items: Sequence[R], describe: Callable[[R], Entry], chosen: Item | None) -> None:
        """`items` come oldest first."""
        older = items[:-NEWEST]
        is_wanted = self._is_unfolded or (chosen is not None and any(is_same(chosen, r) for r in older))
        self._is_unfolded = bool(older) and is_wanted
        entries = [describe(item) for item in (items if self._is_unfolded else items[-NEWEST:])]
        for key in self.cards.keys() - {entry.item.id for entry in entries}:
            card = self.cards.pop(key)
            self._layout.removeWidget(card)
            card.hide()
            card.deleteLater()
        for entry in entries:
            if (key := entry.item.id) not in self.cards:
                self.cards[key] = self._make_card(entry)
                self._layout.insertWidget(1 + sum(other > key for other in self.cards), self.cards[key])
            self.cards[key].fill(entry)
        self.earlier.setText(f"Show {len(older)} earlier")
        self.earlier.setVisible(len(entries) < len(items))
        self.setVisible(bool(entries))

    def _unfold(self) -> None:
        self._is_unfolded = True


def is_same(one: Item | None, other: Item) -> bool:
    """Whether they are states of one finding, or of one alert."""
    return one is not None and (type(one), one.id) == (type(other), other.id)
