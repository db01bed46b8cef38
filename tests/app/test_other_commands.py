import json
import os
import subprocess
import sys

import cv2
import numpy as np
import onnx
import pytest

import relook as api
from clips import EXAMINING, HEALTHY, write_clip
from relook.images import write_image
from relook.perception.outlines import fill_outlines


@pytest.fixture
def stills(tmp_path, demo_frames):
    write_image(tmp_path / "in/polyp.png", demo_frames[EXAMINING])
    write_image(tmp_path / "in/healthy.JPG", demo_frames[HEALTHY])
    return tmp_path / "in"


def test_segment_writes_a_mask_for_each_picture(relook, stills, tmp_path):
    (stills / "broken.png").write_bytes(b"not a picture")
    (stills / ".DS_Store").write_bytes(b"stray")
    done = relook("segment", stills, "--out", tmp_path / "out", status=1)
    assert done.stderr.splitlines()[:-1] == [f"{stills / 'broken.png'}: not a readable picture"]
    polyp, healthy = (
        cv2.imread(str(tmp_path / f"out/{n}.png"), cv2.IMREAD_UNCHANGED) for n in ("polyp", "healthy")
    )
    assert (polyp.shape, np.unique(polyp).tolist(), healthy.any()) == ((720, 1280), [0, 255], False)
    assert np.array_equal(polyp, fill_outlines(api.segment(stills / "polyp.png"), 1280, 720))


def test_segment_does_not_overwrite_its_input(relook, stills):
    before = (stills / "polyp.png").read_bytes()
    assert "would be overwritten" in relook("segment", stills, "--out", stills, status=1).stderr
    assert (stills / "polyp.png").read_bytes() == before


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such model"),
        (b"", "empty"),
        (b"some text\n", "not a Relook model"),
        (b"PK\3\4", "not a Relook model"),
        (onnx.ModelProto(ir_version=9).SerializeToString(), "no Relook metadata"),
    ],
)
def test_what_is_no_model_gets_one_line(relook, stills, tmp_path, content, cause):
    model = tmp_path / "model.onnx"
    if content is not None:
        model.write_bytes(content)
    (line,) = relook("segment", stills, "--out", tmp_path, "--model", model, status=1).stderr.splitlines()
    assert line.startswith(f"{model}: ") and cause in line


def test_bench_reports_every_stage_and_the_decoding_ceiling(relook, tmp_path, demo_frames):
    clip = write_clip(tmp_path / "clip.mp4", demo_frames[EXAMINING : EXAMINING + 12])
    result = json.loads(relook("bench", clip, "--json").stdout)
    assert list(result["stages"]) == ["decode", "prepare", "infer", "outline", "findings"]
    assert all(0 < times["p50_ms"] <= times["p99_ms"] for times in result["stages"].values())
    assert result["source"]["frames"] == 12 and min(result["fps"], result["decode_fps"]) > 0


def test_the_synthetic_bench_needs_neither_pyav_nor_qt_nor_torch():
    script = """
import sys
sys.modules.update(av=None, PyQt6=None, torch=None)
from relook.video import synthetic
from relook_app.cli import main
synthetic.FRAMES = 25
sys.argv[1:] = "bench", "--synthetic"
main()
"""
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert "synthetic: 25 frames of 1920x1080" in printed and "End to end" in printed


def test_compile_writes_an_engine(relook, tmp_path):
    pytest.importorskip("tensorrt_rtx")
    relook("compile", "--model", "fast", "--out", tmp_path / "fast.engine")
    weights = len(api.load_model().content)
    assert 0.8 * weights < (tmp_path / "fast.engine").stat().st_size < 1.7 * weights  # FP32 would be twice


def test_doctor_covers_runtimes_devices_and_display(relook):
    printed = relook("doctor").stdout
    assert all(
        subject in printed for subject in ("tensorrt", "torch", "openvino", "capture devices", "display")
    )
    assert "passed the self-check" in printed


def test_openvino_held_to_avx2_runs_in_fp32(relook, stills, tmp_path):
    held = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    assert "fp32" in relook("segment", stills, "--out", tmp_path, "--runtime", "openvino", env=held).stderr
    assert cv2.imread(str(tmp_path / "polyp.png")).any()
