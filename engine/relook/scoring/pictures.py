"""Pictures of a video's misses and false findings."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from relook.arrays import Floats
from relook.labels.annotations import Annotation, union
from relook.labels.videos import VideoLabels
from relook.perception.field import FieldOfView
from relook.perception.thumbnail import Thumbnail
from relook.scoring.inputs import stored_size
from relook.scoring.results import FindingResult, Picture, PolypResult, Shot, Verdict, VideoScore
from relook.video.base import Video
from relook.video.frame import Frame

LONGEST_SIDE, QUALITY = 384, 78  # about 12 kB each, so that a page with thousands still opens
SEEK_BEYOND = 5.0  # seconds; a nearer frame is reached sooner by decoding on


def add_pictures(score: VideoScore, video: Video, labels: VideoLabels) -> None:
    """Give a picture to each polyp that was missed in some frame, and to each finding that went wrong."""
    alerted = {alert.finding for alert in score.alerts if alert.is_false}
    findings = [one for one in score.findings if one.verdict is not Verdict.RIGHT or one.id in alerted]
    subjects: list[PolypResult | FindingResult] = [*score.polyps, *findings]
    shots = sorted(((one.shot, one) for one in subjects if one.shot), key=lambda pair: pair[0].time)
    frames: Iterator[Frame] = iter(())
    frame = None
    for shot, subject in shots:
        if frame is None or (shot.time - frame.time > SEEK_BEYOND and video.has_steady_clock):
            frames = video.frames_around(shot.time)
            frame = next(frames, None)
        while frame and frame.time < shot.time - 1e-5:
            frame = next(frames, None)
        if frame:
            subject.picture = _picture(frame, shot, labels.frames.get(shot.index, Annotation()))


def _picture(frame: Frame, shot: Shot, annotation: Annotation) -> Picture:
    # A report's thumbnail shows only tissue, and covers any lettering on it.
    jpeg = Thumbnail(shot.field, frame.time, frame.part).jpeg()
    pixels = np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR))
    scale = min(LONGEST_SIDE / max(pixels.shape), 1)
    pixels = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    size = frame.width, frame.height
    truth = union([one.mask for one in annotation.instances(size, stored=stored_size(frame))], size)
    edges = cv2.findContours(truth, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return Picture(
        jpeg=cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])[1].tobytes(),
        index=shot.index,
        time=shot.time,
        truth=_path((cv2.approxPolyDP(edge, 1, True).reshape(-1, 2) for edge in edges), shot.field),
        outlines=_path((one.points for one in shot.outlines), shot.field),
    )


def _path(polygons: Iterable[Floats], field: FieldOfView) -> str:
    hundredths = ((polygon - field.origin) / field.size * 100 for polygon in polygons)
    return "".join("M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in points) + "Z" for points in hundredths)
