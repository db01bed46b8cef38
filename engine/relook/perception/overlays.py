"""What stays put on the screen while the tissue moves: text, symbols, thumbnails and insets.

Staying put is never enough, as a polyp can be held still and a cap never moves. Only an upright
rectangle is blanked. Anything else must be thin strokes in a level line, and is only smoothed away.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from relook.arrays import Box, Image
from relook.perception import insets
from relook.perception.insets import Edges, find_insets, is_still_there, without_boxes


@dataclass(frozen=True)
class OverlaySettings:
    """How overlays are learnt. Lengths are cells of the screen's grid, and levels run to 255."""

    learn_every: float = 0.3
    """The least seconds between the pictures that are compared."""
    probation: int = 2
    """In this many looks a new inset must be found afresh. From then on, faint edges keep it."""
    changed: int = 8
    """A cell whose grey level differs by more than this has changed."""
    stroke_changed: int = 16
    """The same for a stroke, whose soft edge lets some of the tissue through."""
    moving: float = 0.3
    """The share of the field that must have changed for the scope to count as moving."""
    stroke_contrast: int = 32
    """How far a stroke stands out from the cells to its left and right."""
    passed: float = 0.39
    """The share of the cells around a stroke that must have changed."""
    comparisons: int = 3
    """For how many comparisons, with the scope moving, an overlay must stay put."""
    min_strokes: int = 8
    """The cells of stroke that make a line of text."""
    min_width: int = 12
    """Of a line of text. A glint on a cap or a tool stays put too, but is narrower."""


SETTINGS = OverlaySettings()

_AROUND = (5, 5)
_ACROSS_A_STROKE = np.ones((1, 5), np.uint8)
_BETWEEN_LETTERS = np.ones((3, 9), np.uint8)


class OverlayTracker:
    """Follows the overlays of one screen. Its boxes are in cells of the screen's grid."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.insets: list[Box] = []
        self.text: list[Box] = []
        self._looks: dict[Box, int] = {}  # in how many each inset has been seen
        self._possible: dict[Box, int] = {}  # faint or small insets, and for how many comparisons
        self._stayed: Image = np.zeros(shape, np.uint8)  # the same count, for each cell of a stroke
        self._before: Image = np.zeros(shape, np.uint8)
        self._learnt_at = -np.inf

    @property
    def is_unsure(self) -> bool:
        """Whether an inset is so new that it should be checked again at once."""
        return any(looks < SETTINGS.probation for looks in self._looks.values())

    def update(self, grid: Image, edges: tuple[Edges, Edges], area: Image, time: float) -> None:
        """Take in a point-sampled screen, its edges, and a mask of the field with all that touches it."""
        proven = [box for box in self.insets if self._looks[box] >= SETTINGS.probation]
        self.insets = find_insets(edges, area, [box for box in proven if is_still_there(box, edges, area)])
        self._looks = {box: self._looks.get(box, 0) + 1 for box in self.insets}
        if time - self._learnt_at < SETTINGS.learn_every - 1e-6:
            return
        grey = cv2.cvtColor(grid, cv2.COLOR_RGB2GRAY)
        change, self._before, self._learnt_at = cv2.absdiff(grey, self._before), grey, time
        # The rim stays put too.
        tissue = cv2.erode(without_boxes(area, self.insets), np.ones((9, 9), np.uint8), borderValue=(0,))
        has_changed = cv2.threshold(change, SETTINGS.changed, 255, cv2.THRESH_BINARY)[1]
        is_steady = change <= SETTINGS.stroke_changed
        self._stayed *= is_steady
        if cv2.countNonZero(cv2.min(has_changed, tissue)) > SETTINGS.moving * cv2.countNonZero(tissue):
            self._learn_insets(edges, area)
            self._count_strokes(grey, has_changed, is_steady & (tissue > 0))
        self._learn_text()

    def _learn_insets(self, edges: tuple[Edges, Edges], area: Image) -> None:
        possible = find_insets(edges, area, self.insets, insets.SETTINGS.possible)[len(self.insets) :]
        self._possible = {box: self._possible.get(box, 0) + 1 for box in possible}
        learnt = [box for box, count in self._possible.items() if count >= SETTINGS.comparisons]
        self.insets += learnt
        self._looks |= dict.fromkeys(learnt, SETTINGS.probation)

    def _count_strokes(self, grey: Image, has_changed: Image, is_steady: Image) -> None:
        """A stroke stands out, and keeps its level while the tissue right beside it changes."""
        light, dark = (
            cv2.morphologyEx(grey, way, _ACROSS_A_STROKE) for way in (cv2.MORPH_TOPHAT, cv2.MORPH_BLACKHAT)
        )
        stands_out = cv2.max(light, dark) >= SETTINGS.stroke_contrast
        is_passed = cv2.blur(has_changed, _AROUND) >= 255 * SETTINGS.passed
        stayed = stands_out & is_passed & is_steady
        # A stroke may be lost against the tissue for a while, but not for longer than it took to learn.
        counted = np.minimum(self._stayed + stayed, 2 * SETTINGS.comparisons)
        self._stayed = cv2.subtract(counted, (~stands_out).view(np.uint8))

    def _learn_text(self) -> None:
        strokes = (self._stayed >= SETTINGS.comparisons).view(np.uint8)
        # A line keeps its box while it lasts, so that the field seldom changes.
        self.text = [box for box in self.text if _count(strokes, box) >= SETTINGS.min_strokes // 2]
        uncovered = without_boxes(strokes, self.text)
        if cv2.countNonZero(uncovered) < SETTINGS.min_strokes // 2:
            return
        lines = cv2.dilate(strokes, _BETWEEN_LETTERS)
        for contour in cv2.findContours(lines, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            left, top, width, height = cv2.boundingRect(contour)
            box = (left, max(top - 1, 0), left + width, top + height + 1)
            is_line = (
                width - 8 >= max(SETTINGS.min_width, height) and _count(strokes, box) >= SETTINGS.min_strokes
            )
            if is_line and _count(uncovered, box):
                self.text = [
                    old for old in self.text if _count(strokes, old) > _count(strokes, _shared(old, box))
                ]
                self.text.append(box)


def _count(mask: Image, box: Box) -> int:
    left, top, right, bottom = box
    return int(np.count_nonzero(mask[top:bottom, left:right]))


def _shared(one: Box, other: Box) -> Box:
    return max(one[0], other[0]), max(one[1], other[1]), min(one[2], other[2]), min(one[3], other[3])
