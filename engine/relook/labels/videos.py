"""Find the labels that belong to a video."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from relook.errors import RelookError
from relook.labels.annotations import Annotation
from relook.labels.counts import COUNTS_FILE, Counts, read_counts
from relook.video.pictures import numbered_frames


@dataclass(frozen=True)
class VideoLabels:
    """The ground truth of one video. A frame that is not in `frames` is unlabelled, not polyp-free."""

    frames: dict[int, Annotation] = field(default_factory=dict)  # by frame index, from 0
    counts: Counts = field(default_factory=Counts)


def find_video_labels(video: Path, folder: Path | None = None) -> VideoLabels:
    """The labels of NAME.mp4, which lie in `folder` or else beside it."""
    folder = (folder or video.parent).absolute()
    masks = numbered_frames(folder / video.stem) if (folder / video.stem).is_dir() else {}
    frames = {index: Annotation(mask_file=path) for index, path in masks.items()}
    counts = Counts()
    for parent in (folder, *folder.parents[:2]):
        if (parent / COUNTS_FILE).is_file():
            name = (folder / video.stem).relative_to(parent).as_posix()
            counts = cache(read_counts)(parent / COUNTS_FILE).get(name, counts)
    if not frames and counts.polyps is None:
        raise RelookError(f"{video}: has no labels in {folder}")
    return VideoLabels(frames, counts)
