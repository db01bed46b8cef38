"""Data sets on disk, in the layouts that their publishers use."""

import enum
import os
import re
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from relook.arrays import Image
from relook.console import stderr
from relook.errors import RelookError
from relook.images import decode_image, list_images, read_image

IMAGE_FOLDER = re.compile(r"images?([_-].*)?|originals?|frames|etis-laribpolypdb", re.IGNORECASE)
MASK_FOLDER = re.compile(r"masks?([_-].*)?|ground[ _-]?truth|(.*_)?gt", re.IGNORECASE)
POLYP_FREE_NAME = re.compile(r"(.* )?(clear|negatives?|normal|healthy|non? ?polyps?|polyps? ?free)")
POLYP_NAME = re.compile(r"(.* )?(polyps?|positives?)")
MAX_DEPTH = 3
MOST_CLASSES = 32  # a mask no brighter than this holds class numbers


class Labels(enum.Enum):
    MASKS = "masks"
    POLYP_FREE = "polyp-free"
    POLYP_SOMEWHERE = "a polyp in each picture, not outlined"


@dataclass(frozen=True)
class Sample:
    set_name: str
    labels: Labels
    image: Path
    mask: Path | None = None

    def read(self) -> tuple[Image, Image]:
        """The picture, and a mask of 0 and 255 that is empty where there is no mask file."""
        image = read_image(self.image)
        if self.mask is None:
            return image, np.zeros(image.shape[:2], np.uint8)
        mask = read_mask(self.mask)
        if mask.shape != image.shape[:2]:
            sizes = (f"{array.shape[1]}x{array.shape[0]}" for array in (mask, image))
            raise RelookError("{}: the mask is {} but its picture is {}".format(self.mask, *sizes))
        return image, mask


def read_mask(path: Path) -> Image:
    """Masks come as class numbers, 0/255, any colour, JPEG with ringing, or transparency alone."""
    blue, green, red = decode_image(path).transpose(2, 0, 1)
    level = np.maximum(np.maximum(red, green), blue)
    if level.min() == level.max():
        alpha = np.atleast_3d(decode_image(path, cv2.IMREAD_UNCHANGED))[..., 3:]
        level = alpha[..., 0] if alpha.size and alpha.min() < alpha.max() else level
    peak, is_lossy = level.max(), path.suffix.lower() in (".jpg", ".jpeg")
    above = peak / 2 if peak > MOST_CLASSES else MOST_CLASSES if is_lossy and peak > 1 else 0
    return (level > above).astype(np.uint8) * 255


def find_samples(folder: Path) -> list[Sample]:
    """Every sample of the set that this folder is, or of the sets below it."""
    if not folder.is_dir():
        raise RelookError(f"{folder}: no such folder")
    samples = _search(folder, folder.resolve().name, top=folder)
    if not samples:
        raise RelookError(f"{folder}: no data set found; expected folders with images/ and masks/")
    return samples


def _search(folder: Path, name: str, top: Path) -> list[Sample]:
    children = sorted(child for child in folder.iterdir() if child.is_dir() and child.name[0] not in "._")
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
            samples += _pair(own, images, masks[0], part) if masks else _unmasked(own, folder, images)
        return samples
    below = []
    if len(folder.relative_to(top).parts) < MAX_DEPTH:
        for child in children:
            below += _search(child, child.relative_to(top).as_posix(), top)
    return below or _unmasked(name, folder, list_images(folder))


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


def _pair(name: str, images: list[Path], mask_folder: Path, part: Path) -> list[Sample]:
    masks = {mask.stem: mask for mask in _pictures(mask_folder, part)}
    samples = []
    for image in images:
        stems = (image.stem, f"{image.stem}_mask", f"p{image.stem}")
        mask = next((masks[stem] for stem in stems if stem in masks), None)
        if mask is None:
            raise RelookError(f"{image}: has no mask in {mask_folder / part}")
        samples.append(Sample(name, Labels.MASKS, image, mask))
    if spare := set(masks.values()) - {sample.mask for sample in samples}:
        stderr.print(f"{len(spare)} masks have no picture and are left out, such as {min(spare)}")
    return samples


def _unmasked(name: str, folder: Path, images: list[Path]) -> list[Sample]:
    """A set whose masks were merely left behind must never pass for polyp-free, so its name has to say."""
    words = " ".join(re.findall("[a-z]+", folder.resolve().name.lower()))
    polyp_free = POLYP_FREE_NAME.fullmatch(words)
    if images and not polyp_free and not POLYP_NAME.fullmatch(words):
        raise RelookError(
            f"{folder}: has no masks/; end its name in -clear if no picture shows a polyp, "
            "or in -polyp if every picture does"
        )
    labels = Labels.POLYP_FREE if polyp_free else Labels.POLYP_SOMEWHERE
    return [Sample(name, labels, image) for image in images]
