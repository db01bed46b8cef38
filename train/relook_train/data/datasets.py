"""The augmented views that a segmenter is shown in training."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from torch.utils.data import Dataset

from relook.arrays import Image
from relook_train.data.classic import classic_view
from relook_train.data.clips import CLIP_SETS
from relook_train.data.erasing import erase_polyp, mend_wall
from relook_train.data.geometry import close_up, whole_view
from relook_train.data.labelled_image import LabelledImage
from relook_train.data.occlusion import add_catheter
from relook_train.data.optics import add_glints, degrade, recolour
from relook_train.data.pasting import paste_polyp
from relook_train.data.screens import add_black_box, add_rim, add_text
from relook_train.data.sets import Labels, Sample
from relook_train.recipe import Recipe

MOST_POLYPS = 6  # in one view; any more share the last one's number
KEPT_PIXELS = 2_500_000_000  # of decoded pictures: about 12 GB at most, and usually half of that


class TrainingView(NamedTuple):
    """One item of a batch."""

    picture: Image
    polyp: Image
    nearest: Image  # at half the size: the number of the nearest polyp, from 0
    trust: float  # in the polyp's edge, and in there being no other polyp


class ImageCache:
    """The training samples, each decoded once as far as memory allows. `of(sample)` gives one."""

    def __init__(self, samples: list[Sample], side: int) -> None:
        self.samples, self._side = samples, side
        # Stills with a drawn label. A clip's many like frames would crowd them out of mosaics and pastes.
        self.drawn = [
            sample
            for sample in samples
            if sample.labels is not Labels.POLYP_SOMEWHERE and not sample.set_name.startswith(CLIP_SETS)
        ]
        self.donors = [sample for sample in self.drawn if sample.is_outlined]
        self._kept = KEPT_PIXELS // (2 * side) ** 2
        self.of = lru_cache(self._kept)(self._read)

    def _read(self, sample: Sample) -> LabelledImage:
        image = LabelledImage.cut_from(*sample.read()).within(2 * self._side)
        _ = image.halved
        return image

    def read_ahead(self) -> None:
        """Call before loader processes fork: they then share the pictures, and none decodes its own."""
        with ThreadPoolExecutor() as readers:
            list(readers.map(self.of, self.samples[: self._kept]))

    def __reduce__(self) -> tuple[type, tuple[list[Sample], int]]:
        return ImageCache, (self.samples, self._side)  # a spawned loader process starts with an empty cache


class TrainingEpoch(Dataset[TrainingView]):
    """Each view depends only on the seed, the epoch and its index, so a resumed run sees the same."""

    def __init__(self, images: ImageCache, recipe: Recipe, epoch: int) -> None:
        self.images, self.recipe, self.epoch = images, recipe, epoch
        self.chances = recipe.views_in(epoch)
        rng = np.random.default_rng([recipe.seed, epoch])
        rounds = [
            _one_round(images.samples, recipe.frames_per_clip, rng) for _ in range(recipe.views.repeats)
        ]
        self.order = np.concatenate(rounds)

    def __len__(self) -> int:
        return len(self.order)

    def __getitem__(self, index: int) -> TrainingView:
        rng = np.random.default_rng([self.recipe.seed, self.epoch, index + 1])
        sample, side = self.images.samples[self.order[index]], self.recipe.architecture.size
        chances = self.chances
        trust = self.recipe.teacher_trust if sample.labels is Labels.POLYP_SOMEWHERE else 1.0
        if chances.style == "unchanged":
            view = self.images.of(sample).scaled(side, side)
        elif chances.style == "classic":
            view = classic_view(self.images.of(sample), side, rng)
        elif self.images.drawn and rng.random() < chances.mosaic:
            view, trust = self._mosaic(side, rng), 1.0
        else:
            view = _recoloured(self._retouched(self._framed(sample, side, rng), sample, rng), rng)
        if chances.glints and rng.random() < chances.glints:
            view = replace(view, picture=add_glints(view.picture, rng))
        if chances.style == "video":
            view = self._as_video(view, rng)
        picture, polyp = (
            cv2.bitwise_and(view.picture, view.picture, mask=view.inside),
            view.polyp & view.inside,
        )
        return TrainingView(picture=picture, polyp=polyp, nearest=nearest_polyp(polyp), trust=trust)

    def _framed(self, sample: Sample, side: int, rng: Generator) -> LabelledImage:
        chances, image = self.chances, self.images.of(sample)
        if rng.random() < (chances.close_up if sample.is_outlined else chances.polyp_free_close_up):
            return close_up(image, side, rng, of_wall=chances.wall_close_up, filling=chances.filling_polyp)
        return whole_view(image, side, rng)

    def _retouched(self, view: LabelledImage, sample: Sample, rng: Generator) -> LabelledImage:
        chances, donors = self.chances, self.images.donors
        for patch in (erase_polyp, mend_wall):
            if rng.random() < chances.erased_polyp:
                view = patch(view, rng)
        # Polyp-free frames come from scopes of their own; pasting more often there hides that.
        if donors and rng.random() < chances.pasted_polyp * (1 if sample.is_outlined else 2):
            view = paste_polyp(self.images.of(donors[rng.integers(len(donors))]), view, rng)
        return view

    def _mosaic(self, side: int, rng: Generator) -> LabelledImage:
        """Four views for the cost of one, with polyps as small as they are when first seen."""
        drawn = self.images.drawn
        tiles = [
            self._framed(drawn[index], (side + 1) // 2, rng) for index in rng.integers(len(drawn), size=4)
        ]
        return LabelledImage.tiled([_recoloured(tile, rng) for tile in tiles], side)

    def _as_video(self, view: LabelledImage, rng: Generator) -> LabelledImage:
        """In the order of life: an instrument, then the camera's faults, then the processor's screen."""
        if rng.random() < self.chances.instrument:
            view = add_catheter(view, rng)
        if rng.random() < self.chances.degraded:
            view = replace(view, picture=degrade(view.picture, rng))
        for add in (add_rim, add_black_box, add_text):
            if rng.random() < self.chances.screen:
                view = add(view, rng)
        return view


def _one_round(samples: list[Sample], frames_per_clip: int, rng: Generator) -> list[int]:
    """Shuffled indices of every still, and of up to `frames_per_clip` frames of each clip."""
    taken, order = Counter[str](), []
    for index in rng.permutation(len(samples)).tolist():
        name = samples[index].set_name
        taken[name] += 1
        if taken[name] <= frames_per_clip or not name.startswith(CLIP_SETS):
            order.append(index)
    return rng.permutation(order).tolist()


def _recoloured(view: LabelledImage, rng: Generator) -> LabelledImage:
    return replace(view, picture=recolour(view.picture, view.inside, rng))


def nearest_polyp(polyp: Image) -> Image:
    """For each pixel at half the mask's size, the number of the nearest polyp."""
    numbers = cv2.distanceTransformWithLabels((polyp[::2, ::2] < 128).astype(np.uint8), cv2.DIST_L2, 3)[1]
    return (numbers.clip(1, MOST_POLYPS) - 1).astype(np.uint8)
