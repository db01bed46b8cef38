"""Turn PyAV's frames into Relook's: upright, at their displayed size, with times that only rise."""

from collections.abc import Collection, Iterable

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.plane import VideoPlane
from av.video.reformatter import ColorRange, VideoReformatter

from relook.arrays import Image
from relook.errors import RelookError
from relook.images import MAX_PIXELS
from relook.video.colour import ColourSpace, Matrix, Transfer
from relook.video.frame import YuvFrame, require_size

PLANAR_8_BIT = frozenset(f"yuv{j}{layout}p" for j in ("", "j") for layout in (420, 422, 444, 440, 411))
MATRICES = {  # by AVColorSpace; FCC and SMPTE 240M differ from their neighbours by under 2%
    **dict.fromkeys((1, 7), Matrix.BT709),
    **dict.fromkeys((4, 5, 6), Matrix.BT601),
    **dict.fromkeys((9, 10), Matrix.BT2020),
}
USUAL_RATE = 25
LONGEST_PAUSE = 3600.0  # seconds; a clock that leaps further ahead has wrapped round, or was set anew
PIXEL_LIMIT = {"max_pixels": str(MAX_PIXELS + 2**20)}  # decoders pad their frames
# FFmpeg would also play text as video, and follow playlists to other files and addresses.
CONTAINERS = (
    "mov,matroska,avi,mpegts,mpeg,mpegvideo,asf,mxf,flv,dv,nut,ogg,h264,hevc,m4v,mjpeg,yuv4mpegpipe,ivf"
)


def choose_stream(
    container: InputContainer, name: object, among: Collection[int] | None = None
) -> av.VideoStream:
    """Pick the video track as players do: the default one, or else the largest.

    Args:
        container: An open file, device or stream.
        name: Stands for it in errors.
        among: The ids of the tracks to choose from, if not all.
    """
    moving = [
        stream
        for stream in container.streams.video
        if not stream.disposition & Disposition.attached_pic and (among is None or stream.id in among)
    ]
    if not moving:
        raise RelookError(f"{name}: has no video track")
    stream = max(moving, key=lambda one: (bool(one.disposition & Disposition.default), _pixel_count(one)))
    if (codec := stream.codec_context) is None:
        raise RelookError(f"{name}: its video cannot be decoded")
    if codec.width:  # a stream that was joined between key frames does not know yet
        require_size(codec.width, codec.height, name)
    codec.options = dict(PIXEL_LIMIT)  # for a change in mid-stream
    return stream


def _pixel_count(stream: av.VideoStream) -> int:
    return codec.width * codec.height if (codec := stream.codec_context) else 0


def is_clock_reset(step: float) -> bool:
    """Whether a step between two timestamps, in seconds, is neither reordering nor a pause."""
    return not -1 <= step <= LONGEST_PAUSE


def plane_pixels(plane: VideoPlane) -> Image:
    """A view of a plane's bytes as height x width, without its rows' padding."""
    return np.asarray(memoryview(plane)).reshape(-1, plane.line_size)[: plane.height, : plane.width]


def colour_space_of(decoded: av.VideoFrame) -> ColourSpace:
    """Read a YUV frame's tags. Without a matrix, HDR is BT.2020, HD is BT.709 and the rest is BT.601."""
    is_hdr = decoded.color_trc in (Transfer.PQ, Transfer.HLG)
    is_hd = decoded.width >= 1280 or decoded.height > 576
    usual = Matrix.BT2020 if is_hdr else Matrix.BT709 if is_hd else Matrix.BT601
    return ColourSpace(
        matrix=MATRICES.get(decoded.colorspace, usual),
        full_range=decoded.color_range == ColorRange.JPEG or decoded.format.name.startswith("yuvj"),
        transfer=Transfer(decoded.color_trc) if is_hdr else Transfer.SDR,
    )


class FrameMaker:
    """Call it with each decoded frame of one stream, in order.

    Attributes:
        rate: The stream's nominal frames a second.
        count: The frames made so far.
        end: The end of the last frame, in seconds from the first.
        offset: The stream's clock at the first frame, in seconds.
        is_steady: Whether that clock has told every frame's time so far.
    """

    def __init__(self, stream: av.VideoStream, rate: float | None = None) -> None:
        """`rate` is for a stream that states none."""
        self.rate = rate or float(stream.guessed_rate or stream.average_rate or USUAL_RATE)
        self.count, self.end = 0, 0.0
        self.offset: float | None = None
        self.is_steady = True
        self._pixel_aspect = float(
            stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio or 1
        )
        self._is_avi = stream.container.format.name == "avi"
        self._reformatter = VideoReformatter()
        self._size: tuple[int, int] | None = None
        self._quarter_turns = 0
        self._time = -1 / self.rate
        self._has_sought = False

    def __call__(self, decoded: av.VideoFrame) -> YuvFrame:
        """Make the next frame. It shares the decoded frame's memory where it can."""
        if self._size is None:  # frames of another size are shown at the first one's, as players do
            self._quarter_turns = round(decoded.rotation / 90) % 4
            size = round(decoded.width * self._pixel_aspect), decoded.height
            self._size = size[::-1] if self._quarter_turns % 2 else size
        self._advance(self._stamp(decoded))
        self.count, self.end = self.count + 1, self._time + 1 / self.rate

        colour_space = colour_space_of(decoded)
        if decoded.format.is_rgb or decoded.format.has_palette:
            colour_space = colour_space._replace(matrix=Matrix.BT601, full_range=True)
            decoded = self._reformatter.reformat(decoded, format="yuv444p", dst_color_range="JPEG")
        elif decoded.format.name not in PLANAR_8_BIT:
            decoded = self._reformatter.reformat(decoded, format="yuv420p")
        planes: Iterable[Image] = map(plane_pixels, decoded.planes)
        if self._quarter_turns:
            planes = (np.ascontiguousarray(np.rot90(plane, self._quarter_turns)) for plane in planes)
        width, height = self._size
        return YuvFrame(
            index=self.count - 1,
            time=self._time,
            width=width,
            height=height,
            planes=tuple(planes),
            colour_space=colour_space,
        )

    def expect_seek(self) -> None:
        """Say that the next frame may come from anywhere in the stream."""
        self._time, self._has_sought = -1 / self.rate, True

    def _stamp(self, decoded: av.VideoFrame) -> float | None:
        if not self._is_avi:
            return decoded.time
        # AVI stores no presentation times, and FFmpeg's guesses are out of order around B-frames.
        return (
            float(decoded.dts * decoded.time_base) if decoded.dts is not None and decoded.time_base else None
        )

    def _advance(self, stamp: float | None) -> None:
        expected = self._time + 1 / self.rate
        has_sought, self._has_sought = self._has_sought, False
        if stamp is None:
            self._time, self.is_steady = expected, False
            return
        if self.offset is None:
            self.offset = stamp - expected
        elif not has_sought and is_clock_reset(stamp - self.offset - self._time):
            self.offset, self.is_steady = stamp - expected, False
        self._time = max(stamp - self.offset, self._time + 1e-4)
