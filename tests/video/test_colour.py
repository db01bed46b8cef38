"""Whatever a video's colour space, the networks get the same picture."""

from contextlib import closing

import av
import cv2
import numpy as np
import pytest

from recorders import encoded
from relook.video.sources import open_video
from relook.video.writer import VideoWriter

BT709_TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])


def first_frame(path):
    with open_video(path) as video:
        return next(iter(video))


def difference(first, second):
    return np.abs(first.astype(int) - second).mean()


@pytest.mark.parametrize(
    ("size", "matrix", "tag"),
    [
        ((1280, 720), "ITU709", 2),
        ((1350, 1080), "ITU709", 2),
        ((960, 720), "ITU709", 2),
        ((720, 576), "ITU601", 2),
        ((1280, 720), "ITU601", 6),
    ],
)
def test_untagged_hd_is_bt709_and_a_tag_wins(tmp_path, size, matrix, tag):
    red = np.full((size[1], size[0], 3), (200, 70, 50), np.uint8)
    path = encoded("a.mkv", colours={"dst_colorspace": matrix}, colorspace=tag)(tmp_path, [red])
    assert first_frame(path).rgb()[9, 9] == pytest.approx(red[9, 9].astype(int), abs=3)


def pq(nits):
    power = (nits / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg(nits):
    """With BT.2100's own inverse display gamma, which works on luminance."""
    luminance = np.maximum(nits @ (0.2627, 0.678, 0.0593), 1e-6)[..., None] / 1000
    scene = nits / 1000 * luminance ** (-0.2 / 1.2)
    high = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-6)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), high)


def write_hdr(path, nits, curve):
    signal = np.rint(curve(nits @ BT709_TO_BT2020.T).clip(0, 1) * 65535).astype(np.uint16)
    with av.open(str(path), "w") as out:
        stream = out.add_stream("libx264", 25, {"crf": "8", "preset": "ultrafast"})
        codec = stream.codec_context
        codec.height, codec.width, codec.pix_fmt = *nits.shape[:2], "yuv420p10le"
        codec.colorspace, codec.color_primaries, codec.color_trc = 9, 9, {pq: 16, hlg: 18}[curve]
        frame = av.VideoFrame.from_ndarray(signal, "rgb48le").reformat(
            format="yuv420p10le", dst_colorspace="BT2020", dst_color_range="MPEG"
        )
        out.mux(stream.encode(frame) + stream.encode())
    return path


@pytest.mark.parametrize("curve", [pq, hlg])
def test_hdr_looks_like_its_standard_range_source(tmp_path, small_pictures, curve):
    picture = small_pictures[-1]
    frame = first_frame(write_hdr(tmp_path / "a.mp4", 203 * (picture / 255) ** 2.4, curve))
    assert difference(frame.rgb(), picture) < 4.5
    assert difference(frame.sampled(64, 36), cv2.resize(picture, (64, 36), interpolation=6)) < 4.5

    with closing(VideoWriter(tmp_path / "kept.ts", 25, live=True)) as writer:  # as a procedure is recorded
        writer.write_frame(frame)
    assert difference(first_frame(tmp_path / "kept.ts").rgb(), picture) < 5


@pytest.mark.parametrize("curve", [pq, hlg])
def test_light_above_reference_white_is_compressed_not_clipped(tmp_path, curve):
    steps = np.repeat([0.0, 50, 150, 203, 300, 1000], 16)
    nits = np.broadcast_to(steps[None, :, None], (64, len(steps), 3))
    greys = first_frame(write_hdr(tmp_path / "a.mp4", nits, curve)).rgb()[32, 8::16, 1].astype(int)
    assert greys[0] < 3 and greys[3] > 240 and greys[-1] == 255 and (np.diff(greys) > 0).all()
