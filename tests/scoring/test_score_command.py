import csv
import json
import shutil

import cv2
import numpy as np
import pytest
from pycocotools.coco import COCO

import label_files as files
from clips import EXAMINING, HEALTHY, read_clip, write_clip
from relook.images import write_image
from relook.inference import Runtime
from relook.inference.model import load_model
from relook.labels.reader import read_labels
from relook.scoring.figures import summarise
from relook.scoring.jobs import ScoreJob, score_video
from relook.settings import Settings
from relook_assets import DEMO_CLIP

RATE, PAINT = 15, (215, 150, 215)
ODD_NAME = "=a<b>&"


class PaintFinder(Runtime):
    """Outlines just the painted disc, or nothing."""

    name, precision, device = "paint", "fp32", "CPU"

    def __init__(self, is_silent):
        super().__init__(load_model("fast"))
        self.is_silent = is_silent

    def infer(self, picture):
        painted = (np.abs(picture.astype(int) - PAINT).max(-1) < 25) & (not self.is_silent)
        return {"logits": np.where(painted, 12, -12).astype(np.float32)[None]}


@pytest.fixture(scope="module")
def demo():
    return [
        cv2.resize(frame, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        for frame in read_clip(DEMO_CLIP, every=2)
    ]


@pytest.fixture(scope="module")
def study(tmp_path_factory, demo):
    """A video with a polyp that has masks, a polyp-free one with a count, and one with no labels."""
    folder = tmp_path_factory.mktemp("study")
    (folder / "val").mkdir()
    frames = demo[EXAMINING * 5 // 2 :][:20]
    write_clip(folder / "val/polyp.mp4", frames, RATE)
    write_clip(folder / f"val/{ODD_NAME}.mp4", frames[:12], RATE)
    write_clip(folder / "val/unlabelled.mp4", frames[:3], RATE)
    size = frames[0].shape[1::-1]
    # The label lies where there is no polyp, so that any model has a miss to show.
    files.write_masks(folder / "val/polyp", [files.disc(size[0] // 2, 25, 9, size)] * 20, range(20))
    files.write(folder / "truth.csv", f"clip,polyps\nval/{ODD_NAME},0\n")
    return folder / "val"


@pytest.mark.parametrize("is_silent", [False, True])
def test_a_perfect_and_a_silent_network_through_the_whole_analysis(tmp_path, demo, is_silent):
    frames = [frame.copy() for frame in demo[HEALTHY:][:40]]
    width, height = size = frames[0].shape[1::-1]
    truth = [files.disc(width // 2 + index, height // 2, 30, size) * (5 <= index < 30) for index in range(40)]
    for frame, mask in zip(frames, truth, strict=True):
        frame[mask > 0] = PAINT
    files.write_cvat_video(tmp_path / "v.xml", truth, shape="polygon")
    job = ScoreJob(write_clip(tmp_path / "v.mp4", frames, RATE), "v", tmp_path, Settings())
    figures = summarise([score_video(job, PaintFinder(is_silent), lambda share: None).score])
    assert (figures["polyps"], figures["polyps_found"]) == (1, not is_silent)
    assert (figures["findings_too_many"], figures["false_alerts"]) == (0, 0)
    if is_silent:
        assert (figures["frame_sensitivity"], figures["frame_specificity"]) == (0, 1)
    else:  # the rules confirm an outline after 0.1 s, and draw a lost one a little longer
        assert figures["polyp_frames_hit"] >= 22
        assert figures["other_frames_outlined"] <= 5


def test_a_second_run_with_other_settings_needs_no_network(study, tmp_path, runtime, monkeypatch):
    def figures(out, settings):
        job = ScoreJob(study / "polyp.mp4", "polyp", tmp_path / out, settings)
        return summarise([score_video(job, runtime, lambda share: None).score])

    other = Settings("high", examined_after=0.5)
    figures("first", Settings())
    fresh = figures("second", other)
    with monkeypatch.context() as patch:
        patch.setattr(runtime, "infer", None)
        assert figures("first", other) == fresh
    (saved,) = (tmp_path / "first/features").iterdir()
    saved.write_bytes(saved.read_bytes()[:99])
    assert figures("first", other) == fresh


def test_two_models_side_by_side(relook, study, tmp_path):
    copy = shutil.copy(load_model("fast").path, tmp_path / "mine.onnx")
    out = tmp_path / "out"
    done = relook("score", study, "--out", out, "--model", "fast", "--model", copy, "--json", status=1)
    printed = json.loads(done.stdout)
    assert printed == json.loads((out / "score.json").read_text())
    assert "unlabelled.mp4: has no labels" in done.stderr
    assert list(printed["not_scored"]) == ["unlabelled"]
    first, second = printed["models"]
    assert first["total"] == second["total"]
    assert second["against_first"]["frame_sensitivity"]["difference"] == 0
    assert (first["total"]["polyps"], first["total"]["polyps_found"], first["total"]["frames"]) == (1, 0, 32)
    assert first["total"]["false_findings"] == first["total"]["findings"] >= 2

    rows = list(csv.DictReader((out / "score.csv").read_text("utf-8-sig").splitlines()))
    assert [row["video"] for row in rows if (row["model"], row["scope"]) == ("mine", "video")] == [
        f"'{ODD_NAME}",
        "polyp",
    ]
    page = (out / "score.html").read_text()
    assert page.count("data:image/jpeg") == 2 * (1 + first["total"]["findings"])
    assert "=a&lt;b&gt;&amp;" in page
    assert ODD_NAME not in page


def test_prelabels_score_perfectly_and_corrections_are_never_replaced(relook, study, tmp_path):
    video, labels, options = study / "polyp.mp4", tmp_path / "labels", ("--model", "fast")
    relook("prelabel", video, "--out", labels, *options)
    printed = json.loads(
        relook("score", video, "--labels", labels, "--out", tmp_path, "--json", *options).stdout
    )
    total = printed["total"]
    assert (total["frame_sensitivity"], total["false_findings"], total["other_frames_outlined"]) == (1, 0, 0)
    assert total["polyps_found"] == total["polyps"] == total["findings"] >= 1
    assert total["mean_dice"] > 0.97
    corrected = files.write(labels / "polyp.xml", (labels / "polyp.xml").read_text() + "\n").read_text()
    assert "would be overwritten" in relook("prelabel", video, "--out", labels, *options, status=1).stderr
    assert (labels / "polyp.xml").read_text() == corrected


def test_prelabels_of_stills_open_in_cocos_own_tools(relook, demo_frames, tmp_path):
    write_image(tmp_path / "stills/polyp.png", demo_frames[EXAMINING])
    write_image(tmp_path / "stills/wall.png", demo_frames[HEALTHY])
    relook("prelabel", tmp_path / "stills", "--out", tmp_path, "--format", "coco", "--model", "fast")
    coco = COCO(tmp_path / "stills.json")
    assert [image["file_name"] for image in coco.imgs.values()] == ["polyp.png", "wall.png"]
    (entry,) = coco.imgToAnns[1]
    (region,) = read_labels(tmp_path / "stills.json")["polyp.png"].regions
    assert region.box[:2] == pytest.approx(entry["bbox"][:2], abs=0.01)
    assert 8 <= len(region.polygons[0]) <= 32
