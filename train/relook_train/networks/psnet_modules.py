"""The modules that PSNet is made of; psnet.py joins them."""

import math

import torch
from einops import rearrange
from torch import Tensor, nn
from torch.nn import functional

from relook_train.networks.layers import conv_block, resized, resized_like

DECODER_DILATION = 3
SQUEEZE = 4  # how much narrower the excitation's hidden layer is


def double_separable(inputs: int, outputs: int) -> nn.Sequential:
    """Two depthwise separable convolutions (DWSC), each with batch norm and SiLU."""
    layers: list[nn.Module] = []
    for width in (inputs, outputs):
        layers += [
            nn.Conv2d(width, width, 3, padding=1, groups=width, bias=False),
            nn.Conv2d(width, outputs, 1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.SiLU(),
        ]
    return nn.Sequential(*layers)


def complex_convolution(width: int, kernel: int, dilation: int) -> nn.Sequential:
    """The CCM: depthwise 1 x k and k x 1, then a dilated depthwise k x k."""

    def depthwise(shape: tuple[int, int], spread: int = 1) -> list[nn.Module]:
        padding = (spread * (shape[0] // 2), spread * (shape[1] // 2))
        return [nn.Conv2d(width, width, shape, 1, padding, spread, width, bias=False), nn.BatchNorm2d(width)]

    asymmetric = [*depthwise((1, kernel)), *depthwise((kernel, 1)), nn.PReLU(width)]
    return nn.Sequential(*asymmetric, *depthwise((kernel, kernel), dilation), nn.ReLU6())


class LocalFeatureExtraction(nn.Module):
    """Two separable convolutions, then a residual pair of complex convolution modules (CCM)."""

    def __init__(self, inputs: int, outputs: int, with_ccm: bool) -> None:
        super().__init__()
        self.separable = double_separable(inputs, outputs)
        self.dual_ccm = (
            nn.Sequential(complex_convolution(outputs, 3, 2), complex_convolution(outputs, 5, 3))
            if with_ccm
            else None
        )

    def forward(self, features: Tensor) -> Tensor:
        """New features, at the same resolution."""
        features = self.separable(features)
        return features + self.dual_ccm(features) if self.dual_ccm else features


class WeightedAveragePool(nn.Module):
    """Averages within large windows, then across them with learnt weights."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self.window = math.ceil(side / 4)
        self.preference = nn.Parameter(torch.zeros(math.ceil(side / self.window) ** 2))

    def forward(self, features: Tensor) -> Tensor:
        """One value for each channel, as a 1 x 1 map."""
        windows = functional.avg_pool2d(features, self.window, ceil_mode=True).flatten(2)
        return (windows * self.preference.softmax(0).to(windows.dtype)).sum(2)[..., None, None]


class SqueezeExcitation(nn.Module):
    """Equation 1. It is SCSE with plain average pooling, and wSq with the weighted kind."""

    def __init__(self, width: int, pool: nn.Module) -> None:
        super().__init__()
        hidden = max(width // SQUEEZE, 4)
        self.by_channel = nn.Sequential(
            pool, nn.Conv2d(width, hidden, 1), nn.SiLU(), nn.Conv2d(hidden, width, 1), nn.Sigmoid()
        )
        self.by_place = nn.Sequential(nn.Conv2d(width, 1, 1), nn.Sigmoid())

    def forward(self, features: Tensor) -> Tensor:
        """Weight the features by channel attention and by spatial attention."""
        return features * (self.by_channel(features) + self.by_place(features))


class PsDecoder(nn.Module):
    """Upsamples the PS encoder's features in stages, with skip connections."""

    def __init__(self, channels: list[int], size: int, with_ccm: bool) -> None:
        super().__init__()
        skips = [*channels[-2::-1], 0]
        widths = [*skips[:-1], channels[0] // 2]
        pools = [WeightedAveragePool(size // 8), WeightedAveragePool(size // 4), nn.AdaptiveAvgPool2d(1)]
        self.stages = nn.ModuleList(
            nn.Sequential(LocalFeatureExtraction(coarse + skip, width, with_ccm))
            for coarse, skip, width in zip(channels[::-1], skips, widths, strict=True)
        )
        for stage, width, pool in zip(self.stages, widths, pools, strict=False):
            stage.add_module("excitation", SqueezeExcitation(width, pool))
        self.head = nn.Conv2d(widths[-1], 1, 1)

    def forward(self, encoded: list[Tensor]) -> Tensor:
        """One map of logits, from the encoder's feature maps, finest first."""
        *skips, features = encoded
        for stage in self.stages:
            features = resized(features, 2 * features.shape[2])
            features = stage(torch.cat([features, skips.pop()], 1) if skips else features)
        return self.head(features)


class PartialDecoder(nn.Module):
    """From N tokens to a map with mu channels."""

    def __init__(self, embedding: int, mu: int) -> None:
        super().__init__()
        self.linear = nn.Linear(embedding, mu)

    def forward(self, tokens: Tensor) -> Tensor:
        """Project the tokens, and lay them out as a feature map."""
        return rearrange(self.linear(tokens), "b (h w) mu -> b mu h w", h=math.isqrt(tokens.shape[1]))


class DilatedTransformerDecoder(nn.Module):
    """Upsamples the transformer's features through standard and then dilated convolutions."""

    def __init__(self, mu: int, width: int, size: int) -> None:
        super().__init__()
        self.size, half = size, max(width // 2, 4)
        self.standard = nn.Sequential(conv_block(mu, width), conv_block(width, width))
        self.dilated = nn.Sequential(
            conv_block(width, half, dilation=DECODER_DILATION),
            conv_block(half, half, dilation=DECODER_DILATION),
        )
        self.pointwise = nn.Sequential(conv_block(half, half, 1), nn.Conv2d(half, 1, 1))

    def forward(self, features: Tensor) -> Tensor:
        """One map of logits, at the input's size."""
        features = self.standard(resized(features, self.size // 4))
        return self.pointwise(self.dilated(resized(features, self.size)))


class MergeModule(nn.Module):
    """Both encoders' maps, taken down twice and up twice, to one map of logits at their own scale."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.down = nn.ModuleList([double_separable(inputs, width), double_separable(width, width)])
        self.up = nn.ModuleList([double_separable(width, width), double_separable(width, width)])
        self.head = nn.Conv2d(width, 1, 1)

    def forward(self, features: Tensor) -> Tensor:
        """One map of logits, from the two encoders' concatenated features."""
        finer = []
        for block in self.down:
            finer.append(features)
            features = block(functional.max_pool2d(features, 2, ceil_mode=True))
        for block in self.up:
            features = block(resized_like(features, finer.pop()))
        return self.head(features)
