"""A timestamped frame that gives small pictures without ever converting the whole of itself."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from relook.arrays import Box, Image
from relook.errors import RelookError
from relook.images import MAX_PIXELS
from relook.scaling import rescale
from relook.video.colour import ColourSpace
from relook.video.interlacing import is_combed

MIN_SIDE = 32


def require_size(width: int, height: int, name: object) -> None:
    """Refuse frames that are too large or too small. `name` is their source, for the message."""
    if width * height > MAX_PIXELS or min(width, height) < MIN_SIDE:
        raise RelookError(
            f"{name}: its frames are {width}x{height}; "
            f"Relook takes from {MIN_SIDE} pixels a side up to 8192x4320"
        )


@dataclass(frozen=True, eq=False)
class Frame(ABC):
    """One picture of a video. It never changes, so threads may share it."""

    index: int
    time: float  # seconds from the first frame
    width: int  # as displayed: turned upright, with square pixels
    height: int

    @abstractmethod
    def part(self, box: Box, width: int, height: int) -> Image:
        """That part of the frame as RGB, scaled to this size."""

    @abstractmethod
    def sampled(self, width: int, height: int) -> Image:
        """The whole frame as RGB, from single pixels on a grid of this size."""

    def rgb(self) -> Image:
        """The whole frame as RGB, at its displayed size."""
        return self.part((0, 0, self.width, self.height), self.width, self.height)

    def displayed(self, width: int, height: int) -> Image:
        """The whole frame as BGRA, which a screen takes as it is."""
        small = self.part((0, 0, self.width, self.height), min(width, self.width), min(height, self.height))
        pixels = cv2.cvtColor(small, cv2.COLOR_RGB2BGRA)
        return pixels if pixels.shape[:2] == (height, width) else cv2.resize(pixels, (width, height))


@dataclass(frozen=True, eq=False)
class RgbFrame(Frame):
    """A frame that holds RGB pixels, from a still picture or a caller's array."""

    pixels: Image

    @classmethod
    def of(cls, pixels: Image, time: float, index: int = 0) -> "RgbFrame":
        """Make a frame from a copy of a height x width x RGB uint8 array."""
        pixels = np.array(pixels, order="C")  # a copy, as callers reuse their buffers
        if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 3:
            raise RelookError(f"a frame must be height x width x 3 uint8, not {pixels.shape} {pixels.dtype}")
        return cls(index, time, pixels.shape[1], pixels.shape[0], pixels)

    def part(self, box: Box, width: int, height: int) -> Image:
        """Crop the pixels, and scale them."""
        left, top, right, bottom = box
        return rescale(self.pixels[top:bottom, left:right], width, height)

    def sampled(self, width: int, height: int) -> Image:
        """Pick single pixels on a grid."""
        return cv2.resize(self.pixels, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)


@dataclass(frozen=True, eq=False)
class YuvFrame(Frame):
    """A frame as its decoder gave it: three 8-bit planes."""

    planes: tuple[Image, ...]  # each covers the whole frame, at a resolution of its own
    colour_space: ColourSpace

    def part(self, box: Box, width: int, height: int) -> Image:
        """Crop and scale each plane, and convert only the small result."""
        luma, *chroma = (self._crop(plane, box) for plane in self.planes)
        if height < len(luma) and self._combed:
            luma = luma[::2]  # one field shows one moment; both together show every edge twice
        # Colour has little fine detail to alias, so it takes the quicker scaling.
        return self._to_rgb([rescale(luma, width, height), *(cv2.resize(c, (width, height)) for c in chroma)])

    def sampled(self, width: int, height: int) -> Image:
        """Pick single pixels of each plane on a grid, and convert only those."""
        grid = (width, height)
        return self._to_rgb([cv2.resize(p, grid, interpolation=cv2.INTER_NEAREST_EXACT) for p in self.planes])

    @cached_property
    def _combed(self) -> bool:
        return is_combed(self.planes[0])

    def _crop(self, plane: Image, box: Box) -> Image:
        across, down = plane.shape[1] / self.width, plane.shape[0] / self.height
        left, top, right, bottom = box
        return plane[int(top * down) : round(bottom * down), int(left * across) : round(right * across)]

    def _to_rgb(self, planes: list[Image]) -> Image:
        return self.colour_space.to_rgb(cv2.merge(planes))
