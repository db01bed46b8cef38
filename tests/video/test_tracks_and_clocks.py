"""Recordings with several tracks, and streams whose track or clock changes on the way."""

import av
import cv2
import numpy as np
import pytest

from recorders import audio, encoded
from relook.review.cursor import Cursor
from relook.video.sources import open_video


def with_tracks(path, tracks):
    """Each track is its pictures, and whether it is the default."""
    with av.open(str(path), "w") as out:
        streams = [out.add_stream("libx264", 25, {"preset": "ultrafast"}) for _ in tracks]
        for stream, (pictures, is_default) in zip(streams, tracks, strict=True):
            stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
            stream.disposition = av.stream.Disposition.default.value * is_default
        for index in range(max(len(pictures) for pictures, _ in tracks)):
            for stream, (pictures, _) in zip(streams, tracks, strict=True):
                if index < len(pictures):
                    out.mux(stream.encode(av.VideoFrame.from_ndarray(pictures[index], "rgb24")))
                if index == len(pictures) - 1:
                    out.mux(stream.encode())
    return path


@pytest.mark.parametrize("main_first", [False, True])
@pytest.mark.parametrize(
    ("suffix", "has_default", "other_size"),
    [
        ("mkv", True, (96, 54)),
        ("mkv", True, (640, 360)),
        ("mkv", False, (96, 54)),
        ("mp4", True, (640, 360)),
        ("ts", False, (96, 54)),
    ],
)
def test_the_default_track_is_read_or_else_the_largest(
    tmp_path, small_pictures, suffix, has_default, other_size, main_first
):
    tracks = [
        ([cv2.resize(p, other_size) for p in small_pictures], False),
        (small_pictures[:20], has_default),
    ]
    with open_video(with_tracks(tmp_path / f"a.{suffix}", tracks[:: -1 if main_first else 1])) as video:
        assert [(frame.width, frame.height) for frame in video] == [(320, 180)] * 20
        assert not video.damage


def part(start=0, track=256, codec="libx264", name="part.ts", **more):
    muxing = {"mpegts_start_pid": str(track)} if name.endswith(".ts") else {}
    return encoded(name, codec, start=start, muxing=muxing, **more)


SPLICES = {
    "clock reset": [part(), part(), part()],
    "reset that looks like a wrap": [part(100), part()],
    "clock set far ahead": [part(), part(20_000)],
    "true wrap": [part(95_442), part(95_444)],
    "reset in a program stream": [part(s, codec="mpeg2video", name="part.vob") for s in (100, 0)],
    "another track": [part(), part(2, 300)],
    "another track and clock": [part(100), part(0, 300)],
    "another track, larger": [part(), part(2, 300, size=(640, 360))],
    "another track and codec, with sound": [part(first=audio), part(2, 300, "mpeg2video", first=audio)],
    "another track and back": [part(), part(2, 300), part(4)],
    "three tracks": [part(), part(0, 300), part(0, 400)],
}


def spliced(folder, writers, parts):
    path = folder / "joined"
    path.write_bytes(b"".join(write(folder, p).read_bytes() for write, p in zip(writers, parts, strict=True)))
    return path


@pytest.mark.parametrize("kind", SPLICES)
def test_a_spliced_stream_is_read_whole_and_sought_exactly(tmp_path, small_pictures, kind):
    writers = SPLICES[kind]
    parts = [small_pictures, [p[::-1] for p in small_pictures], [p[:, ::-1] for p in small_pictures]]
    path, length = spliced(tmp_path, writers, parts[: len(writers)]), 2 * len(writers)
    with open_video(path) as video:
        assert (video.stated_duration or 0) < length + 1
        frames = list(video)
        assert len(frames) == 25 * length and video.decoded_duration == pytest.approx(length, abs=0.3)
        assert not video.damage or kind == "true wrap"  # whose join looks like lost packets
    for index in (49, 50, len(frames) - 1):
        assert np.abs(frames[index].rgb().astype(int) - parts[index // 50][index % 50]).mean() < 4

    for index in (40, 60, len(frames) - 5):  # each in a video opened anew, as for an exported clip
        with open_video(path) as video:
            cursor = Cursor(video)
            cursor.go_to(frames[index].time)
            assert np.array_equal(cursor.frame.rgb(), frames[index].rgb())
            assert cursor.frame.time == pytest.approx(frames[index].time)


def test_a_track_that_ffmpeg_does_not_see_on_opening_is_followed(tmp_path, small_pictures):
    first, middle, last = (w(tmp_path, small_pictures).read_bytes() for w in (part(), part(2, 300), part(4)))
    padding = (b"\x47\x1f\xff\x10" + bytes(184)) * 40_000
    (tmp_path / "long.ts").write_bytes(first + padding + middle + padding + last)
    with open_video(tmp_path / "long.ts") as video:
        assert [frame.time for frame in video] == pytest.approx(np.arange(150) / 25, abs=0.15)


def test_another_codec_in_the_same_track_is_never_lost_in_silence(tmp_path, small_pictures):
    for codecs in (("libx264", "mpeg2video"), ("mpeg2video", "libx264"), ("libx264", "libx265")):
        with open_video(spliced(tmp_path, [part(codec=c) for c in codecs], [small_pictures] * 2)) as video:
            assert len(list(video)) == 100 or video.damage


def test_a_pause_keeps_its_length(tmp_path, small_pictures):
    with open_video(spliced(tmp_path, [part(), part(120)], [small_pictures] * 2)) as video:
        assert list(video)[50].time == pytest.approx(120, abs=0.1)


@pytest.mark.parametrize(("codec", "pix_fmt"), [("libx264", "yuv420p"), ("mjpeg", "yuvj420p")])
def test_a_streamed_matroska_file_is_whole_unless_it_is_cut(tmp_path, small_pictures, codec, pix_fmt):
    path = encoded("a.mkv", codec, pix_fmt, muxing={"live": "1"})(tmp_path, small_pictures)
    whole = path.read_bytes()
    for kept in (1, 0.99, 0.7, 0.41):
        path.write_bytes(whole[: round(kept * len(whole))])
        with open_video(path) as video:
            assert list(video) and video.stated_duration is None
            assert bool(video.damage) == (kept < 1)


def test_a_matroska_file_whose_recorder_died_is_incomplete(tmp_path, small_pictures):
    """It ends cleanly after a cluster, but its header was never finished."""
    with av.open(str(tmp_path / "a.mkv"), "w", container_options={"flush_packets": "1"}) as out:
        stream = out.add_stream("mpeg4", 25, {"g": "5"})
        stream.codec_context.width, stream.codec_context.height = 320, 180
        for picture in small_pictures:
            out.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        (tmp_path / "died.mkv").write_bytes((tmp_path / "a.mkv").read_bytes())
    with open_video(tmp_path / "died.mkv") as video:
        assert list(video) and "not written to its end" in video.damage[0]


@pytest.mark.parametrize(
    ("writer", "rate"),
    [
        (encoded("a.mjpeg", "mjpeg", "yuvj420p"), 10),
        (encoded("a.mjpg", "mjpeg", "yuvj420p", size=(1280, 720)), 10),
        (encoded("a.h265", "libx265", options={"x265-params": "log-level=none:vui-timing-info=0"}), 10),
        (encoded("a.h264"), 25),
        (encoded("a.avi", "mjpeg", "yuvj420p"), 25),
    ],
    ids=["raw MJPEG", "raw MJPEG in HD", "raw HEVC with no timing", "raw H.264", "MJPEG AVI"],
)
def test_a_given_frame_rate_times_only_what_has_no_timing(tmp_path, small_pictures, writer, rate):
    with open_video(writer(tmp_path, small_pictures[:10]), frame_rate=10) as video:
        assert [frame.time for frame in video] == pytest.approx(np.arange(10) / rate)
        assert not video.damage
