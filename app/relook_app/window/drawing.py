"""Small pieces of painting that the video and the thumbnails share."""

from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtGui import QPainter, QPen, QPolygonF

from relook.arrays import Floats
from relook_app.window import theme


def polygon(points: Floats) -> QPolygonF:
    """An n x 2 array of points, for Qt."""
    return QPolygonF([QPointF(x, y) for x, y in points.tolist()])


def draw_outline(painter: QPainter, points: Floats, width: float) -> None:
    """No fill, so that the polyp's surface stays visible; a dark edge, so that it shows on glare."""
    curve = polygon(points)
    for colour, stroke in ((theme.SHADOW, 2 * width), (theme.OUTLINE, width)):
        painter.setPen(QPen(colour, stroke, join=Qt.PenJoinStyle.RoundJoin))
        painter.drawPolygon(curve)
