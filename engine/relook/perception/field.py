"""The field of view: where the endoscopic picture lies on a video processor's screen."""

from __future__ import annotations

import dataclasses
from functools import cached_property

import cv2
import numpy as np

from relook.arrays import Box, Floats, Image
from relook.scaling import rescale

GRID_WIDTH = 256  # the screen is searched at this width
MIN_WARMTH = 5  # red above the weakest channel; even the dark lumen has this much
MIN_BRIGHTNESS = 48  # of colourless pixels; screens' backgrounds reach about 35
BLOWN_OUT = 235
FLAT_RANGE = 3  # graphics vary by no more than this between neighbours
PLAIN_RANGE, PLAIN_SPREAD = 9, 3.5  # a panel's noise, between neighbours and as a deviation over all of it
SMALLEST_PANEL, MIN_SCREEN_SHARE = 0.01, 0.04
LARGEST_INSET = 0.3  # of the screen; more is a coloured background, which surrounds the picture

_NEIGHBOURS = np.ones((3, 3), np.uint8)
_WIDER_THAN_TEXT = np.ones((5, 5), np.uint8)


@dataclasses.dataclass(frozen=True, eq=False)
class FieldOfView:
    """A box in pixels of the displayed frame, and the picture's shape within it."""

    box: Box
    mask: Image  # 255 on the picture; covers the box at a low resolution
    _masks: dict[tuple[int, ...], Image] = dataclasses.field(default_factory=dict, repr=False)

    @classmethod
    def whole(cls, width: int, height: int) -> FieldOfView:
        return cls((0, 0, width, height), np.full((8, 8), 255, np.uint8))

    @classmethod
    def on_screen(cls, grid: Image, width: int, height: int) -> FieldOfView:
        """From a mask that covers a whole screen of this size."""
        x, y, w, h = cv2.boundingRect(grid)
        across, down = width / grid.shape[1], height / grid.shape[0]
        box = (round(x * across), round(y * down), round((x + w) * across), round((y + h) * down))
        return cls(box, grid[y : y + h, x : x + w].copy())

    @cached_property
    def origin(self) -> Floats:
        return np.array(self.box[:2], float)

    @cached_property
    def size(self) -> Floats:
        return np.array(self.box[2:], float) - self.origin

    @cached_property
    def centre(self) -> complex:
        return complex(*(self.origin + self.size / 2))

    @cached_property
    def span(self) -> float:
        """The field's typical side: the unit for lengths that must not depend on resolution."""
        return float(np.sqrt(self.size.prod()))

    def crop(self, screen: Image) -> Image:
        left, top, right, bottom = self.box
        return screen[top:bottom, left:right]

    def mask_at(self, height: int, width: int, *channels: int) -> Image:
        """The shape at the size of an array: 255 on the picture, 0 elsewhere."""
        key = (height, width, *channels)
        if key not in self._masks:
            smooth = cv2.resize(self.mask, (width, height), interpolation=cv2.INTER_LINEAR)
            mask = cv2.threshold(smooth, 127, 255, cv2.THRESH_BINARY)[1]
            self._masks[key] = cv2.merge([mask] * channels[0]) if channels else mask
        return self._masks[key]

    def blank_outside(self, picture: Image) -> Image:
        return cv2.bitwise_and(picture, self.mask_at(*picture.shape))

    def picture(self, screen: Image, side: int) -> Image:
        """What a network is given: the field alone, as a square."""
        return self.blank_outside(rescale(self.crop(screen), side, side))

    def to_screen(self, cells: Floats, side: int) -> Floats:
        """From the pixel indices of a square picture of the field to the displayed frame's pixels."""
        return (cells + 0.5) * (self.size / side) + self.origin

    def depth(self, point: complex) -> float:
        """How far inside the rim a point lies, in spans; negative outside."""
        return cv2.pointPolygonTest(self._hull, (point.real, point.imag), True) / self.span

    @cached_property
    def _hull(self) -> Floats:
        corners = cv2.convexHull(cv2.findNonZero(self.mask)).reshape(-1, 2) + 0.5
        return (corners * self.size / self.mask.shape[::-1] + self.origin).astype(np.float32)


def grid_size(width: int, height: int) -> tuple[int, int]:
    return GRID_WIDTH, min(max(round(GRID_WIDTH * height / width), 8), 4 * GRID_WIDTH)


def find_field(screen: Image) -> FieldOfView:
    """The field of one RGB still, or the whole still when none stands out."""
    height, width = screen.shape[:2]
    grid = lit_area(cv2.resize(screen, grid_size(width, height), interpolation=cv2.INTER_NEAREST_EXACT))
    if grid is None or min(width, height) < 32:
        return FieldOfView.whole(width, height)
    return FieldOfView.on_screen(grid, width, height)


def lit_area(grid: Image) -> Image | None:
    """Mask the endoscopic picture on a point-sampled screen; averaging would merge text into blocks."""
    red, green, blue = cv2.split(grid)
    coolest = cv2.max(green, blue)
    brightest = cv2.max(red, coolest)
    warm = (cv2.subtract(red, cv2.min(green, blue)) >= MIN_WARMTH) & (cv2.add(red, red) >= coolest)
    flat = cv2.morphologyEx(brightest, cv2.MORPH_GRADIENT, _NEIGHBOURS) <= FLAT_RANGE
    bright = brightest >= MIN_BRIGHTNESS
    panel = _solid(flat & ~warm & (cv2.min(red, cv2.min(green, blue)) < BLOWN_OUT), grown=True)
    lit = _solid((warm | (bright & ~panel)) & ~_plain_boxes(grid, bright)).astype(np.uint8)

    contours = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    largest = max(contours, key=cv2.contourArea, default=None)
    if largest is None or cv2.contourArea(largest) < MIN_SCREEN_SHARE * lit.size:
        return None
    # Every scope's field is convex, so the hull brings back a lumen too dark to see.
    area = cv2.fillConvexPoly(np.zeros_like(lit), cv2.convexHull(largest), 255)
    area[_insets(bright & (cv2.add(red, red) < coolest), flat)] = 0
    return area if area.any() else None


def _plain_boxes(grid: Image, bright: Image) -> Image:
    """Panels as white as glare or as warm as tissue. Neither of those is one colour within straight edges."""
    ranges = cv2.split(cv2.morphologyEx(grid, cv2.MORPH_GRADIENT, _NEIGHBOURS))
    even = bright & (cv2.max(ranges[0], cv2.max(ranges[1], ranges[2])) <= PLAIN_RANGE)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(even.view(np.uint8), connectivity=4)
    found = np.zeros(even.shape, bool)
    for label in np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] >= SMALLEST_PANEL * even.size) + 1:
        x, y, w, h, _ = stats[label]
        part = labels[y : y + h, x : x + w] == label
        edges = (strip.any(0).mean() for turned in (part, part.T) for strip in (turned[:3], turned[-3:]))
        if sum(share > 0.85 for share in edges) < 3:
            continue
        colour, spread = cv2.meanStdDev(grid[y : y + h, x : x + w], mask=part.view(np.uint8))
        if spread.max() <= PLAIN_SPREAD:
            box = np.s_[max(y - 2, 0) : y + h + 2, max(x - 2, 0) : x + w + 2]
            found[box] |= cv2.inRange(grid[box], colour - PLAIN_RANGE, colour + PLAIN_RANGE) > 0
    return found


def _insets(cold: Image, flat: Image) -> Image:
    """Green and blue graphics laid over the picture. Dye has the colour too, but is never flat."""
    found = np.zeros(cold.shape, np.uint8)
    solid = _solid(cold).astype(np.uint8)
    for contour in cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, w, h = cv2.boundingRect(contour)
        if w * h < LARGEST_INSET * cold.size and (flat & cold)[y : y + h, x : x + w].mean() > 0.3:
            cv2.rectangle(found, (x - 1, y - 1), (x + w, y + h), 1, cv2.FILLED)
    return found > 0


def _solid(mask: Image, grown: bool = False) -> Image:
    opened = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, _WIDER_THAN_TEXT)
    return (cv2.dilate(opened, _WIDER_THAN_TEXT) if grown else opened) > 0
