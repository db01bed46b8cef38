"""A sample cut down to its endoscopic picture."""

from dataclasses import dataclass

import cv2
import numpy as np

from relook.arrays import Floats, Image
from relook.vision.field import find_field
from relook.vision.scaling import rescale


@dataclass(frozen=True)
class Scene:
    picture: Image
    polyp: Image  # 0 to 255
    inside: Image  # 255 on the endoscopic picture

    @classmethod
    def cut_from(cls, screen: Image, mask: Image) -> "Scene":
        found = find_field(screen)
        picture = found.crop(screen)
        return cls(picture, found.crop(mask), found.mask(*picture.shape[:2]))

    @classmethod
    def tiled(cls, four: list["Scene"], side: int) -> "Scene":
        layers = zip(*((tile.picture, tile.polyp, tile.inside) for tile in four), strict=True)
        return cls(*(np.vstack([np.hstack(part[:2]), np.hstack(part[2:])])[:side, :side] for part in layers))

    def within(self, longest: int) -> "Scene":
        """A copy that is no larger than this."""
        height, width = self.inside.shape
        zoom = min(longest / max(height, width), 1)
        return self.scaled(max(round(width * zoom), 1), max(round(height * zoom), 1))

    def scaled(self, width: int, height: int) -> "Scene":
        inside = cv2.resize(self.inside, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
        picture, polyp = (rescale(layer, width, height) for layer in (self.picture, self.polyp))
        return Scene(picture, polyp, inside)

    def warped(self, warp: Floats, side: int) -> "Scene":
        picture, polyp = (cv2.warpAffine(layer, warp, (side, side)) for layer in (self.picture, self.polyp))
        inside = cv2.warpAffine(self.inside, warp, (side, side), flags=cv2.INTER_NEAREST)
        return Scene(picture, polyp, inside)
