"""The one way that a frame goes, from a file, live or in a replay: perception, then the rules."""

from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import replace
from itertools import chain, pairwise

from relook.inference import Runtime
from relook.observation import Observation
from relook.perception.extractor import FeatureExtractor, Preprocessed
from relook.perception.outlines import Outline, to_logit, to_probability
from relook.perception.pictures import PictureStore
from relook.perception.thumbnail import Thumbnail
from relook.prefetch import ahead, in_parallel
from relook.procedure.procedure import Procedure
from relook.procedure.state import ProcedureState
from relook.settings import Settings
from relook.thresholds import TrackingSettings
from relook.tracking.tracks import keep_threshold
from relook.video.frame import Frame

OUT_OF_VIEW = 1.0  # seconds after which a finding's thumbnail is unlikely to be bettered


class Analyser:
    """Analyses one procedure. Call from one thread.

    Args:
        runtime: Runs the segmenter.
        settings: The user's choices.
        pictures: Answers the rules' requests about pixels; by default, a new store.
        state: A stored procedure to go on with.

    Attributes:
        extractor: The steps of perception.
        procedure: The rules. It takes the user's marks.
    """

    def __init__(
        self,
        runtime: Runtime,
        settings: Settings | None = None,
        pictures: PictureStore | None = None,
        state: ProcedureState | None = None,
    ) -> None:
        self.runtime, self.settings, self._pictures = (
            runtime,
            settings or Settings(),
            pictures or PictureStore(),
        )
        threshold = runtime.model.thresholds[self.settings.sensitivity]
        self.extractor = FeatureExtractor(runtime, keep_threshold(threshold, TrackingSettings()))
        self.procedure = Procedure(threshold, self.settings, self._pictures, state=state)
        self._encoded_at, self._threshold, self._logit_shift = 0.0, threshold, 0.0

    def change_runtime(self, runtime: Runtime) -> None:
        """Go on with another segmenter, between two calls of `observe`.

        Its scores are shifted so that its threshold falls on the first one's. The rules thus keep one
        threshold, and all their tracks and evidence.
        """
        threshold = runtime.model.thresholds[self.settings.sensitivity]
        self.runtime = self.extractor.runtime = runtime
        self.extractor.min_score = keep_threshold(threshold, TrackingSettings())
        self._logit_shift = to_logit(self._threshold) - to_logit(threshold)

    def observe(self, frame: Frame, at_end: bool = False) -> Observation:
        """Run all steps for one frame, on the calling thread. `at_end` marks a recording's last frame."""
        prepared = self.extractor.preprocess(frame)
        return self.update(prepared, self.extractor.detect(prepared, self.extractor.infer(prepared)), at_end)

    def observe_all(self, frames: Iterable[Frame]) -> Generator[tuple[Frame, Observation], None, None]:
        """Analyse every frame of a recording, with preprocessing and inference running ahead."""
        self.procedure.estimates_withdrawal = True
        with (
            closing(ahead(map(self.extractor.preprocess, frames))) as ready,
            closing(in_parallel(self.extractor.infer, ready, self.runtime.streams)) as inferred,
        ):
            for current, following in pairwise(chain(inferred, [None])):
                assert current is not None
                prepared, outputs = current
                detections = self.extractor.detect(prepared, outputs.result())
                next_time = following[0].frame.time if following else None
                yield prepared.frame, self.update(prepared, detections, not following, next_time)

    def update(
        self,
        prepared: Preprocessed,
        detections: list[Outline],
        at_end: bool = False,
        next_time: float | None = None,
    ) -> Observation:
        """The last step, which takes frames in order: complete the features, and run the rules on them."""
        if shift := self._logit_shift:
            detections = [
                replace(one, score=to_probability(to_logit(one.score) + shift)) for one in detections
            ]
        features = self.extractor.extract(prepared, detections, next_time)
        self._pictures.add(
            features, prepared.picture, Thumbnail(features.field, features.time, prepared.frame.part)
        )
        self.procedure.update(features, at_end)
        if features.is_after(self._encoded_at, OUT_OF_VIEW):
            self._encoded_at, state = features.time, self.procedure.state
            # Until it is encoded, a thumbnail holds its whole frame in memory.
            gone = (one.thumbnail for one in state.findings if features.is_after(one.last_seen, OUT_OF_VIEW))
            for thumbnail in [*gone, *(alert.thumbnail for alert in state.alerts)]:
                thumbnail.start_encoding()
        return Observation.of(self.procedure)
