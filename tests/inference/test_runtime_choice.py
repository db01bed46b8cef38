"""Which runtime is taken, what the user is told, and what `doctor` finds."""

import ctypes
import os
import subprocess
import sys

import numpy as np
import pytest

from relook.errors import RelookError
from relook.inference import nvidia, open_runtime
from relook.inference.diagnosis import Check, diagnose_runtimes
from relook.inference.nvidia import Gpu
from runtime_fixtures import ADA

pytest_plugins = ["runtime_fixtures"]
pytestmark = pytest.mark.usefixtures("runtime_cache")


@pytest.fixture
def no_torch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)


def run_python(code):
    environment = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_auto_takes_tensorrt_without_a_word(fake_gpu, onnx_model, caplog):
    fake_gpu()
    runtime = open_runtime(onnx_model)
    runtime.close()
    assert str(runtime) == f"fast on tensorrt (fp16, {ADA.name})"
    assert not caplog.messages


@pytest.mark.parametrize("asked", ["auto", "tensorrt"])
@pytest.mark.parametrize("fault", ["zero", "constant", "nan", "stale"])
def test_wrong_answers_give_way_to_the_next_runtime(fake_gpu, no_torch, onnx_model, caplog, asked, fault):
    trt = fake_gpu()
    trt.spoil = {
        "zero": np.zeros_like,
        "constant": lambda logits: np.full_like(logits, logits.mean()),
        "nan": lambda logits: logits * np.nan,
        "stale": lambda logits: onnx_model.self_check[0].outputs["logits"],  # right once, then never updated
    }[fault]
    assert open_runtime(onnx_model, asked, threads=1).name == "openvino"
    assert "Using openvino instead: tensorrt failed its self-check" in caplog.text
    trt.driver.assert_all_freed()


def test_after_a_cuda_error_auto_moves_on_and_says_the_card_is_unused(fake_gpu, no_torch, onnx_model, caplog):
    fake_gpu().driver.failing = {"cuMemAlloc"}
    assert open_runtime(onnx_model, threads=1).name == "openvino"
    assert "cuMemAlloc failed" in caplog.text
    assert "present but unused" in caplog.text


@pytest.mark.parametrize("has_card", [True, False])
def test_a_card_without_a_driver_is_reported(fit_card, onnx_model, monkeypatch, caplog, has_card):
    monkeypatch.setattr(nvidia, "has_card", lambda: has_card)
    assert open_runtime(onnx_model, threads=1).name == "openvino"
    assert ("present but unused" in caplog.text) == has_card


def test_auto_does_not_take_torch_on_a_cpu(fake_gpu, onnx_model, monkeypatch, caplog):
    monkeypatch.setattr(pytest.importorskip("torch").cuda, "is_available", lambda: False)
    fake_gpu("neither", version="1")
    assert open_runtime(onnx_model, threads=1).name == "openvino"
    assert "cannot use the GPU" in caplog.text


@pytest.mark.parametrize(
    ("name", "message"),
    [("tensorrt", "no NVIDIA card"), ("torch", r'pip install "\.\[torch\]"'), ("tpu", "no such runtime")],
)
def test_a_named_runtime_that_is_missing_is_an_error(fit_card, no_torch, onnx_model, name, message):
    with pytest.raises(RelookError, match=message):
        open_runtime(onnx_model, name)


def test_importing_the_runtimes_imports_none_of_their_libraries():
    code = """
import sys, relook.inference
from relook.inference import diagnosis, openvino, tensorrt, torch
print({"torch", "openvino", "tensorrt", "tensorrt_rtx", "cuda"} & set(sys.modules))
"""
    assert run_python(code) == "set()"


def test_openvino_is_opted_out_of_telemetry_before_it_is_imported():
    code = """
import os, sys
from relook.inference.model import load_model
from relook.inference import open_runtime

class Watch:
    def find_spec(self, name, *_):
        if name.startswith("openvino"):
            print(os.environ.get("OPENVINO_TELEMETRY_OPTOUT"))
            sys.exit()

sys.meta_path.insert(0, Watch())
open_runtime(load_model(), "openvino")
"""
    assert run_python(code) == "1"


def test_the_card_is_read_from_the_driver(monkeypatch):
    attribute = pytest.importorskip("cuda.bindings.driver").CUdevice_attribute
    attributes = {
        attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: 8,
        attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: 6,
    }

    def put(pointer, value):
        pointer[0] = value
        return 0

    class Library:
        status = 0
        cuDeviceGet = staticmethod(put)

        def cuInit(self, flags):
            return self.status

        def cuDeviceGetName(self, name, length, device):
            name.value = b"RTX 3060"
            return 0

        def cuDeviceGetAttribute(self, value, which, device):
            return put(value, attributes[attribute(which)])

        def cuDriverGetVersion(self, version):
            return put(version, 13020)

    monkeypatch.setattr(ctypes, "CDLL", lambda name: Library())
    assert nvidia.find_gpu.__wrapped__() == Gpu("RTX 3060", (8, 6), (13, 2))
    Library.status = 100  # no device
    assert nvidia.find_gpu.__wrapped__() is None


def test_doctor_with_a_working_card(fake_gpu, no_torch, onnx_model):
    trt = fake_gpu()
    card, tensorrt, torch, openvino = diagnose_runtimes(onnx_model)
    assert card.ok and "RTX 4090, compute capability 8.9" in card.detail
    assert tensorrt == Check("tensorrt", True, f"passed the self-check in fp16 on {ADA.name}")
    assert torch == Check(
        "torch", False, "torch is not installed", 'in the checkout, run: pip install ".[torch]"'
    )
    assert openvino.ok
    trt.driver.assert_all_freed()


def test_doctor_reports_wrong_answers(fake_gpu, no_torch, onnx_model):
    fake_gpu().spoil = np.zeros_like
    tensorrt = diagnose_runtimes(onnx_model)[1]
    assert not tensorrt.ok and "failed its self-check" in tensorrt.detail


def test_doctor_with_no_driver_gives_the_remedy_and_builds_nothing(
    fit_card, onnx_model, monkeypatch, runtime_cache
):
    monkeypatch.setattr(nvidia, "has_card", lambda: True)
    card, tensorrt, _, openvino = diagnose_runtimes(onnx_model)
    assert (card.ok, tensorrt.ok, openvino.ok) == (False, False, True)
    assert card.remedy == tensorrt.remedy == nvidia.DRIVER_REMEDY
    assert all(".blob" in path.name for path in runtime_cache.iterdir())  # OpenVINO's own
