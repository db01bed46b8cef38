"""Depthwise convolutions that train quickly and rightly on a CPU.

oneDNN's quick backward kernels cover only stride 1 for the input's gradient and 3x3 for the weight's.
Anything else falls to a reference loop 10 to 50 times slower, so both are restated in those terms.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.grad import conv2d_weight


class _Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, features: Tensor, weight: Tensor, stride: int) -> Tensor:
        context.save_for_backward(features, weight)
        context.stride = stride
        return functional.conv2d(features, weight, None, stride, weight.shape[-1] // 2, 1, len(weight))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        features, weight = context.saved_tensors
        stride, kernel, groups = context.stride, weight.shape[-1], len(weight)
        spread = gradient = gradient.contiguous(memory_format=torch.channels_last)
        if stride > 1:
            spread = torch.zeros_like(features)
            spread[..., ::stride, ::stride] = gradient
        to_features = functional.conv2d(spread, weight.flip(2, 3), None, 1, kernel // 2, 1, groups)
        if kernel == 3:
            to_weight = conv2d_weight(features, weight.shape, gradient, stride, 1, 1, groups)
            return to_features, to_weight, None

        padded = functional.pad(features, [kernel // 2] * 4)
        height, width = ((side - 1) * stride + 3 for side in gradient.shape[2:])
        to_weight = torch.empty_like(weight)
        for top, left in ((0, 0), (0, 2), (2, 0), (2, 2)):  # four 3x3 tiles cover 5x5
            window = padded[..., top : top + height, left : left + width]
            to_weight[..., top : top + 3, left : left + 3] = conv2d_weight(
                window.contiguous(memory_format=torch.channels_last),
                (groups, 1, 3, 3),
                gradient,
                stride,
                groups=groups,
            )
        return to_features, to_weight, None


class DepthwiseConv2d(nn.Conv2d):
    """A depthwise convolution whose backward pass is quicker on a CPU."""

    def forward(self, features: Tensor) -> Tensor:
        """Convolve; only training on a CPU takes the custom backward pass."""
        if not (self.training and features.is_cpu and features.requires_grad):
            return super().forward(features)
        return _Depthwise.apply(features, self.weight.to(features.dtype), self.stride[0])


class DilatedDepthwiseConv2d(nn.Conv2d):
    """In bf16, oneDNN gives garbage for its weight's gradient on large maps; FP32 is right, and no slower."""

    def forward(self, features: Tensor) -> Tensor:
        """Convolve, without autocast when training on a CPU."""
        if not (self.training and features.is_cpu):
            return super().forward(features)
        with torch.autocast("cpu", enabled=False):
            return super().forward(features.to(self.weight.dtype)).to(features.dtype)


def fit_depthwise_for_cpu(network: nn.Module) -> None:
    """Give a network's depthwise convolutions the classes above, in place. No weight changes."""
    for layer in network.modules():
        if type(layer) is not nn.Conv2d or not 1 < layer.groups == layer.in_channels == layer.out_channels:
            continue
        if layer.dilation != (1, 1):
            layer.__class__ = DilatedDepthwiseConv2d
        elif (layer.kernel_size, layer.padding) in {
            ((3, 3), (1, 1)),
            ((5, 5), (2, 2)),
        } and layer.bias is None:
            layer.__class__ = DepthwiseConv2d
