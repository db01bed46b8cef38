"""A conditional random field as mean-field steps, so that it exports with any network.

Krähenbühl and Koltun, "Efficient Inference in Fully Connected CRFs with Gaussian Edge Potentials",
NIPS 2011; held to a window as in Teichmann and Cipolla, "Convolutional CRFs", BMVC 2019.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from relook_train.networks.layers import resized_like

STEPS = 5
WINDOW, DILATION = 7, 2  # on a grid of half the picture's side
REACH, COLOUR_REACH, SMOOTHING_REACH = 4.0, 5.0, 1.5  # cells, grey levels and cells
APPEARANCE, SMOOTHNESS = 3.0, 1.0  # logits that unanimous neighbours add; more cost validation Dice


class MeanFieldCrf(nn.Module):
    """With two labels and a Potts model, a step is: own logit, plus the neighbours' weighted vote."""

    gather: Tensor
    near: Tensor
    smoothing: Tensor

    def __init__(self) -> None:
        super().__init__()
        offsets = DILATION * (torch.arange(WINDOW) - WINDOW // 2)
        squared = (offsets**2 + offsets[:, None] ** 2).view(1, -1, 1, 1)
        near, smoothing = (
            torch.exp(-squared / (2 * reach**2)) * (squared > 0) for reach in (REACH, SMOOTHING_REACH)
        )
        self.register_buffer("gather", torch.eye(WINDOW**2).view(-1, 1, WINDOW, WINDOW), persistent=False)
        self.register_buffer("near", near / near.sum(), persistent=False)
        self.register_buffer("smoothing", SMOOTHNESS * smoothing / smoothing.sum(), persistent=False)

    def forward(self, logits: Tensor, planes: Tensor) -> Tensor:
        """The refined outline, and the confidence as it was: a model's thresholds then still hold."""
        colours = functional.avg_pool2d(planes, 2) * (1 / COLOUR_REACH)
        logits = resized_like(logits, colours)
        red, green, blue = (self._neighbours(colours[:, c : c + 1]) - colours[:, c : c + 1] for c in range(3))
        alike = self.near * torch.exp(-0.5 * (red * red + green * green + blue * blue))
        weights = APPEARANCE * alike / (alike.sum(1, keepdim=True) + 0.05) + self.smoothing

        refined = own = logits[:, :1]
        for _ in range(STEPS):
            refined = own + (weights * self._neighbours(torch.tanh(refined * 0.5))).sum(1, keepdim=True)
        return torch.cat([refined, logits[:, -1:]], 1)

    def _neighbours(self, plane: Tensor) -> Tensor:
        """A channel for each cell of the window."""
        return functional.conv2d(plane, self.gather, None, 1, DILATION * (WINDOW // 2), DILATION)
