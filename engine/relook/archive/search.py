"""The recordings in a folder and below it."""

import logging
import os
import re
from pathlib import Path

from relook.images import list_images
from relook.report.folder import ANNOTATED, REPORTS
from relook.video.pictures import numbered_frames
from relook.video.sources import is_dicom

VIDEO_SUFFIX = re.compile(
    r"\.(mp4|m4v|mov|mkv|webm|avi|ts|mts|m2ts|m2t|mpg|mpeg|m2v|m2p|vob|wmv|asf|mxf|flv|dv|3gp"
    r"|h?264|h?265|hevc|mjpeg|mjpg|y4m|nut|ogv|dcm|dicom)",
    re.IGNORECASE,
)
FEWEST_FRAMES = 50  # below a named folder; fewer are more likely a procedure's photographs

log = logging.getLogger(__name__)


def recordings_in(folder: Path) -> list[Path]:
    """A folder that holds only numbered frames is itself the recording."""
    found: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=lambda error: found.append(Path(error.filename))):
        here = Path(parent)
        folders[:] = sorted(name for name in folders if name[0] not in ".$")
        is_output = (
            REPORTS[0] in names
            or here.name.startswith("earlier")
            or any(name.startswith(".partial-") for name in names)
        )
        paths = (
            here / name for name in sorted(names) if name[0] != "." and not (is_output and name == ANNOTATED)
        )
        if videos := [path for path in paths if _is_video(path)]:
            found.extend(videos)
        elif len(numbered_frames(here)) >= FEWEST_FRAMES:
            found.append(here)
        elif here != folder and len(list_images(here)) >= FEWEST_FRAMES:
            log.warning("%s: passed over, as its pictures' names differ in more than one number", here)
    return found or [folder]  # opening it tells whether it is a few frames, or nothing


def _is_video(path: Path) -> bool:
    """DICOM files are often named by a number alone."""
    if VIDEO_SUFFIX.fullmatch(path.suffix):
        return True
    unnamed = not path.suffix.strip(".0123456789") and path.name != "DICOMDIR"
    return unnamed and path.is_file() and os.access(path, os.R_OK) and is_dicom(path)
