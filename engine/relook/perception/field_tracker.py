"""A field of view that holds steady over a video."""

import numpy as np
from numpy.typing import NDArray

from relook.arrays import Image, Shares
from relook.perception.detail import SIDE, Detail
from relook.perception.field import FieldOfView, grid_size, lit_area
from relook.perception.view import View, judge_view
from relook.video.frame import Frame

LOOK_EVERY = 0.2  # seconds
SLACK = 0.015  # of the field's area; a smaller change is not worth moving for
NEW_LAYOUT = 0.25  # with this much of the field gone, the screen has probably changed
MOVED = 0.05  # with this much gone and as much that was never lit, it surely has
FILLS_CHOSEN = 0.75  # of the user's box; a round field fills 0.79
MEMORY, MEMORY_OF_OLD_LAYOUT = 30.0, 2.0  # seconds for which a dark part stays in the field


class FieldTracker:
    """Darkness hides parts of the field but adds none, so it grows at once and shrinks slowly."""

    def __init__(self, chosen: Shares | None = None) -> None:
        self.chosen = chosen  # the user's box, within which only the shape is still found
        self._field: FieldOfView | None = None
        self._area = self._ever_lit = np.zeros((0, 0), bool)
        self._last_lit = np.zeros((0, 0))
        self._screen = (0, 0)
        self._looked_at = -np.inf

    def update(self, frame: Frame) -> FieldOfView:
        """The field so far; the whole frame until an endoscopic picture has been seen."""
        if self._screen != (frame.width, frame.height):
            self._screen, self._field = (frame.width, frame.height), None
            self._area = self._ever_lit = np.zeros(grid_size(*self._screen)[::-1], bool)
            self._last_lit = np.full(self._area.shape, -np.inf)
        if self._field is None or not self._area.any() or frame.time - self._looked_at >= LOOK_EVERY:
            self._looked_at = frame.time
            grid = frame.sampled(*grid_size(*self._screen))
            if (lit := lit_area(grid * self._allowed()[..., None] if self.chosen else grid)) is not None:
                self._take_in(lit, frame)
        self._field = self._field or (
            self._field_of(self._area) if self.chosen else FieldOfView.whole(*self._screen)
        )
        return self._field

    def _allowed(self) -> NDArray[np.bool_]:
        allowed = np.zeros_like(self._area)
        left, top, right, bottom = np.rint(np.multiply(self.chosen or 0, allowed.shape[::-1] * 2)).astype(int)
        allowed[top:bottom, left:right] = True
        return allowed

    def _field_of(self, area: NDArray[np.bool_]) -> FieldOfView:
        if self.chosen and area.sum() < FILLS_CHOSEN * (allowed := self._allowed()).sum():
            area = allowed
        return FieldOfView.on_screen(area * np.uint8(255), *self._screen)

    def _take_in(self, lit: Image, frame: Frame) -> None:
        seen, size = lit > 0, np.count_nonzero(self._area)
        gained, lost = np.count_nonzero(seen & ~self._area), np.count_nonzero(self._area & ~seen)
        if max(gained, lost) > SLACK * size and not _shows_tissue(
            FieldOfView.on_screen(lit, *self._screen), frame
        ):
            return
        if min(np.count_nonzero(seen & ~self._ever_lit), lost) > MOVED * size:
            self._last_lit[:] = -np.inf
        self._last_lit[seen], self._ever_lit = frame.time, self._ever_lit | seen
        memory = MEMORY_OF_OLD_LAYOUT if lost > NEW_LAYOUT * size else MEMORY
        self._last_lit[self._last_lit < frame.time - memory] = -np.inf
        area = np.isfinite(self._last_lit)
        if np.count_nonzero(area ^ self._area) > SLACK * size:
            self._area = area
            self._field = self._field_of(area)


def _shows_tissue(field: FieldOfView, frame: Frame) -> bool:
    return judge_view(Detail.of(frame.part(field.box, SIDE, SIDE), field)).view is not View.NO_PICTURE
