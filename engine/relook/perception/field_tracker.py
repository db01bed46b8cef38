"""A field of view that holds steady over a video, and follows the overlays on it."""

from dataclasses import dataclass

import cv2
import numpy as np

from relook.arrays import Image, Shares
from relook.perception.field import FieldOfView, field_shape, grid_size, lit_cells
from relook.perception.insets import count_upright_edges, find_edges, without_boxes
from relook.perception.overlays import OverlayTracker
from relook.perception.scene_tracker import scene_runtime, view_of
from relook.perception.view import View
from relook.video.frame import Frame


@dataclass(frozen=True)
class FieldTrackerSettings:
    """How the field follows the screen. Times are seconds of video, and shares are of the field's area."""

    glance_every: float = 0.06
    """Between quick checks for upright edges. A new thumbnail must be blanked before it starts a finding."""
    glance_step: int = 4
    """A glance reads one row of the grid in this many."""
    new_edge: int = 3
    """With this many rows of edge more or less in any column, a glance calls for a full look."""
    look_every: float = 0.5
    """Between full looks otherwise."""
    measure_every: float = 1.9
    """Between measurements of the field's shape, unless light or an inset comes or goes around it."""
    slack: float = 0.015
    """A smaller change is not worth moving for."""
    new_layout: float = 0.25
    """With this much of the field gone, the screen has probably changed."""
    moved: float = 0.05
    """With this much gone and as much that was never lit, it surely has."""
    fills_chosen: float = 0.75
    """A shape that fills less of the user's box gives way to the box. A round field fills 0.79."""
    memory: float = 30.0
    """For how long a dark part stays in the field."""
    memory_of_old_layout: float = 2.0
    """The same, once the screen has probably changed."""


SETTINGS = FieldTrackerSettings()


class FieldTracker:
    """Darkness hides parts of the field but adds none, so it grows at once and shrinks slowly.

    Args:
        chosen: The user's box, as shares of the screen, within which only the shape is still found.
    """

    def __init__(self, chosen: Shares | None = None) -> None:
        self.chosen = chosen
        self._start((8, 8))

    def _start(self, screen: tuple[int, int]) -> None:
        self._screen, size = screen, grid_size(*screen)
        self._area: Image = np.zeros(size[::-1], np.uint8)
        self._ever_lit = self._with_insets = self._area
        self._allowed = self._area.copy()
        left, top, right, bottom = np.rint(np.multiply(self.chosen or (0, 0, 1, 1), size * 2)).astype(int)
        self._allowed[top:bottom, left:right] = 255
        self._last_lit = np.full(self._area.shape, -np.inf, np.float32)
        self._overlays = OverlayTracker(self._area.shape)
        self._glanced_at = self._looked_at = self._measured_at = -np.inf
        self._edges: Image = np.zeros(size[0], np.int32)
        self._has_new_inset = False
        self._light_outside = 0
        self._field = self._current_field()

    def update(self, frame: Frame) -> FieldOfView:
        """The field so far, or the whole frame until an endoscopic picture has been seen.

        Call it with frames in order. It returns the same object for as long as nothing changes.
        """
        if self._screen != (frame.width, frame.height):
            self._start((frame.width, frame.height))
        if frame.time - self._glanced_at >= SETTINGS.glance_every:
            self._glanced_at, rows = frame.time, self._area[SETTINGS.glance_step // 2 :: SETTINGS.glance_step]
            edges = count_upright_edges(frame.sampled(*rows.shape[::-1]), rows)
            # Edges that go matter only where an inset may have gone with them.
            change = np.abs(edges - self._edges) if self._overlays.insets else edges - self._edges
            if (
                frame.time - self._looked_at >= SETTINGS.look_every - 1e-6
                or change.max() >= SETTINGS.new_edge
                or self._overlays.is_unsure
                or not self._area.any()
            ):
                self._looked_at, self._edges = frame.time, edges
                self._look(frame)
        return self._field

    def _look(self, frame: Frame) -> None:
        grid = frame.sampled(*grid_size(*self._screen))
        if self.chosen:
            grid = cv2.bitwise_and(grid, grid, mask=self._allowed)
        edges, overlays, area = find_edges(grid), self._overlays, self._area
        insets, text = overlays.insets, overlays.text
        light, lit = edges[0].expected, None
        light_change = abs(cv2.countNonZero(cv2.subtract(light, area)) - self._light_outside)
        is_due = frame.time - self._measured_at >= SETTINGS.measure_every
        if is_due or light_change >= SETTINGS.slack * cv2.countNonZero(area):
            lit = lit_cells(grid)
            self._with_insets = field_shape(lit) | area
        overlays.update(grid, edges, self._with_insets, frame.time)
        if lit is not None or overlays.insets != insets:
            shape = field_shape(without_boxes(lit_cells(grid) if lit is None else lit, overlays.insets))
            self._has_new_inset |= not set(overlays.insets) <= set(insets)
            self._take_in(shape, frame)
            self._measured_at, self._light_outside = (
                frame.time,
                cv2.countNonZero(cv2.subtract(light, self._area)),
            )
        if self._area is not area or (overlays.insets, overlays.text) != (insets, text):
            self._field = self._current_field()

    def _current_field(self) -> FieldOfView:
        needed = SETTINGS.fills_chosen * cv2.countNonZero(self._allowed) if self.chosen else 1
        area = self._area if cv2.countNonZero(self._area) >= needed else self._allowed
        return FieldOfView.on_screen(
            area, *self._screen, insets=self._overlays.insets, text=self._overlays.text
        )

    def _take_in(self, seen: Image, frame: Frame) -> None:
        size = cv2.countNonZero(self._area)
        gained = cv2.countNonZero(cv2.subtract(seen, self._area))
        lost = cv2.countNonZero(without_boxes(self._area & ~seen, self._overlays.insets))
        if not seen.any() or (
            max(gained, lost) > SETTINGS.slack * size and not self._shows_tissue(seen, frame)
        ):
            return
        has_moved = min(lost, cv2.countNonZero(cv2.subtract(seen, self._ever_lit))) > SETTINGS.moved * size
        # An inset that was found late has drawn the field out towards itself.
        was_stretched = self._has_new_inset and lost > SETTINGS.slack * size
        if has_moved or was_stretched:
            self._last_lit[:] = -np.inf
        self._has_new_inset = False
        self._last_lit[seen > 0], self._ever_lit = frame.time, self._ever_lit | seen
        memory = SETTINGS.memory_of_old_layout if lost > SETTINGS.new_layout * size else SETTINGS.memory
        self._last_lit[self._last_lit < frame.time - memory] = -np.inf
        area = np.isfinite(self._last_lit) * np.uint8(255)
        if cv2.countNonZero(area ^ self._area) > SETTINGS.slack * size:
            self._area = area

    def _shows_tissue(self, shape: Image, frame: Frame) -> bool:
        field = FieldOfView.on_screen(shape, *self._screen, insets=self._overlays.insets)
        side = scene_runtime().model.size
        return view_of(field.without_overlays(frame.part(field.box, side, side))) is not View.NO_PICTURE
