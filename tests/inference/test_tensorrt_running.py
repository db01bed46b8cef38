"""The code that runs an engine, against strict fakes of CUDA and of both TensorRT packages."""

import dataclasses
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from relook.errors import RelookError
from relook.inference import cache, nvidia
from relook.inference.base import RuntimeUnavailableError, self_check
from relook.inference.cuda import CudaError, Stream
from relook.inference.nvidia import Gpu
from relook.inference.tensorrt import TensorRtRuntime
from relook.inference.tensorrt_engines import compile_engine
from runtime_fixtures import ADA, AMPERE, HOPPER, TURING, flat_picture

pytest_plugins = ["runtime_fixtures"]

ONE_RUN = ["cuMemcpyHtoDAsync", "execute_async_v3", "cuMemcpyDtoHAsync"]


@pytest.fixture(params=["tensorrt_rtx", "tensorrt"])
def trt(request, fake_gpu):
    return fake_gpu(request.param)


@pytest.fixture
def runtime(trt, onnx_model):
    runtime = TensorRtRuntime(onnx_model)
    yield runtime
    runtime.close()
    trt.driver.assert_all_freed()


def start_and_check(model):
    runtime = TensorRtRuntime(model)
    self_check(runtime)
    runtime.close()


def test_each_frame_gets_its_own_answer_to_keep(runtime, onnx_model):
    results = [runtime.infer(flat_picture(onnx_model, level))["logits"] for level in (10, 20)]
    runtime.close()
    assert [np.unique(result).tolist() for result in results] == [[10], [20]]
    assert (results[0].shape, results[0].dtype) == (onnx_model.output_shapes["logits"], np.float32)


def test_buffers_are_the_size_of_the_tensors(runtime, trt, onnx_model):
    expected = [onnx_model.size**2 * 3, 4 * np.prod(onnx_model.output_shapes["logits"])]
    for wanted in ("pinned memory", "device memory"):
        assert [memory.size for kind, memory in trt.driver.live.values() if kind == wanted] == expected


def test_a_finished_warm_up_comes_before_the_capture(runtime, trt):
    calls = trt.driver.calls
    captured = ["cuStreamBeginCapture", *ONE_RUN, "cuStreamEndCapture", "cuGraphInstantiate"]
    assert calls[calls.index(ONE_RUN[0]) : -1] == [*ONE_RUN, "cuStreamSynchronize", *captured]


def test_a_frame_is_one_launch_and_one_wait(runtime, trt, onnx_model):
    trt.driver.calls.clear()
    runtime.infer(flat_picture(onnx_model, 1))
    assert trt.driver.calls == ["cuCtxPushCurrent", "cuGraphLaunch", "cuStreamSynchronize", "cuCtxPopCurrent"]


def test_the_fake_shows_a_missing_wait(runtime, onnx_model, monkeypatch):
    monkeypatch.setattr(Stream, "synchronize", lambda self: None)
    assert not (runtime.infer(flat_picture(onnx_model, 9))["logits"] == 9).any()


def test_another_thread_may_run_and_close_it(runtime, onnx_model):
    with ThreadPoolExecutor(1) as other:
        assert (other.submit(runtime.infer, flat_picture(onnx_model, 7)).result()["logits"] == 7).all()
        other.submit(runtime.close).result()


def test_a_closed_runtime_touches_no_freed_memory(runtime, onnx_model):
    runtime.close()
    with pytest.raises(RelookError, match="closed"):
        runtime.infer(flat_picture(onnx_model, 1))


def test_a_fault_while_running_is_one_line(runtime, trt, onnx_model):
    trt.driver.failing = {"cuGraphLaunch"}
    with pytest.raises(CudaError, match=r"^cuGraphLaunch failed with CUDA_ERROR_UNKNOWN; .*nvidia-smi.*$"):
        runtime.infer(flat_picture(onnx_model, 1))


def test_whichever_call_fails_at_the_start_everything_is_freed(trt, onnx_model):
    driver = trt.driver
    start_and_check(onnx_model)  # fills the cache, so that the starts below are alike
    driver.calls.clear()
    runtime = TensorRtRuntime(onnx_model)
    calls = {index: name for index, name in enumerate(driver.calls) if name != "cuCtxPopCurrent"}
    capture = driver.calls.index("cuStreamBeginCapture")
    runtime.close()
    for index, name in calls.items():
        driver.calls.clear()
        if index >= capture:  # a failed capture only costs the graph
            driver.failing = {index}
            start_and_check(onnx_model)
            assert "cuGraphLaunch" not in driver.calls
            driver.assert_all_freed()
            continue
        driver.failing = {name} if name == "deserialize_cuda_engine" else {index}  # that one is tried twice
        with pytest.raises(CudaError, match=name) as failure:
            TensorRtRuntime(onnx_model)
        assert "\n" not in str(failure.value)
        driver.assert_all_freed()


def test_an_engine_that_cannot_be_captured_runs_without_a_graph(fake_gpu, onnx_model, caplog):
    trt = fake_gpu()
    trt.capturable = False
    start_and_check(onnx_model)
    assert "cuStreamBeginCapture" not in trt.driver.calls
    assert "cannot be captured" in caplog.text


def test_an_engine_of_another_shape_is_never_run(trt, onnx_model, runtime_cache):
    trt.output_shapes = {"logits": (1, 2, 999, 999)}
    with pytest.raises(CudaError, match="fits the model"):
        TensorRtRuntime(onnx_model)
    assert "execute_async_v3" not in trt.driver.calls
    assert not runtime_cache.exists()


def test_the_second_start_builds_and_compiles_nothing(trt, onnx_model):
    start_and_check(onnx_model)
    start_and_check(onnx_model)
    assert (len(trt.builds), trt.kernel_compilations) == (1, int(trt.is_rtx))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: path.write_bytes(path.read_bytes()[:-5]),
        lambda path: path.write_bytes(b""),
        lambda path: cache.write_entry(path, b'{"version": "0.1"}'),
    ],
    ids=["cut short", "empty", "whole but refused"],
)
def test_a_bad_entry_is_rebuilt_once(trt, onnx_model, spoil):
    spoil(compile_engine(onnx_model))
    start_and_check(onnx_model)
    start_and_check(onnx_model)
    assert len(trt.builds) == 2


def test_a_cache_that_cannot_be_written_only_warns(trt, onnx_model, runtime_cache, caplog):
    runtime_cache.write_text("a file in the folder's place")
    start_and_check(onnx_model)
    assert "cannot be cached" in caplog.text


@pytest.mark.parametrize(
    ("package", "gpu", "version", "builds"),
    [
        ("tensorrt", AMPERE, None, 1),
        ("tensorrt", ADA, "11.0.0", 1),
        ("tensorrt_rtx", ADA, "1.8.0", 1),
        ("tensorrt_rtx", TURING, None, 1),
        ("tensorrt_rtx", AMPERE, None, 0),  # the engine is portable; its kernels are not
    ],
)
def test_another_card_or_version_has_its_own_entry(fake_gpu, onnx_model, package, gpu, version, builds):
    fake_gpu(package)
    start_and_check(onnx_model)
    other = fake_gpu(package, gpu, version)
    start_and_check(onnx_model)
    assert (len(other.builds), other.kernel_compilations) == (builds, int(other.is_rtx))
    first = fake_gpu(package)
    start_and_check(onnx_model)
    assert not first.builds


def test_another_model_has_its_own_entry(trt, onnx_model):
    other = dataclasses.replace(onnx_model, content=onnx_model.content + b"\x28\x07")  # its version is 7
    assert compile_engine(other) != compile_engine(onnx_model)


def test_an_engine_compiled_with_no_card_is_the_one_that_runs(fake_gpu, onnx_model):
    fake_gpu(gpu=None)
    compile_engine(onnx_model)
    trt = fake_gpu(gpu=ADA)
    start_and_check(onnx_model)
    assert not trt.builds


@pytest.mark.parametrize(("gpu", "chosen"), [(ADA, "tensorrt_rtx"), (HOPPER, "tensorrt")])
def test_with_both_packages_the_card_decides(fake_gpu, onnx_model, monkeypatch, gpu, chosen):
    packages = {name: fake_gpu(name, gpu) for name in ("tensorrt_rtx", "tensorrt")}
    monkeypatch.setitem(sys.modules, "tensorrt_rtx", packages["tensorrt_rtx"])
    compile_engine(onnx_model)
    assert [name for name, trt in packages.items() if trt.builds] == [chosen]


@pytest.mark.parametrize(
    ("machine", "message"),
    [
        ({"gpu": None}, "no NVIDIA card; use --runtime openvino"),
        ({"package": "neither", "version": "1"}, r'not installed; .*pip install "\.\[tensorrt-rtx\]"'),
        (
            {"gpu": HOPPER},
            r'not serve the NVIDIA H100, and tensorrt is not installed; .*pip install "\.\[tensorrt\]"',
        ),
        ({"package": "tensorrt", "gpu": HOPPER, "version": "10.3.0"}, "10.3.0 is too old; .*pip install"),
        ({"gpu": Gpu("GTX 1080", (6, 1), (99, 0))}, "GTX 1080 is too old for TensorRT; use"),
        ({"gpu": dataclasses.replace(ADA, cuda=(11, 8))}, "driver is too old .*; install NVIDIA's driver"),
    ],
)
def test_what_is_missing_is_named_with_its_remedy(fake_gpu, onnx_model, machine, message):
    fake_gpu(**machine)
    with pytest.raises(RuntimeUnavailableError, match=message):
        TensorRtRuntime(onnx_model)


def test_missing_bindings_are_named(fake_gpu, onnx_model, monkeypatch):
    fake_gpu()
    monkeypatch.setitem(sys.modules, "cuda.bindings.driver", None)
    with pytest.raises(
        RuntimeUnavailableError, match=r"cuda.bindings.driver is not installed; .*pip install"
    ):
        TensorRtRuntime(onnx_model)


@pytest.mark.skipif(nvidia.has_driver(), reason="a real driver would follow the fake's pointers")
def test_the_real_bindings_take_the_arguments_that_the_fake_got(fake_gpu, onnx_model):
    from fake_cuda import real

    driver = fake_gpu().driver
    start_and_check(onnx_model)
    assert "cuGraphLaunch" in driver.arguments
    for name, arguments in driver.arguments.items():
        # Arguments are converted first, where a wrong one is a TypeError. Then the driver is found missing.
        with pytest.raises(RuntimeError):
            getattr(real, name)(*arguments)


def test_the_fake_has_only_what_the_real_package_has():
    real = pytest.importorskip("tensorrt_rtx")
    import fake_tensorrt

    for kind in (fake_tensorrt.Builder, *fake_tensorrt.Resource.__subclasses__()):
        offered = {name for name in vars(kind) if not name.startswith("_")}
        assert offered <= set(dir(getattr(real, kind.__name__)))
