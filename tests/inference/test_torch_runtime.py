"""The torch runtime on a CPU, the programs that it refuses, and the order of its CUDA calls."""

import dataclasses
import io
import json
import subprocess
import sys
import zipfile
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from relook.errors import RelookError
from relook.inference import cache, open_runtime
from relook.inference.model import load_model
from relook.inference.openvino import OpenVinoRuntime
from relook.inference.torch import TorchRuntime, _CapturedProgram
from relook.inference.torch_programs import Program
from relook.inference.torch_tensorrt import compiled_if_possible
from runtime_fixtures import answer, flat_picture, noise_picture, relative_error

torch = pytest.importorskip("torch")
pytest_plugins = ["runtime_fixtures"]
pytestmark = pytest.mark.usefixtures("runtime_cache", "fit_card", "no_cuda")

GRAPH, WEIGHTS = "models/model.json", "data/weights/model_weights_config.json"


@pytest.fixture
def no_cuda(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)


@pytest.fixture(scope="module")
def program(onnx_model, tmp_path_factory):
    """Derived for real, once, and read back from the cache."""
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cache, "cache_folder", lambda: folder)
        TorchRuntime(onnx_model).close()
    (path,) = folder.glob("*.pt2")
    return load_model(path)


@pytest.fixture
def exports(program, monkeypatch):
    """The exports asked for, each answered at once."""
    commands = []

    def run(command, **_):
        commands.append(command)
        Path(command[-1]).write_bytes(program.content)
        return SimpleNamespace(returncode=0)

    monkeypatch.setattr(subprocess, "run", run)
    return commands


def with_part(model, name, content):
    rewritten = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(model.content)) as old, zipfile.ZipFile(rewritten, "w") as new:
        for part, data in (
            {part: old.read(part) for part in old.namelist()} | {f"archive/{name}": content}
        ).items():
            new.writestr(part, data)
    return dataclasses.replace(model, content=rewritten.getvalue())


def with_json(model, name, edit):
    with zipfile.ZipFile(io.BytesIO(model.content)) as archive:
        stored = json.loads(archive.read(f"archive/{name}"))
    edit(stored)
    return with_part(model, name, json.dumps(stored))


def last_node(stored):
    return stored["graph_module"]["graph"]["nodes"][-1]


def test_on_a_cpu_it_agrees_with_openvino(program, onnx_model):
    runtime, picture = open_runtime(program), noise_picture(program)
    assert (runtime.name, runtime.precision) == ("torch", "fp32")
    assert relative_error(runtime.infer(picture), OpenVinoRuntime(onnx_model, 1).infer(picture)) < 0.05


def test_on_a_cpu_nothing_is_left_in_fp16(program):
    example = program.self_check[0]
    outputs = TorchRuntime(program).infer(example.picture)
    logits = outputs["logits"]
    assert logits.dtype == np.float32
    assert (logits != logits.astype(np.float16)).mean() > 0.9
    assert relative_error(outputs, example.outputs) < 0.001


def test_a_transformer_runs_as_it_does_in_torch(program):
    from timm.models.vision_transformer import VisionTransformer

    from relook.inference.torch_programs import Program

    network = VisionTransformer(16, 8, embed_dim=16, depth=1, num_heads=2, num_classes=3).eval()
    pictures, saved = torch.rand(1, 3, 16, 16), io.BytesIO()
    torch.export.save(torch.export.export(network, (pictures,)), saved)
    loaded = Program(saved.getvalue(), Path(), torch.device("cpu"), torch.float32)
    torch.testing.assert_close(loaded(pictures), [network(pictures)])


def test_a_network_with_operators_that_no_shipped_model_has_runs():
    class Unusual(torch.nn.Module):
        def forward(self, pictures):
            functional = torch.nn.functional
            small = functional.interpolate(pictures, size=8, mode="bilinear", antialias=True)
            small = functional.mish(functional.instance_norm(small.roll(1, 2))).cumsum(3).clone()
            small[:, 0] = small[:, 1].median(1).values[:, None]
            scores = torch.einsum("bchw,bdhw->bcd", small, small).masked_fill(torch.eye(3) > 0, -torch.inf)
            picked = small[:, :, torch.arange(0, 8, 2)].topk(2).values
            return (
                scores.softmax(2),
                functional.normalize(picked.flatten(1)),
                torch.where(small > 0, 1.0, 0.0),
            )

    pictures, saved = torch.rand(1, 3, 16, 16, generator=torch.Generator().manual_seed(0)), io.BytesIO()
    torch.export.save(torch.export.export(Unusual(), (pictures,)), saved)
    loaded = Program(saved.getvalue(), Path(), torch.device("cpu"), torch.float32)
    torch.testing.assert_close(loaded(pictures), list(Unusual()(pictures)))


@pytest.mark.parametrize(
    "operator",
    [
        "aten.save.default",
        "aten._print.default",
        "aten._unsafe_index.Tensor",
        "aten.set_.source_Storage",
        "aten.sparse_coo_tensor.indices_size",
        "aten.fbgemm_linear_fp16_weight.default",
        "aten.segment_reduce.default",
        "aten.manual_seed.default",
        "higher_order.cond",
        "prims.add.default",
    ],
)
def test_an_operator_that_does_more_than_compute_tensors_is_refused(program, operator):
    with pytest.raises(RelookError, match="could run code"):
        TorchRuntime(
            with_json(program, GRAPH, lambda it: last_node(it).update(target=f"torch.ops.{operator}"))
        )


def test_a_program_is_derived_once_and_again_when_damaged_or_stale(
    exports, onnx_model, runtime_cache, monkeypatch
):
    TorchRuntime(onnx_model)
    TorchRuntime(onnx_model)
    assert len(exports) == 1
    next(runtime_cache.glob("*.pt2")).write_bytes(b"PK")
    TorchRuntime(onnx_model)
    assert len(exports) == 2
    monkeypatch.setattr(torch, "__version__", "99.0")
    TorchRuntime(onnx_model)
    assert len(exports) == 3


def test_a_model_replaced_since_it_was_loaded_is_not_cached(exports, onnx_model, tmp_path, runtime_cache):
    model = dataclasses.replace(onnx_model, path=tmp_path / "model.onnx")
    model.path.write_bytes(b"another")
    with pytest.raises(RelookError, match="has changed"):
        TorchRuntime(model)
    assert not runtime_cache.exists()


def test_a_failed_export_gives_its_last_line(onnx_model, monkeypatch):
    failed = SimpleNamespace(returncode=1, stderr="noise\nTraining is not installed.\n")
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: failed)
    with pytest.raises(RelookError, match=r"\A.*fast.onnx: .*: Training is not installed.\Z"):
        TorchRuntime(onnx_model)


def test_a_pickle_that_would_run_is_refused_and_not_run(program, tmp_path):
    marker = tmp_path / "ran"

    class Touch:
        def __reduce__(self):
            return Path.touch, (marker,)

    pickled = io.BytesIO()
    torch.save(Touch(), pickled)
    with pytest.raises(RelookError, match=r"sample_inputs.*could run code"):
        TorchRuntime(with_part(program, "data/sample_inputs/model.pt", pickled.getvalue()))
    assert not marker.exists()


@pytest.mark.parametrize(
    "name", ["data/aotinductor/model/model.so", "data/weights/model.pt", "data/constants/opaque_obj_0"]
)
def test_libraries_and_pickled_objects_are_refused(program, name):
    with pytest.raises(RelookError, match=f"{name}.*could run code"):
        TorchRuntime(with_part(program, name, b"anything"))


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        (WEIGHTS, lambda stored: next(iter(stored["config"].values())).update(use_pickle=True)),
        (GRAPH, lambda stored: stored.update(guards_code=["print()"])),
        (GRAPH, lambda stored: last_node(stored).update(target="torch.os.getcwd")),
        (GRAPH, lambda stored: last_node(stored).update(target="torch.ops.aten.from_file.default")),
        (GRAPH, lambda stored: last_node(stored)["inputs"][0].update(arg={"as_operator": "torch.load"})),
    ],
    ids=["pickled weight", "guard", "python call", "file access", "function as argument"],
)
def test_code_in_the_graph_is_refused(program, name, edit):
    with pytest.raises(RelookError, match=r"\A.*\.pt2: refused.*could run code.*\Z"):
        TorchRuntime(with_json(program, name, edit))


@pytest.mark.parametrize(("name", "content"), [(GRAPH, b"{"), ("data/weights/weight_0", b"\0\0")])
def test_a_damaged_program_gets_one_line(program, name, content):
    with pytest.raises(RelookError, match=r"\A.*\.pt2: .*\Z"):
        TorchRuntime(with_part(program, name, content))


class DeferringTorch:
    """Just enough of torch for `_CapturedProgram`: one stream, whose work waits until it is synchronised."""

    uint8, float32 = np.uint8, np.float32

    def __init__(self):
        self.cuda, self.pending, self.recorded, self.queue, self.waits = self, [], [], None, 0

    def zeros(self, shape, dtype, pin_memory=True):
        assert pin_memory
        values = np.zeros(shape, dtype)

        def copy_(source, non_blocking):
            assert non_blocking
            self.queue.append(lambda: np.copyto(values, source.numpy(), casting="no"))

        tensor = SimpleNamespace(numpy=lambda: values, copy_=copy_, contiguous=lambda: tensor)
        return tensor

    def empty_like(self, tensor, device):
        return self.zeros(tensor.numpy().shape, tensor.numpy().dtype)

    def Stream(self, device):
        return self

    def CUDAGraph(self):
        return SimpleNamespace(replay=lambda: self.queue.extend(self.recorded))

    def synchronize(self, device=None):
        assert self.queue is not self.recorded
        while self.pending:
            self.pending.pop(0)()
            self.waits += not self.pending

    @contextmanager
    def stream(self, stream, queue=None):
        self.queue = self.pending if queue is None else queue
        try:
            yield
        finally:
            self.queue = None

    def graph(self, graph, stream, capture_error_mode):
        assert self.waits and not self.pending, "captured before a finished warm-up"
        return self.stream(stream, self.recorded)


@pytest.mark.parametrize("is_capturable", [True, False])
def test_on_cuda_a_frame_is_one_wait_with_a_graph_or_without(onnx_model, caplog, is_capturable):
    fake = DeferringTorch()

    def network(pictures):
        if fake.queue is fake.recorded and not is_capturable:
            raise RuntimeError("operation not permitted when stream is capturing")
        logits = fake.zeros((1, *onnx_model.output_shapes["logits"]), np.float32)
        fake.queue.append(lambda: np.copyto(logits.numpy(), answer(onnx_model, pictures.numpy())["logits"]))
        return [logits]

    run = _CapturedProgram(fake, network, onnx_model)
    fake.waits = 0
    results = [run(flat_picture(onnx_model, level))[0].numpy().copy() for level in (10, 20)]
    assert [np.unique(result).tolist() for result in results] == [[10], [20]]
    assert (len(fake.recorded), fake.waits) == (3 if is_capturable else 1, 2)
    assert ("No CUDA graph" in caplog.text) != is_capturable


@pytest.mark.parametrize("spoil", [1, 0], ids=["right", "wrong"])
def test_torch_tensorrt_gets_a_real_export_and_is_used_only_if_right(program, monkeypatch, caplog, spoil):
    calls = []

    def compile_(exported, inputs, **_):
        module = exported.module()
        return lambda pictures: calls.append(pictures.dtype) or [module(pictures)[0] * spoil]

    fake = SimpleNamespace(dynamo=SimpleNamespace(compile=compile_), __spec__=object())
    monkeypatch.setitem(sys.modules, "torch_tensorrt", fake)
    cpu, example = torch.device("cpu"), program.self_check[1]
    network = compiled_if_possible(Program(program.content, program.path, cpu, torch.float32), program, cpu)
    (logits,) = network(torch.from_numpy(example.picture)[None])
    assert relative_error({"logits": logits[0].numpy()}, example.outputs) < 0.01
    assert calls == [torch.float32] * (1 + spoil) and ("its answer is wrong" in caplog.text) != spoil
