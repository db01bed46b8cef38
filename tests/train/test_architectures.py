"""One set of tests for every architecture, at small sizes; `-m full_size` runs it at the papers' own."""

from typing import get_args

import numpy as np
import pytest
import torch

from relook import RelookError, load_model, open_runtime
from relook.inference.tensorrt_engines import compile_engine
from relook_train.architecture import Ablation, Light, PrapNet, PsNet
from relook_train.check_pictures import check_pictures
from relook_train.export import export_onnx, export_program
from relook_train.losses import LOSSES
from relook_train.networks import Segmenter
from relook_train.recipe import read_recipe
from relook_train.thresholds import LOWEST_THRESHOLDS
from relook_train.trained import Trained, load_trained

PSNET = PsNet(encoder="vit_tiny_patch16_224", size=64, width=8, merge_width=8, mu=4)
SMALL = {
    "mobile": Light(encoder="mobilenetv3_small_050", size=64),
    "transformer": Light(encoder="vit_tiny_patch16_224", size=64, token_detail=8),
    "psnet": PSNET,
    "prapnet": PrapNet(encoder="resnet18", size=96, widths=(16, 8, 8), crf=True),
}
EVERY = [pytest.param(architecture, id=name) for name, architecture in SMALL.items()] + [
    pytest.param(read_recipe(name).architecture, id=f"{name}-full", marks=pytest.mark.full_size)
    for name in ("psnet", "prapnet")
]
ABLATIONS = [
    pytest.param(PSNET.model_copy(update={"without": (a,)}), id=f"without-{a}") for a in get_args(Ablation)
]
LOSS_OF = {"light": "peaks", "psnet": "iou", "prapnet": "cross_entropy_dice"}


def step(network):
    """The loss on the two check pictures, with its gradients."""
    side = network.architecture.size
    polyp = torch.zeros(2, side, side, dtype=torch.uint8)
    polyp[0, side // 2 : side * 3 // 4, side // 2 : side * 3 // 4] = 255
    logits = network.decoder(network.encode(torch.from_numpy(np.stack(check_pictures(side)))))
    loss = LOSSES[LOSS_OF[network.architecture.kind]](logits, polyp, torch.zeros_like(polyp), torch.ones(2))
    network.zero_grad()
    loss.backward()
    return loss.item()


@pytest.mark.parametrize("architecture", EVERY + ABLATIONS)
def test_every_parameter_gets_a_gradient_and_a_step_lowers_the_loss(architecture):
    torch.manual_seed(0)
    network = Segmenter(architecture)
    optimiser = torch.optim.Adam(network.parameters(), 1e-5)
    before = step(network)
    optimiser.step()  # timm starts residual branches at zero, which hides them from the first gradient
    assert step(network) < before
    assert [name for name, p in network.named_parameters() if p.grad is None or not p.grad.any()] == []


@pytest.mark.parametrize("architecture", EVERY)
def test_an_export_agrees_with_pytorch_loads_back_and_compiles(architecture, tmp_path):
    torch.manual_seed(0)
    network = Segmenter(architecture)
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum, layer.eps = 1, 1e-3  # statistics that fit, as after training
    pictures = torch.from_numpy(np.stack(check_pictures(architecture.size)))
    with torch.no_grad():
        network(pictures)
        expected = network.eval()(pictures.flip(1)[:1])[0].numpy()
    trained = Trained("mine", network, LOWEST_THRESHOLDS, {})
    export_onnx(trained, tmp_path / "m.onnx")
    export_program(trained, tmp_path / "m.pt2")
    for name, runtime in (("m.onnx", "openvino"), ("m.pt2", "torch")):
        outputs = open_runtime(load_model(tmp_path / name), runtime, 1).infer(pictures.flip(1)[0].numpy())
        assert np.corrcoef(outputs["logits"].ravel(), expected.ravel())[0, 1] > 0.98

    loaded = load_trained(str(tmp_path / "m.onnx")).network
    for ours, theirs in zip(network.parameters(), loaded.parameters(), strict=True):
        assert torch.equal(ours.half(), theirs.half())
    pytest.importorskip("tensorrt_rtx")
    assert compile_engine(load_model(tmp_path / "m.onnx"), tmp_path / "m.engine").stat().st_size > 10_000


def shapes_in(recipe):
    with torch.device("meta"):
        network = Segmenter(read_recipe(recipe).architecture).eval()
        side = network.architecture.size
        return network, network.encode(torch.zeros(1, side, side, 3, dtype=torch.uint8))


def test_psnet_has_the_shapes_of_its_paper():
    network, features = shapes_in("psnet")
    assert features[-2].shape == (1, 512, 32, 32) and features[-1].shape == (1, 1024, 768)
    assert network.decoder.partial(features[-1]).shape == (1, 64, 32, 32)
    assert [one.shape for one in network.decoder.candidates(features).values()] == [(1, 1, 512, 512)] * 6


def test_prapnet_has_the_shapes_of_its_paper():
    network, features = shapes_in("prapnet")
    assert features[-1].shape == network.decoder.pyramid(features[-1]).shape == (1, 2048, 60, 60)
    assert [level(features[-1]).shape[1] for level in network.decoder.pyramid.levels] == [512] * 4
    assert network.decoder(features).shape == (1, 1, 480, 480)


@torch.no_grad()
def test_psnet_is_the_mean_of_its_six_maps():
    trained = Trained("mine", Segmenter(PSNET).eval(), LOWEST_THRESHOLDS, {})
    picture = torch.from_numpy(check_pictures(64)[0])[None]
    maps = [trained.with_settings(only_map=name).network(picture) for name in trained.network.decoder.heads]
    torch.testing.assert_close(sum(maps) / 6, trained.network(picture), rtol=1e-4, atol=1e-9)
    with pytest.raises(RelookError, match="has transformer, ps, merge2"):
        trained.with_settings(only_map="seventh")
