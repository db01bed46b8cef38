"""The worst cases of an evaluation, as one picture to look at."""

import bisect
from pathlib import Path

import cv2
import numpy as np

from relook.arrays import Image
from relook.errors import RelookError
from relook.files import replacing_only_own
from relook.images import WRITTEN_SUFFIXES, write_image
from relook.scoring.overlap import Overlap

CASES, ACROSS, SIDE, CAPTION = 48, 2, 200, 26
COLUMNS = "picture, truth, prediction, errors (white: right, red: missed, blue: false)"
# PRAPNet's colours, for 2 x truth + prediction.
ERROR_COLOURS = np.array([(0, 0, 0), (0, 0, 255), (255, 0, 0), (255, 255, 255)], np.uint8)


class ErrorSheet:
    """Collects the pictures with the lowest Dice."""

    def __init__(self, path: Path) -> None:
        if path.suffix.lower() not in WRITTEN_SUFFIXES:
            raise RelookError(f"{path}: a sheet is a picture; end its name in .png or .jpg")
        self._path = path
        self._worst: list[tuple[tuple[float, float], Image]] = []

    def add(self, name: str, screen: Image, truth: Image, drawn: Image) -> None:
        """Offer a picture with its true and its predicted mask. It is kept if it is among the worst."""
        dice = Overlap.between(drawn, truth).dice
        rank = dice, -float(np.mean(drawn != truth))  # among equals, the larger error first
        if len(self._worst) < CASES or rank < self._worst[-1][0]:
            case = _captioned(_panels(screen, truth, drawn), f"Dice {dice:.3f}  {name}")
            bisect.insort(self._worst, (rank, case), key=lambda entry: entry[0])
            del self._worst[CASES:]

    def write(self) -> None:
        """Write the sheet, worst case first."""
        cases = [np.pad(case, ((0, 0), (6, 6), (0, 0)), constant_values=40) for _, case in self._worst]
        if not cases:
            raise RelookError(f"{self._path}: no picture has a truth to compare with")
        cases += [np.full_like(cases[0], 40)] * (-len(cases) % ACROSS)
        rows = [np.hstack(cases[start : start + ACROSS]) for start in range(0, len(cases), ACROSS)]
        with replacing_only_own(self._path):
            write_image(self._path, _captioned(np.vstack(rows), f"Worst first. Each: {COLUMNS}"))


def _panels(screen: Image, truth: Image, drawn: Image) -> Image:
    masks = [cv2.resize(mask, (SIDE, SIDE), interpolation=cv2.INTER_NEAREST_EXACT) for mask in (truth, drawn)]
    picture = cv2.resize(screen, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    errors = ERROR_COLOURS[2 * (masks[0] > 0) + (masks[1] > 0)]
    panels = [picture, *(cv2.merge([mask] * 3) for mask in masks), errors]
    return np.hstack([np.pad(panel, ((0, 0), (1, 1), (0, 0)), constant_values=90) for panel in panels])


def _captioned(picture: Image, text: str) -> Image:
    picture = np.pad(picture, ((CAPTION, 0), (0, 0), (0, 0)), constant_values=40)
    return cv2.putText(
        picture, text, (6, CAPTION - 7), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (230,) * 3, 1, cv2.LINE_AA
    )
