"""No command replaces a file that Relook did not write, and each can be run again."""

import cv2
import numpy as np
import PIL.Image
import pytest
from PIL.PngImagePlugin import PngInfo

from clips import EXAMINING, HEALTHY, write_clip
from relook import RelookError, Settings, load_model
from relook.archive.jobs import Job, run_job
from relook.images import write_image
from relook.inference.tensorrt_engines import compile_engine
from relook.masks import write_mask

MASK = np.eye(8, dtype=np.uint8) * 255


def test_segment_keeps_the_ground_truth(relook, tmp_path, demo_frames):
    for name in ("a", "b"):
        write_image(tmp_path / f"images/{name}.png", demo_frames[EXAMINING])
    write_image(truth := tmp_path / "masks/a.png", MASK)
    done = relook("segment", tmp_path / "images", "--out", tmp_path / "masks", status=1)
    assert f"{truth}: is not as Relook wrote it" in done.stderr
    assert np.array_equal(cv2.imread(str(truth), 0), MASK) and (tmp_path / "masks/b.png").exists()


def test_a_mask_is_replaced_until_someone_corrects_it(tmp_path):
    for mask in (MASK, MASK[::-1]):
        write_mask(path := tmp_path / "a.png", mask)
        assert np.array_equal(cv2.imread(str(path), cv2.IMREAD_UNCHANGED), mask)
    with PIL.Image.open(path) as corrected:  # by an editor that keeps the text entries
        entries = PngInfo()
        entries.add_text(*next(iter(corrected.text.items())))
        corrected.putpixel((3, 3), 255)
        corrected.save(path, pnginfo=entries)
    with pytest.raises(RelookError, match="would be overwritten"):
        write_mask(path, MASK)


def test_an_unmarked_mask_with_the_same_pixels_is_no_failure(tmp_path):
    write_image(path := tmp_path / "a.png", MASK)
    before = path.read_bytes()
    write_mask(path, MASK)
    assert path.read_bytes() == before


def engine(out):
    pytest.importorskip("tensorrt_rtx")
    compile_engine(load_model("fast"), out)


def sheet(out):
    from relook_train.error_sheet import ErrorSheet

    errors = ErrorSheet(out)
    errors.add("a", cv2.merge([MASK] * 3), MASK, MASK)
    errors.write()


def plot(out):
    from relook_train.sensitivity_plot import plot_sensitivity

    curve = [{"false_outlines": 0, "found": 1, "dice": 1}]
    plot_sensitivity({"curve": curve, "sensitivities": {}, "model": {"name": "a"}}, out)


@pytest.mark.parametrize("write", [engine, sheet, plot, lambda out: write_mask(out, MASK)])
def test_a_named_output_replaces_only_its_own_earlier_self(tmp_path, write):
    for _ in range(2):
        write(out := tmp_path / "out.png")
    out.write_text("mine")
    with pytest.raises(RelookError, match="would be overwritten"):
        write(out)
    assert out.read_text() == "mine"


@pytest.mark.parametrize("exporter", ["export_onnx", "export_program"])
def test_an_export_replaces_only_a_model(tmp_path, exporter):
    export = getattr(pytest.importorskip("relook_train.export"), exporter)
    (out := tmp_path / "last.ckpt").write_text("mine")
    with pytest.raises(RelookError, match="would be overwritten"):
        export(None, out)
    assert out.read_text() == "mine"


def test_a_video_put_beside_finished_reports_is_kept(tmp_path, runtime, demo_frames):
    write_clip(clip := tmp_path / "a.mp4", [cv2.resize(demo_frames[HEALTHY], (640, 360))] * 2, 6)
    run_job(Job(clip, out := tmp_path / "out", Settings()), runtime, lambda share: None)
    (out / "annotated.mp4").write_text("mine")
    run_job(Job(clip, out, Settings(), with_video=True), runtime, lambda share: None)
    assert (out / "earlier/annotated.mp4").read_text() == "mine"


def test_a_new_training_run_keeps_curves_that_are_not_its_own(tmp_path):
    fit = pytest.importorskip("relook_train.fit").fit
    from relook_train.recipe import read_recipe

    (tmp_path / "curves.csv").write_text("mine")
    with pytest.raises(RelookError, match="would be overwritten"):
        fit(read_recipe("fast"), tmp_path, tmp_path)
