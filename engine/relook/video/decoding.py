"""Turn PyAV's frames into Relook's: upright, at their displayed size, with times that only rise."""

from collections.abc import Iterable

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.plane import VideoPlane
from av.video.reformatter import VideoReformatter

from relook.arrays import Image
from relook.errors import RelookError
from relook.images import MAX_PIXELS
from relook.video.frame import Colours, YuvFrame, require_size

PLANAR_8_BIT = frozenset(f"yuv{j}{layout}p" for j in ("", "j") for layout in (420, 422, 444, 440, 411))
BT601 = (0.299, 0.114)  # also what FFmpeg assumes of a video that does not say
LUMA_WEIGHTS = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593), 10: (0.2627, 0.0593)}  # by AVColorSpace
LIMITED_RANGE, FULL_RANGE = 1, 2  # AVCOL_RANGE_MPEG and _JPEG
USUAL_RATE = 25
PIXEL_LIMIT = {"max_pixels": str(MAX_PIXELS + 2**20)}  # decoders pad their frames
# FFmpeg would also play text as video, and follow playlists to other files and addresses.
CONTAINERS = (
    "mov,matroska,avi,mpegts,mpeg,mpegvideo,asf,mxf,flv,dv,nut,ogg,h264,hevc,m4v,mjpeg,yuv4mpegpipe,ivf"
)


def choose_stream(container: InputContainer, name: object) -> av.VideoStream:
    moving = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    if not moving:
        raise RelookError(f"{name}: has no video track")
    if moving[0].codec_context is None:
        raise RelookError(f"{name}: its video cannot be decoded")
    if moving[0].codec_context.width:  # a stream that was joined between key frames does not know yet
        require_size(moving[0].codec_context.width, moving[0].codec_context.height, name)
    moving[0].codec_context.options = dict(PIXEL_LIMIT)  # for a change in mid-stream
    return moving[0]


def plane_pixels(plane: VideoPlane) -> Image:
    return np.asarray(memoryview(plane)).reshape(-1, plane.line_size)[: plane.height, : plane.width]


class FrameMaker:
    """Call with each decoded frame of one stream, in order."""

    def __init__(self, stream: av.VideoStream) -> None:
        self.rate = float(stream.guessed_rate or stream.average_rate or USUAL_RATE)
        self.count = 0
        self.end = 0.0  # of the last frame, in seconds from the first
        self._pixel_aspect = float(
            stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio or 1
        )
        self._is_avi = stream.container.format.name == "avi"
        self._reformatter = VideoReformatter()
        self._size: tuple[int, int] | None = None
        self._quarter_turns = 0
        self.offset: float | None = None  # the stream's clock at the first frame
        self.is_steady = True  # whether that clock has told every frame's time so far
        self._time = -1 / self.rate

    def __call__(self, decoded: av.VideoFrame) -> YuvFrame:
        if self._size is None:  # frames of another size are shown at the first one's, as players do
            self._quarter_turns = round(decoded.rotation / 90) % 4
            size = round(decoded.width * self._pixel_aspect), decoded.height
            self._size = size[::-1] if self._quarter_turns % 2 else size
        self._advance(self._stamp(decoded))
        self.count, self.end = self.count + 1, self._time + 1 / self.rate

        weights = LUMA_WEIGHTS.get(decoded.colorspace, BT601)
        full_range = decoded.color_range == FULL_RANGE or decoded.format.name.startswith("yuvj")
        if decoded.format.is_rgb or decoded.format.has_palette:
            weights, full_range = BT601, True
            decoded = self._reformatter.reformat(decoded, format="yuv444p", dst_color_range="JPEG")
        elif decoded.format.name not in PLANAR_8_BIT:
            decoded = self._reformatter.reformat(decoded, format="yuv420p")
        planes: Iterable[Image] = map(plane_pixels, decoded.planes)
        if self._quarter_turns:
            planes = (np.ascontiguousarray(np.rot90(plane, self._quarter_turns)) for plane in planes)
        return YuvFrame(self.count - 1, self._time, *self._size, tuple(planes), Colours(*weights, full_range))

    def jump(self) -> None:
        """The next frame comes from anywhere in the stream."""
        self._time = -1 / self.rate

    def _stamp(self, decoded: av.VideoFrame) -> float | None:
        if not self._is_avi:
            return decoded.time
        # AVI stores no presentation times, and FFmpeg's guesses are out of order around B-frames.
        return (
            float(decoded.dts * decoded.time_base) if decoded.dts is not None and decoded.time_base else None
        )

    def _advance(self, stamp: float | None) -> None:
        expected = self._time + 1 / self.rate
        if stamp is None:
            self._time, self.is_steady = expected, False
            return
        if self.offset is None or stamp - self.offset < self._time - 1:  # the start, or a clock reset
            self.offset, self.is_steady = stamp - expected, self.is_steady and self.offset is None
        self._time = max(stamp - self.offset, self._time + 1e-4)
