import os
import re
import shutil
from itertools import islice

import cv2
import numpy as np
import pytest

import relook as api
from clips import EXAMINING, HEALTHY, read_clip, write_clip
from relook.archive.analysis import analyse_to_folder
from relook.storage.record import Source
from relook.storage.timeline import Timeline
from relook.video.file import VideoFile
from relook_assets import DEMO_CLIP

AWKWARD_NAME = "<b>&demo"


@pytest.fixture(scope="module")
def demo(tmp_path_factory, relook):
    folder = tmp_path_factory.mktemp("demo")
    clip = shutil.copy(DEMO_CLIP, folder / f"{AWKWARD_NAME}.mp4")
    done = relook("analyze", clip, "--out", folder, "--withdrawal-from", 0, "--video")
    assert (done.stdout, "Running fast on" in done.stderr) == ("", True)
    return folder / AWKWARD_NAME


@pytest.fixture
def short_clip(tmp_path, demo_frames):
    return write_clip(tmp_path / "short.mp4", demo_frames[HEALTHY : HEALTHY + 4])


def test_the_demo_gives_its_reports(demo, read_reports):
    report, frames = read_reports(demo)
    (alert,) = report["alerts"]
    assert [finding["status"] for finding in report["findings"]] == ["missed", "examined"]
    assert (alert["kind"], alert["finding"], alert["resolved_at"]) == ("missed_polyp", 1, None)
    assert alert["clock"] in range(1, 13)
    assert (report["format"], report["source"]["width"], report["source"]["frames"]) == (1, 1280, len(frames))
    assert report["withdrawal"]["clear_share"] > 0.95
    assert [frame["index"] for frame in frames] == list(range(len(frames)))

    # The Python API sees the same.
    for seen, line in zip(islice(api.analyze(DEMO_CLIP), 150), frames, strict=False):
        assert [[round(e, 1) for e in o.box] for o in seen.outlines] == [o["box"] for o in line["outlines"]]

    page = (demo / "report.html").read_text("utf-8")
    assert (
        page.index("Possible polyp 1, seen briefly")
        < page.index("Timeline")
        < page.index("Possible polyp 2, exam")
    )
    assert "not a certified medical device" in page
    assert "&lt;b&gt;&amp;demo.mp4" in page and AWKWARD_NAME not in page
    assert all(link.startswith(("data:", "#")) for link in re.findall('(?:src|href)="([^"]*)"', page))
    assert "missed" not in re.sub("<style>.*</style>|<[^>]*>", "", page, flags=re.DOTALL)

    annotated = read_clip(demo / "annotated.mp4", every=5)
    assert len(annotated) == -(-len(frames) // 5)
    cyan, amber = ((20, 200, 185), (110, 255, 255)), ((235, 170, 10), (255, 210, 70))
    after_alert = annotated[round(alert["raised_at"] * 6) + 1]
    assert cv2.inRange(annotated[EXAMINING], *cyan).any() and cv2.inRange(after_alert[:, 500:], *amber).any()
    assert annotated[HEALTHY][:600, :400].max() < 8, "the text panel is left out"


def test_without_a_withdrawal_the_report_says_that_stretches_were_not_checked(
    relook, short_clip, read_reports
):
    relook("analyze", short_clip, "--out", short_clip.parent)
    report, _ = read_reports(short_clip.parent / "short")
    assert (report["withdrawal_from"], report["unseen_stretches_checked"]) == (None, False)
    assert "were not checked" in (short_clip.parent / "short/report.html").read_text("utf-8")


def test_a_recording_of_nothing_does_not_read_as_no_polyp(relook, tmp_path):
    clip = write_clip(tmp_path / "black.mp4", [np.zeros((240, 320, 3), np.uint8)] * 5)
    assert "nothing could be inspected" in relook("analyze", clip, "--out", tmp_path).stderr
    assert "Nothing could be inspected" in (tmp_path / "black/report.html").read_text("utf-8")


def test_a_bad_file_stops_no_other_and_equal_stems_keep_apart(relook, short_clip, tmp_path):
    (tmp_path / "empty.mp4").touch()
    twin = shutil.copy(short_clip, tmp_path / "short.mov")
    inputs = tmp_path / "gone.mp4", tmp_path / "empty.mp4", short_clip, twin
    lines = relook("analyze", *inputs, "--out", tmp_path / "out", status=1).stderr.splitlines()
    assert {f"{inputs[0]}: no such file", f"{inputs[1]}: the file is empty"} <= set(lines)
    assert relook("analyze", inputs[0], "--out", tmp_path, status=1).stderr == f"{inputs[0]}: no such file\n"
    assert sorted(path.parent.name for path in tmp_path.glob("out/*/report.json")) == ["short", "short-2"]


def test_a_runtime_that_turns_to_nan_fails_and_leaves_no_report(runtime, short_clip, monkeypatch):
    monkeypatch.setattr(runtime, "infer", lambda _: {"logits": np.full((2, 64, 64), np.nan)})
    with VideoFile(short_clip) as video, pytest.raises(api.RelookError, match="not a number"):
        analyse_to_folder(video, api.Analyser(runtime), short_clip.parent / "out", Source("short"))
    assert not (short_clip.parent / "out").exists()


@pytest.mark.parametrize(
    "option", [("--withdrawal-from", "-1"), ("--withdrawal-from", "nan"), ("--runtime", "x")]
)
def test_a_wrong_call_exits_with_2(relook, short_clip, option):
    assert (
        "Invalid value" in relook("analyze", short_clip, "--out", short_clip.parent, *option, status=2).stderr
    )


def test_with_no_display_the_demo_is_analysed(relook, tmp_path, read_reports):
    headless = {k: v for k, v in os.environ.items() if "DISPLAY" not in k and k != "QT_QPA_PLATFORM"}
    relook(env=headless | {"XDG_CACHE_HOME": str(tmp_path)})
    assert len(read_reports(tmp_path / "relook/demo" / DEMO_CLIP.stem)[0]["findings"]) == 2
    assert "there is no display" in relook("replay", DEMO_CLIP, env=headless, status=1).stderr


def test_a_pause_in_the_recording_is_not_counted_as_inspection(runtime, demo_frames):
    analyser, timeline = api.Analyser(runtime), Timeline()
    for index, time in enumerate((0, 0.5, 1, 61, 61.5, 62)):
        timeline.add(analyser.observe(api.RgbFrame.of(demo_frames[index], time)))
    assert timeline.withdrawal(0) == (2, 1)
