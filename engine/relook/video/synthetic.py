"""Made-up 1080p frames, for timing on machines that have no PyAV."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from relook.arrays import Image
from relook.video.colour import ColourSpace, yuv_planes
from relook.video.frame import Frame, YuvFrame

WIDTH, HEIGHT, RATE = 1920, 1080, 60
FRAMES, LOOP = 600, 30  # in all, and distinct


class SyntheticVideo:
    """A picture that circles behind an octagonal rim. It is all drawn beforehand."""

    def __init__(self, picture: Image) -> None:
        grain = np.random.default_rng(0).uniform(0.93, 1.07, (*picture.shape[:2], 1))
        wall = cv2.resize((picture * grain).clip(0, 255).astype(np.uint8), (HEIGHT + 200, HEIGHT + 200))
        across = np.abs(np.linspace(-1, 1, HEIGHT))
        inside = (across + across[:, None] < 1.6)[..., None]
        self._planes = []
        for step in range(LOOP):
            left, top = (round(100 + 40 * wave(math.tau * step / LOOP)) for wave in (math.cos, math.sin))
            screen = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
            screen[:, -HEIGHT:] = wall[top : top + HEIGHT, left : left + HEIGHT] * inside
            self._planes.append(yuv_planes(screen))

    def __iter__(self) -> Iterator[Frame]:
        """Yield the frames, round and round the drawn loop."""
        for index in range(FRAMES):
            yield YuvFrame(index, index / RATE, WIDTH, HEIGHT, self._planes[index % LOOP], ColourSpace())
