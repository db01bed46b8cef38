"""Pretrained encoders. Those for the light decoder give four feature maps, from fine to coarse.

MobileNetV3: Howard et al., "Searching for MobileNetV3", ICCV 2019.
DINOv2: Oquab et al., "DINOv2: Learning Robust Visual Features without Supervision", TMLR 2024.
"""

from typing import Any

import timm
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from relook.errors import RelookError
from relook_train.architecture import Light
from relook_train.networks.layers import conv_block, resized_like, unfolding_block


class Encoder(nn.Module):
    """A backbone. It gives feature maps, finest first, whose widths are `channels`."""

    channels: list[int]
    pixel_statistics = (
        IMAGENET_DEFAULT_MEAN,
        IMAGENET_DEFAULT_STD,
    )  # what it expects its input to be scaled by

    def stages(self) -> list[nn.Module]:
        """The pretrained parts, from the input onwards."""
        raise NotImplementedError


class MobileEncoder(Encoder):
    """A network of timm's MobileNetV3 or EfficientNet kind, without its final widening."""

    def __init__(self, name: str, pretrained: bool) -> None:
        super().__init__()
        network: Any = timm.create_model(name, pretrained=pretrained)
        self.stem = nn.Sequential(network.conv_stem, network.bn1)
        stages = [stage for stage in network.blocks if hasattr(stage[0], "conv_dw")]
        self.blocks = nn.ModuleList(stages)
        strided = [index for index, stage in enumerate(stages) if stage[0].conv_dw.stride[0] > 1]
        self.taps = [index - 1 for index in strided[-3:]] + [len(self.blocks) - 1]
        self.channels = [network.blocks[tap][-1].feature_info("")["num_chs"] for tap in self.taps]

    def stages(self) -> list[nn.Module]:
        """The pretrained parts, from the input onwards."""
        return [self.stem, *self.blocks]

    def forward(self, pictures: Tensor) -> list[Tensor]:
        """The feature maps of the tapped stages, finest first."""
        features, tapped = self.stem(pictures), []
        for index, stage in enumerate(self.blocks):
            features = stage(features)
            if index in self.taps:
                tapped.append(features)
        return tapped


class Transformer(Encoder):
    """One of timm's vision transformers."""

    def __init__(self, name: str, size: int, pretrained: bool) -> None:
        super().__init__()
        if not timm.is_model(name) or not name.startswith("vit_"):
            raise RelookError(f"architecture.encoder: {name} is not one of timm's ViTs")
        network: Any = timm.create_model(name, pretrained=pretrained, img_size=size, num_classes=0)
        if size % (patch := network.patch_embed.patch_size[0]):
            raise RelookError(f"architecture.size: {name} needs a multiple of {patch}, not {size}")
        self.transformer, self.width = network, network.embed_dim

    def stages(self) -> list[nn.Module]:
        """The pretrained parts, from the input onwards."""
        network = self.transformer
        embedding = nn.ModuleList([network.patch_embed, nn.ParameterList(network.parameters(recurse=False))])
        return [embedding, *network.blocks[:-1], nn.ModuleList([network.blocks[-1], network.norm])]

    def taps(self, pictures: Tensor, blocks: list[int], layout: str = "NCHW") -> list[Tensor]:
        """The patches' tokens after each of these blocks."""
        for block in self.transformer.blocks:
            block.attn.fused_attn = not (self.training and pictures.is_cpu)  # its CPU backward is slower
        return self.transformer.forward_intermediates(
            pictures, indices=blocks, norm=True, output_fmt=layout, intermediates_only=True
        )


class TransformerEncoder(Transformer):
    """A vision transformer, beside a few convolutions that keep the edges its patches lose."""

    def __init__(self, architecture: Light, pretrained: bool) -> None:
        super().__init__(architecture.encoder, architecture.size, pretrained)
        self.transformer.blocks = self.transformer.blocks[: architecture.depth]
        token_detail = architecture.token_detail
        self.fine = nn.Sequential(conv_block(3, 16, stride=2), conv_block(16, 24, stride=2))
        self.middle = conv_block(24, 40, stride=2)
        # A token knows where in its patch an edge runs; bilinear scaling would throw that away.
        self.unfold = unfolding_block(2 * self.width, token_detail) if token_detail else None
        self.channels = [24, 40 + token_detail, self.width, self.width]

    def forward(self, pictures: Tensor) -> list[Tensor]:
        """Two fine convolutional feature maps, then the tokens of the middle and the last block."""
        tokens = self.taps(pictures, [len(self.transformer.blocks) // 2, -1])
        fine = self.fine(pictures)
        middle = self.middle(fine)
        if self.unfold is not None:
            unfolded = self.unfold(torch.cat(tokens, 1))
            middle = torch.cat([resized_like(middle, unfolded), unfolded], 1)
        return [fine, middle, *tokens]


def build_encoder(architecture: Light, pretrained: bool) -> Encoder:
    """The backbone that an architecture names, with timm's weights if `pretrained`."""
    name = architecture.encoder
    if timm.is_model(name) and "vit_" in name:
        return TransformerEncoder(architecture, pretrained)
    if timm.is_model(name) and name.startswith(("mobilenetv3", "efficientnet_")):
        return MobileEncoder(name, pretrained)
    raise RelookError(
        f"architecture.encoder: {name} is not one of timm's ViTs, MobileNetV3s or EfficientNets"
    )
