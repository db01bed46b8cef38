import pytest
import torch
from torch import nn

from relook_train.losses import peaks_loss
from relook_train.networks.crf import MeanFieldCrf
from relook_train.networks.depthwise import DepthwiseConv2d, fit_depthwise_for_cpu


@pytest.mark.parametrize("kernel", [3, 5])
@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("size", [(8, 10), (9, 7)])
def test_the_quick_depthwise_gradients_are_torchs(kernel, stride, size):
    torch.manual_seed(0)
    layer = nn.Conv2d(4, 4, kernel, stride, kernel // 2, groups=4, bias=False)
    features = torch.randn(2, 4, *size, requires_grad=True)

    def gradients():
        return torch.autograd.grad(layer(features).square().sum(), (features, layer.weight))

    expected = gradients()
    fit_depthwise_for_cpu(layer)
    assert isinstance(layer, DepthwiseConv2d)
    torch.testing.assert_close(gradients(), expected, atol=1e-4, rtol=1e-4)


def test_a_peak_costs_on_the_wall_and_pays_on_a_polyp():
    def gain_from_peak(at):
        flat, polyp = torch.full((1, 2, 16, 16), -5.0), torch.zeros(1, 64, 64, dtype=torch.uint8)
        polyp[:, :16, :16] = 255
        peaked = flat.clone()
        peaked[0, 1, at, at] = 4
        truth = polyp, torch.zeros_like(polyp), torch.ones(1)
        return peaks_loss(flat, *truth) - peaks_loss(peaked, *truth)

    assert gain_from_peak(at=14) < -1 < 1 < gain_from_peak(at=2)


def test_the_crf_moves_an_outline_to_the_edge_in_the_picture():
    picture = torch.full((1, 3, 64, 64), 90.0)
    picture[..., 32:] = 160
    off_by_two = (torch.arange(32) - 17.5).expand(1, 1, 32, 32) / 2
    refined, confidence = MeanFieldCrf()(off_by_two, picture)[0]
    assert (refined[16] > 0).tolist() == [False] * 16 + [True] * 16
    assert torch.equal(confidence, off_by_two[0, 0])


@pytest.mark.parametrize(("kernel", "dilation"), [(3, 2), (5, 3)])
def test_a_dilated_depthwise_layer_learns_rightly_in_bf16(kernel, dilation):
    torch.manual_seed(0)
    layer = torch.nn.Conv2d(16, 16, kernel, 1, "same", dilation, 16, bias=False)
    features = torch.randn(8, 16, 56, 56).contiguous(memory_format=torch.channels_last)
    (expected,) = torch.autograd.grad(layer(features).square().mean(), layer.weight)
    fit_depthwise_for_cpu(layer)
    with torch.autocast("cpu", torch.bfloat16):
        loss = layer(features.bfloat16()).float().square().mean()
    assert (torch.autograd.grad(loss, layer.weight)[0] - expected).norm() < 0.02 * expected.norm()
