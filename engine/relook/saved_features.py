"""Save what perception saw in a video, and run the rules over it again in a fraction of the time."""

from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from relook.errors import RelookError
from relook.files import written_whole
from relook.inference import Runtime
from relook.observation import Observation
from relook.perception.extractor import network_input
from relook.perception.features import FrameFeatures
from relook.perception.matching import Descriptors
from relook.perception.pictures import PictureStore
from relook.perception.requests import Answer, Request
from relook.perception.thumbnail import Thumbnail
from relook.pipeline import Analyser
from relook.procedure.procedure import Procedure
from relook.review.cursor import Cursor
from relook.settings import Settings
from relook.storage.schema import field_json, read_field
from relook.thresholds import RuleSettings, TrackingSettings
from relook.tracking.tracks import keep_threshold
from relook.video.base import Video
from relook.video.frame import Frame

FORMAT = 2  # raise it when perception changes, so that older files are refused
_ARRAY, _COMPLEX = 1, 2  # MessagePack extension codes


class SavedFeatures(msgspec.Struct, kw_only=True):
    """One video's features by one model, with the answers to the rules' requests.

    They serve any `Settings` and `RuleSettings`, as detections are kept down to the highest sensitivity.

    Example:
        >>> SavedFeatures.extract(video, runtime).save(path)
        >>> *_, last = SavedFeatures.load(path).replay(Settings(withdrawal_from=0))
    """

    format: int = FORMAT
    size: int  # the side of the model's input
    thresholds: dict[str, float]  # the model's, by sensitivity
    fields: list[dict[str, Any]] = []
    frames: list[msgspec.Raw] = []  # each names its field by its place in `fields`
    answers: dict[str, Any] = {}
    unanswered: int = 0  # how many requests of the last replay counted as unknown

    @classmethod
    def extract(
        cls, frames: Iterable[Frame], runtime: Runtime, settings: Settings | None = None
    ) -> "SavedFeatures":
        """Analyse a video. The answers are those that the rules ask for with these settings."""
        saved = cls(size=runtime.model.size, thresholds=dict(runtime.model.thresholds))
        analyser, field = Analyser(runtime, settings, _AnswerCache(saved)), None
        analyser.extractor.min_score = keep_threshold(min(saved.thresholds.values()), TrackingSettings())
        with closing(analyser.observe_all(frames)) as observed:
            for _, seen in observed:
                if seen.field is not field:
                    saved.fields.append(field_json(field := seen.field))
                plain = replace(analyser.procedure.frame, field=len(saved.fields) - 1)  # type: ignore[type-var]
                saved.frames.append(msgspec.Raw(msgspec.msgpack.encode(plain, enc_hook=_pack)))
        return saved

    @classmethod
    def load(cls, path: Path) -> "SavedFeatures":
        """Read a file. Raises `RelookError` if it is damaged, or from another version of perception."""
        try:
            saved = msgspec.msgpack.decode(path.read_bytes(), type=cls, ext_hook=_unpack)
        except msgspec.DecodeError as error:
            raise RelookError(f"{path}: not a file of saved features, or a damaged one") from error
        if saved.format != FORMAT:
            raise RelookError(f"{path}: its features were saved by another version; extract them again")
        return saved

    def save(self, path: Path) -> None:
        """Write them as one MessagePack file, with any answers that a replay has added."""
        with written_whole(path) as partial:
            partial.write_bytes(msgspec.msgpack.encode(self, enc_hook=_pack))

    def replay(
        self, settings: Settings | None = None, rules: RuleSettings | None = None, video: Video | None = None
    ) -> Generator[Observation, None, None]:
        """Run the rules, and yield what `analyze` would. The findings' thumbnails are black.

        A request with no saved answer is computed from `video`. Without one, it counts as unknown.
        """
        settings, self.unanswered = settings or Settings(), 0
        pictures, fields = _ReplayedPictures(self, video), list(map(read_field, self.fields))
        procedure = Procedure(self.thresholds[settings.sensitivity], settings, pictures, rules)
        procedure.estimates_withdrawal = True
        decoder = msgspec.msgpack.Decoder(ext_hook=_unpack)
        for count, packed in enumerate(self.frames, 1):
            plain = decoder.decode(packed)
            pictures.frame = msgspec.convert(plain | {"field": fields[plain["field"]]}, FrameFeatures)
            procedure.update(pictures.frame, at_end=count == len(self.frames))
            yield Observation.of(procedure)


class _AnswerCache(PictureStore):
    def __init__(self, saved: SavedFeatures) -> None:
        super().__init__()
        self._saved = saved

    def answer(self, request: Request[Answer]) -> Answer:
        if (key := repr(request)) not in self._saved.answers:
            self._saved.answers[key] = super().answer(request)
        return msgspec.convert(self._saved.answers[key], request.answer_type)


class _ReplayedPictures(_AnswerCache):
    frame: FrameFeatures

    def __init__(self, saved: SavedFeatures, video: Video | None) -> None:
        super().__init__(saved)
        self._cursor = video and Cursor(video)

    def answer(self, request: Request[Answer]) -> Answer:
        if self._cursor or repr(request) in self._saved.answers:
            return super().answer(request)
        self._saved.unanswered += 1
        return request.unknown

    def lookup(self, features: FrameFeatures) -> Descriptors:
        if self._cursor and features not in self._pictures:
            self._cursor.go_to(features.time)
            picture = network_input(self._cursor.frame, features.field, self._saved.size)
            self._pictures[features] = Descriptors(picture, features.field)
        return super().lookup(features)

    def thumbnail(self) -> Thumbnail:
        return Thumbnail.blank(self.frame.time)


def _pack(value: Any) -> Any:
    if isinstance(value, complex):
        return msgspec.msgpack.Ext(_COMPLEX, np.complex128(value).tobytes())
    if isinstance(value, np.ndarray):
        return msgspec.msgpack.Ext(
            _ARRAY, msgspec.msgpack.encode((value.dtype.str, value.shape, value.tobytes()))
        )
    return value.item()  # a NumPy scalar


def _unpack(code: int, content: memoryview) -> Any:
    if code == _COMPLEX:
        return complex(np.frombuffer(content, np.complex128)[0])
    dtype, shape, values = msgspec.msgpack.decode(content)
    return np.frombuffer(values, dtype).reshape(shape)
