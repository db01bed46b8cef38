"""The wall's detail, free of lighting and of the rim: what motion and view quality are read from."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from relook.arrays import Floats, Image
from relook.perception.field import FieldOfView
from relook.scaling import rescale

SIDE = 144
RIM = 5  # pixels at SIDE; the rim stands still while the wall moves
DARK = 24  # added before the logarithm, so that noise in the lumen is not taken for detail

_LOG = np.log(np.arange(256) + DARK).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Detail:
    """One small picture of the field, in the forms that several measures share."""

    colour: Image
    grey: Image
    inside: Image
    brightness: Floats  # logarithmic, so that differences do not depend on the lighting
    contrast: Floats  # of each pixel against its surround, as a ratio's logarithm; 0 outside

    @classmethod
    def of(cls, picture: Image, field: FieldOfView, side: int = SIDE) -> "Detail":
        """From an RGB picture of the field, at any size."""
        colour = rescale(picture, side, side)
        grey = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)
        inside, weight, per_surround = _weights(field, side)
        brightness = cv2.LUT(grey, _LOG)
        within = brightness * weight
        return cls(colour, grey, inside, brightness, within - _surround(within) * per_surround)

    @cached_property
    def levelled(self) -> Image:
        """Eight bits in which faint vessels count nearly as much as glints and folds."""
        strength = np.abs(self.contrast)
        strength += cv2.mean(strength, self.inside)[0] + 0.003
        return cv2.convertScaleAbs(self.contrast / strength, None, 127, 128)


def _surround(values: Floats) -> Floats:
    reach = len(values) // 16 | 1
    return cv2.blur(values, (reach, reach))


@lru_cache(maxsize=8)
def _weights(field: FieldOfView, side: int) -> tuple[Image, Floats, Floats]:
    margin = np.ones((2 * RIM * side // SIDE + 1,) * 2, np.uint8)
    inside = cv2.erode(field.mask_at(side, side), margin, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    weight = (inside > 0).astype(np.float32)
    return inside, weight, weight / np.maximum(_surround(weight), 1e-3)
