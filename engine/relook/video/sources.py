"""Open any kind of recording."""

from pathlib import Path

from relook.files import require_file
from relook.video.base import Video
from relook.video.pictures import open_frames


def open_video(source: str | Path, frame_rate: float | None = None) -> Video:
    """A video file, a DICOM file, or a folder of numbered frames. `frame_rate` is for rows of pictures."""
    path = Path(source)
    if path.is_dir():
        return open_frames(path, frame_rate)
    require_file(path)
    if is_dicom(path):
        from relook.video.dicom import open_dicom

        return open_dicom(path, frame_rate)
    from relook.video.file import VideoFile

    return VideoFile(path)


def is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"
