"""The scope's wide lens, automatic exposure and sensor."""

import math

import cv2
import numpy as np

from .flight import Pose
from .lighting import illuminate
from .maths import Floats, Image, blur, smoothstep
from .scene import Scene

FIELD_ANGLE = math.radians(118)  # from side to side
BATCH = 40_000  # pixels at a time, which keeps the arrays in the processor's cache
MID_TONE = 0.57
EXPOSURE_LAG = 0.8  # the share of the last frame's exposure that is kept
GLINT_GAIN = 2.6
GRAIN = 1.3  # in grey levels
GAMMA = 1.8


class Camera:
    """A fisheye camera whose exposure follows the scene from frame to frame."""

    def __init__(self, width: int, height: int, seed: int) -> None:
        self._shape = (height, width)
        self._rng = np.random.default_rng(seed)
        self._gain: float | None = None
        self._pixel_angle = FIELD_ANGLE / width
        # In a fisheye lens, the angle off the axis grows evenly with distance from the middle.
        y, x = np.mgrid[:height, :width] + 0.5
        x, y = (x - width / 2) * self._pixel_angle, (y - height / 2) * self._pixel_angle
        off = np.hypot(x, y)
        spread = np.sinc(off / math.pi)
        self._rays = np.stack([x * spread, y * spread, np.cos(off)]).reshape(3, -1).astype(np.float32)

    def render(self, scene: Scene, pose: Pose) -> Image:
        """Render the scene from this pose as RGB. Call in order of time, since the exposure lags."""
        rays = pose.axes @ self._rays
        start = scene.head_start(pose.position, rays.reshape(3, *self._shape))
        layers: Floats = np.empty((5, start.size), np.float32)
        for first in range(0, start.size, BATCH):
            part = np.s_[first : first + BATCH]
            tissue = scene.trace(pose.position, rays[:, part], start[part], self._pixel_angle)
            layers[:3, part], layers[3, part] = illuminate(tissue, rays[:, part], pose.axes)
            layers[4, part] = tissue.depths
        red, green, blue, glints, depths = layers.reshape(5, *self._shape)

        distance = np.log(depths)
        # Whatever lies just behind a nearer edge is in its shadow.
        behind = np.clip(distance - _haze(distance, 2.0), 0, 0.3)
        light = cv2.merge(
            [red * np.exp(-1.5 * behind), green * np.exp(-2 * behind), blue * np.exp(-2 * behind)]
        )
        gain = self._expose(light)
        glints = blur(glints, 0.85) * (GLINT_GAIN * gain)
        light = cv2.scaleAdd(light, gain, cv2.merge([glints + 0.22 * blur(glints, 3)] * 3))
        light = cv2.addWeighted(light, 0.95, _haze(light, 6), 0.05, 0)
        return self._develop(light, distance)

    def _expose(self, light: Floats) -> float:
        # The root mean square lets a bright, close wall count for more than the dark lumen.
        wanted = MID_TONE / float(np.sqrt(np.mean(light[::8, ::8, 0] ** 2)))
        self._gain = wanted + EXPOSURE_LAG * ((self._gain or wanted) - wanted)
        return self._gain

    def _develop(self, light: Floats, distance: Floats) -> Image:
        shouldered = light / np.sqrt(np.sqrt(1 + np.square(light * light)))
        picture = 255 * shouldered ** (1 / GAMMA)
        # Softening silhouettes hides their stairs; elsewhere the picture is sharpened, as processors do.
        jump = cv2.morphologyEx(distance, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        softness = 1.35 * smoothstep(0.03, 0.09, blur(jump, 1)) - 0.35
        picture += (blur(picture, 1.1) - picture) * cv2.merge([softness] * 3)
        grain = GRAIN * self._rng.standard_normal(self._shape, np.float32)
        return np.clip(picture + cv2.merge([grain] * 3), 0, 255).astype(np.uint8)


def _haze(picture: Floats, sigma: float) -> Floats:
    """A wide blur, made cheaply on a picture 100 pixels across."""
    height, width = picture.shape[:2]
    small = cv2.resize(picture, (100, round(100 * height / width)), interpolation=cv2.INTER_AREA)
    return cv2.resize(blur(small, sigma), (width, height))
