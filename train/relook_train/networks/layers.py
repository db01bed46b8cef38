"""Building blocks that encoders and decoders share."""

from torch import Tensor, nn
from torch.nn import functional


def conv_block(
    inputs: int, outputs: int, kernel: int = 3, stride: int = 1, dilation: int = 1, groups: int = 1
) -> nn.Sequential:
    """Convolution, batch normalisation and ReLU, with "same" padding."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, dilation * (kernel // 2), dilation, groups, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def unfolding_block(inputs: int, outputs: int) -> nn.Sequential:
    """Each cell becomes two by two."""
    return nn.Sequential(
        nn.Conv2d(inputs, 4 * outputs, 1, bias=False),
        nn.PixelShuffle(2),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def resized(features: Tensor, side: int) -> Tensor:
    """Square feature maps, interpolated bilinearly to this side."""
    return features if features.shape[2] == side else functional.interpolate(features, side, mode="bilinear")


def resized_like(features: Tensor, other: Tensor) -> Tensor:
    """Square feature maps, at the resolution of `other`."""
    return resized(features, other.shape[2])
