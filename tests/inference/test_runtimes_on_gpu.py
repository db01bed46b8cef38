"""The GPU runtimes for real. The torch tests need neither TensorRT, OpenVINO, PyAV nor Qt."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from relook.inference import nvidia, open_checked
from relook.inference.base import TOLERANCE, RuntimeUnavailableError
from relook.inference.model import read_model
from relook.inference.tensorrt_packages import choose_package
from relook_assets import FOLDER
from runtime_fixtures import relative_error

pytest_plugins = ["runtime_fixtures"]
pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not nvidia.has_driver(), reason="needs an NVIDIA GPU")]


@pytest.fixture(params=["tensorrt", "torch"])
def runtime_name(request):
    if request.param == "torch":
        if not pytest.importorskip("torch").cuda.is_available():
            pytest.skip("this build of torch cannot use the GPU")
    else:
        try:
            choose_package(nvidia.find_gpu())
        except RuntimeUnavailableError as missing:
            pytest.skip(str(missing))
    return request.param


@pytest.mark.parametrize("path", sorted(FOLDER.rglob("*.onnx")), ids=lambda path: path.stem)
def test_it_answers_rightly_from_another_thread_and_from_the_cache(runtime_name, path, runtime_cache):
    model, entries = read_model(path), []
    examples = model.self_check * 20
    for _ in ("built", "cached"):
        runtime = open_checked(runtime_name, model, gpu_only=True)
        with ThreadPoolExecutor(1) as other:
            results = list(other.map(runtime.infer, [example.picture for example in examples]))
        runtime.close()
        assert (runtime.precision, runtime.device) == ("fp16", nvidia.find_gpu().name)
        for outputs, example in zip(results, examples, strict=True):
            assert relative_error(outputs, example.outputs) < TOLERANCE
        assert relative_error(results[0], results[1]) > 0
        entries.append({entry: entry.stat().st_mtime_ns for entry in runtime_cache.iterdir()})
    assert entries[0] == entries[1]


@pytest.mark.parametrize("is_capturable", [True, False])
def test_torch_gives_every_output_with_a_graph_or_without(
    many_heads, tmp_path, monkeypatch, caplog, is_capturable
):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("this build of torch cannot use the GPU")
    from relook.inference.torch_programs import Program
    from relook_train.export import export_program

    export_program(many_heads, tmp_path / "heads.pt2")
    model, run = read_model(tmp_path / "heads.pt2"), Program.forward
    if not is_capturable:  # reading a value waits for the GPU, which really invalidates a capture
        monkeypatch.setattr(Program, "forward", lambda self, x: run(self, x + (x.max().item() * 0)))
    runtime = open_checked("torch", model, gpu_only=True)
    for example in model.self_check * 3:
        assert relative_error(runtime.infer(example.picture), example.outputs) < 0.02
    assert ("No CUDA graph" in caplog.text) != is_capturable
    assert torch.cuda.current_stream() == torch.cuda.default_stream()
