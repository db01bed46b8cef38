"""Recordings that are slow, that stutter, or that end before their withdrawal."""

from fractions import Fraction

import cv2
import numpy as np
import pytest

import relook
from clips import EXAMINING, HEALTHY, write_clip
from relook.archive.jobs import Job, run_job
from relook.review.recording import Recording
from relook.storage.writer import Disk


@pytest.fixture(scope="module")
def views(demo_frames):
    """Gives that many frames of the wall or the polyp, from a hand that is not quite steady."""
    small = {
        name: cv2.resize(demo_frames[index], (640, 360), interpolation=cv2.INTER_AREA)
        for name, index in (("wall", HEALTHY), ("polyp", EXAMINING))
    }
    return lambda name, count: [np.roll(small[name], 4 * (step % 2), 0) for step in range(count)]


def analyse(runtime, clip, **settings):
    return run_job(Job(clip, clip.parent / "out", relook.Settings(**settings)), runtime, lambda share: None)


@pytest.mark.parametrize("rate", ["5/2", "2", "1", "1/2", "1/3", "1/10"])
def test_a_polyp_is_found_at_any_rate_and_the_report_says_what_was_not_checked(
    runtime, views, tmp_path, rate
):
    clip = write_clip(tmp_path / "slow.mp4", views("wall", 3) + views("polyp", 10) + views("wall", 3), rate)
    outcome = analyse(runtime, clip, withdrawal_from=0)
    assert [finding["status"] for finding in outcome.report["findings"]] == ["examined"]
    assert outcome.report["view_seconds"]["clear"] > 6 and not outcome.report["unseen_stretches_checked"]
    assert outcome.report["limits"][0] in (tmp_path / "out/report.html").read_text("utf-8")
    assert bool(outcome.faults) == (Fraction(rate) < 0.5)


@pytest.mark.parametrize("before", [0, 4])
def test_a_polyp_in_one_frame_of_a_slow_recording_is_found_and_not_examined(runtime, views, tmp_path, before):
    clip = write_clip(tmp_path / "v.mp4", views("wall", before) + views("polyp", 1) + views("wall", 4), "1/2")
    assert [f["status"] for f in analyse(runtime, clip, examined_after=1).report["findings"]] == ["missed"]


def test_the_real_polyp_of_a_slow_clip_is_outlined(shared_data):
    observations = list(relook.analyze(shared_data / "clips/val/polypgen-seq17.mp4", "fast"))
    assert sum(bool(seen.outlines) for seen in observations) >= 5


@pytest.mark.parametrize(
    ("repeats", "status"), [([7], "missed"), ([9], "missed"), ([7, 7], "missed"), ([15], "examined")]
)
def test_a_stutter_is_no_freeze(runtime, views, tmp_path, repeats, status):
    glimpse = views("polyp", 4)
    for count in repeats:
        glimpse += views("polyp", 1) * (count + 1) + views("polyp", 2)[1:]
    report = analyse(runtime, write_clip(tmp_path / "v.mp4", glimpse + views("wall", 20), 10)).report
    assert [finding["status"] for finding in report["findings"]] == [status]
    assert len(report["alerts"]) == (status == "missed")


def test_a_withdrawal_after_the_end_is_refused_everywhere(runtime, views, tmp_path):
    clip, late = write_clip(tmp_path / "v.mp4", views("wall", 10), 10), relook.Settings(withdrawal_from=1.5)
    assert analyse(runtime, clip, withdrawal_from=1.5).faults == [
        f"{clip}: its withdrawal starts at 1.5 s, after its end"
    ]
    assert not analyse(runtime, clip, withdrawal_from=0.5).faults
    with pytest.raises(relook.RelookError, match="after its end"):
        list(relook.analyze(clip, "fast", settings=late))
    with pytest.raises(relook.RelookError, match="after its end"):
        Recording.open(clip, lambda: runtime, late, tmp_path, Disk())
