"""Writes the clip, small enough to ship in the package."""

from collections.abc import Iterable
from pathlib import Path

import av
from av.video.reformatter import ColorRange, Colorspace

from .maths import Image
from .screen import HEIGHT, WIDTH

FPS = 30
X264 = {
    "preset": "slow",
    "crf": "19",
    "maxrate": "1220k",  # with the buffer, holds the clip under 2.5 MB
    "bufsize": "1200k",
    "threads": "1",  # threads make a capped rate differ from run to run
    "x264-params": "keyint=120:aq-mode=3:deblock=-1,-1:colorprim=bt709:transfer=bt709:colormatrix=bt709",
}


def write_clip(path: Path, screens: Iterable[Image]) -> None:
    """Encode RGB frames as H.264 in an MP4, tagged as BT.709."""
    with av.open(str(path), "w", options={"movflags": "+faststart"}) as container:
        stream = container.add_stream("libx264", FPS, X264)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = WIDTH, HEIGHT, "yuv420p"
        for screen in screens:
            frame = av.VideoFrame.from_ndarray(screen, "rgb24").reformat(
                format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG
            )
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
