"""What the runtimes' tests share. None of it is automatic, since a plugin's fixtures reach every test.

Tests import it before pytest takes it as a plugin, hence: PYTEST_DONT_REWRITE
"""

import sys

import numpy as np
import pytest

from relook.inference import cache, nvidia
from relook.inference.model import load_model
from relook.inference.nvidia import Gpu

ADA = Gpu("NVIDIA GeForce RTX 4090", (8, 9), (99, 0))
AMPERE = Gpu("NVIDIA RTX A4000", (8, 6), (99, 0))
TURING = Gpu("Quadro RTX 5000", (7, 5), (99, 0))
HOPPER = Gpu("NVIDIA H100", (9, 0), (99, 0))


def answer(model, picture):
    """A network in no time: right on the self-check's pictures, and any other picture's mean."""
    for example in model.self_check:
        if np.array_equal(example.picture.ravel(), picture.ravel()):
            return {name: values.copy() for name, values in example.outputs.items()}
    return {name: np.full(shape, picture.mean(), np.float32) for name, shape in model.output_shapes.items()}


def flat_picture(model, level):
    return np.full((model.size, model.size, 3), level, np.uint8)


def noise_picture(model, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (model.size, model.size, 3), np.uint8)


def relative_error(outputs, expected):
    """That of the worst output."""
    assert list(outputs) == list(expected)
    return np.max(
        [np.linalg.norm(outputs[n] - values) / np.linalg.norm(values) for n, values in expected.items()]
    )


@pytest.fixture(scope="session")
def onnx_model():
    return load_model("fast")


@pytest.fixture
def runtime_cache(tmp_path, monkeypatch):
    folder = tmp_path / "cache"
    monkeypatch.setattr(cache, "cache_folder", lambda: folder)
    return folder


@pytest.fixture
def fit_card(monkeypatch):
    """The machine has no card until this is called with one."""

    def fit(gpu):
        monkeypatch.setattr(nvidia, "find_gpu", lambda: gpu)
        monkeypatch.setattr(nvidia, "has_card", lambda: gpu is not None)

    fit(None)
    return fit


@pytest.fixture
def fake_gpu(monkeypatch, onnx_model, runtime_cache, fit_card):
    """Fit a card, and install a fake driver and one fake TensorRT package, which is returned."""
    pytest.importorskip("cuda.bindings.driver")
    from fake_cuda import FakeDriver
    from fake_tensorrt import FakeTensorRt

    def install(package="tensorrt_rtx", gpu=ADA, version=None, model=onnx_model):
        version = version or ("1.7.1" if package == "tensorrt_rtx" else "10.13.3")
        trt = FakeTensorRt(package, version, FakeDriver(), model)
        for name in ("tensorrt_rtx", "tensorrt"):
            monkeypatch.setitem(sys.modules, name, trt if name == package else None)
        monkeypatch.setitem(sys.modules, "cuda.bindings.driver", trt.driver)
        fit_card(gpu)
        return trt

    return install


@pytest.fixture(scope="session")
def many_heads():
    """A trained network that is no segmenter: vector outputs, no thresholds, and some rarer operators."""
    torch = pytest.importorskip("torch")
    from relook_train.architecture import AnyNetwork
    from relook_train.trained import Trained

    class Heads(torch.nn.Module):
        architecture = AnyNetwork(encoder="none", size=64)

        def __init__(self):
            super().__init__()
            self.encoder, self.head = torch.nn.Conv2d(3, 64, 8, 8), torch.nn.Linear(64, 3)

        def forward(self, pictures):
            planes = pictures.to(self.head.weight.dtype).permute(0, 3, 1, 2) / 64
            features = self.encoder(planes).relu()[..., 4:6, 4:6].mean((2, 3))
            return {
                "view": self.head(features).float(),
                "embedding": features.float(),
                "tool": features.amax(1).float(),
            }

    torch.manual_seed(0)
    return Trained("heads", Heads(), thresholds={}, origin={})
