"""A frame with its outlines and alert drawn in, and the rest of the screen left black."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from relook.arrays import Floats, Image
from relook.errors import RelookError
from relook.images import WRITTEN_SUFFIXES, write_image
from relook.observation import Observation
from relook.perception.redaction import Redactor
from relook.perception.view import View
from relook.report import wording
from relook.report.style import ALERT_COLOUR, OUTLINE_COLOUR, rim_arrow, shown_alert
from relook.video.frame import Frame

GREY, BLACK = (200, 200, 200), (0, 0, 0)
FRACTION_BITS = 4


class AnnotatedVideo:
    """An MP4 file that is written frame by frame."""

    def __init__(self, path: Path, rate: float) -> None:
        from relook.video.writer import VideoWriter

        self._writer, self._redactor = VideoWriter(path, rate), Redactor()

    def write(self, frame: Frame, observation: Observation) -> None:
        """Add a frame, with what was seen in it."""
        self._writer.write(annotate(frame, observation, self._redactor), frame.time)

    def close(self) -> None:
        """Finish the file."""
        self._writer.close()


def write_snapshot(frame: Frame, observation: Observation, path: Path) -> None:
    """The field alone, with its outlines."""
    if observation.view is View.NO_PICTURE:
        raise RelookError("There is no endoscopic picture to keep")
    if path.suffix.lower() not in WRITTEN_SUFFIXES:
        raise RelookError(f"{path}: a snapshot's name ends in .png or .jpg")
    write_image(path, observation.field.crop(_outlined_field(frame, observation, Redactor())), private=True)


def _outlined_field(frame: Frame, observation: Observation, redactor: Redactor) -> Image:
    (width, height), field = observation.screen, observation.field
    screen = np.zeros((height, width, 3), np.uint8)
    if observation.view is not View.NO_PICTURE:  # it may be the room
        area = field.crop(screen)
        # A recording keeps its first size, even where the source changed.
        whole = replace(frame, width=width, height=height)
        picture = whole.part(field.box, area.shape[1], area.shape[0])
        area[:] = redactor.tissue_only(picture, frame.time, field)
    weight = max(round(field.span / 360), 1)
    for outline in observation.outlines:
        for colour, thickness in ((BLACK, weight + 2), (OUTLINE_COLOUR, weight)):
            cv2.polylines(screen, _fixed(outline.points), True, colour, thickness, cv2.LINE_AA, FRACTION_BITS)
    return screen


def annotate(frame: Frame, observation: Observation, redactor: Redactor | None = None) -> Image:
    """The frame as RGB, with its outlines, its alert and the notice."""
    screen, field = _outlined_field(frame, observation, redactor or Redactor()), observation.field
    if alert := shown_alert(observation):
        if clock := observation.directions.get(alert.id):
            arrow = _fixed(rim_arrow(field, clock))
            cv2.fillPoly(screen, arrow, ALERT_COLOUR, cv2.LINE_AA, FRACTION_BITS)
            cv2.polylines(screen, arrow, True, BLACK, 1, cv2.LINE_AA, FRACTION_BITS)
        _write(screen, wording.alert_title(alert), 0.06, ALERT_COLOUR)
        _write(screen, wording.alert_advice(alert, clock), 0.11, ALERT_COLOUR)
    if observation.treating or observation.view is not View.CLEAR:
        _write(screen, wording.hindrance(observation.view, observation.treating), 0.92, GREY)
    _write(screen, wording.NOTICE, 0.975, GREY, size=0.6)
    return screen


def _fixed(points: Floats) -> list[Floats]:
    return [np.rint((points - 0.5) * 2**FRACTION_BITS).astype(np.int32)]


def _write(screen: Image, text: str, down: float, colour: tuple[int, int, int], size: float = 1.0) -> None:
    height = len(screen)
    scale, weight = size * height / 900, max(round(size * height / 500), 1)
    left, base = height // 40, round(down * height)
    (width, rise), drop = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, weight)
    cv2.rectangle(screen, (left - 4, base - rise - 4), (left + width + 4, base + drop), BLACK, cv2.FILLED)
    cv2.putText(screen, text, (left, base), cv2.FONT_HERSHEY_SIMPLEX, scale, colour, weight, cv2.LINE_AA)
