"""From a video's Y, U and V to the standard-range RGB that the networks were trained on."""

from enum import IntEnum
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from relook.arrays import Floats, Image


class Matrix(IntEnum):
    """The YUV matrices that we tell apart, by their numbers in ITU-T H.273 and FFmpeg."""

    BT709 = 1
    BT601 = 6
    BT2020 = 9


class Transfer(IntEnum):
    """Transfer functions, numbered likewise. All those of standard dynamic range are taken alike."""

    SDR = 2
    PQ = 16
    HLG = 18


LUMA_WEIGHTS = {  # of red and of blue
    Matrix.BT601: (0.299, 0.114),
    Matrix.BT709: (0.2126, 0.0722),
    Matrix.BT2020: (0.2627, 0.0593),
}
BT2020_TO_BT709 = np.array(  # in linear light, from ITU-R BT.2407
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)
REFERENCE_WHITE = 203  # cd/m2: where ITU-R BT.2408 puts standard white in an HDR signal
KNEE = 0.8  # of that white; brighter light is compressed, so that highlights keep some detail
DISPLAY_GAMMA = 2.4  # ITU-R BT.1886
ROOT_STEPS = 160  # table entries for each unit of the light's square root; 255 is then 2.5 times white


class ColourSpace(NamedTuple):
    """How a video's Y, U and V stand for red, green and blue. HDR is taken to have BT.2020's primaries."""

    matrix: Matrix = Matrix.BT601
    full_range: bool = False
    transfer: Transfer = Transfer.SDR

    def to_rgb(self, yuv: Image) -> Image:
        """Convert a height x width x YUV picture, and tone-map it if it is HDR."""
        rgb = cv2.transform(yuv, _yuv_to_rgb(self.matrix, self.full_range))
        if self.transfer is Transfer.SDR:
            return rgb
        light = cv2.transform(cv2.LUT(rgb, _to_light(self.transfer)), BT2020_TO_BT709)
        # A table takes only 8 bits. The square root spends them on the shadows, as a gamma curve does.
        root = cv2.sqrt(cv2.threshold(light, 0, 0, cv2.THRESH_TOZERO, dst=light)[1], dst=light)
        return cv2.LUT(cv2.convertScaleAbs(root, alpha=ROOT_STEPS), _tone_curve())


def yuv_planes(picture: Image) -> tuple[Image, ...]:
    """Convert an RGB picture of even sides to 4:2:0 planes, in the default `ColourSpace`."""
    (height, width), packed = picture.shape[:2], cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420)
    return packed[:height], *packed[height:].reshape(2, height // 2, width // 2)


@cache
def _yuv_to_rgb(matrix: Matrix, full_range: bool) -> Floats:
    red, blue = LUMA_WEIGHTS[matrix]
    luma = np.array([red, 1 - red - blue, blue])
    to_yuv = np.array([luma, ((0, 0, 1) - luma) / (2 - 2 * blue), ((1, 0, 0) - luma) / (2 - 2 * red)])
    black, spread = (0, (255, 255, 255)) if full_range else (16, (219, 224, 224))
    to_rgb = np.linalg.inv(to_yuv) * 255 / spread
    return np.column_stack([to_rgb, -to_rgb @ (black, 128, 128)])


@cache
def _to_light(transfer: Transfer) -> Floats:
    """The displayed light of each 8-bit value, with 1 for reference white. The curves are ITU-R BT.2100's."""
    signal = np.linspace(0, 1, 256)
    if transfer is Transfer.PQ:
        power = signal ** (1 / 78.84375)
        nits = 10_000 * (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (16384 / 2610)
    else:
        highlights = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        # A 1000 cd/m2 display. Its gamma is applied to each channel, not to luminance, to fit one table.
        nits = 1000 * np.where(signal <= 0.5, signal**2 / 3, highlights) ** 1.2
    return (nits / REFERENCE_WHITE).astype(np.float32)


@cache
def _tone_curve() -> Image:
    """From the light's square root to a standard-range value: unchanged up to the knee, then Reinhard's."""
    light = (np.arange(256) / ROOT_STEPS) ** 2
    excess = np.maximum(light - KNEE, 0) / (1 - KNEE)
    mapped = np.minimum(light, KNEE) + (1 - KNEE) * excess / (1 + excess)
    return np.rint(255 * (mapped / mapped[-1]) ** (1 / DISPLAY_GAMMA)).astype(np.uint8)
