import dataclasses
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from relook import load_model, open_runtime
from relook.inference import cache
from relook.inference.base import WrongAnswerError, self_check
from relook.inference.failover import RuntimeSpec
from relook.inference.openvino import OpenVinoRuntime
from runtime_fixtures import noise_picture, relative_error

pytest_plugins = ["runtime_fixtures"]


@pytest.mark.parametrize("checksum_fits", [False, True], ids=["corrupt", "stale"])
def test_a_bad_cache_entry_is_built_again(onnx_model, runtime_cache, checksum_fits):
    expected = OpenVinoRuntime(onnx_model, 1).infer(noise_picture(onnx_model))
    (entry,) = runtime_cache.glob("*.blob")
    (cache.write_entry if checksum_fits else type(entry).write_bytes)(entry, b"from elsewhere")
    for _ in ("rebuilt", "cached"):
        assert relative_error(OpenVinoRuntime(onnx_model, 1).infer(noise_picture(onnx_model)), expected) == 0
        assert entry.stat().st_size > 10**6


def test_a_runtime_that_turns_to_nan_is_replaced_visibly(monkeypatch, caplog):
    runtime = RuntimeSpec("fast", "openvino").open(1)
    picture = runtime.model.self_check[0].picture
    expected = runtime.infer(picture)
    monkeypatch.setattr(runtime._current, "infer", lambda _: {"logits": expected["logits"] * np.nan})
    assert relative_error(runtime.infer_checked(picture), expected) == 0
    assert "not a number" in caplog.text and "took over" in caplog.text


def test_int8_needs_no_pictures_and_agrees_with_floats_in_every_stream():
    model = load_model("accurate")
    floats, int8 = (
        OpenVinoRuntime(dataclasses.replace(model, int8_ranges=None), 1),
        OpenVinoRuntime(model, 2, 2),
    )
    pictures = [example.picture for example in model.self_check] * 3
    with ThreadPoolExecutor(2) as streams:
        errors = map(relative_error, streams.map(int8.infer, pictures), map(floats.infer, pictures))
        assert int8.precision == "int8" and all(0 < error < 0.06 for error in errors)


def test_a_model_that_is_wrong_in_a_coarser_precision_runs_in_fp32(runtime_cache):
    model = load_model("accurate")
    squeezed = dataclasses.replace(model, int8_ranges=model.int8_ranges / 1000)
    with pytest.raises(WrongAnswerError):
        self_check(OpenVinoRuntime(squeezed, 1))
    assert open_runtime(squeezed, "openvino", 1).precision == "fp32"
