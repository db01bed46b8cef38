"""The one way that a frame goes: prepare, infer, and an update in order."""

from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, pairwise
from types import MappingProxyType

from relook.arrays import Floats, Image, Shares
from relook.errors import RelookError
from relook.findings.moment import Moment
from relook.findings.procedure import Procedure
from relook.findings.tracks import keep_threshold
from relook.inference import Runtime
from relook.observation import Observation
from relook.perception.detail import Detail
from relook.perception.field import FieldOfView
from relook.perception.field_tracker import FieldTracker
from relook.perception.motion import MotionEstimator
from relook.perception.outlines import Outline, find_outlines
from relook.perception.recognition import Appearance
from relook.perception.thumbnail import Thumbnail
from relook.perception.view import FreezeDetector, View, judge_view
from relook.prefetch import ahead, in_parallel
from relook.settings import Settings
from relook.timing import FrameTimer
from relook.video.frame import Frame


@dataclass(frozen=True)
class Prepared:
    frame: Frame
    field: FieldOfView
    picture: Image


class Analyser:
    """Analyses one procedure. Each step takes frames in order; different steps may run at once."""

    def __init__(self, runtime: Runtime, settings: Settings | None = None) -> None:
        self.runtime, settings = runtime, settings or Settings()
        threshold = runtime.model.thresholds[settings.sensitivity]
        self.procedure = Procedure(threshold, settings)
        self._keep_threshold = keep_threshold(threshold)
        self._fields, self._motion, self._freezes = FieldTracker(), MotionEstimator(), FreezeDetector()
        self._timer = FrameTimer()
        self.is_still = False  # the latest picture, whatever it shows

    def observe(self, frame: Frame, at_end: bool = False) -> Observation:
        """All steps for one frame, on the calling thread. `at_end` marks a recording's last frame."""
        prepared = self.prepare(frame)
        return self.update(prepared, self.outline(prepared, self.infer(prepared)), at_end)

    def observe_all(self, frames: Iterable[Frame]) -> Generator[tuple[Frame, Observation], None, None]:
        """Every frame of a recording, with the steps overlapped."""
        with (
            closing(ahead(map(self.prepare, frames))) as ready,
            closing(in_parallel(self.infer, ready, self.runtime.streams)) as inferred,
        ):
            for current, following in pairwise(chain(inferred, [None])):
                assert current is not None
                prepared, logits = current
                outlines = self.outline(prepared, logits.result())
                next_time = following[0].frame.time if following else None
                yield prepared.frame, self.update(prepared, outlines, not following, next_time)

    def prepare(self, frame: Frame) -> Prepared:
        field, side = self._fields.update(frame), self.runtime.model.size
        return Prepared(frame, field, field.without_overlays(frame.part(field.box, side, side)))

    def infer(self, prepared: Prepared) -> Floats:
        return self.runtime.infer_checked(prepared.picture)["logits"]

    def outline(self, prepared: Prepared, logits: Floats) -> list[Outline]:
        return find_outlines(logits, prepared.field, self._keep_threshold)

    def update(
        self,
        prepared: Prepared,
        outlines: list[Outline],
        at_end: bool = False,
        next_time: float | None = None,
    ) -> Observation:
        frame, field, procedure = prepared.frame, prepared.field, self.procedure
        if self._timer.time is not None and frame.time <= self._timer.time:
            raise RelookError(f"frames must come in order, but {frame.time} s follows {self._timer.time} s")
        timing = self._timer.update(frame.time, next_time)

        detail = Detail.of(prepared.picture, field)
        view, crispness = judge_view(detail)
        # A red-out is as still as a frozen picture, and a freeze would excuse the stretch that it hides.
        self.is_still = self._freezes.update(detail, frame.time)
        if self.is_still and view in (View.CLEAR, View.BLURRED):
            view = View.FROZEN
        motion = self._motion.update(detail, field)
        pictures = Appearance(prepared.picture, field), Thumbnail(field, frame.time, frame.part)
        procedure.update(
            Moment(
                frame.time, timing.gap, field, view, crispness, motion, outlines, *pictures, timing.interval
            ),
            at_end,
        )
        screen = frame.width, frame.height
        return self.as_marked(Observation(frame.index, frame.time, field, view, (), (), (), {}, screen))

    def as_marked(self, latest: Observation) -> Observation:
        """The latest observation, with what the user has marked since."""
        procedure = self.procedure
        seen = latest.index, latest.time, latest.field, latest.view, procedure.outlines
        found = procedure.findings, procedure.alerts, MappingProxyType(procedure.directions)
        return Observation(
            *seen,
            *found,
            latest.screen,
            procedure.settings.withdrawal_from,
            procedure.is_treating,
            self.is_still,
        )

    def view_of(self, frame: Frame) -> View:
        """For a frame that cannot be analysed: this needs no runtime."""
        prepared = self.prepare(frame)
        detail = Detail.of(prepared.picture, prepared.field)
        self.is_still = self._freezes.update(detail, frame.time)
        return judge_view(detail).view

    def choose_field(self, box: Shares | None) -> None:
        """The user's word on where the endoscopic picture is; None leaves it to Relook."""
        if box != self._fields.chosen:
            self._fields = FieldTracker(box)
