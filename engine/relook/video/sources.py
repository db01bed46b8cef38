"""Open any kind of recording."""

from pathlib import Path

from relook.files import require_file
from relook.video.base import Video
from relook.video.pictures import open_frames


def open_video(source: str | Path, frame_rate: float | None = None) -> Video:
    """Open a video file, a DICOM file, or a folder of frames.

    `frame_rate` times a recording that has no timing of its own, such as numbered frames or raw MJPEG.
    """
    path = Path(source)
    if path.is_dir():
        return open_frames(path, frame_rate)
    require_file(path)
    if is_dicom(path):
        from relook.video.dicom import open_dicom

        return open_dicom(path, frame_rate)
    from relook.video.file import VideoFile

    return VideoFile(path, rate=frame_rate)


def is_dicom(path: Path) -> bool:
    """Whether the file has DICOM's preamble, whatever its name."""
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"
