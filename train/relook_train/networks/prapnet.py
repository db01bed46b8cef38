"""PRAPNet: "A Parallel Residual Atrous Pyramid Network for Polyp Segmentation", Sensors 2022.

docs/papers.md lists what the text leaves open, and what was chosen.
"""

import re
from typing import Any

import timm
import torch
from timm.layers.squeeze_excite import SEModule
from torch import Tensor, nn

from relook.errors import RelookError
from relook_train.architecture import PrapNet
from relook_train.networks.decoder import RARE
from relook_train.networks.encoders import Encoder
from relook_train.networks.layers import conv_block, resized, resized_like


class DilatedResNet(Encoder):
    """Gives maps at a half and a quarter of the picture's side, and the dilated last stage's."""

    def __init__(self, architecture: PrapNet, pretrained: bool) -> None:
        super().__init__()
        name = architecture.encoder
        if not timm.is_model(name) or not re.match("resne(x?)t[0-9]", name):
            raise RelookError(f"architecture.encoder: {name} is not one of timm's ResNets")
        network: Any = timm.create_model(name, pretrained, output_stride=architecture.output_stride)
        self.stem, self.pool = nn.Sequential(network.conv1, network.bn1, network.act1), network.maxpool
        self.layers = nn.ModuleList([network.layer1, network.layer2, network.layer3, network.layer4])
        self.channels = [network.feature_info[index]["num_chs"] for index in (0, 1, 4)]

    def stages(self) -> list[nn.Module]:
        """The pretrained parts, from the input onwards."""
        return [self.stem, *self.layers]

    def forward(self, pictures: Tensor) -> list[Tensor]:
        """The feature maps at a half and a quarter of the input's size, and the deepest."""
        half = self.stem(pictures)
        deep = quarter = self.layers[0](self.pool(half))
        for layer in self.layers[1:]:
            deep = layer(deep)
        return [half, quarter, deep]


class ParallelResidualAtrousPyramid(nn.Module):
    """Beside the input run a branch for higher-level features, and a pyramid for context."""

    def __init__(self, channels: int, rates: tuple[int, ...]) -> None:
        super().__init__()
        quarter = channels // 4
        self.high_level = nn.Sequential(
            conv_block(channels, quarter, 1),
            conv_block(quarter, quarter),
            nn.Conv2d(quarter, channels, 1, bias=False),
            nn.BatchNorm2d(channels),
            SEModule(channels),
        )
        self.levels = nn.ModuleList(
            nn.Sequential(
                nn.AvgPool2d(level + 1, ceil_mode=True),
                conv_block(channels, channels, dilation=rate, groups=channels),
                conv_block(channels, quarter, 1),
            )
            for level, rate in enumerate(rates)
        )
        self.fuse = nn.Sequential(
            nn.Conv2d(len(rates) * quarter, channels, 1, bias=False), nn.BatchNorm2d(channels)
        )

    def forward(self, features: Tensor) -> Tensor:
        """Add the pyramid's context to the features."""
        pyramid = torch.cat([resized_like(level(features), features) for level in self.levels], 1)
        return torch.relu(features + self.high_level(features) + self.fuse(pyramid))


class AttentionBlock(nn.Module):
    """The coarser map says where the finer one matters, and the two are joined."""

    def __init__(self, coarse: int, skip: int, width: int) -> None:
        super().__init__()
        self.coarse, self.skip = conv_block(coarse, width, 1), conv_block(skip, width, 1)
        self.gate = nn.Sequential(nn.Conv2d(width, 1, 1), nn.Sigmoid())
        self.mix = conv_block(2 * width, width)

    def forward(self, coarse: Tensor, skip: Tensor) -> Tensor:
        """The joined features, at the skip connection's resolution."""
        skip = self.skip(skip)
        coarse = resized_like(self.coarse(coarse), skip)
        return self.mix(torch.cat([coarse, skip * self.gate(coarse + skip)], 1))


class PrapDecoder(nn.Module):
    """The atrous pyramid, two attention blocks and the segmentation head."""

    def __init__(self, architecture: PrapNet, channels: list[int]) -> None:
        super().__init__()
        self.size, (coarse, middle, fine) = architecture.size, architecture.widths
        self.pyramid = ParallelResidualAtrousPyramid(channels[2], architecture.atrous_rates)
        self.narrow = conv_block(channels[2], coarse, 1)
        self.to_quarter = AttentionBlock(coarse, channels[1], middle)
        self.to_half = AttentionBlock(middle, channels[0], fine)
        self.head = nn.Conv2d(fine, 1, 1)
        assert self.head.bias is not None
        nn.init.constant_(self.head.bias, RARE)

    def forward(self, features: list[Tensor]) -> Tensor:
        """One map of logits, at the input's size."""
        half, quarter, deep = features
        decoded = self.to_half(self.to_quarter(self.narrow(self.pyramid(deep)), quarter), half)
        return resized(self.head(decoded), self.size)
