"""Thumbnails, live insets and panels that a video processor lays over the endoscopic picture.

Whatever they show, they are upright rectangles. Tissue has sharp edges too, but none that keep to one
row of the screen and then turn a corner into one column, so a single frame is enough to find them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from relook.arrays import Box, Floats, Image


@dataclass(frozen=True)
class InsetSettings:
    """Thresholds of the search for insets. Lengths are cells of the screen's grid, and levels run to 255."""

    min_step: int = 10
    """The smallest jump in colour that counts as an edge. Lower finds more of a video's block noise."""
    keep_step: int = 3
    """The same for an inset that is already known, as pink wall may pass behind a pink thumbnail."""
    calm: float = 2.0
    """Above this mean jump, as in blocky video, the smallest jump rises in proportion."""
    min_sharpness: float = 2.0
    """How many times an edge must exceed the slope two cells away."""
    quick_strictness: float = 1.8
    """How many times higher those two are in the quick check, which folds would otherwise set off."""
    dark: int = 40
    """Where both sides are darker than this, no edge can be expected."""
    rim: int = 3
    """How far inside the field an edge must lie. The rim is straight too, and proves nothing."""
    min_run: int = 7
    """The shortest unbroken edge that counts as evidence, and the shortest side. It must be odd."""
    min_support: float = 0.65
    """The share of each side's lit cells that must be edges."""
    keep_support: float = 0.5
    """As `min_support`, for an inset that is already known."""
    sure: int = 42
    """The unbroken edge that an inset needs in one frame. Lower finds smaller ones, and false ones."""
    possible: int = 22
    """The same, for one that must then stay put while the scope moves."""
    each_way: float = 0.33
    """The share of that which must be in its level sides, and again in its upright ones."""
    max_share: float = 0.3
    """Of the field. A larger rectangle is the endoscopic picture itself."""
    min_lit: float = 0.2
    """The share of an inset that is not dark. A black rectangle may be the bare screen beside one."""
    max_crowding: float = 0.15
    """The share of nearby rows that may have an unbroken edge too. Interlacing draws them by the dozen."""
    max_lines: int = 8
    """Rows, and columns, that are tried as sides. This bounds the work."""


SETTINGS = InsetSettings()


class Edges(NamedTuple):
    """Masks of 0 and 255, in which row `y` tells of the line between a grid's rows `y - 1` and `y`."""

    found: Image
    faint: Image  # too weak to find an inset by, but enough to keep one
    expected: Image  # where there is light enough to show one

    @classmethod
    def between_rows(cls, channels: Sequence[Image], strictness: float = 1.0) -> "Edges":
        """Find the sharp level edges of a picture, which is given as its colour channels."""
        jump = reduce(cv2.max, (cv2.absdiff(channel[1:], channel[:-1]) for channel in channels))
        jump = cv2.copyMakeBorder(jump, 3, 2, 0, 0, cv2.BORDER_CONSTANT)
        # Scaling may spread an edge over two rows, and a frame around the inset puts another close by.
        slope = cv2.convertScaleAbs(cv2.min(jump[:-4], jump[4:]), alpha=strictness * SETTINGS.min_sharpness)
        step = cv2.subtract(jump[2:-2], slope)
        scale = max(cv2.mean(cv2.min(step, SETTINGS.min_step))[0] / SETTINGS.calm, 1)
        found = _at_least(step, scale * strictness * SETTINGS.min_step)
        lit = _at_least(reduce(cv2.max, channels), SETTINGS.dark)
        return cls(found=found, faint=_at_least(step, SETTINGS.keep_step), expected=found | lit)


def find_edges(grid: Image) -> tuple[Edges, Edges]:
    """The level edges of a point-sampled RGB screen, and the upright ones, transposed."""
    channels = cv2.split(grid)
    return Edges.between_rows(channels), Edges.between_rows([cv2.transpose(one) for one in channels])


def count_upright_edges(grid: Image, area: Image) -> Image:
    """For each column, count the field's upright edges that continue above and below, as a quick check."""
    inner = cv2.erode(area, np.ones((1, 2 * SETTINGS.rim + 1), np.uint8))
    found = Edges.between_rows(cv2.split(cv2.transpose(grid)), SETTINGS.quick_strictness).found
    unbroken = cv2.erode(found & cv2.transpose(inner) & 1, np.ones((1, 3), np.uint8), borderValue=(0,))
    return cv2.reduce(unbroken, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel()


class _Sides:
    """What the edges of one direction say for the sides of a rectangle, within the field."""

    def __init__(self, edges: Edges, inner: Image) -> None:
        self._found, self._expected = cv2.min(edges.found, inner), cv2.min(edges.expected, inner)
        run = np.ones((1, SETTINGS.min_run), np.uint8)
        unbroken = cv2.morphologyEx(self._found, cv2.MORPH_OPEN, run)
        crowded = _at_least(cv2.blur(unbroken, (1, 31)), 255 * SETTINGS.max_crowding)
        self._unbroken = cv2.subtract(unbroken, crowded)
        lengths = cv2.reduce(self._unbroken, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel()
        longest = np.argsort(-lengths, kind="stable")[: SETTINGS.max_lines]
        # An inset may run off the field, so the screen's borders can be sides too.
        self.lines = np.sort([0, *longest[lengths[longest] > 0], len(lengths)])

    def scores(self, ends: NDArray[np.intp]) -> Floats:
        """For each line, from each end to each other one; minus infinity where that is no side."""
        running = np.zeros((3, len(self.lines), self._found.shape[1] + 1), np.float32)
        rows = [mask[self.lines[1:-1]] > 0 for mask in (self._found, self._expected, self._unbroken)]
        running[:, 1:-1, 1:] = np.cumsum(rows, 2)
        found, expected, unbroken = running[:, :, None, ends] - running[:, :, ends, None]
        length = ends - ends[:, None]
        is_side = (found >= SETTINGS.min_support * expected) & (length >= SETTINGS.min_run)
        # Of two boxes with the same evidence, the smaller wins.
        return np.where(is_side, unbroken - (expected - found) / 2 - 0.01 * length, -np.inf)


def find_insets(
    edges: tuple[Edges, Edges], area: Image, known: Sequence[Box] = (), needed: int = SETTINGS.sure
) -> list[Box]:
    """Find the rectangles that lie over the field, or touch it.

    Args:
        edges: What `find_edges` gave for the screen.
        area: A mask of the screen's grid, 255 on the field and on whatever touches it.
        known: Insets that need not be found again.
        needed: How many cells of unbroken edge make an inset.

    Returns:
        The known insets and the new ones, as boxes in cells of the grid.
    """
    found = list(known)
    while box := _best_box(edges, without_boxes(area, found), needed):
        found.append(box)
    return found


def is_still_there(box: Box, edges: tuple[Edges, Edges], area: Image) -> bool:
    """Whether the edges of a known inset remain, as far as the light shows."""
    (level, upright), (left, top, right, bottom), inner = edges, box, _inner(area)
    sides = [(level, inner, np.s_[row : row + 1, left:right]) for row in (top, bottom)]
    sides += [(upright, inner.T, np.s_[column : column + 1, top:bottom]) for column in (left, right)]
    found, expected = np.array(
        [
            [np.count_nonzero(mask[side] & within[side]) for mask in (way.faint, way.expected)]
            for way, within, side in sides
        ]
    ).T
    # Each side must hold, or a false box could live on one true edge.
    return bool(
        (found + SETTINGS.rim >= SETTINGS.keep_support * expected).all() and found.sum() >= SETTINGS.min_run
    )


def without_boxes(mask: Image, boxes: Sequence[Box]) -> Image:
    """A copy of the mask that is zero on the boxes, and for one cell around them."""
    mask = mask.copy()
    for left, top, right, bottom in boxes:
        cv2.rectangle(mask, (left - 1, top - 1), (right, bottom), 0, cv2.FILLED)
    return mask


def _inner(area: Image) -> Image:
    return cv2.erode(area, np.ones((2 * SETTINGS.rim + 1,) * 2, np.uint8), borderValue=(0,))


def _best_box(edges: tuple[Edges, Edges], area: Image, needed: int) -> Box | None:
    inner = _inner(area)
    level, upright = _Sides(edges[0], inner), _Sides(edges[1], cv2.transpose(inner))
    rows, columns = level.lines, upright.lines
    if min(len(rows), len(columns)) == 2:
        return None
    across, down = level.scores(columns), upright.scores(rows).transpose(1, 2, 0)
    if 2 * min(across.max(), down.max()) < SETTINGS.each_way * needed:
        return None
    # From here the axes are the top, the bottom, the left and the right side.
    across, down = across[:, None] + across[None], down[..., None] + down[:, :, None]
    scores = np.where(np.minimum(across, down) >= SETTINGS.each_way * needed, across + down, 0)
    enough, unexplained = scores >= needed, area.copy()
    for top, bottom, left, right in np.argwhere(enough)[np.argsort(-scores[enough], kind="stable")]:
        box = np.s_[rows[top] : rows[bottom], columns[left] : columns[right]]
        on_field = np.count_nonzero(area[box])
        if on_field > SETTINGS.max_share * cv2.countNonZero(area):
            continue
        if np.count_nonzero(area[box] & edges[0].expected[box]) < SETTINGS.min_lit * on_field:
            unexplained[box] = 0  # it is black already, and must not lend its sides to a larger box
        elif np.count_nonzero(unexplained[box]) > on_field / 2:
            return int(columns[left]), int(rows[top]), int(columns[right]), int(rows[bottom])
    return None


def _at_least(levels: Image, lowest: float) -> Image:
    return cv2.threshold(levels, lowest - 1, 255, cv2.THRESH_BINARY)[1]
