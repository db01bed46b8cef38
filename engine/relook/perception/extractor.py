"""From a frame to its features."""

from dataclasses import dataclass

from relook.arrays import Image, Shares
from relook.errors import RelookError
from relook.inference import Runtime
from relook.inference.model import Outputs
from relook.perception.detail import Detail
from relook.perception.features import FrameFeatures
from relook.perception.field import FieldOfView
from relook.perception.field_tracker import FieldTracker
from relook.perception.motion import MotionEstimator
from relook.perception.outlines import Outline, find_outlines
from relook.perception.scene_tracker import SETTINGS, SceneTracker
from relook.perception.view import FreezeDetector, View, sharpness
from relook.timing import FrameTimer
from relook.video.frame import Frame


@dataclass(frozen=True)
class Preprocessed:
    """A frame with its network input."""

    frame: Frame
    field: FieldOfView
    picture: Image  # the field alone, as a square of the model's size


def network_input(frame: Frame, field: FieldOfView, side: int) -> Image:
    """The frame's field of view alone, without overlays, as an RGB square."""
    return field.without_overlays(frame.part(field.box, side, side))


class FeatureExtractor:
    """The steps of perception, for one video.

    `infer` and `detect` keep no state, and may run on several threads. `preprocess` and `extract` each
    take the frames in order, and may each have a thread.

    Args:
        runtime: Runs the segmenter.
        min_score: The weakest detection to keep, from 0 to 1.
    """

    def __init__(self, runtime: Runtime, min_score: float) -> None:
        self.runtime, self.min_score = runtime, min_score
        self._fields, self._motion, self._freezes = FieldTracker(), MotionEstimator(), FreezeDetector()
        self._scenes, self._timer, self._frozen_for = SceneTracker(), FrameTimer(), 0.0

    def preprocess(self, frame: Frame) -> Preprocessed:
        """Find the field of view, and crop and scale it."""
        field = self._fields.update(frame)
        return Preprocessed(frame, field, network_input(frame, field, self.runtime.model.size))

    def infer(self, prepared: Preprocessed) -> Outputs:
        """Run the segmenter. Returns its outputs by name."""
        return self.runtime.infer_checked(prepared.picture)

    def detect(self, prepared: Preprocessed, outputs: Outputs) -> list[Outline]:
        """Turn the segmenter's maps into detections."""
        return find_outlines(outputs["logits"], prepared.field, self.min_score)

    def extract(
        self, prepared: Preprocessed, detections: list[Outline], next_time: float | None = None
    ) -> FrameFeatures:
        """Add the scene and camera motion. `next_time` is the following frame's, if that is known."""
        frame = prepared.frame
        if self._timer.time is not None and frame.time <= self._timer.time:
            raise RelookError(f"frames must come in order, but {frame.time} s follows {self._timer.time} s")
        timing = self._timer.update(float(frame.time), next_time)
        detail = Detail.of(prepared.picture, prepared.field)
        # Weaker detections start no finding at any sensitivity.
        weakest = min(self.runtime.model.thresholds.values())
        strong = [detection for detection in detections if detection.score >= weakest]
        scene = self._scenes.update(prepared.picture, detail, timing.time, has_polyp=bool(strong))
        view, still = self._scenes.view, self._freezes.update(detail, frame.time)
        # A red-out is as still as a frozen picture, and a freeze would excuse the stretch that it hides.
        may_be_clear = scene.may_be_clear(SETTINGS)
        is_frozen = still and may_be_clear and view is not View.WALL_CONTACT
        self._frozen_for = self._frozen_for + timing.step if is_frozen else 0.0
        return FrameFeatures(
            time=timing.time,
            gap=timing.gap,
            interval=timing.interval,
            index=frame.index,
            screen=(frame.width, frame.height),
            field=prepared.field,
            view=View.FROZEN if is_frozen else view,
            sharpness=sharpness(detail),
            motion=self._motion.update(detail, prepared.field),
            detections=tuple(detections),
            still=still,
            frozen_for=self._frozen_for,
            scene=scene,
            scene_age=timing.time - self._scenes.estimated_at,
            may_be_clear=may_be_clear and not is_frozen,
            tool=self._scenes.has_tool,
            embeddings=self._scenes.embed(prepared.picture, prepared.field, strong, timing),
        )

    def choose_field(self, box: Shares | None) -> None:
        """Take the user's word on where the endoscopic picture is; None leaves it to Relook."""
        if box != self._fields.chosen:
            self._fields = FieldTracker(box)
