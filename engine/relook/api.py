"""The two main jobs, as one call each."""

import logging
from collections.abc import Generator
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from threading import Lock

from relook.arrays import Image
from relook.cores import usable_cores
from relook.errors import RelookError
from relook.images import read_image
from relook.inference import Runtime
from relook.inference.failover import RuntimeSpec
from relook.observation import Observation
from relook.perception.outlines import Outline
from relook.pipeline import Analyser
from relook.settings import Settings
from relook.stills import outline_still
from relook.storage.timeline import Timeline
from relook.video.frame import RgbFrame

log = logging.getLogger(__name__)
_segmenting = Lock()


def analyze(
    video: str | Path, model: str | Path = "auto", runtime: str = "auto", settings: Settings | None = None
) -> Generator[Observation, None, None]:
    """An observation for each frame of a recording. The last one holds all its findings and alerts."""
    from relook.video.sources import open_video

    with (
        open_video(video) as frames,
        closing(RuntimeSpec(model, runtime).open()) as opened,
        closing(Analyser(opened, settings).observe_all(frames)) as observed,
    ):
        timeline = Timeline()
        for _, observation in observed:
            timeline.add(observation)
            yield observation
        for damage in frames.damage + timeline.faults(None):
            log.warning("%s: %s", video, damage)
        if settings and (start := settings.withdrawal_from or 0) > frames.decoded_duration:
            raise RelookError(f"{video}: its withdrawal starts at {start:g} s, after its end")


def segment(
    image: str | Path | Image, model: str | Path = "auto", runtime: str = "auto", sensitivity: str = "normal"
) -> list[Outline]:
    """The outlines on one picture, given as a file or as an RGB array. The model stays loaded."""
    pixels = read_image(Path(image)) if isinstance(image, str | Path) else RgbFrame.of(image, 0).pixels
    written_at = Path(model).stat().st_mtime_ns if Path(model).exists() else None
    with _segmenting:
        return outline_still(
            _kept_runtime(model, runtime, written_at), pixels, Settings(sensitivity).sensitivity
        )


@lru_cache(maxsize=2)
def _kept_runtime(model: str | Path, runtime: str, _written_at: int | None) -> Runtime:
    return RuntimeSpec(model, runtime).open(usable_cores(), for_latency=True)
