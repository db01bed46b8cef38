"""The pictures that the scene network's views are drawn from, in pools by what they teach."""

from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.random import Generator

from relook.arrays import Floats
from relook.images import read_image
from relook_train.data.clips import CLIP_SETS
from relook_train.data.datasets import ImageCache
from relook_train.data.sets import Sample
from relook_train.recipe import Recipe
from relook_train.scene.annotations import Annotation, annotation_of, track_of

# Rare labels get pools of their own, so that every batch has some of each.
POOLS: dict[str, Callable[[Annotation], bool]] = {
    "any": lambda known: True,
    "unusable": lambda known: known.view not in (None, "clear"),
    "tool": lambda known: bool(known.tool),
    "lumen": lambda known: known.lumen is not None or known.lumen_unknowable,
    "caecum": lambda known: bool(known.caecum),
    "adequate": lambda known: known.adequate_preparation is True,
    "inadequate": lambda known: known.adequate_preparation is False,
}


class Sources:
    """Real samples with their labels, and everyday photographs."""

    def __init__(self, samples: list[Sample], photographs: list[list[Path]], recipe: Recipe) -> None:
        self.images = ImageCache(samples, round(1.4 * recipe.architecture.size))  # crops need the detail
        self.annotations = {sample: annotation_of(sample) for sample in samples}
        # A set is named after its hospital first, as in Kvasir-caecum-clear.
        self._caecum_hospitals = {_hospital(one) for one in samples if self.annotations[one].caecum}
        self._pools = {}
        for name, belongs in POOLS.items():
            if members := [sample for sample in samples if belongs(self.annotations[sample])]:
                self._pools[name] = members, _cumulative_chances(members, recipe.frames_per_clip)

        self.images.read_ahead()
        self.polyps: dict[str | None, list[Sample]] = defaultdict(list)  # by track; None holds lone stills
        for sample in samples:
            if self.images.of(sample).polyp.any() and self.annotations[sample].view in (None, "clear"):
                self.polyps[track_of(sample)].append(sample)
        with ThreadPoolExecutor() as readers:
            self.photographs = [list(readers.map(read_image, folder)) for folder in photographs]

    def has(self, pool: str) -> bool:
        """Whether any sample belongs to this one of `POOLS`."""
        return pool in self._pools

    def draw(self, pool: str, rng: Generator) -> Sample:
        """A random sample of the pool, or any sample if the pool is empty."""
        members, chances = self._pools.get(pool, self._pools["any"])
        return members[int(np.searchsorted(chances, rng.random() * chances[-1]))]

    def is_beside_caecum(self, sample: Sample) -> bool:
        """Whether the sample is from a hospital that has pictures of the caecum too."""
        return _hospital(sample) in self._caecum_hospitals


def _hospital(sample: Sample) -> str:
    return sample.set_name.partition("-")[0]


def _cumulative_chances(samples: list[Sample], frames_per_clip: int) -> Floats:
    sizes = Counter(sample.set_name for sample in samples if sample.set_name.startswith(CLIP_SETS))
    return np.cumsum([min(frames_per_clip / sizes.get(one.set_name, 1), 1) for one in samples])
