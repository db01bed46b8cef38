import re
from fractions import Fraction

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clips import EXAMINING, write_clip
from relook import RelookError
from relook.video.damage import lost_spans
from relook.video.file import VideoFile


@pytest.fixture(scope="module")
def pictures(demo_frames):
    return [
        cv2.resize(frame, (320, 180), interpolation=cv2.INTER_AREA)
        for frame in demo_frames[EXAMINING - 20 :][:30]
    ]


def frames_of(path):
    with VideoFile(path) as video:
        return list(video)


def difference(first, second):
    return np.abs(first.astype(int) - second).mean()


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt"),
    [
        ("a: ünï cöde.MP4", "libx264", "yuv420p"),
        ("late-start.ts", "libx264", "yuv420p"),
        ("b-frames.avi", "libx264", "yuv420p"),
        ("raw.h264", "libx264", "yuv420p"),
        ("ten-bit.mkv", "libx264", "yuv422p10le"),
        ("full-range.avi", "mjpeg", "yuvj422p"),
        ("rgb.mov", "png", "rgb24"),
    ],
)
def test_formats_give_the_same_pictures_and_times(tmp_path, pictures, name, codec, pix_fmt):
    frames = frames_of(write_clip(tmp_path / name, pictures, 25, codec, pix_fmt))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(30) / 25, abs=1e-3)
    assert difference(frames[20].rgb(), pictures[20]) < 2.5


def test_colours_follow_the_videos_tag(tmp_path, pictures):
    import av

    path = write_clip(
        tmp_path / "hd.mp4", pictures, prepare=lambda s: setattr(s.codec_context, "colorspace", 1)
    )
    with av.open(str(path)) as container:
        decoded = next(container.decode(video=0))
    as_709, as_601 = (decoded.to_ndarray(format="rgb24", src_colorspace=s) for s in ("itu709", "itu601"))
    ours = frames_of(path)[0].rgb()
    assert difference(ours, as_709) < 0.6 * difference(ours, as_601)


def test_frames_have_their_displayed_size(tmp_path, pictures):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    wide = frames_of(
        write_clip(tmp_path / "wide.mp4", [cv2.resize(p, (240, 180)) for p in pictures], prepare=widen)
    )
    turned = frames_of(
        write_clip(tmp_path / "turned.mp4", pictures, prepare=lambda s: s.set_display_rotation(90))
    )
    assert difference(wide[0].rgb(), pictures[0]) < 3
    assert difference(turned[0].rgb(), np.rot90(pictures[0])) < 3


def test_a_combed_frame_is_scaled_from_one_field(tmp_path, demo_frames):
    screen = demo_frames[EXAMINING]
    combed = screen.copy()
    combed[1::2] = np.roll(screen, 40, axis=1)[1::2]
    frames = frames_of(write_clip(tmp_path / "combed.mp4", [screen, combed]))
    clean, deinterlaced = (frame.part((0, 0, 1280, 720), 288, 288).mean(2) for frame in frames)
    assert difference(clean, deinterlaced) < 0.4 * difference(
        clean, cv2.resize(combed, (288, 288), interpolation=3).mean(2)
    )


@pytest.mark.parametrize("container", ["mp4", "mkv", "avi"])
def test_a_cut_recording_is_read_as_far_as_it_goes_and_says_so(tmp_path, pictures, container):
    whole = write_clip(tmp_path / f"whole.{container}", pictures * 3, movflags="faststart")
    cut = tmp_path / f"cut.{container}"
    cut.write_bytes(whole.read_bytes()[: whole.stat().st_size // 2])
    with VideoFile(whole) as intact, VideoFile(cut) as damaged:
        assert (len(list(intact)), intact.damage) == (90, [])
        assert 30 < len(list(damaged)) < 60
        assert re.search("to its end at 3.0 s|of its 3.0 s are missing", damaged.damage[-1])


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "libx264"), ("a.ts", "libx264"), ("a.mpg", "mpeg2video"), ("a.wmv", "wmv2")]
)
def test_a_hole_is_named_and_what_follows_it_is_read(tmp_path, pictures, name, codec):
    grain = np.random.default_rng(0).integers(0, 24, (180, *pictures[0].shape), np.uint8)
    path = write_clip(tmp_path / name, list(map(cv2.add, pictures * 6, grain)), codec=codec)
    content = bytearray(path.read_bytes())
    third = len(content) // 3
    content[third : 2 * third] = bytes(third)
    path.write_bytes(content)
    with VideoFile(path) as video:
        times = np.array([frame.time for frame in video])
    hole, (damage,) = np.diff(times).argmax(), video.damage
    assert times[-1] > 5.8 and times[hole + 1] - times[hole] > 1
    assert list(map(float, re.findall(r"[\d.]+", damage))) == pytest.approx(times[hole : hole + 2], abs=0.4)


@given(st.lists(st.floats(0, 60)), st.lists(st.tuples(st.floats(0, 60), st.floats(0, 9))))
def test_lost_spans_cover_every_fault_and_each_holds_one(faults, gaps):
    spans = lost_spans(faults, [(start, start + length) for start, length in gaps])
    holds = np.array([[start <= fault <= end for fault in faults] for start, end in spans], ndmin=2)
    assert (holds.sum(0) == 1).all() and all(row.any() for row in holds[: len(spans)])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        (b"", "empty"),
        (b"Notes on the procedure.\n" * 200, "not a video"),
        (b"ffconcat version 1.0\nfile other.mp4\n", "not a video"),
        (cv2.imencode(".png", np.zeros((64, 64), np.uint8))[1].tobytes(), "not a video"),
    ],
    ids=["missing", "empty", "text", "playlist", "picture"],
)
@pytest.mark.parametrize("name", ["input.mp4", "input.txt"])
def test_what_is_no_video_is_named_with_its_cause(tmp_path, pictures, name, content, cause):
    write_clip(tmp_path / "other.mp4", pictures[:2])
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(RelookError, match=f"{name}: .*{cause}"):
        frames_of(tmp_path / name)


def test_damage_is_not_left_to_a_gpu_that_would_conceal_it(tmp_path, demo_frames, monkeypatch):
    import av

    from relook.inference import nvidia

    path = write_clip(tmp_path / "hd.mp4", demo_frames[:12])
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 400] = bytes(400)
    path.write_bytes(content)
    accelerators, real_open = [], av.open
    monkeypatch.setattr(nvidia, "has_driver", lambda: True)
    monkeypatch.setattr(
        av, "open", lambda *a, **k: accelerators.append(k.get("hwaccel")) or real_open(*a, **k)
    )
    with VideoFile(path) as video:
        assert list(video) and "damaged frames" in video.damage[0]
    assert accelerators and not any(accelerators)


def test_one_corrupt_timestamp_shifts_no_other_frame(tmp_path, pictures):
    import av

    with (
        av.open(str(write_clip(tmp_path / "a.mkv", pictures, 25))) as whole,
        av.open(str(tmp_path / "b.mkv"), "w") as out,
    ):
        stream = out.add_stream_from_template(whole.streams.video[0])
        for index, packet in enumerate(packet for packet in whole.demux() if packet.size):
            packet.pts, packet.stream = packet.pts + 20_000 * (index == 9), stream
            out.mux(packet)
    assert [f.time for f in frames_of(tmp_path / "b.mkv")] == pytest.approx(np.arange(30) / 25, abs=1e-3)
