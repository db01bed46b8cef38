"""A sample cut down to its endoscopic picture."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from relook.arrays import Floats, Image
from relook.perception.field import find_field
from relook.scaling import rescale

LESSON_CELL = 16  # pixels of a view for each of its lesson's vectors


@dataclass(frozen=True)
class Scene:
    picture: Image
    polyp: Image  # 0 to 255
    inside: Image  # 255 on the endoscopic picture
    # A teacher's features on a coarse grid over the picture; zero where it has nothing to say.
    lesson: Floats = field(default_factory=lambda: np.zeros((1, 1, 2), np.float32))

    @classmethod
    def cut_from(cls, screen: Image, mask: Image) -> "Scene":
        found = find_field(screen)
        picture = found.crop(screen)
        return cls(picture, found.crop(mask), found.mask_at(*picture.shape[:2]))

    @classmethod
    def tiled(cls, four: list["Scene"], side: int) -> "Scene":
        layers = zip(*((tile.picture, tile.polyp, tile.inside, tile.lesson) for tile in four), strict=True)
        *pixels, lesson = (np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])]) for tiles in layers)
        picture, polyp, inside = (layer[:side, :side] for layer in pixels)
        return cls(picture, polyp, inside, cv2.resize(lesson, (side // LESSON_CELL,) * 2))

    def within(self, longest: int) -> "Scene":
        """A copy that is no larger than this."""
        height, width = self.inside.shape
        zoom = min(longest / max(height, width), 1)
        return self.scaled(max(round(width * zoom), 1), max(round(height * zoom), 1))

    def scaled(self, width: int, height: int) -> "Scene":
        inside = cv2.resize(self.inside, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
        picture, polyp = (rescale(layer, width, height) for layer in (self.picture, self.polyp))
        return Scene(picture, polyp, inside, self.lesson)

    def warped(self, warp: Floats, side: int) -> "Scene":
        picture, polyp = (cv2.warpAffine(layer, warp, (side, side)) for layer in (self.picture, self.polyp))
        inside = cv2.warpAffine(self.inside, warp, (side, side), flags=cv2.INTER_NEAREST)
        cells = (side // LESSON_CELL,) * 2
        to_pixels, to_cells = _regrid(self.lesson.shape, self.inside.shape), _regrid(inside.shape, cells)
        between_grids = to_cells @ np.vstack([warp, (0, 0, 1)]) @ to_pixels
        lesson = cv2.warpAffine(self.lesson, between_grids[:2], cells, borderMode=cv2.BORDER_REPLICATE)
        return Scene(picture, polyp, inside, lesson)

    def retouched(self, picture: Image, polyp: Image) -> "Scene":
        untouched = picture[..., 1] == self.picture[..., 1]
        return replace(self, picture=picture, polyp=polyp, lesson=self.lesson_where(untouched))

    def lesson_where(self, valid: NDArray[np.bool_]) -> Floats:
        share = cv2.resize(valid.view(np.uint8) * 255, self.lesson.shape[1::-1], interpolation=cv2.INTER_AREA)
        return self.lesson * (share[..., None] > 191)


def _regrid(source: tuple[int, ...], target: tuple[int, ...]) -> Floats:
    """From cell coordinates to those of another grid over the same picture."""
    down, across = target[0] / source[0], target[1] / source[1]
    return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])
