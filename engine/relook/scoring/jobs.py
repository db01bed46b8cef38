"""Score one video with one model, as a job for the archive's workers."""

import logging
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from logging.handlers import BufferingHandler
from pathlib import Path

from relook.errors import RelookError
from relook.inference import Runtime
from relook.labels.videos import find_video_labels
from relook.scoring.features import observe
from relook.scoring.inputs import open_labelled, stored_size
from relook.scoring.pictures import add_pictures
from relook.scoring.results import VideoScore
from relook.scoring.verdicts import VideoScorer
from relook.settings import Settings


@dataclass(frozen=True)
class ScoreJob:
    """One video to score."""

    source: Path
    name: str  # stands for it in the outputs
    out: Path  # the folder for all outputs
    settings: Settings
    labels: Path | None = None  # the folder of its labels, if they do not lie beside it
    frame_rate: float | None = None  # for a folder of frames


@dataclass(frozen=True)
class Scored:
    """What came of a `ScoreJob`."""

    score: VideoScore
    notes: list[str]  # what a reader of its figures should know
    runtime: str
    model: str
    model_digest: str


def score_video(job: ScoreJob, runtime: Runtime, on_progress: Callable[[float], object]) -> Scored:
    """Analyse the video and judge the result. `on_progress` is given the share that is done."""
    with open_labelled(job.source, job.frame_rate) as video:  # a video is read from its start only once
        stored = next(map(stored_size, video), None)
    with open_labelled(job.source, job.frame_rate) as video, _explained(job.source) as notices:
        labels = find_video_labels(job.source, job.labels)
        scorer = VideoScorer(labels, job.settings.examined_after)
        with closing(observe(video, runtime, job.settings, job.out, on_progress)) as observations:
            for observation in observations:
                scorer.update(observation, stored)
        if video.damage and labels.frames and not job.source.is_dir():
            raise RelookError(f"its labels no longer fit its frames, as it is damaged: {video.damage[0]}")
        score = scorer.finish()
        notes = [*(notice.getMessage() for notice in notices), *video.damage]
        add_pictures(score, video, labels)
    return Scored(
        score=score,
        notes=notes,
        runtime=str(runtime),
        model=runtime.model.name,
        model_digest=runtime.model.digest,
    )


@contextmanager
def _explained(source: Path) -> Iterator[list[logging.LogRecord]]:
    """Name the video in errors, and collect the label reader's warnings, which a cluster would swallow."""
    log, handler = logging.getLogger("relook.labels"), BufferingHandler(capacity=1000)
    log.addHandler(handler)
    log.propagate = False
    try:
        yield handler.buffer
    except RelookError as error:
        raise RelookError(f"{source}: {str(error).removeprefix(f'{source}: ')}") from error
    finally:
        log.removeHandler(handler)
        log.propagate = True
