"""The field of view: where the endoscopic picture lies on a video processor's screen."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np

from relook.arrays import Box, Floats, Image
from relook.perception.insets import find_edges, find_insets, without_boxes
from relook.scaling import rescale

GRID_CELLS = 272 * 153  # the screen is searched on a grid of about this many, whatever its shape

_NEIGHBOURS = np.ones((3, 3), np.uint8)
_WIDER_THAN_TEXT = np.ones((5, 5), np.uint8)


@dataclasses.dataclass(frozen=True)
class FieldSettings:
    """What tells the endoscopic picture from the screen around it. Levels run to 255."""

    min_warmth: int = 5
    """Red above the weakest channel. Even the dark lumen has this much."""
    min_brightness: int = 48
    """Of colourless pixels. Screens' backgrounds reach about 35."""
    blown_out: int = 235
    """From here a flat, colourless area is glare rather than a panel."""
    flat_range: int = 3
    """Graphics vary by no more than this between neighbours."""
    plain_range: int = 9
    """A noisy panel's variation between neighbours."""
    plain_spread: float = 3.5
    """A noisy panel's standard deviation."""
    smallest_panel: float = 0.01
    """As a share of the screen."""
    smallest_field: float = 0.04
    """As a share of the screen."""


SETTINGS = FieldSettings()


@dataclasses.dataclass(frozen=True, eq=False)
class FieldOfView:
    """Where the endoscopic picture lies, and what the video processor has laid over it.

    Attributes:
        box: Its bounds, in pixels of the displayed frame.
        mask: 255 on the picture, and 0 beyond its rim and on insets. It covers the box at a low resolution.
        insets: Thumbnails, live insets and panels, in pixels of the displayed frame.
        text: Where text and symbols stand over the tissue, likewise. The tissue there stays in the mask.
    """

    box: Box
    mask: Image
    insets: tuple[Box, ...] = ()
    text: tuple[Box, ...] = ()
    _masks: dict[tuple[int, ...], Image] = dataclasses.field(default_factory=dict, init=False, repr=False)

    @classmethod
    def whole(cls, width: int, height: int) -> FieldOfView:
        """A field that fills a screen of this size."""
        return cls((0, 0, width, height), np.full((8, 8), 255, np.uint8))

    @classmethod
    def on_screen(
        cls, grid: Image, width: int, height: int, *, insets: Sequence[Box] = (), text: Sequence[Box] = ()
    ) -> FieldOfView:
        """From a mask that covers a whole screen of this size, and overlays in its cells."""
        x, y, w, h = cv2.boundingRect(grid)
        across, down = width / grid.shape[1], height / grid.shape[0]

        def in_pixels(box: Box) -> Box:
            left, top, right, bottom = box
            return round(left * across), round(top * down), round(right * across), round(bottom * down)

        return cls(
            box=in_pixels((x, y, x + w, y + h)),
            mask=without_boxes(grid, insets)[y : y + h, x : x + w].copy(),
            insets=tuple(map(in_pixels, insets)),
            text=tuple(map(in_pixels, text)),
        )

    @property
    def overlays(self) -> tuple[Box, ...]:
        """Every overlay's box, for showing."""
        return self.insets + self.text

    @cached_property
    def origin(self) -> Floats:
        """The box's top left corner, as x and y."""
        return np.array(self.box[:2], float)

    @cached_property
    def size(self) -> Floats:
        """The box's width and height."""
        return np.array(self.box[2:], float) - self.origin

    @cached_property
    def centre(self) -> complex:
        """The box's centre, as x + iy."""
        return complex(*(self.origin + self.size / 2))

    @cached_property
    def span(self) -> float:
        """The field's typical side: the unit for lengths that must not depend on resolution."""
        return float(np.sqrt(self.size.prod()))

    def crop(self, screen: Image) -> Image:
        """The box's part of a displayed frame, as a view."""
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
        """A copy of a picture of the box, at any size, that is black beyond the rim and on insets."""
        return cv2.bitwise_and(picture, self.mask_at(*picture.shape))

    def without_overlays(self, picture: Image) -> Image:
        """As `blank_outside`, and with text smoothed away. A bar could hide a polyp that lies behind it."""
        picture, stroke = self.blank_outside(picture), np.ones((len(picture) // 64 | 1,) * 2, np.uint8)
        for part in self.text_in(picture):
            # Without its light strokes and without its dark ones, a part differs only where there is ink.
            # There it takes the colour from above and below the line.
            low, high = (cv2.morphologyEx(part, way, stroke) for way in (cv2.MORPH_OPEN, cv2.MORPH_CLOSE))
            part[:] = cv2.resize(part[[0, -1]], part.shape[1::-1]).clip(low, high)
        return picture

    def text_in(self, picture: Image) -> list[Image]:
        """The parts with text, as views of a picture of the box at any size."""
        corners = (np.reshape(self.text, (-1, 2, 2)) - self.origin) * (picture.shape[1::-1] / self.size)
        boxes = np.rint(corners.clip(0)).astype(int).reshape(-1, 4).tolist()
        parts = (picture[top:bottom, left:right] for left, top, right, bottom in boxes)
        return [part for part in parts if part.size]

    def picture(self, screen: Image, side: int) -> Image:
        """What a network is given: the field alone, as a square."""
        return self.without_overlays(rescale(self.crop(screen), side, side))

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
    """The width and height of the grid on which a screen of this size is searched."""
    scale = min(np.sqrt(GRID_CELLS / (width * height)), 1)
    return max(round(width * scale), 8), max(round(height * scale), 8)


def find_field(screen: Image) -> FieldOfView:
    """The field of one RGB still, or the whole still when none stands out."""
    height, width = screen.shape[:2]
    grid = cv2.resize(screen, grid_size(width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    lit = lit_cells(grid)
    area = field_shape(lit)
    if insets := find_insets(find_edges(grid), area):
        area = field_shape(without_boxes(lit, insets))
    if not area.any() or min(width, height) < 32:
        return FieldOfView.whole(width, height)
    return FieldOfView.on_screen(area, width, height, insets=insets)


def lit_cells(grid: Image) -> Image:
    """Mask what could be tissue on a point-sampled screen; averaging would merge text into blocks."""
    red, green, blue = cv2.split(grid)
    coolest = cv2.max(green, blue)
    brightest = cv2.max(red, coolest)
    warm = (cv2.subtract(red, cv2.min(green, blue)) >= SETTINGS.min_warmth) & (cv2.add(red, red) >= coolest)
    flat = cv2.morphologyEx(brightest, cv2.MORPH_GRADIENT, _NEIGHBOURS) <= SETTINGS.flat_range
    bright = brightest >= SETTINGS.min_brightness
    panel = _solid(flat & ~warm & (cv2.min(red, cv2.min(green, blue)) < SETTINGS.blown_out), grown=True)
    return _solid((warm | (bright & ~panel)) & ~_plain_boxes(grid, bright)).view(np.uint8)


def field_shape(lit: Image) -> Image:
    """Mask the field, given the lit cells. The mask is empty where no area is large enough."""
    contours = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    largest = max(contours, key=cv2.contourArea, default=None)
    if largest is None or cv2.contourArea(largest) < SETTINGS.smallest_field * lit.size:
        return np.zeros_like(lit)
    # Every scope's field is convex, so the hull brings back a lumen too dark to see.
    return cv2.fillConvexPoly(np.zeros_like(lit), cv2.convexHull(largest), 255)


def _plain_boxes(grid: Image, bright: Image) -> Image:
    """Panels as white as glare or as warm as tissue. Neither of those is one colour within straight edges."""
    ranges = cv2.split(cv2.morphologyEx(grid, cv2.MORPH_GRADIENT, _NEIGHBOURS))
    even = bright & (cv2.max(ranges[0], cv2.max(ranges[1], ranges[2])) <= SETTINGS.plain_range)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(even.view(np.uint8), connectivity=4)
    found = np.zeros(even.shape, bool)
    for label in np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] >= SETTINGS.smallest_panel * even.size) + 1:
        x, y, w, h, _ = stats[label]
        part = labels[y : y + h, x : x + w] == label
        edges = (strip.any(0).mean() for turned in (part, part.T) for strip in (turned[:3], turned[-3:]))
        if sum(share > 0.85 for share in edges) < 3:
            continue
        colour, spread = cv2.meanStdDev(grid[y : y + h, x : x + w], mask=part.view(np.uint8))
        if spread.max() <= SETTINGS.plain_spread:
            box = np.s_[max(y - 2, 0) : y + h + 2, max(x - 2, 0) : x + w + 2]
            found[box] |= (
                cv2.inRange(grid[box], colour - SETTINGS.plain_range, colour + SETTINGS.plain_range) > 0
            )
    return found


def _solid(mask: Image, grown: bool = False) -> Image:
    opened = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, _WIDER_THAN_TEXT)
    return (cv2.dilate(opened, _WIDER_THAN_TEXT) if grown else opened) > 0
