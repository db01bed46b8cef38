"""What a network is shown in training."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from torch.utils.data import Dataset

from relook.arrays import Floats, Image
from relook_train.data.classic import classic_view
from relook_train.data.erasing import erase_polyp, mend_wall
from relook_train.data.geometry import close_up, whole_view
from relook_train.data.optics import add_glints, degrade, recolour
from relook_train.data.pasting import paste_polyp
from relook_train.data.scene import Scene
from relook_train.data.sets import Labels, Sample
from relook_train.recipe import Recipe

MOST_POLYPS = 6  # in one view; any more share the last one's number
KEPT_PIXELS = 700_000_000  # of decoded scenes: 3.5 GB at most


class View(NamedTuple):
    picture: Image
    polyp: Image
    nearest: Image  # for each pixel, the number of the nearest polyp, from 0
    trust: float  # in the polyp's edge, and in there being no other polyp
    lesson: Floats


class Scenes:
    """The training samples, each decoded once as far as memory allows."""

    def __init__(self, samples: list[Sample], side: int) -> None:
        self.samples, self._side = samples, side
        self.drawn = [sample for sample in samples if sample.labels is not Labels.POLYP_SOMEWHERE]
        self.donors = [sample for sample in self.drawn if sample.mask]
        self._kept = KEPT_PIXELS // (2 * side) ** 2
        self.of = lru_cache(self._kept)(self._read)

    def _read(self, sample: Sample) -> Scene:
        scene = Scene.cut_from(*sample.read()).within(2 * self._side)
        return replace(scene, lesson=np.load(sample.lesson)) if sample.lesson else scene

    def read_ahead(self) -> None:
        """Before loader processes fork: they then share the scenes, where each would decode its own."""
        with ThreadPoolExecutor() as readers:
            list(readers.map(self.of, self.samples[: self._kept]))

    def __reduce__(self) -> tuple[type, tuple[list[Sample], int]]:
        return Scenes, (self.samples, self._side)  # a spawned loader process starts with an empty cache


class TrainingEpoch(Dataset[View]):
    """Each view depends only on the seed, the epoch and its index, so a resumed run sees the same."""

    def __init__(self, scenes: Scenes, recipe: Recipe, epoch: int) -> None:
        self.scenes, self.recipe, self.epoch = scenes, recipe, epoch
        count, self.views = len(scenes.samples), recipe.views_in(epoch)
        self.order = (
            np.random.default_rng([recipe.seed, epoch]).permutation(count * recipe.views.repeats) % count
        )

    def __len__(self) -> int:
        return len(self.order)

    def __getitem__(self, index: int) -> View:
        rng = np.random.default_rng([self.recipe.seed, self.epoch, index + 1])
        sample, side = self.scenes.samples[self.order[index]], self.recipe.architecture.size
        often = self.views
        trust = self.recipe.teacher_trust if sample.labels is Labels.POLYP_SOMEWHERE else 1.0
        if often.style == "unchanged":
            view = self.scenes.of(sample).scaled(side, side)
        elif often.style == "classic":
            view = classic_view(self.scenes.of(sample), side, rng)
        elif self.scenes.drawn and rng.random() < often.mosaic:
            view, trust = self._mosaic(side, rng), 1.0
        else:
            view = _recoloured(self._retouched(self._framed(sample, side, rng), sample, rng), rng)
        if often.glints and rng.random() < often.glints:
            view = replace(view, picture=add_glints(view.picture, rng))
        degraded = often.style == "video" and rng.random() < often.degraded
        picture = degrade(view.picture, rng) if degraded else view.picture
        picture, polyp = cv2.bitwise_and(picture, picture, mask=view.inside), view.polyp & view.inside
        return View(picture, polyp, nearest_polyp(polyp), trust, view.lesson_where(view.inside > 0))

    def _framed(self, sample: Sample, side: int, rng: Generator) -> Scene:
        often = self.views
        if rng.random() < (often.close_up if sample.mask else often.polyp_free_close_up):
            return close_up(self.scenes.of(sample), side, rng, often.wall_close_up, often.filling_polyp)
        return whole_view(self.scenes.of(sample), side, rng)

    def _retouched(self, view: Scene, sample: Sample, rng: Generator) -> Scene:
        often, donors = self.views, self.scenes.donors
        for patch in (erase_polyp, mend_wall):
            if rng.random() < often.erased_polyp:
                view = patch(view, rng)
        # Polyp-free frames come from scopes of their own; pasting more often there hides that.
        if donors and rng.random() < often.pasted_polyp * (1 if sample.mask else 2):
            view = paste_polyp(self.scenes.of(donors[rng.integers(len(donors))]), view, rng)
        return view

    def _mosaic(self, side: int, rng: Generator) -> Scene:
        """Four views for the cost of one, with polyps as small as they are when first seen."""
        drawn = self.scenes.drawn
        tiles = [
            self._framed(drawn[index], (side + 1) // 2, rng) for index in rng.integers(len(drawn), size=4)
        ]
        return Scene.tiled([_recoloured(tile, rng) for tile in tiles], side)


def _recoloured(view: Scene, rng: Generator) -> Scene:
    return replace(view, picture=recolour(view.picture, view.inside, rng))


def nearest_polyp(polyp: Image) -> Image:
    numbers = cv2.distanceTransformWithLabels((polyp < 128).astype(np.uint8), cv2.DIST_L2, 3)[1]
    return (numbers.clip(1, MOST_POLYPS) - 1).astype(np.uint8)
