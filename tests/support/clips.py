"""Reading and writing real video files, with PyAV alone."""

from fractions import Fraction

import numpy as np

# Indices into the `demo_frames` fixture.
HEALTHY, EXAMINING = 3, 62


def read_clip(path, every=1):
    import av

    with av.open(str(path)) as container:
        frames = enumerate(container.decode(video=0))
        return [frame.to_ndarray(format="rgb24") for index, frame in frames if index % every == 0]


def write_clip(path, pictures, rate=30, codec="libx264", pix_fmt="yuv420p", prepare=None, **options):
    import av

    with av.open(f"file:{path}", "w", container_options=options) as container:
        quality = {"crf": "16", "preset": "superfast"} if codec == "libx264" else {}
        stream = container.add_stream(codec, Fraction(rate), quality)
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        stream.codec_context.pix_fmt, stream.codec_context.bit_rate = pix_fmt, 0 if quality else 20_000_000
        if prepare:
            prepare(stream)
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")))
        container.mux(stream.encode())
    return path
