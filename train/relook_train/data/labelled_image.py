"""A sample cut down to its endoscopic picture, as the augmentations pass it on."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from relook.arrays import Floats, Image
from relook.perception.field import find_field
from relook.scaling import rescale

ALIASING_ZOOM = 0.66  # bilinear warping aliases when it shrinks a picture further than this


@dataclass(frozen=True)
class LabelledImage:
    """An RGB picture with two masks of its size, each from 0 to 255."""

    picture: Image
    polyp: Image
    inside: Image  # the field of view

    @classmethod
    def cut_from(cls, screen: Image, mask: Image) -> "LabelledImage":
        """Crop a processor's whole screen, and its polyp mask, to the field of view."""
        found = find_field(screen)
        picture = found.crop(screen)
        return cls(picture=picture, polyp=found.crop(mask), inside=found.mask_at(*picture.shape[:2]))

    @classmethod
    def tiled(cls, four: list["LabelledImage"], side: int) -> "LabelledImage":
        """A two by two mosaic of equal squares."""
        layers = zip(*((tile.picture, tile.polyp, tile.inside) for tile in four), strict=True)
        picture, polyp, inside = (
            np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])])[:side, :side] for tiles in layers
        )
        return cls(picture=picture, polyp=polyp, inside=inside)

    @property
    def size(self) -> Floats:
        """Width and height."""
        return np.array(self.inside.shape[::-1], float)

    def within(self, longest: int) -> "LabelledImage":
        """A copy whose longer side is at most `longest` pixels."""
        width, height = np.rint(self.size * min(longest / self.size.max(), 1)).astype(int).clip(1).tolist()
        return self.scaled(width, height)

    def scaled(self, width: int, height: int) -> "LabelledImage":
        """Resized as the engine resizes a frame."""
        return LabelledImage(
            picture=rescale(self.picture, width, height),
            polyp=rescale(self.polyp, width, height),
            inside=cv2.resize(self.inside, (width, height), interpolation=cv2.INTER_NEAREST_EXACT),
        )

    @cached_property
    def halved(self) -> "LabelledImage":
        """The next level of an image pyramid."""
        return self.within(max(round(self.size.max() / 2), 1))

    def warped(self, homography: Floats, side: int) -> "LabelledImage":
        """A square of `side` pixels. The 3 x 3 `homography` maps this picture's pixels to the square's."""
        zoom = np.sqrt(abs(np.linalg.det(homography[:2, :2] / homography[2, 2])))
        if zoom < ALIASING_ZOOM and self.size.min() > 1:
            across, down = self.size / self.halved.size
            to_full = np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])
            return self.halved.warped(homography @ to_full, side)
        return LabelledImage(
            picture=cv2.warpPerspective(self.picture, homography, (side, side)),
            polyp=cv2.warpPerspective(self.polyp, homography, (side, side)),
            inside=cv2.warpPerspective(self.inside, homography, (side, side), flags=cv2.INTER_NEAREST),
        )

    def behind(self, opening: Image) -> "LabelledImage":
        """With everything outside the mask `opening` taken out of the field of view."""
        return replace(self, polyp=self.polyp & opening, inside=self.inside & opening)
