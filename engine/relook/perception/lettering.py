"""Lines of text that a video processor writes over the tissue, such as the patient's name.

Glints are as bright and as thin as letters. But text crosses many strokes side by side, within a level
band that has none just above or below it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from relook.arrays import Box, Image
from relook.scaling import rescale

SEARCHED_SIDES = (720, 400, 220)  # the picture's, so that a line has a fitting height in one of them
LOWEST, HIGHEST = 5, 18  # pixels of a line
CONTRAST = 40  # of a stroke, in green: tissue is darker there than in red
WINDOW = 48  # pixels

_WIDER_THAN_A_STROKE = np.ones((1, 5), np.uint8)


class Evidence(NamedTuple):
    """What a row of text must cross."""

    in_window: int  # strokes
    in_line: int
    spill: float  # strokes in the rows beside the line, at most, against those within it


ALONE = Evidence(5, 8, 0.2)  # about five letters
IN_A_COLUMN = Evidence(3, 4, 0.35)  # above or below a line that needed no such help


def find_lettering(picture: Image) -> list[Box]:
    searched = list(_strokes(cv2.extractChannel(picture, 1)))

    def lines(needed: Evidence) -> list[Box]:
        return [_scaled(line, scale) for strokes, scale in searched for line in _lines(strokes, needed)]

    sure = lines(ALONE)
    return sure and sure + [line for line in lines(IN_A_COLUMN) if any(_in_column(line, one) for one in sure)]


def _strokes(green: Image) -> Iterator[tuple[Image, float]]:
    """Masks of the light and of the dark ones, each with the scale at which it was made."""
    small = green
    for side in dict.fromkeys(min(side, max(green.shape)) for side in SEARCHED_SIDES):
        scale = max(green.shape) / side
        small = rescale(small, *(max(round(length / scale), 2) for length in green.shape[::-1]))
        for standing_out in (cv2.MORPH_TOPHAT, cv2.MORPH_BLACKHAT):
            contrast = cv2.morphologyEx(small, standing_out, _WIDER_THAN_A_STROKE)
            yield (contrast >= CONTRAST).view(np.uint8), scale


def _lines(strokes: Image, needed: Evidence) -> Iterator[Box]:
    starts = cv2.subtract(strokes[:, 1:], strokes[:, :-1])
    if cv2.reduce(starts, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S).max() < needed.in_line:
        return
    in_three_rows = cv2.boxFilter(starts, -1, (WINDOW, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)
    busy = (in_three_rows >= 3 * needed.in_window).view(np.uint8)
    for contour in cv2.findContours(busy, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, w, h = cv2.boundingRect(contour)
        left, right = max(x - WINDOW // 2, 0), x + w + WINDOW // 2
        for top, bottom in _bands(starts[:, left:right].sum(1), y, y + h, needed):
            yield _whole_line(strokes, left, top, right, bottom)


def _bands(counts: Image, first: int, last: int, needed: Evidence) -> Iterator[tuple[int, int]]:
    """Runs of rows that cross many strokes, between rows that cross few."""
    is_busy = counts >= counts[first:last].max() * 0.4
    padded = np.pad(counts, 3, "edge")
    for top, bottom in np.flatnonzero(np.diff(np.pad(is_busy, 1))).reshape(-1, 2).tolist():
        if top < last and bottom > first and LOWEST <= bottom - top <= HIGHEST:
            usual = np.median(counts[top:bottom])
            beside = max(padded[top : top + 3].min(), padded[bottom + 3 : bottom + 6].min())
            if usual >= needed.in_line and beside <= needed.spill * usual:
                yield top, bottom


def _whole_line(strokes: Image, left: int, top: int, right: int, bottom: int) -> Box:
    """With the short words and the wide letters at either end, and the tails above and below."""
    height = bottom - top
    inked = np.flatnonzero(strokes[top:bottom].any(0))
    runs = np.split(inked, np.flatnonzero(np.diff(inked) > 2 * height) + 1)
    line = np.concatenate([run for run in runs if run[0] <= right and run[-1] >= left])
    return line[0] - height, top - height // 2, line[-1] + height, bottom + height // 2


def _scaled(box: Box, scale: float) -> Box:
    left, top, right, bottom = (max(round(edge * scale), 0) for edge in box)
    return left, top, right, bottom


def _in_column(line: Box, sure: Box) -> bool:
    """A processor writes its lines at one margin, in one size."""
    height = sure[3] - sure[1]
    return abs(line[0] - sure[0]) <= 2 * height and line[3] - line[1] <= 1.3 * height
