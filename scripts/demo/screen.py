"""A video processor's screen: the octagonal picture, and a panel that says what it is."""

import cv2
import numpy as np

from .maths import Image

WIDTH, HEIGHT = 1280, 720
FIELD_WIDTH, FIELD_HEIGHT = 800, 700
FIELD_LEFT, FIELD_TOP = 440, 10
CORNER = 150

# Text, baseline, scale, thickness and grey level.
PANEL = (
    ("SYNTHETIC DEMO", 84, 1.1, 2, 235),
    ("Computer-generated.", 132, 0.8, 1, 185),
    ("No patient.", 166, 0.8, 1, 185),
)
PANEL_LEFT = 48


class Screen:
    """Lays out pictures as a video processor does."""

    def __init__(self) -> None:
        self._backdrop = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
        for text, baseline, scale, thickness, grey in PANEL:
            origin, font = (PANEL_LEFT, baseline), cv2.FONT_HERSHEY_SIMPLEX
            cv2.putText(self._backdrop, text, origin, font, scale, (grey,) * 3, thickness, cv2.LINE_AA)
        y, x = np.mgrid[:FIELD_HEIGHT, :FIELD_WIDTH]
        from_corner = np.minimum(x, x[:, ::-1]) + np.minimum(y, y[::-1])
        self._octagon = np.clip((from_corner - CORNER) / 2, 0, 1).astype(np.float32)[..., None]

    def show(self, picture: Image) -> Image:
        """The whole screen as RGB, with this picture in its octagonal field of view."""
        screen = self._backdrop.copy()
        field = screen[FIELD_TOP : FIELD_TOP + FIELD_HEIGHT, FIELD_LEFT : FIELD_LEFT + FIELD_WIDTH]
        field[:] = picture * self._octagon
        return screen
