"""From a network's maps to smooth outlines in pixels of the displayed frame."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from relook.arrays import Floats, Image
from relook.perception.field import FieldOfView

MIN_AREA = 0.0005  # of the field; smaller blobs are glints
TRACE_SIDE = 192  # a blob is traced at about this size, so that its edge falls between map cells
POINTS = 64
CUT_BY_RIM, RIM_DISCOUNT = (0.1, 0.35), 2.5  # shares of a blob's border, and logits at the larger


@dataclass(frozen=True, eq=False)
class Outline:
    """A closed curve around a possible polyp."""

    points: Floats  # n x 2, as x and y
    score: float  # 0 to 1
    finding: int | None = None

    @cached_property
    def box(self) -> tuple[float, float, float, float]:
        """The bounding box: left, top, right and bottom."""
        (left, top), (right, bottom) = self.points.min(0).tolist(), self.points.max(0).tolist()
        return left, top, right, bottom

    @property
    def centre(self) -> complex:
        """The box's centre, as x + iy."""
        left, top, right, bottom = self.box
        return complex(left + right, top + bottom) / 2

    @property
    def radius(self) -> float:
        """Half the side of a square with the box's area, and at least a pixel."""
        left, top, right, bottom = self.box
        return max(math.sqrt((right - left) * (bottom - top)) / 2, 1)


def to_logit(probability: float) -> float:
    """The log-odds, kept finite at 0 and 1."""
    probability = min(max(probability, 1e-9), 1 - 1e-9)
    return math.log(probability / (1 - probability))


def to_probability(logit: float) -> float:
    """The sigmoid, in a form that cannot overflow."""
    return 0.5 + math.tanh(logit / 2) / 2


def find_outlines(logits: Floats, field: FieldOfView, min_score: float) -> list[Outline]:
    """Outline each blob of the first map that peaks at `min_score` or more on the last, best first.

    Maps are taken as they are, never stretched to the frame's own range: that is what lets a frame
    with no polyp have no outline.
    """
    shape, confidence = logits[0], logits[-1]
    min_logit = to_logit(min_score)
    if confidence.max() < min_logit:
        return []
    on_field = field.mask_at(*shape.shape) > 0
    inside = ((shape > 0) & on_field).view(np.uint8)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(inside, connectivity=4)
    outlines = []
    for label in range(1, count):
        if stats[label, cv2.CC_STAT_AREA] < MIN_AREA * shape.size:
            continue
        blob = labels == label
        peak = float(confidence[blob].max())
        if peak < min_logit:
            continue
        peak -= _rim_discount(blob, on_field)
        if peak >= min_logit and (cells := _trace(shape, confidence, blob, stats[label, :4])) is not None:
            points = cells * (field.size / shape.shape[::-1]) + field.origin
            outlines.append(Outline(points, to_probability(peak)))
    return sorted(outlines, key=lambda outline: -outline.score)


def _rim_discount(blob: Image, on_field: Image) -> float:
    """Cut by the rim, the end of a fold is as round as a polyp; so the more is cut, the more doubt."""
    padded, field = (
        cv2.copyMakeBorder(m.view(np.uint8), 2, 2, 2, 2, cv2.BORDER_CONSTANT) for m in (blob, on_field)
    )
    border = cv2.dilate(padded, np.ones((5, 5), np.uint8)) > padded
    beyond = np.count_nonzero(border > field) / np.count_nonzero(border)
    return float(np.interp(beyond, CUT_BY_RIM, (0, RIM_DISCOUNT)))


def _trace(shape: Floats, confidence: Floats, blob: Image, bounds: Floats) -> Floats | None:
    """The curve on which the map crosses zero around one blob, in cells."""
    x, y, w, h = bounds.tolist()
    left, top = max(x - 1, 0), max(y - 1, 0)
    window = np.s_[top : y + h + 1, left : x + w + 1]
    alone = np.where(blob[window], shape[window], -np.abs(shape[window]))
    zoom = min(max(TRACE_SIDE // max(w, h), 2), 16)
    fine = cv2.resize(alone, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_LINEAR)
    contours = cv2.findContours((fine > 0).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    if not (contours := [contour for contour in contours if len(contour) >= 8]):
        return None
    # At a thin neck the curve may part, as between a polyp and a fold. The score belongs to the peak's part.
    peak = (np.array(cv2.minMaxLoc(confidence[window], blob[window].view(np.uint8))[3]) + 0.5) * zoom
    edge = max(contours, key=lambda contour: cv2.pointPolygonTest(contour, peak.tolist(), True)).reshape(
        -1, 2
    )
    # Averaging runs of edge pixels removes their staircase.
    starts = np.unique(np.arange(POINTS) * len(edge) // POINTS)
    points = np.add.reduceat(edge, starts) / np.diff(starts, append=len(edge))[:, None]
    return (points + 0.5) / zoom + (left, top)


def fill_outlines(outlines: list[Outline], width: int, height: int) -> Image:
    """A mask of this size: 255 inside the outlines, 0 elsewhere."""
    mask = np.zeros((height, width), np.uint8)
    for outline in outlines:
        sixteenths = np.rint((outline.points - 0.5) * 16).astype(np.int32)
        cv2.fillPoly(mask, [sixteenths], 255, shift=4)
    return mask
