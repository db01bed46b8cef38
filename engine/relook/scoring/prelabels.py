"""Relook's outlines as COCO or CVAT pre-labels, so that people correct them and need not draw."""

from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from relook.errors import RelookError
from relook.files import replacing_only_own, written_whole
from relook.images import list_images, read_image
from relook.inference import Runtime
from relook.labels.annotations import Annotation, Annotations, Region, Size, frame_name
from relook.labels.coco import coco_text
from relook.labels.cvat import cvat_text
from relook.perception.outlines import Outline
from relook.pipeline import Analyser
from relook.scoring.inputs import share_done, stored_size
from relook.settings import Settings
from relook.stills import outline_still
from relook.video.sources import open_video

TOLERANCE = 0.003  # of an outline's length; it leaves about 20 points, which are few enough to drag


@dataclass(frozen=True)
class PrelabelJob:
    """A video, or a folder whose pictures are each outlined alone."""

    source: Path
    target: Path  # .json for COCO, and .xml for CVAT
    settings: Settings


def write_prelabels(job: PrelabelJob, runtime: Runtime, on_progress: Callable[[float], object]) -> int:
    """Write the file, never over one that was corrected since, and count its outlines."""
    annotations: Annotations = {}
    with replacing_only_own(job.target):
        if job.source.is_dir():
            for path in (paths := list_images(job.source)):
                pixels = read_image(path)
                size = pixels.shape[1], pixels.shape[0]
                outlines = outline_still(runtime, pixels, job.settings.sensitivity)
                annotations[path.name] = to_annotation(outlines, size, size)
                on_progress(len(annotations) / len(paths))
        else:
            analyser = Analyser(runtime, job.settings)
            with open_video(job.source) as video, closing(analyser.observe_all(video)) as observed:
                for frame, seen in observed:
                    annotations[frame_name(frame.index)] = to_annotation(
                        seen.outlines, seen.screen, stored_size(frame)
                    )
                    on_progress(share_done(video, frame.time))
            if video.damage:
                raise RelookError(
                    f"{job.source}: another tool would number its frames differently: {video.damage[0]}"
                )
        is_coco = job.target.suffix == ".json"
        text = coco_text(annotations) if is_coco else cvat_text(annotations, is_video=not job.source.is_dir())
        with written_whole(job.target) as partial:
            partial.write_text(text, encoding="utf-8", errors="replace")
    return sum(len(annotation.regions) for annotation in annotations.values())


def to_annotation(outlines: Iterable[Outline], displayed: Size, stored: Size) -> Annotation:
    """One picture's outlines, in the pixels of its file. A finding's id becomes its track."""
    regions = []
    for outline in outlines:
        points = (outline.points * np.divide(stored, displayed)).astype(np.float32)
        corners = cv2.approxPolyDP(points, TOLERANCE * cv2.arcLength(points, True), True).reshape(-1, 2)
        (left, top), (right, bottom) = corners.min(0).tolist(), corners.max(0).tolist()
        if len(corners) >= 3 and min(right - left, bottom - top) >= 1:  # the rim can press an outline flat
            track = None if outline.finding is None else str(outline.finding)
            regions.append(Region((left, top, right, bottom), track=track, polygons=(corners,)))
    return Annotation(tuple(regions), size=stored)
