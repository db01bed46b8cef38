"""Write frames as H.264, each at its own time."""

from fractions import Fraction
from pathlib import Path
from typing import IO

import av
import cv2
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange

from relook.arrays import Image
from relook.video.colour import ColourSpace, Transfer, yuv_planes
from relook.video.decoding import plane_pixels
from relook.video.demuxing import OWN_MARK
from relook.video.frame import Frame, YuvFrame

TICK = Fraction(1, 90000)
# Each frame reaches the file as it is encoded, and a reader can start anywhere.
LIVE_MUXING = {"flush_packets": "1", "mpegts_flags": "initial_discontinuity", "omit_video_pes_length": "0"}


class VideoWriter:
    """An MP4; or if `live`, an MPEG-TS. Later frames take the first one's size."""

    def __init__(self, target: Path | IO[bytes], rate: float, live: bool = False) -> None:
        file = f"file:{target}" if isinstance(target, Path) else target
        self._container = av.open(
            file, "w", "mpegts" if live else "mp4", container_options=LIVE_MUXING if live else {}
        )
        if live:
            self._container.metadata["service_provider"] = OWN_MARK
        options = {"crf": "21", "preset": "ultrafast", "g": str(round(rate))}
        options |= {"tune": "zerolatency"} if live else {}
        self._stream = self._container.add_stream("libx264", Fraction(rate).limit_denominator(1001), options)
        self._stream.time_base = self._stream.codec_context.time_base = TICK
        self._stream.codec_context.pix_fmt = "yuv420p"
        self._stream.codec_context.thread_type = "SLICE" if live else "AUTO"

    def write(self, picture: Image, time: float) -> None:
        """Append an RGB picture at this time, in seconds."""
        height, width = (side - side % 2 for side in picture.shape[:2])
        self._start(width, height, ColourSpace())
        self._encode(yuv_planes(picture[:height, :width]), time)

    def write_frame(self, frame: Frame) -> None:
        """Append a frame at its own time, without converting its colours where that can be avoided."""
        if isinstance(frame, YuvFrame):
            self._start(frame.width, frame.height, frame.colour_space)
            self._encode(frame.planes, frame.time)
        else:
            self.write(frame.rgb(), frame.time)

    def close(self) -> None:
        """Write the frames that the encoder still holds, and finish the file."""
        with self._container:
            if self._stream.codec_context.is_open:
                self._container.mux(self._stream.encode())

    def _start(self, width: int, height: int, colour_space: ColourSpace) -> None:
        if not (codec := self._stream.codec_context).is_open:
            codec.width, codec.height = width - width % 2, height - height % 2  # as 4:2:0 needs
            codec.colorspace, codec.color_trc = colour_space.matrix, colour_space.transfer
            codec.color_range = ColorRange.JPEG if colour_space.full_range else ColorRange.MPEG
            if colour_space.transfer is not Transfer.SDR:
                codec.color_primaries = ColorPrimaries.BT2020

    def _encode(self, planes: tuple[Image, ...], time: float) -> None:
        frame = av.VideoFrame(self._stream.codec_context.width, self._stream.codec_context.height, "yuv420p")
        for source, target in zip(planes, map(plane_pixels, frame.planes), strict=True):
            np.copyto(
                target, source if source.shape == target.shape else cv2.resize(source, target.shape[::-1])
            )
        frame.pts, frame.time_base = round(time / TICK), TICK
        self._container.mux(self._stream.encode(frame))
