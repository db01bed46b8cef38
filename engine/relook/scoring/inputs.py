"""The videos of a labelled data set: files, and publishers' folders of frames."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from relook.archive.search import MIN_FRAMES, is_video, walk
from relook.errors import RelookError
from relook.files import read_text
from relook.images import read_image
from relook.labels.annotations import Size
from relook.labels.layouts import MASK_FOLDER, NOT_FRAMES, is_published_as_polyp_free, label_source
from relook.labels.videos import SUN_FRAME, frames_in
from relook.report.folder import ANNOTATED
from relook.video.base import Video
from relook.video.frame import Frame, YuvFrame
from relook.video.pictures import PictureVideo
from relook.video.sources import open_video

SUN_RATE = 30.0
POLYPGEN_STILLS = re.compile(r"data_C\d")


class NamedVideo(NamedTuple):
    """A video file or a folder of frames."""

    path: Path
    name: str  # its path below the folder that was given, with no suffix; no two are alike
    labels: Path | None  # the folder of its labels, if they do not lie beside it


def name_videos(inputs: list[Path], labels: Path | None = None) -> list[NamedVideo]:
    """Each video among these files and below these folders, once.

    `labels` holds the labels in the same subfolders as the videos, or all together if no two share a name.
    """
    if labels and not labels.is_dir():
        raise RelookError(f"{labels}: no such folder")
    found: dict[Path, tuple[Path, Path]] = {}
    for given in inputs:
        paths = list(_videos_in(given, labels)) if given.is_dir() else [given]
        if not paths:
            raise RelookError(f"{given}: holds no video, nor a folder of numbered frames")
        for path in paths:
            relative = Path(path.absolute().name) if path == given else path.relative_to(given)
            name = relative if path.is_dir() else relative.with_suffix("")
            found.setdefault(path.resolve(), (path.absolute(), name))
    names = Counter(name for _, name in found.values())
    stems = Counter(name.name for _, name in found.values())
    videos = []
    for path, name in found.values():
        if labels and names[name] > 1:
            raise RelookError(
                f"{path}: another video has its name, so {labels} cannot tell their labels apart"
            )
        is_nested = labels and ((labels / name.parent).is_dir() or stems[name.name] > 1)
        home = labels and (labels / name.parent if is_nested else labels).absolute()
        videos.append(NamedVideo(path, name.as_posix() if names[name] == 1 else str(path), home))
    return videos


def _videos_in(folder: Path, labels: Path | None) -> Iterator[Path]:
    """A folder of masks is numbered like frames, but is no video. What cannot be read is listed too."""
    unreadable: list[Path] = []
    of_labels = {labels.resolve()} - {folder.resolve(), *folder.resolve().parents} if labels else set()
    for here, names in walk(folder, unreadable):
        kinds = (MASK_FOLDER, NOT_FRAMES, POLYPGEN_STILLS)
        is_named_so = here != folder and any(kind.fullmatch(here.name) for kind in kinds)
        if is_named_so or not of_labels.isdisjoint((here.resolve(), here.resolve().parent)):
            of_labels.add(here.resolve())
            continue
        files = (here / name for name in names if name[0] != "." and name != ANNOTATED)
        videos = [path for path in files if path.suffix not in (".xml", ".txt") and is_video(path)]
        of_labels |= {video.with_suffix("").resolve() for video in videos}
        yield from videos
        frames = frames_in(here)
        if frames and ((here == folder and not videos) or _is_a_video(here, len(frames))):
            yield here
    yield from unreadable


def _is_a_video(folder: Path, frames: int) -> bool:
    """A few pictures with no labels are more likely a procedure's photographs."""
    is_named = any(folder.with_name(folder.name + suffix).is_file() for suffix in (".xml", ".json"))
    return bool(
        frames >= MIN_FRAMES or is_named or is_published_as_polyp_free(folder) or label_source(folder)
    )


def open_labelled(source: Path, frame_rate: float | None) -> Video:
    """As `open_video`, but at the rate that SUN and REAL-Colon publish, unless one is given."""
    frames = frames_in(source) if source.is_dir() else []
    if frames and SUN_FRAME.fullmatch(frames[0].stem):
        rate = frame_rate or SUN_RATE
        times = [index / rate for index in range(len(frames))]
        return PictureVideo(source, times=times, rate=rate, read=lambda index: read_image(frames[index]))
    if frames and not frame_rate and (table := source.parent / "video_info.csv").is_file():
        rates = {
            row.get("unique_video_name"): row.get("fps")
            for row in csv.DictReader(read_text(table).splitlines())
        }
        if rate_text := rates.get(source.name.removesuffix("_frames")):
            if not re.fullmatch(r"[1-9]\d{0,2}(\.\d+)?", rate_text):
                raise RelookError(f"{table}: {rate_text!r} is not a frame rate")
            frame_rate = float(rate_text)
    return open_video(source, frame_rate)


def stored_size(frame: Frame) -> Size:
    """The size that annotation tools show, which is not the displayed one where pixels are not square."""
    height, width = frame.planes[0].shape if isinstance(frame, YuvFrame) else (frame.height, frame.width)
    return width, height


def share_done(video: Video, time: float) -> float:
    """How much of the video lies before this time; 0 if it does not state its length."""
    return min(time / video.stated_duration, 1) if video.stated_duration else 0
