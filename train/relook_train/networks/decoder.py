"""A light top-down decoder, after Lin et al., "Feature Pyramid Networks", CVPR 2017."""

import torch
from torch import Tensor, nn

from relook_train.networks.layers import conv_block, resized_like

RARE = -3.0  # starting bias: most pixels are not polyp


class Merge(nn.Module):
    """One top-down step: a coarse feature map joins the encoder's skip connection."""

    def __init__(self, coarse: int, skip: int, width: int) -> None:
        super().__init__()
        self.narrow = nn.Conv2d(coarse, width, 1, bias=False)
        self.lateral = conv_block(skip, width, 1)
        self.mix = conv_block(width, width)

    def forward(self, coarse: Tensor, skip: Tensor) -> Tensor:
        """The merged features, at the skip connection's resolution."""
        return self.mix(resized_like(self.narrow(coarse), skip) + self.lateral(skip))


class Decoder(nn.Module):
    """Two maps: where a polyp's edge would run, and how sure it is that there is one.

    With a single map, silence on healthy wall is bought by eroding real outlines.
    """

    def __init__(self, channels: list[int], widths: tuple[int, int, int]) -> None:
        super().__init__()
        coarse, middle, fine = widths
        self.top = conv_block(channels[3], 2 * coarse, 1)
        self.context = nn.Conv2d(2 * coarse, 2 * coarse, 1)
        self.to_coarse = Merge(2 * coarse, channels[2], coarse)
        self.to_middle = Merge(coarse, channels[1], middle)
        self.to_fine = Merge(middle, channels[0], fine)
        self.rough = nn.Conv2d(coarse, 2, 3, padding=1)
        self.detail = nn.Conv2d(fine, 1, 1, bias=False)
        assert self.rough.bias is not None
        nn.init.constant_(self.rough.bias, RARE)

    def forward(self, features: list[Tensor]) -> Tensor:
        """Both maps of logits, from the encoder's four feature maps, finest first."""
        top = self.top(features[3])
        top = top + self.context(top.mean((2, 3), keepdim=True))
        coarse = self.to_coarse(top, features[2])
        fine = self.to_fine(self.to_middle(coarse, features[1]), features[0])
        rough = resized_like(self.rough(coarse), fine)  # sliced, as TensorRT cannot parse `chunk`
        return torch.cat([rough[:, :1] + self.detail(fine), rough[:, 1:]], 1)
