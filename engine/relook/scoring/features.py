"""Keep each video's features in the output folder, so that a second run needs no network."""

import hashlib
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import relook_assets
from relook import saved_features
from relook.errors import RelookError
from relook.inference import Runtime
from relook.labels.videos import frames_in
from relook.observation import Observation
from relook.saved_features import SavedFeatures
from relook.scoring.inputs import share_done
from relook.settings import Settings
from relook.video.base import Video
from relook.video.frame import Frame

FOLDER = "features"


def observe(
    video: Video, runtime: Runtime, settings: Settings, out: Path, on_progress: Callable[[float], object]
) -> Generator[Observation, None, None]:
    """What `analyze` would see in the video, from the features in `out`, which are extracted if need be."""
    content = _digest(frames_in(video.path) if video.path.is_dir() else [video.path])
    subject = _digest([], content, video.rate, runtime.model.digest, runtime.name, runtime.precision)
    path = out / FOLDER / f"{subject}-{_perception_digest()}.msgpack"

    def frames() -> Iterator[Frame]:
        for frame in video:
            on_progress(share_done(video, frame.time))
            yield frame

    saved, damage_before, answers = None, len(video.damage), -1
    with suppress(OSError, RelookError):
        saved = SavedFeatures.load(path)
        answers = len(saved.answers)
    unread = video if saved else None  # other rules may ask about pixels that no run has looked at yet
    saved = saved or SavedFeatures.extract(frames(), runtime, settings)
    # Damage and a wavering clock are learnt only by decoding, so such a video is decoded at every run.
    is_reusable = len(video.damage) == damage_before and video.has_steady_clock
    try:
        for observation in saved.replay(settings, video=unread):
            on_progress(share_done(video, observation.time))
            yield observation
    finally:  # wrong labels must not cost the analysis
        if is_reusable and len(saved.answers) > answers:
            for outdated in path.parent.glob(f"{subject}-*.msgpack"):
                outdated.unlink(missing_ok=True)
            saved.save(path)


@cache
def _perception_digest() -> str:
    """Of the code and the shipped networks that features depend on: a version number misses a checkout's."""
    engine = Path(saved_features.__file__).parent
    code = [path for name in ("perception", "video") for path in (engine / name).rglob("*.py")]
    networks = relook_assets.FOLDER.rglob("*.onnx")
    shared = [engine / name for name in ("pipeline.py", "saved_features.py", "scaling.py", "timing.py")]
    return _digest(sorted([*code, *shared, *networks]))


def _digest(files: Iterable[Path], *values: object) -> str:
    total = hashlib.sha256(repr(values).encode())
    for path in files:
        with path.open("rb") as file:
            total.update(bytes(Path(path.name)) + hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()[:20]
