"""A procedure that the recorder split into files is one procedure, and two patients are never joined."""

import csv
import shutil
import time
from itertools import islice

import cv2
import numpy as np
import pytest

from recorders import encoded
from relook import RelookError, Settings
from relook.archive.manifest import read_manifest
from relook.joining import continues, group_parts, parts_from
from relook.review.cursor import Cursor
from relook.review.recording import Recording
from relook.storage.writer import Disk
from relook.video.sources import open_video
from relook_assets import DEMO_CLIP

CUT = 310  # while the demo's polyp is being examined


@pytest.fixture(scope="module")
def pictures():
    with open_video(DEMO_CLIP) as video:
        return [frame.part((0, 0, frame.width, frame.height), 480, 270) for frame in islice(video, CUT + 60)]


def write(folder, parts):
    return [encoded(name)(folder, pictures) for name, pictures in parts.items()]


@pytest.fixture(scope="module")
def split(tmp_path_factory, pictures):
    """Three parts of one procedure, numbered past 9, and then the next patient's."""
    parts = {
        "VID_9.mp4": pictures[CUT - 50 : CUT],
        "VID_10.mp4": pictures[CUT : CUT + 25],
        "VID_11.mp4": pictures[CUT + 25 : CUT + 50],
        "VID_12.mp4": pictures[10:35],
    }
    return write(tmp_path_factory.mktemp("split"), parts)


def rows_of(folder):
    return list(csv.DictReader((folder / "inputs.csv").read_text("utf-8-sig").splitlines()))


def test_parts_get_one_report_and_each_file_a_row(split, tmp_path, relook, read_reports):
    relook("analyze", split[0].parent, "--out", tmp_path, "--model", "fast", "--video")
    report, frames = read_reports(tmp_path / "VID_9")
    assert sorted(path.name for path in tmp_path.iterdir() if path.is_dir()) == ["VID_12", "VID_9"]
    assert report["source"]["parts"] == [
        {"name": path.name, "from": start} for path, start in zip(split, (0, 2, 3), strict=False)
    ]
    assert [(f["index"], f["time"]) for f in frames] == [(index, index / 25) for index in range(100)]
    assert len(report["findings"]) == 1 and not report["alerts"]
    assert "VID_11.mp4" in (tmp_path / "VID_9/report.html").read_text()
    rows = {row["path"]: (row["name"], row["result"], row["findings"]) for row in rows_of(tmp_path)}
    assert [rows[str(path)] for path in split[:3]] == [("VID_9", "analysed", n) for n in ("1", "", "")]

    relook("analyze", *split[:2], "--out", tmp_path, "--model", "fast", "--no-join")
    assert [(row["name"], row["duration"]) for row in rows_of(tmp_path)] == [
        ("VID_9", "2.0"),
        ("VID_10", "1.0"),
    ]


def test_a_manifest_joins_only_within_a_code_and_shows_no_name(split, tmp_path, relook):
    manifest = tmp_path / "study.csv"
    manifest.write_text(f"path,code\n{split[0]},A\n{split[1]},A\n{split[2]},B\n")
    relook("analyze", "--manifest", manifest, "--out", tmp_path / "out", "--model", "fast")
    assert [(r["name"], r["duration"]) for r in rows_of(tmp_path / "out")] == [
        ("A", "3.0"),
        ("A", ""),
        ("B", "1.0"),
    ]
    assert not any(b"VID_" in path.read_bytes() for path in (tmp_path / "out").rglob("*.*"))

    manifest.write_text(f"path,code\n{split[2]},A\n{split[3]},A\n")
    with pytest.raises(RelookError, match="given twice"):
        read_manifest(manifest)


def test_replay_goes_on_through_the_parts(split, runtime, monkeypatch):
    monkeypatch.setattr(runtime, "close", lambda: None)
    recording = Recording.open(split[0], lambda: runtime, Settings(), split[0].parent / "reviews", Disk())
    while not recording.analysis.is_done:
        time.sleep(0.02)
    assert recording.review.record.timeline.end == pytest.approx(4)
    recording.close()
    assert parts_from(split[1]) == tuple(split[1:3])
    with pytest.raises(RelookError, match="no such file"):
        Recording.open(split[0].parent / "gone/a.mp4", lambda: runtime, Settings(), split[0].parent, Disk())


def test_joined_parts_are_sought_exactly(split):
    with open_video(tuple(split[:3])) as video:
        frames = list(video)
    with open_video(tuple(split[:3])) as video:
        cursor = Cursor(video)
        for frame in (frames[index] for index in (99, 10, 75, 49, 74, 50)):
            cursor.go_to(frame.time)
            assert cursor.frame.time == pytest.approx(frame.time)
            assert np.array_equal(cursor.frame.rgb(), frame.rgb())


def test_damage_in_a_later_part_is_reported(tmp_path, pictures):
    paths = write(tmp_path, {"a1.mkv": pictures[:25], "a2.mkv": pictures[25:100]})
    paths[1].write_bytes(paths[1].read_bytes()[: paths[1].stat().st_size * 2 // 3])
    with open_video(*group_parts(paths)) as video:
        assert len(list(video)) > 50 and video.damage[0].startswith("in part 2")


@pytest.mark.parametrize(
    ("first", "second", "joined"),
    [
        ("00001.mp4", "00002.mp4", True),
        ("case 7 part 1.mp4", "case 7 part 2.mp4", True),
        ("VID0001.mp4", "VID0001_01.mp4", True),
        ("exam.mp4", "exam (2).mp4", True),
        ("20240301_101559.mp4", "20240301_101601.mp4", True),
        ("20240301_101559.mp4", "20240301_104601.mp4", False),
        ("VID_1.mp4", "VID_3.mp4", False),
        ("VID_2.mp4", "VID_1.mp4", False),
        ("VID1.mp4", "VID11.mp4", False),
        ("P1_1.mp4", "P2_2.mp4", False),
        ("roe_1.mp4", "doe_2.mp4", False),
        ("a/VID_1.mp4", "b/VID_2.mp4", False),
    ],
)
def test_names_must_be_in_sequence(split, tmp_path, first, second, joined):
    for source, name in zip(split, (first, second), strict=False):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(source, tmp_path / name)
    assert continues(tmp_path / first, tmp_path / second) == joined


def with_overlays(pictures, inset):
    covered = [picture.copy() for picture in pictures]
    for picture in covered:
        picture[150:240, 230:330] = inset[90:180, 260:360]
        for row in range(40, 150, 22):
            cv2.putText(picture, "ROOM 2 SCOPE 190", (215, row), 0, 0.7, (255, 255, 255), 2)
    return covered


def noisy(picture, seed):
    return [
        cv2.add(picture, grain)
        for grain in np.random.default_rng(seed).integers(0, 9, (30, *picture.shape), "u1")
    ]


ROOM = np.kron(np.random.default_rng(0).integers(0, 256, (9, 32, 3), "u1"), np.ones((30, 30, 1), "u1"))
CUTS = {
    "another place": lambda p: (p[:30], p[CUT : CUT + 30]),
    "the same clip again": lambda p: (p[CUT : CUT + 60],) * 2,
    "the same overlays": lambda p: (with_overlays(p[:30], p[CUT]), with_overlays(p[CUT : CUT + 30], p[CUT])),
    "a picture left frozen": lambda p: (p[CUT - 30 : CUT] + [p[CUT]] * 30, [p[CUT]] * 5 + p[:30]),
    "a scope that lies still": lambda p: (noisy(p[CUT], 1), noisy(p[CUT], 2)),
    "black": lambda p: (p[:30] + [0 * p[0]] * 3, [0 * p[0]] * 3 + p[30:60]),
    "the room": lambda p: tuple([ROOM[:, x : x + 480] for x in range(at, at + 90, 3)] for at in (0, 90)),
    "another size": lambda p: (p[:30], [cv2.resize(one, (640, 360)) for one in p[30:60]]),
}


@pytest.mark.parametrize("cut", CUTS)
def test_files_stay_apart_unless_the_moving_wall_continues(tmp_path, pictures, cut):
    before, after = CUTS[cut](pictures)
    assert not continues(*write(tmp_path, {"VID_1.mp4": before, "VID_2.mp4": after}))


@pytest.mark.parametrize("suffix", ["mp4", "ts", "avi", "h264"])
def test_any_format_is_joined_even_under_overlays(tmp_path, pictures, suffix):
    covered = with_overlays(pictures[:90], pictures[CUT])
    assert continues(*write(tmp_path, {f"a_1.{suffix}": covered[:60], f"a_2.{suffix}": covered[60:]}))


def test_an_unreadable_file_joins_nothing(split, tmp_path):
    shutil.copy(split[0], tmp_path / "a1.mp4")
    (tmp_path / "a2.mp4").write_bytes(b"no video")
    assert len(group_parts(tmp_path.iterdir())) == 2
