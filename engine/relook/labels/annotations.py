"""What every format is read into: an `Annotation` for each picture, with a `Region` for each polyp."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from relook.arrays import Floats, Image
from relook.errors import RelookError
from relook.images import MAX_PIXELS
from relook.labels.masks import read_mask
from relook.perception.outlines import Outline, fill_outlines

Size = tuple[int, int]  # width and height
Bounds = tuple[float, float, float, float]  # left, top, right, bottom, on the edges of pixels

FARTHEST = 1e5  # pixels; a coordinate beyond it is damage
ASPECT_TOLERANCE = 0.02  # scaling to even sides changes a picture's shape by less
FRAGMENT_GAP = 0.04  # of the longer side; a snare's wire or a fold splits a polyp's mask by less
SPECK = 0.0002  # of the picture; a slip of the brush


class Bitmap(NamedTuple):
    """A run-length encoded mask over a region's box: lengths of background and polyp by turns."""

    runs: Floats | str  # a string is in COCO's compressed form
    by_column: bool  # COCO runs down the columns, and CVAT along the rows

    def decode(self, width: int, height: int) -> Image:
        """As a mask of 0 and 255."""
        if isinstance(self.runs, str):
            from pycocotools import mask as coco_masks

            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # NumPy's, at it
                try:
                    return coco_masks.decode({"size": [height, width], "counts": self.runs}) * np.uint8(255)
                except ValueError as error:
                    raise RelookError(
                        f"a run-length mask does not fit its {width}x{height} pixels"
                    ) from error
        pixels = np.repeat((np.arange(len(self.runs)) % 2 * 255).astype(np.uint8), self.runs)
        return pixels.reshape((height, width), order="F" if self.by_column else "C")


@dataclass(frozen=True, slots=True, eq=False)
class Region:
    """One labelled object in one picture. With neither `polygons` nor `bitmap`, only its box is known."""

    box: Bounds
    label: str = "polyp"  # its class
    track: str | None = None  # the same in all frames of one polyp, where the labels say so
    polygons: tuple[Floats, ...] = ()  # each n x 2, as x and y
    bitmap: Bitmap | None = None

    def __post_init__(self) -> None:
        """Raise `ValueError` for a shape that only a damaged file could hold."""
        left, top, right, bottom = self.box
        if not all(abs(edge) < FARTHEST for edge in self.box):
            raise ValueError(f"a shape from ({left:g}, {top:g}) to ({right:g}, {bottom:g}) is no region")
        if right <= left or bottom <= top:  # a stray click, which must not cost a whole file
            object.__setattr__(self, "label", "<shape with no area>")
        elif self.bitmap:
            runs, area = self.bitmap.runs, (right - left) * (bottom - top)
            fits = isinstance(runs, str) or (runs.sum() == area and runs.min() >= 0)
            if not fits or min(left, top) < 0 or right * bottom > MAX_PIXELS:
                raise ValueError("a run-length mask does not fit its stated size")

    @classmethod
    def of_polygons(cls, polygons: Sequence[Any], label: str = "polyp", track: str | None = None) -> "Region":
        """From polygons that are each x, y, x, y and so on. An upright rectangle is taken as a box."""
        arrays = tuple(np.array(polygon, np.float32).reshape(-1, 2) for polygon in polygons)
        corners = np.concatenate(arrays)
        low, high = corners.min(0), corners.max(0)
        is_box = len(corners) in (4, 5) and ((corners == low) | (corners == high)).all()
        (left, top), (right, bottom) = low.tolist(), high.tolist()
        return cls((left, top, right, bottom), label, track, polygons=() if is_box else arrays)

    @property
    def is_box(self) -> bool:
        """Whether its outline is unknown."""
        return not self.polygons and self.bitmap is None

    def draw(self, source: Size, canvas: Size) -> Image:
        """A mask of the size `canvas`, for coordinates in a picture of the size `source`."""
        scale = np.divide(canvas, source)
        if self.polygons:
            return fill_outlines([Outline(polygon * scale, 1.0) for polygon in self.polygons], *canvas)
        if self.bitmap is None:
            return fill_boxes([np.multiply(self.box, np.tile(scale, 2))], canvas)
        left, top, right, bottom = map(round, self.box)
        mask = np.zeros((max(source[1], bottom), max(source[0], right)), np.uint8)
        mask[top:bottom, left:right] = self.bitmap.decode(right - left, bottom - top)
        return _resized(mask[: source[1], : source[0]], canvas)


class Instance(NamedTuple):
    """One polyp of one picture, drawn."""

    mask: Image
    track: str | None


@dataclass(frozen=True, slots=True)
class Annotation:
    """The labels of one picture. With no regions and no mask file, it says that no polyp is in view.

    Nothing is drawn or decoded until it is asked for, so that a large set takes little memory.
    """

    regions: tuple[Region, ...] = ()
    mask_file: Path | None = None
    size: Size | None = None  # of the picture that was labelled, if it is stated
    is_normalised: bool = False  # whether coordinates run from 0 to 1, as YOLO's do

    @property
    def has_boxes(self) -> bool:
        """Whether some polyp has only a box, so that overlap must be measured between boxes."""
        return any(region.is_box for region in self.regions)

    def instances(
        self, picture: Size, canvas: Size | None = None, stored: Size | None = None
    ) -> list[Instance]:
        """A mask of 0 and 255 for each polyp.

        Args:
            picture: The displayed size of the picture. Labels made on a scaled copy of it fit too.
            canvas: The size of the masks; by default the picture's.
            stored: The size in the file, where pixels are not square. Annotation tools show that one.
        """
        canvas = canvas or picture
        if self.mask_file:
            mask = read_mask(self.mask_file)
            _require_fit((mask.shape[1], mask.shape[0]), picture, stored, f"{self.mask_file}: the mask is")
            return [Instance(part, None) for part in _separate_polyps(_resized(mask, canvas))]
        source = (1, 1) if self.is_normalised else self.size or stored or picture
        if self.size:
            _require_fit(self.size, picture, stored, "the labels were made on a picture of")
        drawn = (Instance(region.draw(source, canvas), region.track) for region in self.regions)
        return [instance for instance in drawn if instance.mask.any()]

    def mask(self, picture: Size) -> Image:
        """One mask of 0 and 255 for all its polyps. A box is filled."""
        return union([instance.mask for instance in self.instances(picture)], picture)


Annotations = dict[str, Annotation]  # by the picture's name, as the labels write it


def frame_name(index: int) -> str:
    """What CVAT calls a video's frame."""
    return f"frame_{index:06}.png"


def union(masks: Sequence[Image], size: Size) -> Image:
    """The pixels that are in any of the masks."""
    total = np.zeros(size[::-1], np.uint8)
    for mask in masks:
        total |= mask
    return total


def fill_boxes(boxes: Sequence[Bounds | Floats], size: Size) -> Image:
    """A mask that is 255 within the boxes."""
    mask = np.zeros(size[::-1], np.uint8)
    for box in boxes:
        left, top, right, bottom = (max(round(edge), 0) for edge in box)
        mask[top:bottom, left:right] = 255
    return mask


def bounds_of(mask: Image) -> Bounds:
    """The box around a mask's pixels."""
    left, top, width, height = cv2.boundingRect(mask)
    return left, top, left + width, top + height


def _resized(mask: Image, size: Size) -> Image:
    return cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT)


def _require_fit(labelled: Size, picture: Size, stored: Size | None, subject: str) -> None:
    """Labels of another shape were made on a crop, and would all land beside their polyps."""
    stretch = labelled[0] * picture[1] / max(labelled[1] * picture[0], 1)
    if labelled != stored and abs(stretch - 1) > ASPECT_TOLERANCE:
        raise RelookError(
            f"{subject} {labelled[0]}x{labelled[1]} but its picture is {picture[0]}x{picture[1]}"
        )


def _separate_polyps(mask: Image) -> list[Image]:
    """A mask does not tell polyps apart, so pieces that nearly touch count as one, and specks as none."""
    if not mask.any():
        return []
    reach = round(FRAGMENT_GAP * max(mask.shape)) | 1
    count, groups = cv2.connectedComponents(cv2.dilate(mask, np.ones((reach, reach), np.uint8)))
    parts = [mask * (groups == group) for group in range(1, count)]
    return [part for part in parts if cv2.countNonZero(part) >= SPECK * mask.size] or [mask]
