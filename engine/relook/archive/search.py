"""Find the recordings in a folder and below it."""

import logging
import mimetypes
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from relook.images import IMAGE_SUFFIXES, list_images
from relook.report.folder import ANNOTATED, REPORTS
from relook.video.pictures import numbered_frames

VIDEO_SUFFIX = re.compile(
    r"\.(mp4|m4v|mov|qt|f4v|mkv|webm|avi|divx|ts|mts|m2ts|m2t|mod|tod|mpg|mpeg|mpe|mpv|m1v|m2v|m2p|vob|vro"
    r"|wmv|asf|mxf|flv|dv|3gp|3g2|h?264|h?265|hevc|mjpeg|mjpg|y4m|nut|ogv|dcm|dicom)",
    re.IGNORECASE,
)
# How a file of video starts, whatever it is called. FFmpeg's own probe would also take text and playlists.
VIDEO_START = re.compile(
    rb"""
      ....(ftyp(?!hei|mif1|avif|M4A)|moov|mdat)     # MP4 and QuickTime, less photographs and sound
    | \x1a\x45\xdf\xa3 | RIFF....AVI | FLV\x01      # Matroska, AVI and Flash
    | \0\0\x01[\xba\xb3]                            # MPEG program and elementary streams
    | (....)?G[\0-\x1f\x40-\x5f].{186}(....)?G.{187}(....)?G  # three packets of a transport stream
    | \x30\x26\xb2\x75 | \x06\x0e\x2b\x34           # ASF and MXF
    | .{128}DICM
    """,
    re.DOTALL | re.VERBOSE,
)
MIN_FRAMES = 50  # below a named folder; fewer are more likely a procedure's photographs

log = logging.getLogger(__name__)


def recordings_in(folder: Path) -> list[Path]:
    """Video files and folders of numbered frames. What cannot be read is listed too, to be reported."""
    found, photographs = list[Path](), list[Path]()
    for here, names in walk(folder, unreadable=found):
        is_output = (
            REPORTS[0] in names
            or here.name.startswith("earlier")
            or any(name.startswith(".partial-") for name in names)
        )
        paths = (here / name for name in names if name[0] != "." and not (is_output and name == ANNOTATED))
        found.extend(filter(is_video, paths))
        if (frames := len(numbered_frames(here))) >= MIN_FRAMES:
            found.append(here)
        elif frames > 1:
            photographs.append(here)
        elif (found or here != folder) and len(list_images(here)) >= MIN_FRAMES:
            log.warning("%s: its pictures are passed over, as no one number or time orders them", here)
    if found and photographs:
        log.warning(
            "Fewer than %d numbered pictures are taken for photographs, and passed over: in %s%s",
            MIN_FRAMES,
            photographs[0],
            f" and {len(photographs) - 1} more" * (len(photographs) > 1),
        )
    return found or [folder]  # opening it tells whether it is a few frames, or nothing


def walk(folder: Path, unreadable: list[Path]) -> Iterator[tuple[Path, list[str]]]:
    """Each folder with its files' names. Links are followed last, and only to folders not yet seen."""
    tops, seen = [folder], set(folder.resolve().parents)
    for top in tops:
        for parent, folders, names in os.walk(
            top, onerror=lambda error: unreadable.append(Path(error.filename))
        ):
            here = Path(parent)
            is_new = here.resolve() not in seen
            folders[:] = sorted(name for name in folders if is_new and name[0] not in ".$")
            tops.extend(here / name for name in folders if (here / name).is_symlink())
            if is_new:
                seen.add(here.resolve())
                yield here, sorted(names)


def is_video(path: Path) -> bool:
    """By its ending, or else by its content. A dead link with no ending may have led to a folder."""
    if VIDEO_SUFFIX.fullmatch(path.suffix):
        return True
    is_sound = (mimetypes.guess_type(path.name)[0] or "").startswith("audio/")
    if is_sound or path.suffix.lower() in IMAGE_SUFFIXES or path.name.upper() == "DICOMDIR":
        return False
    with suppress(OSError):
        if path.is_file():  # opening a pipe would wait for ever
            with path.open("rb") as file:
                return bool(VIDEO_START.match(file.read(400)))
        return not path.suffix and not path.exists()
    return False
