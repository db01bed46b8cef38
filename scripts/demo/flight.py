"""The scope's path: a withdrawal that glimpses one polyp and examines another."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from .colon import centre
from .maths import Floats

DURATION = 15.5
RATE = 100  # samples of the path in a second
EASING = 0.2  # seconds over which a change of course is rounded

# Seconds; x and y from the centre line, and z; degrees to the right, down and clockwise; and how far
# the scope has turned from that course to face the second polyp.
WAYPOINTS = (
    (-1.0, -0.1, -0.1, 10.8, 4, 2, -8, 0),
    (0.0, -0.1, -0.1, 10.3, 2, 2, -6, 0),
    (1.85, 0.0, -0.1, 9.6, -7, 0, -2, 0),
    (2.45, 0.1, -0.1, 9.3, 23, 2, 0, 0),
    (2.95, 0.2, -0.1, 9.15, 22, 2, 1, 0),
    (3.7, 0.6, -0.1, 8.75, -26, -4, 3, 0),
    (4.5, 0.85, -0.1, 7.9, -28, -6, 5, 0),
    (5.6, 0.55, -0.1, 6.6, -9, -6, 6, 0),
    (6.6, 0.2, -0.1, 5.5, -6, -4, 4, 0),
    (7.7, 0.0, 0.1, 4.5, -10, 0, 0, 0.7),
    (9.0, -0.3, 0.55, 4.6, -10, 0, -4, 0.88),
    (10.8, -0.55, 0.7, 4.85, -10, 0, -9, 0.92),
    (12.9, -0.1, 0.8, 4.95, -10, 0, 2, 0.9),
    (14.0, 0.0, 0.2, 5.6, 0, -10, 6, 0),
    (15.5, 0.2, -0.1, 6.1, 4, -8, 9, 0),
    (16.5, 0.2, -0.1, 6.5, 4, -8, 10, 0),
)
TREMOR = ((0.37, 0.8), (0.9, 0.35), (2.3, 0.1), (5.1, 0.035))  # hertz, degrees


@dataclass(frozen=True)
class Pose:
    """The camera's position and orientation."""

    position: Floats  # 3 x 1
    axes: Floats  # columns: right, down, ahead


class Flight:
    """A smoothed path through the waypoints, with a hand's tremor. `target` is the polyp to face."""

    def __init__(self, target: Floats, seed: int) -> None:
        times, *tracks = np.array(WAYPOINTS).T
        self._times = np.arange(times[0], times[-1], 1 / RATE)
        straight = np.stack([np.interp(self._times, times, track) for track in tracks])
        self._tracks = cv2.GaussianBlur(straight, (0, 1), EASING * RATE)
        self._target = target[:, 0]
        self._phases = np.random.default_rng(seed).uniform(0, math.tau, (len(TREMOR), 3))

    def pose(self, seconds: float) -> Pose:
        """The camera's pose at this time of the clip."""
        x, y, z, yaw, pitch, roll, attention = (np.interp(seconds, self._times, t) for t in self._tracks)
        centre_x, centre_y = centre(z)
        position = np.array([centre_x + x, centre_y + y, z])
        right, down, ahead = self._target - position
        facing = np.degrees([math.atan2(right, ahead), math.atan2(down, math.hypot(right, ahead)), 0])
        angles = np.array([yaw, pitch, 0]) * (1 - attention) + facing * attention + (0, 0, roll)
        for (hertz, degrees), phases in zip(TREMOR, self._phases, strict=True):
            angles += degrees * np.sin(math.tau * hertz * seconds + phases)
        turns = np.radians(angles)[:, None] * ((0, 1, 0), (-1, 0, 0), (0, 0, 1))
        axes = np.linalg.multi_dot([cv2.Rodrigues(turn)[0] for turn in turns])
        return Pose(position=position.astype(np.float32)[:, None], axes=axes.astype(np.float32))
