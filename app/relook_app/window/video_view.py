"""The picture, with its outlines, the analysed field's corners, the alert's arrow and any banner."""

from dataclasses import dataclass

import numpy as np
from PyQt6.QtCore import QPointF, QRect, QRectF, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen
from PyQt6.QtWidgets import QWidget

from relook.arrays import Floats, Image
from relook.observation import Observation
from relook.perception.view import View
from relook.report.style import rim_arrow, shown_alert
from relook.video.frame import Frame
from relook_app.window import theme
from relook_app.window.drawing import draw_outline, polygon
from relook_app.window.status import Status

CORNER = 0.035  # spans
CENTRED = Qt.AlignmentFlag.AlignCenter.value | Qt.TextFlag.TextWordWrap.value


@dataclass(frozen=True)
class Scene:
    """All that one painting of the picture shows."""

    status: Status
    frame: Frame | None = None  # without one, the banner fills the view
    observation: Observation | None = None  # with its outlines where they belong on that frame


class VideoView(QWidget):
    """Paints a `Scene`, and lets the user drag a box on it."""

    painted = pyqtSignal(object)  # the Scene
    box_drawn = pyqtSignal(tuple)  # in shares of the frame

    def __init__(self, scene: Scene) -> None:
        super().__init__()
        self.scene = scene
        self._picture: tuple[Frame, Image] | None = None
        self._takes_box = False
        self._drag: tuple[QPointF, QPointF] | None = None
        self.setMinimumSize(480, 270)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    def present(self, scene: Scene) -> None:
        """Show a scene, repainting only what has changed."""
        before, self.scene = self.scene, scene
        if scene.frame is not before.frame or scene.status != before.status:
            self.update()
        elif scene.observation is not before.observation:
            self.update(self._marked_area(before).united(self._marked_area(scene)))

    def ask_for_box(self, asking: bool) -> None:
        """Let the user drag a box, or stop that."""
        self._takes_box = asking
        self.setCursor(Qt.CursorShape.CrossCursor if asking else Qt.CursorShape.ArrowCursor)

    def to_widget(self, points: Floats, screen: tuple[int, int]) -> Floats:
        """From the pixels of a frame of size `screen` to this widget's."""
        area = self._picture_area()
        return points / screen * (area.width(), area.height()) + (area.left(), area.top())

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        """Begin a box, if one is asked for."""
        if event and self._takes_box:
            self._drag = event.position(), event.position()

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        """Stretch the box."""
        if event and self._drag:
            self._drag = self._drag[0], event.position()
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        """Finish the box, and emit it."""
        if event and self._drag:
            area, start = QRectF(self._picture_area()), self._drag[0]
            self._drag = None
            box = QRectF(start, event.position()).normalized().intersected(area).translated(-area.topLeft())
            shares = np.divide(np.array(box.getCoords(), float), [area.width(), area.height()] * 2)
            self.box_drawn.emit(tuple(shares.clip(0, 1).tolist()))

    def paintEvent(self, event: QPaintEvent | None) -> None:
        """Draw the frame, and over it the banner or the marks."""
        scene = self.scene
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), Qt.GlobalColor.black)
            if scene.frame:
                painter.drawImage(self._picture_area(), self._image(scene.frame))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if scene.status.banner:
                self._paint_banner(painter, scene)
            elif scene.observation:
                self._paint_marks(painter, scene.observation)
            if self._drag:
                painter.setPen(QPen(theme.OUTLINE, self._stroke))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawRect(QRectF(*self._drag))
        self.painted.emit(scene)

    @property
    def _stroke(self) -> float:
        return max(self.height() / 290, 1.5)

    def _picture_area(self) -> QRect:
        frame = self.scene.frame
        scale = min(self.width() / frame.width, self.height() / frame.height) if frame else 1
        width, height = (round(frame.width * scale), round(frame.height * scale)) if frame else (1, 1)
        return QRect(
            (self.width() - width) // 2, (self.height() - height) // 2, max(width, 1), max(height, 1)
        )

    def _image(self, frame: Frame) -> QImage:
        size = self._picture_area().size() * self.devicePixelRatioF()
        width, height = size.width(), size.height()
        if (
            not self._picture
            or self._picture[0] is not frame
            or self._picture[1].shape[:2] != (height, width)
        ):
            self._picture = frame, frame.displayed(width, height)
        pixels = self._picture[1]
        return QImage(pixels.data, width, height, pixels.strides[0], QImage.Format.Format_RGB32)  # type: ignore[call-overload]

    def _marked_area(self, scene: Scene) -> QRect:
        if (seen := scene.observation) is None:
            return QRect()
        corners = self.to_widget(np.reshape(seen.field.box, (2, 2)), seen.screen)
        margin = round(3 * self._stroke)
        return polygon(corners).boundingRect().toAlignedRect().adjusted(-margin, -margin, margin, margin)

    def _paint_marks(self, painter: QPainter, seen: Observation) -> None:
        field = seen.field
        if seen.view is not View.NO_PICTURE:
            painter.setPen(QPen(theme.CORNERS, self._stroke))
            for corner in np.ndindex(2, 2):
                inward = (1 - 2 * np.array(corner)) * CORNER * field.span
                bracket = (
                    field.origin + field.size * corner + inward * (0.1 + np.array([(1, 0), (0, 0), (0, 1)]))
                )
                painter.drawPolyline(polygon(self.to_widget(bracket, seen.screen)))
            painter.setPen(QPen(theme.CORNERS, self._stroke / 2, Qt.PenStyle.DashLine))
            for overlay in field.overlays:
                corners = np.reshape(overlay, (2, 2)).clip(field.box[:2], field.box[2:])
                painter.drawRect(polygon(self.to_widget(corners, seen.screen)).boundingRect())
        for outline in seen.outlines:
            draw_outline(painter, self.to_widget(outline.points, seen.screen), self._stroke)
        alert = shown_alert(seen)
        if alert and (clock := seen.directions.get(alert.id)):
            painter.setPen(QPen(theme.SHADOW, self._stroke))
            painter.setBrush(theme.ALERT)
            painter.drawPolygon(polygon(self.to_widget(rim_arrow(field, clock), seen.screen)))

    def _paint_banner(self, painter: QPainter, scene: Scene) -> None:
        """A frame in the state's colour, so that it is seen by someone who looks only at the picture."""
        background, text = map(QColor, theme.TONES[scene.status.tone])
        font, margin = painter.font(), round(3 * self._stroke)
        font.setPixelSize(max(self.height() // (28 if scene.frame else 20), 15))
        font.setWeight(600)
        painter.setFont(font)
        painter.setPen(QPen(background, 2 * margin))
        painter.drawRect(self.rect())
        area = self.rect().adjusted(4 * margin, 0, -4 * margin, 0)
        if scene.frame:
            area.setHeight(painter.boundingRect(area, CENTRED, scene.status.banner).height() + 2 * margin)
            painter.fillRect(0, 0, self.width(), area.height(), background)
        painter.setPen(text if scene.frame else theme.TEXT)
        painter.drawText(area, CENTRED, scene.status.banner)
