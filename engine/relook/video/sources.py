"""Open any kind of recording."""

from pathlib import Path

from relook.files import require_file
from relook.video.base import Video
from relook.video.joined import JoinedVideo
from relook.video.pictures import open_frames


def open_video(source: str | Path | tuple[Path, ...], frame_rate: float | None = None) -> Video:
    """Open a video file, a DICOM file, a folder of frames, or the files of one split recording.

    `frame_rate` times a recording that has no timing of its own, such as numbered frames or raw MJPEG.
    """
    if isinstance(source, tuple) and len(source) > 1:
        return JoinedVideo(source, open_part=lambda path: open_video(path, frame_rate))
    path = source[0] if isinstance(source, tuple) else Path(source)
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
