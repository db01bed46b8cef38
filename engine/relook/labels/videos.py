"""Find the labels that belong to a video."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from relook.errors import RelookError
from relook.images import list_images
from relook.labels.annotations import Annotation
from relook.labels.counts import COUNTS_FILE, Counts, read_counts
from relook.labels.layouts import annotate, export_in, is_published_as_polyp_free, label_source, stem_of
from relook.labels.reader import read_labels
from relook.video.pictures import numbered_frames

SUN_FRAME = re.compile(r"(.*)_a(\d+)_ayy_image(\d+)")  # a recording, a piece of it, and a frame of that


@dataclass(frozen=True)
class VideoLabels:
    """The ground truth of one video. A frame that is not in `frames` is unlabelled, not polyp-free."""

    frames: dict[int, Annotation] = field(default_factory=dict)  # by frame index, from 0
    counts: Counts = field(default_factory=Counts)


def find_video_labels(video: Path, folder: Path | None = None) -> VideoLabels:
    """The labels of a video file, or of a folder of frames. They lie in `folder`, or else beside it.

    Raises:
        RelookError: There are none, or they cannot be read.
    """
    home, name = folder or video.parent, video.absolute().name if video.is_dir() else video.stem
    source = _named_source(home, name, video) or (
        label_source(video) if video.is_dir() and not folder else None
    )
    if source is None:
        frames = {}
    elif video.is_dir():
        pictures = frames_in(video)
        annotations = annotate(pictures, source) if pictures else {}
        frames = {index: annotations[path] for index, path in enumerate(pictures) if path in annotations}
    else:
        frames = _by_frame_number(source)
    counts = _counts(home / name, video.suffix) or _counts(video.parent / name, video.suffix) or Counts()
    if counts.polyps is None and video.is_dir() and is_published_as_polyp_free(video):
        counts = Counts(polyps=0)
    if not frames and counts.polyps is None:
        raise RelookError(
            f"has no labels: expected {name}/, {name}.xml or {name}.json in {home}, or a row in {COUNTS_FILE}"
            if source is None
            else f"none of its frames is labelled in {source}"
        )
    return VideoLabels(frames, counts)


def frames_in(folder: Path) -> list[Path]:
    """A folder's frames in order; none if its pictures are not one row."""
    if frames := numbered_frames(folder):
        return list(frames.values())
    parts = {path: SUN_FRAME.fullmatch(path.stem) for path in list_images(folder)}
    order = {path: (found[1], int(found[2]), int(found[3])) for path, found in parts.items() if found}
    return sorted(order, key=order.__getitem__) if len(order) == len(parts) else []


def _named_source(home: Path, name: str, video: Path) -> Path | None:
    """Two sets of labels could differ, and so neither is chosen."""
    files = [path for suffix in (".xml", ".json") if (path := home / f"{name}{suffix}").is_file()]
    folders = (home / name, home / f"{name.removesuffix('_frames')}_annotations")
    exports = [export_in(path) for path in folders if path.is_dir() and path.resolve() != video.resolve()]
    sources = [*files, *filter(None, exports)]
    if len(sources) > 1:
        raise RelookError(f"has labels in both {sources[0]} and {sources[1]}; move one, or give --labels")
    return sources[0] if sources else None


def _by_frame_number(source: Path) -> dict[int, Annotation]:
    frames = {}
    for name, annotation in read_labels(source).items():
        # Roboflow ends each name with a hash.
        numbers = re.findall(r"\d+", stem_of(name).partition(".rf.")[0])
        if not numbers or int(numbers[-1]) in frames:
            raise RelookError(f"{source}: {name} does not end in a frame number of its own")
        frames[int(numbers[-1])] = annotation
    return frames


def _counts(stem: Path, suffix: str) -> Counts | None:
    """From the nearest truth.csv that lists the video, by its path from there or by its name alone."""
    stem = stem.absolute()
    for parent in stem.parents[:4]:
        if (path := parent / COUNTS_FILE).is_file():
            rows, relative = _read_counts(path, path.stat().st_mtime_ns), stem.relative_to(parent).as_posix()
            for name in (relative, relative + suffix, stem.name, stem.name + suffix):
                if name in rows:
                    return rows[name]
    return None


@lru_cache(maxsize=4)
def _read_counts(path: Path, _written_at: int) -> dict[str, Counts]:
    return read_counts(path)
