"""Data sets on disk, in the layouts that their publishers use."""

import enum
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from relook.arrays import Image
from relook.console import stderr
from relook.errors import RelookError
from relook.images import list_images, read_image
from relook.labels.annotations import Annotation
from relook.labels.layouts import (
    IMAGE_FOLDER,
    MASK_FOLDER,
    NOT_FRAMES,
    annotate,
    is_published_as_polyp_free,
    label_source,
)
from relook.labels.masks import read_mask

POLYP_FREE_NAME = re.compile(r"(.* )?(clear|negatives?|normal|healthy|non? ?polyps?|polyps? ?free)")
POLYP_NAME = re.compile(r"(.* )?(polyps?|positives?)")
MAX_DEPTH = 3


class Labels(enum.Enum):
    """How much is known of a picture."""

    MASKS = "masks"  # from a mask file, polygons or run lengths
    POLYP_FREE = "polyp-free"
    POLYP_SOMEWHERE = "a polyp in each picture, not outlined"  # perhaps with boxes


@dataclass(frozen=True)
class Sample:
    """One picture and its labels."""

    set_name: str
    labels: Labels
    image: Path
    mask: Path | None = None
    annotation: Annotation | None = field(default=None, compare=False)  # from any format but mask files

    @property
    def is_outlined(self) -> bool:
        """Whether `read` gives a mask that somebody drew."""
        return self.mask is not None or self.labels is Labels.MASKS

    def read(self) -> tuple[Image, Image]:
        """The picture, and a mask of 0 and 255 that is empty unless `is_outlined`."""
        image = read_image(self.image)
        if self.mask is None:
            mask = self.draw(image) if self.is_outlined else np.zeros(image.shape[:2], np.uint8)
        elif (mask := read_mask(self.mask)).shape != image.shape[:2]:
            sizes = (f"{array.shape[1]}x{array.shape[0]}" for array in (mask, image))
            raise RelookError("{}: the mask is {} but its picture is {}".format(self.mask, *sizes))
        return image, mask

    def draw(self, image: Image) -> Image:
        """Its annotation as a mask of this picture's size, with any boxes filled."""
        try:
            return (self.annotation or Annotation()).mask((image.shape[1], image.shape[0]))
        except RelookError as error:
            raise RelookError(f"{self.image}: {error}") from error


def find_samples(folder: Path) -> list[Sample]:
    """Every sample of the set that this folder is, or of the sets below it."""
    if not folder.is_dir():
        raise RelookError(f"{folder}: no such folder")
    samples = _search(folder, folder.resolve().name, top=folder)
    if not samples:
        raise RelookError(f"{folder}: no data set found; expected folders with images/ and their labels")
    return samples


def _search(folder: Path, name: str, top: Path) -> list[Sample]:
    children = sorted(child for child in folder.iterdir() if child.is_dir() and child.name[0] not in "._")
    children = [child for child in children if not NOT_FRAMES.fullmatch(child.name)]
    masks = [child for child in children if MASK_FOLDER.fullmatch(child.name)]
    beside_masks = {mask.name.removesuffix("_gt") for mask in masks}  # BKAI: train/ and train_gt/
    named = [
        c for c in children if c not in masks and (IMAGE_FOLDER.fullmatch(c.name) or c.name in beside_masks)
    ]
    if len(filled := [child for child in named if _parts(child) and (masks or _pictures(child, Path()))]) > 1:
        raise RelookError(
            f"{folder}: has both {filled[0].name}/ and {filled[1].name}/; give each set a folder"
        )
    if filled:
        samples = []
        for part in _parts(filled[0]):
            own, images = (Path(name) / part).as_posix(), _pictures(filled[0], part)
            source = _unpacked(masks[0]) / part if masks else label_source(images[0].parent)
            samples += _labelled(own, images, source) or _unmasked(own, folder, images)
        return samples
    below = []
    if len(folder.relative_to(top).parts) < MAX_DEPTH:
        for child in children:
            below += _search(child, child.relative_to(top).as_posix(), top)
    if below or not (images := list_images(folder)):
        return below
    return _labelled(name, images, label_source(folder)) or _unmasked(name, folder, images)


def _unpacked(folder: Path) -> Path:
    doubled = folder / folder.name  # as some archives unpack
    return doubled if doubled.is_dir() else folder


def _pictures(folder: Path, part: Path) -> list[Path]:
    place = _unpacked(folder) / part
    return list_images(place) if place.is_dir() else []


def _parts(folder: Path) -> list[Path]:
    """Where its pictures lie: in itself, or in subfolders, say one for each patient. Each is a set."""
    places = (Path(parent).relative_to(_unpacked(folder)) for parent, _, _ in os.walk(_unpacked(folder)))
    shown = (place for place in places if not any(name[0] in "._" for name in place.parts))
    return sorted(place for place in shown if _pictures(folder, place))


def _labelled(name: str, images: list[Path], source: Path | None) -> list[Sample]:
    """A picture with no label is an error among masks, polyp-free in YOLO's format, and else left out."""
    annotations = annotate(images, source) if source and source.exists() else {}
    if source is None or (source.is_file() and not annotations):  # that file is another set's
        return []
    if missing := [image for image in images if image not in annotations]:
        if not annotations or any(one.mask_file for one in annotations.values()):
            raise RelookError(f"{missing[0]}: has no mask or other label in {source}")
        is_yolo = any(one.is_normalised for one in annotations.values())
        clear = [image for image in missing if is_yolo and not (source / f"{image.stem}.txt").exists()]
        annotations |= dict.fromkeys(clear, Annotation())
        fate = "are polyp-free, as YOLO's format has it" if clear else "are left out"
        stderr.print(
            f"{len(clear or missing)} pictures have no label and {fate}, such as {(clear or missing)[0]}"
        )
    return [_sample(name, image, annotations[image]) for image in images if image in annotations]


def _sample(name: str, image: Path, annotation: Annotation) -> Sample:
    if annotation.mask_file:
        return Sample(name, Labels.MASKS, image, mask=annotation.mask_file)
    with_polyp = Labels.POLYP_SOMEWHERE if annotation.has_boxes else Labels.MASKS
    return Sample(name, with_polyp if annotation.regions else Labels.POLYP_FREE, image, annotation=annotation)


def _unmasked(name: str, folder: Path, images: list[Path]) -> list[Sample]:
    """A set whose masks were merely left behind must never pass for polyp-free, so its name has to say."""
    words = " ".join(re.findall("[a-z]+", folder.resolve().name.lower()))
    polyp_free = POLYP_FREE_NAME.fullmatch(words) or is_published_as_polyp_free(folder)
    if not polyp_free and not POLYP_NAME.fullmatch(words):
        raise RelookError(
            f"{folder}: has no masks/ or other labels; end its name in -clear if no picture shows a polyp, "
            "or in -polyp if every picture does"
        )
    labels = Labels.POLYP_FREE if polyp_free else Labels.POLYP_SOMEWHERE
    return [Sample(name, labels, image) for image in images]
