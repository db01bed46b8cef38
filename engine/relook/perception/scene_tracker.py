"""Runs the scene network: on single pictures, and over a video as often as it needs to."""

import math
from functools import cache

import cv2
import numpy as np

from relook.arrays import Floats, Image
from relook.inference import Runtime, open_checked
from relook.inference.model import read_model
from relook.perception.detail import Detail
from relook.perception.field import FieldOfView
from relook.perception.outlines import Outline
from relook.perception.scene import SceneEstimate, SceneSettings, polyp_crop, unit_embedding
from relook.perception.view import View
from relook.scaling import rescale
from relook.timing import INSTANT, FrameTiming
from relook_assets import SCENE_NETWORK

SETTINGS = SceneSettings()
GLANCE_SIDE = 8  # pixels of the picture in which a cut is noticed
VIEW_OF = {
    "clear": View.CLEAR,
    "blurred": View.BLURRED,
    "wall_contact": View.WALL_CONTACT,
    "fouled": View.FOULED,
    "outside": View.NO_PICTURE,
}


@cache
def scene_runtime() -> Runtime:
    """The one that all threads share. It is on the CPU, so it goes on when a GPU fails."""
    return open_checked("openvino", read_model(SCENE_NETWORK), threads=1)


def estimate_scene(picture: Image) -> SceneEstimate:
    """Run the network on an RGB picture of the field, of any size and black beyond its rim."""
    runtime = scene_runtime()
    side = runtime.model.size
    return SceneEstimate.from_outputs(runtime.infer_checked(rescale(picture, side, side)))


def view_of(picture: Image) -> View:
    """What such a picture shows. It is never FROZEN, which takes more than one frame."""
    return VIEW_OF[estimate_scene(picture).view(SETTINGS)]


def may_be_stored(picture: Image) -> bool:
    """Whether such a picture is surely from inside the body. This is stricter than `view_of`."""
    return estimate_scene(picture).views["outside"] < SETTINGS.private


class SceneTracker:
    """Schedules the network by video time, so that its cost does not grow with the frame rate.

    Attributes:
        estimated_at: The time of the frame that the latest estimate is about.
        view: What that frame showed.
        has_tool: Whether an instrument is in view, by the last few estimates.
    """

    _estimate: SceneEstimate
    _glance: Image

    def __init__(self) -> None:
        self.estimated_at = self._embedded_at = -math.inf
        self.view, self.has_tool, self._tool = View.NO_PICTURE, False, 0.0

    def update(self, picture: Image, detail: Detail, time: float, has_polyp: bool) -> SceneEstimate:
        """Take the next frame's picture of the field. Returns the latest estimate.

        `has_polyp` says that the segmenter sees one. An old word that the view is bad must not hide it.
        """
        glance = cv2.resize(detail.colour, (GLANCE_SIDE, GLANCE_SIDE), interpolation=cv2.INTER_AREA)
        age = time - self.estimated_at
        is_due = age >= SETTINGS.estimate_every - INSTANT or (has_polyp and self.view is not View.CLEAR)
        if is_due or cv2.absdiff(glance, self._glance).mean() >= SETTINGS.cut:
            self._estimate, self._glance, self.estimated_at = estimate_scene(picture), glance, time
            self.view = VIEW_OF[self._estimate.view(SETTINGS, has_polyp)]
            self._tool += (self._estimate.tool - self._tool) * min(age / SETTINGS.tool_over, 1)
            needed = SETTINGS.tool_stays if self.has_tool else SETTINGS.tool
            self.has_tool = self._tool >= needed and self.view is not View.NO_PICTURE
        return self._estimate

    def embed(
        self, picture: Image, field: FieldOfView, detections: list[Outline], timing: FrameTiming
    ) -> tuple[Floats, ...]:
        """The embeddings of the first few detections if they are due, as when a polyp has just appeared."""
        if not detections or not timing.is_after(self._embedded_at, SETTINGS.embed_every):
            return ()
        self._embedded_at, runtime, side = timing.time, scene_runtime(), len(picture)
        embeddings = []
        for detection in detections[: SETTINGS.most_embeddings]:
            corners = (np.reshape(detection.box, (2, 2)) - field.origin) / field.size * side
            left, top, right, bottom = np.rint(corners).astype(int).ravel().tolist()
            crop = polyp_crop(
                picture, FieldOfView.whole(side, side), (left, top, right, bottom), runtime.model.size
            )
            embeddings.append(unit_embedding(runtime.infer_checked(crop)))
        return tuple(embeddings)
